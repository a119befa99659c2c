"""The error of a network, a saved network, a torch module or any callable against a target."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, cast

import approx
from approx.measuring.certificates.strongest import checked_distance
from approx.networks.layer import Array
from approx.targets.box import Domain
from approx.targets.functions import TargetLike

if TYPE_CHECKING:
    import torch


def lp_error(
    model: TargetLike | torch.nn.Module | str | PathLike[str],
    target: TargetLike | torch.nn.Module,
    p: float = 2,
    *,
    domain: Domain | None = None,
    rtol: float = 0.005,
    seed: int = 0,
    dimension: int | None = None,
    budget: int | None = None,
) -> approx.Distance:
    """The L^p error on a box, for any real p ≥ 1 or infinity, with its interval and its method.

    For a ReLU network and a formula, the sup norm is `proved`: it lies between `lower` and `upper` for
    certain, with rounding counted. In any norm, a formula is searched for narrow features. A plain callable
    can only be `sampled`.

    Args:
        model: An `approx.ReluNetwork`, the path of a saved one, a torch module, or any callable on points of
            shape (k, d). The ramps of a network are found from its weights, however thin. A torch module that
            is a chain of linear layers and ReLUs counts as a network. Other models are `sampled`.
        target: An `approx.Target`, a sympy formula, a network, or a callable without jumps.
        p: The exponent of the norm.
        domain: The box, as in `{x: (0, 3), y: (-1, 1)}`. By default it is the target's own, or else the
            one that the network was built for, or else [0, 1]^d.
        rtol: The relative width of the interval to aim for.
        seed: Chooses the points of a sampled error.
        dimension: The number of inputs, if neither the model, the target nor the domain shows it.
        budget: How many boxes a proof may examine for each output. When they are spent the interval is wider,
            and still proved. By default it is up to 400,000, and less for a large network or formula.

    Returns:
        The error. In the sup norm, `point` is where the gap is largest.

    Examples:
        >>> x = sympy.Symbol("x")
        >>> error = verify.lp_error(approx.identity(), sympy.sin(x), p=math.inf, domain={x: (0, 3)})
        >>> round(error.upper, 2), error.method, error.point
        (2.86, 'proved', (3.0,))
    """
    function = approx.load(model) if isinstance(model, str | PathLike) else _on_arrays(model)
    goal = _on_arrays(target)
    return checked_distance(
        function, goal, p, domain=domain, rtol=rtol, seed=seed, dimension=dimension, budget=budget
    )


def _on_arrays(given: TargetLike | torch.nn.Module) -> TargetLike:
    """A torch module as a network or else a function of arrays. Anything else is returned as it is."""
    if not any(base.__module__ == "torch.nn.modules.module" for base in type(given).__mro__):
        return given
    import torch

    from verify.judging.networks.torch_weights import as_network

    function = cast(torch.nn.Module, given)
    with _evaluating(function):
        if (net := as_network(function)) is not None:
            return net
    tensors = [*function.parameters(), *function.buffers()]
    like = next((t for t in tensors if t.is_floating_point()), torch.zeros((), dtype=torch.float64))

    def call(x: Array) -> Array:
        with _evaluating(function), torch.no_grad():
            batches = torch.as_tensor(x, dtype=like.dtype, device=like.device).split(4096)
            return torch.cat([function(batch) for batch in batches]).double().cpu().numpy()

    return call


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Switch dropout and the like off, and leave the module as it was."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training
