"""One stage of the recursion with a network: scale, train, then solve the last layer exactly."""

from __future__ import annotations

import copy
import json
import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qdepth.data.trajectories import States
from qdepth.learn.architectures import Network, build, restore
from qdepth.learn.last_layer import ridge
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, unprefixed
from qdepth.learn.scaling import Scaling
from qdepth.learn.soap import Soap
from qdepth.learn.training import Training, outputs, snapshot, train

POOLING = 0.6
"""Each of T stages that go on from one another gets T^-POOLING of the updates of a lone regression."""


@dataclass(frozen=True, eq=False)
class Progress:
    """Where training stopped, for the stage before to go on from.

    Attributes:
        head: The last layer as the gradient left it. The exact one has large weights that cancel,
            which makes it a poor start.
        widest: The largest spread of targets so far.
    """

    optimiser: Soap
    head: dict[str, Tensor]
    widest: float


@dataclass(frozen=True, eq=False)
class NeuralFit:
    """The function `level + spread * network(scaling(state))`, with an output for each action.

    Attributes:
        seen: Which actions had rows. The others get NaN.
        updates: How many gradient updates this stage took. Neither this nor what follows is stored.
        fitted: The values on the states that were fitted, which saves the recursion a pass.
    """

    network: Network = field(repr=False)
    scaling: Scaling = field(repr=False)
    level: float
    spread: float
    seen: NDArray[np.bool_]
    updates: int = 0
    progress: Progress | None = field(default=None, repr=False)
    fitted: NDArray | None = field(default=None, repr=False)

    def predict(self, states: States) -> NDArray:
        inputs = self.scaling(states)
        return self.in_units(outputs(self.network, inputs) if self.spread else np.zeros((len(inputs), 1)))

    def in_units(self, raw: NDArray) -> NDArray:
        """The network's outputs as Q-values."""
        bound = self.network.design.get("bound", np.inf)
        return np.where(
            self.seen, np.clip(self.level + self.spread * raw.astype(float), -bound, bound), np.nan
        )

    def to_arrays(self) -> dict[str, NDArray]:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return {
            "design": np.array(json.dumps(self.network.design)),
            "units": np.array([self.level, self.spread]),
            "seen": self.seen,
            **prefixed("scaling", self.scaling.to_arrays()),
            **prefixed("weights", weights),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        network = restore(json.loads(str(arrays["design"])), unprefixed("weights", arrays))
        level, spread = arrays["units"].tolist()
        return cls(network, Scaling.from_arrays(unprefixed("scaling", arrays)), level, spread, arrays["seen"])


def fit_network(
    design: dict[str, Any], scaling: Scaling, training: Training, problem: Regression, later: Fit | None
) -> NeuralFit:
    """Fit the network that `design` describes, going on from `later` if that is one of the same design."""
    weights = np.ones(len(problem.targets)) if problem.weights is None else problem.weights
    level = float(np.average(problem.targets, weights=weights))
    spread = math.sqrt(np.average((problem.targets - level) ** 2, weights=weights))
    seen = np.bincount(problem.actions, minlength=problem.n_actions) > 0
    design = {**design, "outputs": problem.n_actions}
    if isinstance(later, NeuralFit) and later.network.design == design and (progress := later.progress):
        network = copy.deepcopy(later.network)
        network.head.load_state_dict(progress.head)
        scaling = later.scaling if later.scaling.suits(scaling) else scaling
    else:
        network, progress = build(design, problem.seed).to(training.device), None
    if spread <= 1e-12 * abs(level):
        return NeuralFit(network, scaling, network.nearest_constant(level), 0.0, seen, progress=progress)

    optimiser, widest = Soap(list(network.parameters())), spread
    if progress:
        optimiser, widest = progress.optimiser.copy(), max(progress.widest, spread)
        training = _share(training, problem.horizon, widest / spread)
    inputs, targets = scaling(problem.states), (problem.targets - level) / spread
    network.project(level, spread)
    trained = train(
        network,
        inputs,
        targets,
        actions=problem.actions,
        weights=weights,
        training=training,
        seed=int(np.random.SeedSequence([problem.seed, problem.stage]).generate_state(1)[0]),
        after_update=lambda: network.project(level, spread),
        optimiser=optimiser,
    )
    progress = Progress(optimiser, snapshot(network.head), widest)
    fit = NeuralFit(network, scaling, level, spread, seen, trained.updates, progress)
    return _solve_head(fit, replace(problem, states=inputs, targets=targets), weights)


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
def _solve_head(fit: NeuralFit, scaled: Regression, weights: NDArray) -> NeuralFit:
    """Correct the last layer, in place, by a ridge fit to its residuals on all rows."""
    head, features = fit.network.head, outputs(fit.network.body, scaled.states)
    residuals = scaled.targets - outputs(head, features)[np.arange(len(features)), scaled.actions]
    for action, rows in scaled.by_action():
        slopes, intercept = ridge(features[rows], residuals[rows], weights[rows], scaled.horizon)
        slopes += head.weight[action].cpu().numpy()
        intercept += float(head.bias[action])
        if fit.network.allows(fit.spread * slopes, fit.level + fit.spread * intercept):
            head.weight[action], head.bias[action] = torch.from_numpy(slopes), intercept
    return replace(fit, fitted=fit.in_units(outputs(head, features)))
