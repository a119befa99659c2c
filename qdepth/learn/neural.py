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

from qdepth.data.trajectories import States
from qdepth.learn.architectures import Network, build, restore
from qdepth.learn.last_layer import ridge
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, unprefixed
from qdepth.learn.scaling import Scaling
from qdepth.learn.soap import Soap
from qdepth.learn.training import Training, outputs, train


@dataclass(frozen=True, eq=False)
class NeuralFit:
    """The function `level + spread * network(scaling(state))`, with an output for each action.

    Attributes:
        seen: Which actions had rows. The others get NaN.
        updates: How many gradient updates this stage took.
        fitted: The values on the states that were fitted, which saves the recursion a pass. Not stored.
        optimiser: For the stage before to go on from. Not stored.
    """

    network: Network = field(repr=False)
    scaling: Scaling = field(repr=False)
    level: float
    spread: float
    seen: NDArray[np.bool_]
    updates: int = 0
    fitted: NDArray | None = field(default=None, repr=False)
    optimiser: Soap | None = field(default=None, repr=False)

    def predict(self, states: States) -> NDArray:
        if not self.spread:
            return self.in_units(np.zeros((len(states), len(self.seen))))
        return self.in_units(outputs(self.network, self.scaling(states)))

    def in_units(self, values: NDArray) -> NDArray:
        """The network's outputs as Q-values."""
        bound = self.network.design.get("bound", np.inf)
        return np.where(
            self.seen, np.clip(self.level + self.spread * values.astype(float), -bound, bound), np.nan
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
    if isinstance(later, NeuralFit) and later.network.design == design and later.optimiser:
        network, optimiser = copy.deepcopy((later.network, later.optimiser))
        scaling = later.scaling if later.scaling.suits(scaling) else scaling
        training = _share(training, problem.horizon)
    else:
        network, optimiser = build(design, problem.seed), None
    if spread <= 1e-12 * abs(level):
        constant = NeuralFit(
            network, scaling, network.nearest_constant(level), 0.0, seen, optimiser=optimiser
        )
        return replace(constant, fitted=constant.predict(problem.states))

    inputs, targets = scaling(problem.states), (problem.targets - level) / spread
    optimiser = optimiser or Soap(list(network.to(training.device).parameters()))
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
    features = outputs(network.body, inputs)
    values = _solve_head(network, features, replace(problem, targets=targets), weights, level, spread)
    fit = NeuralFit(network, scaling, level, spread, seen, trained.updates, optimiser=optimiser)
    return replace(fit, fitted=fit.in_units(values))


def _share(training: Training, horizon: int) -> Training:
    """Stages that go on from one another pool their training, so each needs less of it."""
    return replace(
        training,
        min_updates=math.ceil(training.min_updates / horizon),
        tolerance=training.tolerance * horizon,
    )


@torch.no_grad()
def _solve_head(
    network: Network, features: NDArray, problem: Regression, weights: NDArray, level: float, spread: float
) -> NDArray:
    """Correct the last layer by a ridge fit to its residuals on all rows; return its values on them."""
    head = network.head
    slopes, intercepts = (p.cpu().numpy().astype(float) for p in (head.weight, head.bias))
    for action, rows in problem.by_action():
        own = features[rows].astype(float)
        slope, intercept = ridge(
            own, problem.targets[rows] - own @ slopes[action] - intercepts[action], weights[rows]
        )
        if network.allows(
            spread * (slopes[action] + slope), level + spread * (intercepts[action] + intercept)
        ):
            slopes[action] += slope
            intercepts[action] += intercept
    head.weight.copy_(torch.from_numpy(slopes))
    head.bias.copy_(torch.from_numpy(intercepts))
    return outputs(head, features)
