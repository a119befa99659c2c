"""d3rlpy's side of fqe.py. It runs in d3rlpy's own environment, and prints one JSON line last.

d3rlpy gets all the help that we found: the step as a feature, standardised states and rewards, an
annealed rate, squared loss in place of its Huber loss, and the exact mean over the policy's actions
in place of one drawn action. The last two are patches, as it has no setting for them.
"""

import json
import sys
import time
from types import SimpleNamespace

import d3rlpy
import numpy as np
import torch
from d3rlpy.models.torch.q_functions import mean_q_function
from d3rlpy.ope.torch.fqe_impl import DiscreteFQEImpl

REWARD = 0.05


def estimate(path, seed, steps, rate, interval, batch, hidden):
    logs = np.load(path)
    centre, size = logs["states"].mean(axis=0), logs["states"].std(axis=0)
    observations = ((logs["states"] - centre) / size).astype(np.float32)
    rewards = np.full(len(observations), REWARD, np.float32)
    dataset = d3rlpy.dataset.MDPDataset(observations, logs["actions"], rewards, logs["ends"])
    centre, size = torch.tensor(centre, dtype=torch.float32), torch.tensor(size, dtype=torch.float32)

    def value(forwarder, inputs):
        states = inputs * size + centre
        right = torch.sigmoid(4 * states[:, 2:3] + states[:, 3:4])
        with torch.no_grad():
            q = forwarder.compute_expected_q(inputs, "mean")
        return q[:, :1] * (1 - right) + q[:, 1:] * right

    DiscreteFQEImpl.compute_target = lambda impl, rows, _: value(
        impl._targ_q_func_forwarder, rows.next_observations
    )
    mean_q_function.compute_huber_loss = lambda q, target: (q - target) ** 2
    d3rlpy.seed(seed)
    schedule = d3rlpy.optimizers.CosineAnnealingLRFactory(T_max=steps)
    config = d3rlpy.ope.FQEConfig(
        learning_rate=rate,
        optim_factory=d3rlpy.optimizers.AdamFactory(lr_scheduler_factory=schedule),
        encoder_factory=d3rlpy.models.VectorEncoderFactory(hidden),
        batch_size=batch,
        gamma=1.0,
        target_update_interval=interval,
    )
    policy = SimpleNamespace(impl=SimpleNamespace(predict_best_action=lambda _: None))
    fqe = d3rlpy.ope.DiscreteFQE(policy, config)
    fqe.build_with_dataset(dataset)
    start = time.process_time()
    # What fit() does, without its logging.
    for _ in range(steps):
        fqe.update(dataset.sample_transition_batch(batch))
    first = torch.from_numpy(observations[logs["states"][:, -1] == 0])
    result = float(value(fqe.impl._q_func_forwarder, first).mean()) / REWARD
    return {"value": result, "seconds": time.process_time() - start}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(json.dumps(estimate(**json.loads(sys.argv[1]))))
