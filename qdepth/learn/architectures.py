"""The networks, each built from a design of plain numbers so that a saved one needs no pickle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from qdepth.learn.regression import Arrays

MAX_PARAMETERS = 20_000_000
MAX_LAYERS = 2_000


class Network(nn.Module):
    """Features, then one linear output for each action. `design["tau"]`, if any, bounds every weight."""

    def __init__(self, design: dict[str, Any]) -> None:
        super().__init__()
        self.design, self.tau = design, design.get("tau", math.inf)
        self.body = BODIES[design["kind"]](**design["body"])
        self.head = _Affine(design["outputs"], self.body.width)

    def forward(self, states: Tensor) -> Tensor:
        return self.head.forward(self.body.forward(states))

    def project(self, level: float, spread: float) -> None:
        """Bring the weights of `level + spread * self` within tau."""
        if self.tau < math.inf:
            for parameter in self.body.parameters():
                parameter.data.clamp_(-self.tau, self.tau)
            self.head.weight.data.clamp_(-self.tau / spread, self.tau / spread)
            self.head.bias.data.clamp_((-self.tau - level) / spread, (self.tau - level) / spread)

    def allows(self, slopes: NDArray, intercept: float) -> bool:
        """Whether an output with these weights lies in the class."""
        return max(np.abs(slopes).max(), abs(intercept)) <= self.tau

    def nearest_constant(self, level: float) -> float:
        return min(max(level, -self.tau), self.tau)


class _Affine(nn.Module):
    """A dense layer, or a convolution's weights. Unlike torch's layers it draws no global random numbers."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(shape)), nn.Parameter(torch.zeros(shape[0]))

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.weight, self.bias)

    def draw(self, generator: torch.Generator, gain: float = 1.0, bias: float = 0.0) -> None:
        self.weight.data.normal_(0, gain / math.sqrt(self.weight[0].numel()), generator=generator)
        self.bias.data.uniform_(-bias, bias, generator=generator)


class Dense(nn.Module):
    """Fully connected ReLU layers."""

    def __init__(self, inputs: int, hidden: Sequence[int]) -> None:
        super().__init__()
        sizes = list(pairwise([inputs, *hidden]))
        _require_small(len(sizes), sum((before + 1) * after for before, after in sizes))
        self.layers = nn.ModuleList(_Affine(after, before) for before, after in sizes)
        self.width = hidden[-1]

    def forward(self, states: Tensor) -> Tensor:
        values = states.reshape(len(states), math.prod(states.shape[1:]))
        for layer in self.layers:
            values = layer.forward(values).relu_()
        return values

    def draw(self, generator: torch.Generator) -> None:
        # The first biases spread the kinks over standardised data.
        for depth, layer in enumerate(self.layers):
            layer.draw(generator, bias=0.1 if depth else 1.0)


BODIES: dict[str, Any] = {"dense": Dense}


def build(design: dict[str, Any], seed: int) -> Network:
    """A network with random features and outputs of zero."""
    network = Network(design)
    network.body.draw(torch.Generator().manual_seed(seed))
    return network


def restore(design: dict[str, Any], weights: Arrays) -> Network:
    """The network with these stored weights."""
    try:
        network = Network(design)
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except (KeyError, TypeError, IndexError, RuntimeError) as error:
        raise ValueError("The stored network is damaged: its weights do not match its design.") from error
    return network


def _require_small(layers: int, parameters: int) -> None:
    if layers > MAX_LAYERS or parameters > MAX_PARAMETERS:
        raise ValueError(
            f"This network would have {layers:,} layers and {parameters:,} parameters; the limits are "
            f"{MAX_LAYERS:,} and {MAX_PARAMETERS:,}. Choose a smaller one."
        )
