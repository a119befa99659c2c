"""Updates a second of the DQN in the beer game, beside stable-baselines3's, on one thread.

Both use the reference's settings: the network 50-180-130-61-5, batches of 64, one update for each period
played and a target copy every 10,000. Simulation and acting are included, and the warm-up is not.
"""

import time
from itertools import pairwise

import gymnasium
import torch
from stable_baselines3 import DQN

import verify
from qdepth import agents
from qdepth.envs import beer
from qdepth.learn.dqn.learner import Learner
from qdepth.learn.dqn.loop import quick_arithmetic

HIDDEN, BATCH, COPY_EVERY, RATE = (180, 130, 61), 64, 10_000, 2.5e-4


def peer(updates=3000):
    model = DQN(
        "MlpPolicy",
        gymnasium.make("qdepth.envs.beer:BeerGame-v0"),
        learning_rate=RATE,
        batch_size=BATCH,
        train_freq=1,
        target_update_interval=COPY_EVERY,
        learning_starts=1000,
        exploration_initial_eps=0.5,
        exploration_final_eps=0.5,
        policy_kwargs={"net_arch": list(HIDDEN)},
        device="cpu",
    )
    model.learn(1200)
    start = time.process_time()
    model.learn(updates, reset_num_timesteps=False)
    return updates / (time.process_time() - start)


def autograd(seeds=5, updates=1000):
    """Seeds batched in torch with a fused Adam, on a fixed batch: no simulation, replay or targets."""
    shapes = list(pairwise((50, *HIDDEN, 5)))
    layers = [(0.1 * torch.randn(seeds, i, o), torch.zeros(seeds, 1, o)) for i, o in shapes]
    adam = torch.optim.Adam([part.requires_grad_() for layer in layers for part in layer], RATE, fused=True)
    inputs, targets = torch.randn(seeds, BATCH, 50), torch.randn(seeds, BATCH, 1)
    actions, start = torch.randint(5, targets.shape), time.process_time()
    for _ in range(updates):
        units = inputs
        for k, (weight, bias) in enumerate(layers):
            units = torch.baddbmm(bias, units.relu() if k else units, weight)
        adam.zero_grad()
        torch.nn.functional.mse_loss(units.gather(2, actions), targets).backward()
        adam.step()
    return seeds * updates / (time.process_time() - start)


def ours(seeds, stored):
    """One whole interval between target copies, so that the cache of targets starts empty."""
    task = agents.BeerTask(beer.case("basic", learner="retailer"), together=20)
    settings = agents.Settings(
        hidden=HIDDEN,
        batch=BATCH,
        copy_every=COPY_EVERY,
        rate=RATE,
        play_per_update=1,
        warm_up=stored,
        memory=10**6,
        transitions=10**9,
        epsilon=(0.5, 0.5),
    )
    learner = Learner(task, settings, range(seeds), "cpu")
    while learner.played < stored:
        learner.play()
    start = time.process_time()
    while learner.updates < COPY_EVERY:
        learner.play()
        learner.learn()
    return seeds * learner.updates / (time.process_time() - start)


if __name__ == "__main__":
    with quick_arithmetic():
        speeds = {
            "stable-baselines3": peer(),
            "torch autograd, 5 seeds, the update alone": autograd(),
            "qdepth, 5 seeds, 50,000 in the replay": ours(5, 50_500),
            "qdepth, 5 seeds, a million in the replay": ours(5, 10**6),
            "qdepth, 1 seed, 50,000 in the replay": ours(1, 50_500),
        }
    rows = [
        [name, round(speed), round(speed / speeds["stable-baselines3"], 1)] for name, speed in speeds.items()
    ]
    print(verify.Table("dqn", ["trainer", "updates a second", "times the peer"], rows).markdown())
