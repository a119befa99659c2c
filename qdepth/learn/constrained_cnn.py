"""The class of convolutional networks in the theorem of Ji et al. (arXiv 2206.02887)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch

import approx
from _qdepth_base.checks import whole_number
from qdepth.learn import cnn_weights
from qdepth.learn.architectures import Network
from qdepth.learn.neural import NeuralFit, fit_network
from qdepth.learn.regression import Fit, Regression
from qdepth.learn.scaling import Scaling
from qdepth.learn.training import Training


@dataclass(frozen=True)
class ConstrainedCNN:
    """Convolutions along the state's coordinates, then one linear output for each action.

    The limits hold for the fitted function in the units of the data, so the states are not rescaled.

    Attributes:
        blocks: M.
        layers: L, the layers in a block.
        channels: J.
        filter_size: I.
        tau: No weight or bias exceeds it in size.
        bound: V. No output exceeds it in size.

    One-sided filters of stride 1 and a linear last layer are our reading of Ji et al.'s class.
    `from_theorem` takes M = K^(d / (2α + d)) and L = log K + D, each times `constant` and rounded up, J =
    4D and V = H. The slides give no I or τ, and we take D and H + 1. That makes a hundred layers on small
    problems, so they start near the identity, and a D in the tens is past the limit on parameters.

    Examples:
        >>> model = ConstrainedCNN.from_theorem(samples=1000, ambient=4, intrinsic=2, smoothness=2, horizon=5)
        >>> model.blocks, model.layers, model.channels, model.filter_size, model.tau, model.bound
        (10, 11, 16, 4, 6, 5)
    """

    blocks: int
    layers: int
    channels: int
    filter_size: int
    tau: float
    bound: float
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        for name in ("blocks", "layers", "channels", "filter_size"):
            whole_number(getattr(self, name), name)
        if not (self.tau > 0 and self.bound > 0):
            raise ValueError(f"tau and bound must be positive; got {self.tau} and {self.bound}.")

    @classmethod
    def from_theorem(
        cls,
        samples: int,
        ambient: int,
        intrinsic: int,
        smoothness: float,
        horizon: int,
        *,
        constant: float = 1.0,
        training: Training | None = None,
    ) -> Self:
        """The theorem's sizes: M = K^(d / (2 alpha + d)), L = log K + D, J = D and V = H.

        It fixes M and L only up to a factor, for which `constant` stands. It leaves the rest open, and
        these are ours: J = 4 D, I = D and tau = H + 1.
        """
        if min(samples, horizon, intrinsic) < 1 or intrinsic > ambient or not min(smoothness, constant) > 0:
            raise ValueError(
                "The theorem needs samples and horizon of at least 1, 1 <= intrinsic <= ambient, and a "
                "positive smoothness and constant."
            )
        return cls(
            blocks=math.ceil(constant * samples ** (intrinsic / (2 * smoothness + intrinsic))),
            layers=math.ceil(constant * (math.log(samples) + ambient)),
            channels=4 * ambient,
            filter_size=ambient,
            tau=horizon + 1,
            bound=horizon,
            training=training or Training(),
        )

    @classmethod
    def holding(cls, net: approx.ReluNetwork, filter_size: int = 2, bound: float = math.inf) -> Self:
        """The class, of one block, that is just large enough for `realise` to place a ReLU network in it.

        Args:
            net: Any ReLU network.
            filter_size: I. Wider filters gather the D inputs in fewer layers, ⌈(D - 1)/(I - 1)⌉.
            bound: V, at which the outputs are clipped.

        Returns:
            The class.

        Examples:
            >>> cnn = ConstrainedCNN.holding(approx.maximum(5), filter_size=3)
            >>> cnn.layers, cnn.channels, cnn.tau
            (4, 18, 1.0)
        """
        depth, channels = cnn_weights.sizes(net, whole_number(filter_size, "filter_size"))
        numbers = np.concatenate([part for layer in net.layers for part in (layer.weight.data, layer.bias)])
        return cls(1, depth, channels, filter_size, float(np.abs(numbers).max(initial=1)), bound)

    def realise(self, net: approx.ReluNetwork) -> torch.nn.Module:
        """A member of this class with the values of a ReLU network, clipped at `bound`.

        Args:
            net: A network that the class is large enough for. `holding` gives such a class.

        Returns:
            A float64 module from points of shape (k, D) to values of shape (k, outputs). Its sums are in
            another order than the network's, so the last digits may differ.

        Examples:
            >>> import torch
            >>> net = approx.maximum(5)
            >>> module = ConstrainedCNN.holding(net).realise(net)
            >>> module(torch.tensor([[1.0, -2, 7, 0, 3]], dtype=torch.float64)).item()
            7.0
        """
        needed, depth = self.holding(net, self.filter_size), self.blocks * self.layers
        if depth < needed.layers or self.channels < needed.channels or self.tau < needed.tau:
            raise ValueError(
                f"This network needs {needed.layers} layers, {needed.channels} channels and tau = "
                f"{needed.tau:g}; the class has {depth}, {self.channels} and {self.tau:g}. "
                "ConstrainedCNN.holding(net) gives a class that is large enough."
            )
        member = Network({**self._design(net.n_inputs), "outputs": net.n_outputs}).double()
        weights = cnn_weights.convolutions(net, self.filter_size)
        # Spare layers pass on what they get, which is not negative.
        weights += [(np.eye(self.channels)[:, :, None], np.zeros(self.channels))] * (depth - len(weights))
        layers = [*member.body.layers, member.head]
        for layer, pair in zip(layers, [*weights, cnn_weights.head(net)], strict=True):
            for parameter, values in zip((layer.weight, layer.bias), pair, strict=True):
                parameter.data[tuple(map(slice, values.shape))] = torch.tensor(values)
        return torch.nn.Sequential(member, torch.nn.Hardtanh(-self.bound, self.bound))

    def fit(self, problem: Regression, later: Fit | None = None) -> NeuralFit:
        design = self._design(math.prod(problem.states.shape[1:]))
        # Every layer moves at once, so the steps must shrink with the depth.
        training = replace(self.training, rate=self.training.rate / int(self.blocks * self.layers))
        return fit_network(design, Scaling.identity(problem.states), training, problem, later)

    def _design(self, inputs: int) -> dict[str, object]:
        body = {
            "inputs": inputs,
            "depth": int(self.blocks * self.layers),
            "channels": int(self.channels),
            "filter_size": int(self.filter_size),
        }
        return {"kind": "constrained", "body": body, "tau": float(self.tau), "bound": float(self.bound)}
