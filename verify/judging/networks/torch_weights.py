"""The weights of a torch module that is a chain of linear layers and ReLUs, read without any rounding."""

from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import fx, nn

from approx.export.torch_module import SparseLinear
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Layer

RELUS = (nn.ReLU, torch.relu, torch.relu_, nn.functional.relu, "relu", "relu_")
SHAPES = (
    nn.Identity,
    nn.Dropout,
    nn.Flatten,
    torch.squeeze,
    torch.flatten,
    "squeeze",
    "flatten",
    "view",
    "reshape",
)
"""Steps that change no value in evaluation mode. `_agrees` tests that they keep the points apart."""


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return type(m) is SparseLinear or super().is_leaf_module(m, module_qualified_name)


def as_network(module: nn.Module) -> FeedForward | None:
    """The function of a module that is in evaluation mode, or None if it is anything but such a chain."""
    # A hook, or a `forward` set on the object, can do what the weights do not show.
    for part in module.modules():
        if part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part):
            return None
    root = nn.Sequential(module)
    try:
        source, *steps, output = _Tracer().trace(root).nodes
    except Exception:  # Tracing runs the user's `forward` on stand-ins, which may fail in any way.
        return None

    layers: list[Layer] = []
    after_relu, previous = True, source
    for node in steps:
        if node.all_input_nodes != [previous]:
            return None
        previous = node
        step = root.get_submodule(node.target) if node.op == "call_module" else None
        kind = node.target if step is None else type(step)
        if isinstance(step, nn.Linear | SparseLinear) and kind in (nn.Linear, SparseLinear):
            layers = [*layers, _layer(step)] if after_relu else _joined(layers, _layer(step))
            after_relu = False
        elif kind in RELUS and layers:
            after_relu = True
        elif kind not in SHAPES:
            return None
    if not layers or output.args != (previous,):
        return None
    if after_relu:
        layers.append(Layer.identity(layers[-1].n_outputs))
    if any(before.n_outputs != after.n_inputs for before, after in pairwise(layers)):
        return None
    net = FeedForward(layers)
    return net if _agrees(module, net) else None


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def _layer(linear: nn.Linear | SparseLinear) -> Layer:
    bias = None if linear.bias is None else _array(linear.bias)
    if isinstance(linear, nn.Linear):
        return Layer(_array(linear.weight), bias)
    places = linear.rows.cpu().numpy(), linear.columns.cpu().numpy()
    shape = linear.out_features, linear.in_features
    return Layer(sparse.csr_array((_array(linear.weight), places), shape), bias)


def _joined(layers: list[Layer], then: Layer) -> list[Layer]:
    """One layer after another with no ReLU between, as z = σ(z) - σ(-z). Their product would be rounded."""
    *earlier, last = layers
    both_signs = Layer(sparse.vstack([last.weight, -last.weight]), np.append(last.bias, -last.bias))
    return [*earlier, both_signs, Layer(sparse.hstack([then.weight, -then.weight]), then.bias)]


def _agrees(module: nn.Module, net: FeedForward) -> bool:
    """Whether the module gives one row of outputs for each point, and the same values but for rounding."""
    like = next(module.parameters())
    x = torch.as_tensor(
        np.random.default_rng(0).random((7, net.n_inputs)), dtype=like.dtype, device=like.device
    )
    with torch.no_grad():
        theirs = _array(module(x))
    ours = net.layerwise(_array(x))
    if theirs.size != ours.size or len(theirs) != len(x):
        return False
    return bool(np.abs(theirs.ravel() - ours.ravel()).max() <= 0.05 * np.abs(ours).max() + 1e-6)
