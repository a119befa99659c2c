"""Fully connected ReLU networks, shallow or deep, as a hypothesis space."""

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import LazyStates
from qdepth.learn.architectures import MAX_LAYERS, require_widths
from qdepth.learn.neural import NeuralFit, fit_network
from qdepth.learn.regression import Fit, Regression
from qdepth.learn.scaling import Scaling
from qdepth.learn.training import Training


@dataclass(frozen=True)
class MLP:
    """A network with these hidden widths, and one output for each action. One width makes it shallow.

    Each coordinate is standardised, so units do not matter. A stage goes on from the next stage's weights.
    It is trained on the squared loss, since a robust loss would discount rare failures and bias the value.
    Its last layer then gets an exact ridge correction on all rows. A network of over 2,000 layers, 10,000
    units in a layer or 20 million parameters is refused before it is allocated.

    Args:
        hidden: The width of each hidden layer.
        training: How it is trained.

    Examples:
        >>> MLP.with_parameters(1000, depth=2, d=4).hidden
        (28, 28)
    """

    hidden: tuple[int, ...] = (48, 48, 48)
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        require_widths(self.hidden)

    @classmethod
    def with_parameters(
        cls, count: int, depth: int, d: int, n_actions: int = 1, training: Training | None = None
    ) -> Self:
        """The widest network of `depth` equal hidden layers on d inputs with at most `count` parameters."""
        count, d = whole_number(count, "count"), whole_number(d, "d")
        whole_number(depth, "The number of layers", 1, MAX_LAYERS)
        width = bisect_right(
            range(1, count + 1), count, key=lambda w: cls((w,) * depth).parameters(d, n_actions)
        )
        if not width:
            raise ValueError(f"No network of depth {depth} on {d} inputs has as few as {count} parameters.")
        return cls((width,) * depth, training or Training())

    def parameters(self, d: int, n_actions: int = 1) -> int:
        """The number of weights and biases, for states of dimension d."""
        return sum((before + 1) * after for before, after in pairwise([d, *self.hidden, n_actions]))

    def fit(self, problem: Regression, later: Fit | None = None) -> NeuralFit:
        body = {"inputs": math.prod(problem.states.shape[1:]), "hidden": [int(w) for w in self.hidden]}
        states = problem.states
        pixels = isinstance(states, LazyStates) or (states.ndim > 2 and states.dtype == np.uint8)
        scaling = Scaling.for_images(states) if pixels else Scaling.by_column(states)
        return fit_network({"kind": "dense", "body": body}, scaling, self.training, problem, later)
