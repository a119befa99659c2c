"""The state of a DQN in training, and its two moves: play a round, and learn from the replay."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.optim.adam import adam

from qdepth.learn.dqn.networks import Evaluator, Gradient, initial_weights
from qdepth.learn.dqn.replay import Replay
from qdepth.learn.dqn.settings import Settings, parameter_count
from qdepth.learn.dqn.task import Carried, Floats, Network, Task, exploring

CHUNK_ROWS = 4096
"""Batches are drawn about this many transitions at a time, so that their targets take one large pass."""

MOST_BYTES = 16 * 2**30

ADAM: dict[str, Any] = {
    "fused": True,
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}


def layer_sizes(task: Task, settings: Settings) -> tuple[int, ...]:
    """The widths from input to output."""
    return task.sizes[0], *settings.hidden, task.sizes[1]


class Learner:
    """A network, a target network, a replay and a random stream for each seed. Seeds share nothing."""

    def __init__(self, task: Task, settings: Settings, seeds: Sequence[int], device: str) -> None:
        self.task, self.settings, self.sizes = task, settings, layer_sizes(task, settings)
        self.played = self.updates = 0
        capacity = self._capacity(len(seeds))
        self.rngs = [np.random.default_rng([seed, 0]) for seed in seeds]
        self.carried: list[Carried] = [{} for _ in seeds]
        self.replays = [Replay(capacity, settings.once) for _ in seeds]
        self.weights = initial_weights(self.sizes, self.rngs, device)
        self.target = self.weights.clone()
        self.networks = [Evaluator(row, self.sizes) for row in self.weights]
        self._futures = [partial(self._future, Evaluator(row, self.sizes)) for row in self.target]
        self._gradient = Gradient(self.weights, self.sizes, settings.batch)
        self._moments = self.weights.new_zeros(2, *self.weights.shape)
        self._steps = self.weights.new_zeros(())
        # The function, as the class adds to each step and takes a second to import torch's compiler.
        first, second = self._moments
        self._adam = partial(
            adam, [self.weights], [self._gradient.slopes], [first], [second], [], [self._steps], **ADAM
        )

    def play(self) -> None:
        """Add one ε-greedy round to each replay."""
        epsilon = self.settings.epsilon_at(self.played)
        for network, rng, carried, replay in zip(
            self.networks, self.rngs, self.carried, self.replays, strict=True
        ):
            replay.add(self.task.explore(exploring(self.task, network, epsilon, rng), rng, carried))
        self.played += self.task.round_size

    def learn(self) -> None:
        """Make the updates that are due."""
        settings = self.settings
        while due := settings.updates_by(self.played) - self.updates:
            until_copy = settings.copy_every - self.updates % settings.copy_every
            count = min(due, until_copy, max(CHUNK_ROWS // settings.batch, 1))
            rate = settings.rate_at(self.updates)
            for batch in zip(*self._batches(count), strict=True):
                self._gradient(*batch)
                self._adam(lr=rate)
            self.updates += count
            if count == until_copy:
                self.target.copy_(self.weights)
                for replay in self.replays:
                    replay.forget_targets()

    def is_finite(self, index: int) -> bool:
        """Whether one seed's weights and moments are numbers. An infinite moment freezes its weight."""
        return all(bool(tensor[index].isfinite().all()) for tensor in (self.weights, *self._moments))

    def state(self) -> dict[str, Any]:
        """All that `restore` needs to go on exactly, as nested dicts of arrays and JSON values."""
        seeds = {
            str(i): {"rng": rng.bit_generator.state, "carried": carried, "replay": replay.state()}
            for i, (rng, carried, replay) in enumerate(
                zip(self.rngs, self.carried, self.replays, strict=True)
            )
        }
        tensors = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return {"played": self.played, "updates": self.updates, "seeds": seeds, **tensors}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the `state` of a learner with the same task, settings and seeds."""
        self.played, self.updates = state["played"], state["updates"]
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))
        for i, (rng, replay) in enumerate(zip(self.rngs, self.replays, strict=True)):
            own = state["seeds"][str(i)]
            rng.bit_generator.state, self.carried[i] = own["rng"], own["carried"]
            replay.restore(own["replay"])

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            "weights": self.weights,
            "target": self.target,
            "moments": self._moments,
            "steps": self._steps,
        }

    def _future(self, target: Network, states: Floats) -> Floats:
        if not self.settings.gamma:
            return np.zeros(len(states), np.float32)
        return self.settings.gamma * self.task.values(target, states).max(axis=1)

    def _batches(self, count: int) -> tuple[torch.Tensor, ...]:
        """The arguments of `count` gradients. A share is 2 / batch at the output trained, and else 0."""
        batch = self.settings.batch
        drawn = [
            replay.draw(count * batch, rng, future)
            for replay, rng, future in zip(self.replays, self.rngs, self._futures, strict=True)
        ]
        inputs, outputs, targets = (
            torch.from_numpy(np.stack(part))
            .to(self.weights.device)
            .unflatten(1, (count, batch))
            .transpose(0, 1)
            for part in zip(*drawn, strict=True)
        )
        shares = inputs.new_zeros(count, len(drawn), self.sizes[-1], batch)
        return inputs, targets.unsqueeze(2), shares.scatter_(2, outputs.unsqueeze(2), 2 / batch)

    def _capacity(self, seeds: int) -> int:
        """The rows of each replay, if they and the networks fit in memory."""
        settings, size = self.settings, self.task.round_size
        if not settings.once and settings.memory < size:
            raise ValueError(
                f"memory must hold one round of this task, {size:,} transitions. Raise it, or lower the "
                "task's `together`."
            )
        unused = settings.warm_up + settings.batch
        rows = unused + size if settings.once else min(settings.memory, settings.transitions + size)
        numbers = rows * 2 * self.sizes[0] + 6 * parameter_count(self.sizes)
        numbers += 2 * settings.batch * sum(self.sizes) + CHUNK_ROWS * (2 * self.sizes[0] + self.sizes[-1])
        if (needed := 4 * seeds * numbers) > MOST_BYTES:
            raise ValueError(
                f"This training needs about {needed / 2**30:,.0f} GB; the limit is {MOST_BYTES // 2**30}. "
                "Train fewer seeds at once, or with a smaller memory or network."
            )
        return rows
