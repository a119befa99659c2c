"""Two hidden layers for a piecewise-constant target (Lin et al., Theorem 2)."""

import math
from functools import partial

import numpy as np

from _qdepth_base.checks import positive_number
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Guarantee
from approx.networks.layer import require_size
from approx.targets.grid import distinct
from approx.targets.piecewise import PiecewiseConstant

THINNEST_RAMP = 2.0**-53
"""The network stores k/N - ramp. With a thinner ramp that is k/N again, and two cubes fire on one face."""


def two_layer(target: PiecewiseConstant, ramp: float) -> Construction:
    """The network of Theorem 2, which equals the target but for a strip of width `ramp` below each face.

    It has at most (2d + 2)s + 4dN nonzeros, and an L^p error of at most 2 C0 (d s ramp N^(1-d))^(1/p).
    `net.guarantee(p)` gives that bound for any p, with an allowance for the rounding of the weights.

    Values on the faces are exact if `ramp` is a power of two. Otherwise they are off by about 2^-53 / ramp of
    the jump, and the allowance is the factor 1 + 2d min(s, 2^d) 2^-53 / ramp.

    Args:
        target: A value for each cube of a grid.
        ramp: τ, from 2^-53 to 1/(dN).

    Returns:
        The network, with two hidden layers and a proved guarantee in every norm.

    Examples:
        >>> net = approx.two_layer(approx.PiecewiseConstant([0.5, -1.0]), ramp=0.125)
        >>> net([0.25, 0.4375, 0.75]).tolist()
        [0.5, -0.25, -1.0]
    """
    if not isinstance(target, PiecewiseConstant):
        raise ValueError(
            f"two_layer takes a PiecewiseConstant; got {type(target).__name__}. "
            "Wrap a grid of values in approx.PiecewiseConstant; for smooth pieces use approx.deep or fit."
        )
    N, d, s = target.n_cells, target.dimension, target.sparsity
    tau = _checked_ramp(ramp, N, d)
    require_size((2 * d + 2) * s, f"A network for {s:,} cells")

    # The intervals that the cubes use: interval k on an axis. The last on an axis has no ramp at its top.
    used, interval = distinct((target.cells + N * np.arange(d)).ravel())
    axis, k = np.divmod(used, N)
    inner = np.flatnonzero(k < N - 1)

    builder = Builder(d)
    x = builder.inputs
    # One-sided hinges are exactly 0 inside a cube. A trapezoid would cancel terms of size 1 / tau.
    below = builder.relu(-x[axis] + k / N)
    above = builder.relu(x[axis[inner]] + (tau - (k[inner] + 1) / N))
    falls = (below + above.sum_by(inner, len(k))) / -tau
    cubes = builder.relu(falls[interval].sum_by(np.repeat(np.arange(s), d), s) + 1)
    layers = builder.layers((cubes * target.values).sum_by(np.zeros(s, np.int64), 1))
    return Construction(
        layers,
        target=target,
        declares=partial(_guarantee, target, tau),
        ramp=tau,
        with_ramp=partial(two_layer, target),
    )


def _guarantee(target: PiecewiseConstant, tau: float, p: float) -> Guarantee:
    """Equation (22), corrected for p > 1. See docs/errata.md."""
    N, d, s, C0 = target.n_cells, target.dimension, target.sparsity, target.sup
    # The volume of the ramps, d s tau N^(1-d), may underflow where its p-th root does not.
    bound = 2 * C0 * math.exp((math.log(d * tau * N) + target.log_volume) / p) if s else 0.0
    # The weights k/N - tau and 1/tau are exact if tau is a power of two. Otherwise the ends of a ramp move by
    # at most the share `shift` of its width. That widens the ramps by 2·shift, and raises each of the gates
    # that meet in a point by at most d·shift.
    shift = 0.0 if math.frexp(tau)[0] == 0.5 else THINNEST_RAMP / tau
    rounding = 2 * d * min(s, 2**d) * shift
    values = {"C0": C0, "d": d, "s": s, "tau": tau, "N": N, "p": p} if s and p < math.inf else {}
    return Guarantee(
        ROUND_UP * bound * (1 + rounding), p, "proved", "Theorem 2", statement="theorem2", values=values
    )


def _checked_ramp(ramp: float, N: int, d: int) -> float:
    tau = positive_number(ramp, "The ramp width")
    if tau > 1 / (d * N):
        raise ValueError(f"The ramp {tau:g} is too wide: Theorem 2 allows up to 1/(dN) = 1/{d * N}.")
    if tau < THINNEST_RAMP:
        raise ValueError(
            f"The ramp {tau:g} is too thin for float64: two hidden layers need 1.2e-16 (2^-53) or more. "
            "Ask for a tolerance instead, which adds two layers where it must."
        )
    return tau
