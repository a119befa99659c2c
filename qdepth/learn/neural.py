"""One stage of the recursion with a network: scale, train, then solve the last layer exactly."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from qdepth.data.trajectories import States
from qdepth.learn.architectures import Network, build, restore
from qdepth.learn.last_layer import ridge
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, unprefixed
from qdepth.learn.scaling import Scaling
from qdepth.learn.soap import Soap
from qdepth.learn.training import Training, outputs, train

POOLING = 0.6
"""Each of T stages that go on from one another gets T^-POOLING of the updates of a lone regression."""


@dataclass(frozen=True, eq=False)
class Progress:
    """Where training stopped, for the stage before to go on from.

    Attributes:
        workbench: A network that the stages share, as copying one costs more than a few updates.
        weights: As the gradient left them. The exact last layer has large weights that cancel,
            which makes it a poor start.
        widest: The largest spread of targets so far.
    """

    workbench: Network
    weights: Arrays
    optimiser: Soap
    widest: float


@dataclass(frozen=True, eq=False)
class NeuralFit:
    """The function `level + spread * network(scaling(state))`, with an output for each action.

    Attributes:
        seen: Which actions had rows. The others get NaN.
        updates: How many gradient updates this stage took. Neither this nor what follows is stored.
        fitted: The values on the states that were fitted, which saves the recursion a pass.
    """

    design: dict[str, Any]
    weights: Arrays = field(repr=False)
    scaling: Scaling = field(repr=False)
    level: float
    spread: float
    seen: NDArray[np.bool_]
    updates: int = 0
    progress: Progress | None = field(default=None, repr=False)
    fitted: NDArray | None = field(default=None, repr=False)

    @cached_property
    def network(self) -> Network:
        """The torch module, on the CPU."""
        return restore(self.design, self.weights)

    def predict(self, states: States) -> NDArray:
        inputs = self.scaling(states)
        return self.in_units(outputs(self.network, inputs) if self.spread else np.zeros((len(inputs), 1)))

    def in_units(self, raw: NDArray) -> NDArray:
        """The network's outputs as Q-values."""
        bound = self.design.get("bound", np.inf)
        values = np.clip(self.level + self.spread * raw.astype(float), -bound, bound)
        return np.where(self.seen, values, np.nan)

    def to_arrays(self) -> dict[str, NDArray]:
        return {
            "design": np.array(json.dumps(self.design)),
            "units": np.array([self.level, self.spread]),
            "seen": self.seen,
            **prefixed("scaling", self.scaling.to_arrays()),
            **prefixed("weights", self.weights),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        design = json.loads(str(arrays["design"]))
        weights = restore(design, unprefixed("weights", arrays)).read()
        level, spread = arrays["units"].tolist()
        return cls(
            design, weights, Scaling.from_arrays(unprefixed("scaling", arrays)), level, spread, arrays["seen"]
        )


def fit_network(
    design: dict[str, Any], scaling: Scaling, training: Training, problem: Regression, later: Fit | None
) -> NeuralFit:
    """Fit the network that `design` describes, going on from `later` if that is one of the same design."""
    weights = np.ones(len(problem.targets)) if problem.weights is None else problem.weights
    level = float(np.average(problem.targets, weights=weights))
    spread = math.sqrt(np.average((problem.targets - level) ** 2, weights=weights))
    seen = np.bincount(problem.actions, minlength=problem.n_actions) > 0
    design = {**design, "outputs": problem.n_actions}
    if isinstance(later, NeuralFit) and later.design == design and (progress := later.progress):
        network = progress.workbench
        network.write(progress.weights)
        scaling = later.scaling if later.scaling.suits(scaling) else scaling
    else:
        network, progress = build(design, problem.seed).to(training.device), None
    if spread <= 1e-12 * abs(level):
        constant = min(max(level, -network.tau), network.tau)
        return NeuralFit(design, network.read(), scaling, constant, 0.0, seen, progress=progress)

    if progress:
        optimiser, widest = progress.optimiser.copy(), max(progress.widest, spread)
        training = _share(training, problem.horizon, widest / spread)
    else:
        optimiser, widest = Soap(list(network.parameters())), spread
    scaled = replace(problem, states=scaling(problem.states), targets=(problem.targets - level) / spread)
    network.project(level, spread)
    trained = train(
        network,
        scaled.states,
        scaled.targets,
        actions=problem.actions,
        weights=weights,
        training=training,
        seed=int(np.random.SeedSequence([problem.seed, problem.stage]).generate_state(1)[0]),
        after_update=partial(network.project, level, spread),
        optimiser=optimiser,
    )
    progress = Progress(network, network.read(), optimiser, widest)
    raw = _solve_head(network, scaled, weights, level, spread)
    fit = NeuralFit(design, network.read(), scaling, level, spread, seen, trained.updates, progress)
    return replace(fit, fitted=fit.in_units(raw))


def _share(training: Training, horizon: int, narrowing: float) -> Training:
    """Stages that go on from one another pool their training, so each needs less of it.

    Their errors add up, so a gain is judged against the widest targets, `narrowing` times this stage's.
    """
    return replace(
        training,
        min_updates=max(1, round(training.min_updates / horizon**POOLING)),
        max_updates=max(1, round(training.max_updates / horizon**POOLING)),
        tolerance=training.tolerance * horizon * narrowing**2,
    )


@torch.no_grad()
def _solve_head(
    network: Network, scaled: Regression, weights: NDArray, level: float, spread: float
) -> NDArray:
    """Correct the last layer by a ridge fit to its residuals on all rows, and return its values on them."""
    head, features = network.head, outputs(network.body, scaled.states)
    residuals = scaled.targets - outputs(head, features)[np.arange(len(features)), scaled.actions]
    for action, rows in scaled.by_action():
        slopes, intercept = ridge(features.take(rows, axis=0), residuals[rows], weights[rows], scaled.horizon)
        slopes += head.weight[action].cpu().numpy()
        intercept += float(head.bias[action])
        if max(spread * np.abs(slopes).max(), abs(level + spread * intercept)) <= network.tau:
            head.weight[action], head.bias[action] = torch.from_numpy(slopes), intercept
    return outputs(head, features)
