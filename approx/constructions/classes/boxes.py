"""Two hidden layers for a sum of boxes in any position: the first two rows of Table 2."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from _qdepth_base.checks import positive_number
from approx.building.affine import AffineVector
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import Guarantee
from approx.measuring.exponent import norm_exponent
from approx.networks.layer import Array, as_points, real_array, require_size
from approx.targets.box import Box, Domain
from approx.targets.target import Target

THINNEST_EXPONENT = -900
LOG_ROUNDING = 1e-9
"""Covers the rounding of the logarithms in which the bound is worked out."""


class BoxesTarget(Target):
    """Σ height · 1[low ≤ x ≤ high], over boxes that may lie anywhere in the domain, and may overlap.

    Args:
        low: The lowest corner of each box, shape (k, d), or (d,) for one box.
        high: The highest corner of each.
        heights: One number for all the boxes, or one for each.
        domain: By default the unit cube.

    Examples:
        >>> approx.BoxesTarget([0.1, 0.2], [0.4, 0.9], 3)([[0.3, 0.3], [0.5, 0.3]]).tolist()
        [3.0, 0.0]
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, heights: ArrayLike = 1.0, domain: Domain | None = None
    ) -> None:
        self.low, self.high = (np.array(real_array(ends, "The corners"), ndmin=2) for ends in (low, high))
        given = real_array(heights, "The heights")
        if self.low.shape != self.high.shape or self.low.ndim != 2 or not self.low.size:
            raise ValueError(
                f"low and high need one shape, (boxes, d); got {self.low.shape} and {self.high.shape}."
            )
        k, d = self.low.shape
        if given.shape not in ((), (k,)) or not np.isfinite(given).all():
            raise ValueError(f"Give one finite height, or one for each of the {k} boxes; got {heights!r}.")
        self.heights = given * np.ones(k)
        self.domain = Box.cube(d) if domain is None else Box.of(domain)
        if self.dimension != d or not self.box.is_bounded:
            raise ValueError(f"The boxes need a bounded domain with {d} axes; got {self.box}.")
        for number, corners in enumerate(zip(self.low, self.high, strict=True), start=1):
            if not (np.all(corners[0] < corners[1]) and self.box.holds(*corners)):
                raise ValueError(
                    f"Box {number} is empty or leaves the domain {self.box}: it runs from {corners[0]} to "
                    f"{corners[1]}. Check its corners, or pass a larger domain."
                )

    def __call__(self, x: ArrayLike) -> Array:
        points = as_points(x, self.dimension)
        values = np.zeros(len(points))
        for low, high, height in zip(self.low, self.high, self.heights, strict=True):
            values += height * np.all((low <= points) & (points <= high), axis=1)
        return values

    def support(self) -> Array:
        return np.stack([self.low, self.high], axis=1)

    def __repr__(self) -> str:
        return f"BoxesTarget({self.low.tolist()}, {self.high.tolist()}, {self.heights.tolist()}, {self.box})"


def box_gates(target: BoxesTarget, tol: float, p: float = 2) -> Construction:
    """A network of depth 2 with at most k(6d + 2) nonzeros for k boxes, whatever the tolerance.

    It equals the target but for a ramp just outside each face. Of its weights, k(2d + 1) depend on the boxes.

    A box's unit is max(1 - distance / ramp, 0). It is wrong only in a shell, whose volume gives the bound.

    Args:
        target: The boxes.
        tol: The L^p error allowed. It sets the width of the ramps.
        p: A finite norm.

    Returns:
        The network. `net.guarantee(p)` gives a proved bound in any finite norm.

    Examples:
        >>> net = approx.box_gates(approx.BoxesTarget([0.1, 0.2], [0.4, 0.9]), tol=1e-3)
        >>> net.depth, net.nonzeros, net.error_bound <= 1e-3
        (2, 14, True)
    """
    if not isinstance(target, BoxesTarget):
        raise ValueError(f"box_gates takes an approx.BoxesTarget; got {type(target).__name__}.")
    tol, p = positive_number(tol, "The tolerance"), norm_exponent(p)
    if p == math.inf:
        raise ValueError("p must be finite: no network comes close to a jump in the sup norm.")
    require_size(6 * target.low.size, "A network for these boxes")
    # A power of two keeps the stored weights exact. The bound falls at least as fast as ramp^(1/p).
    exponent = math.floor(math.log2((target.high - target.low).min() / (2 * target.dimension)))
    while (
        exponent >= THINNEST_EXPONENT and (excess := _log_bound(target, 2.0**exponent, p) - math.log(tol)) > 0
    ):
        exponent -= max(1, math.floor(p * excess / math.log(2)))
    if exponent < THINNEST_EXPONENT:
        raise ValueError(
            f"An L^{p:g} error of {tol:g} needs ramps too thin for float64. Raise it, or lower p."
        )
    ramp = 2.0**exponent
    builder = Builder(target.dimension)
    gates = builder.relu(1 - overshoots(builder, target.low, target.high) / ramp)
    layers = builder.layers((gates * target.heights).sum())
    return Construction(layers, target=target, declares=partial(_guarantee, target, ramp), p=p, ramp=ramp)


def overshoots(builder: Builder, low: Array, high: Array) -> AffineVector:
    """The l¹ distance from the input to each box, in one layer. It is exactly 0 inside the box."""
    box, axis = np.divmod(np.arange(low.size), low.shape[1])
    x = builder.inputs[axis]
    return (builder.relu(-x + low.ravel()) + builder.relu(x - high.ravel())).sum_by(box, len(low))


def _guarantee(target: BoxesTarget, ramp: float, p: float) -> Guarantee | None:
    if p == math.inf:
        return None
    bound = math.exp(min(max(_log_bound(target, ramp, p), -700), 709))
    return Guarantee(bound, p, "proved", "a gate for each box")


def _log_bound(target: BoxesTarget, ramp: float, p: float) -> float:
    """log Σ |height| · shell^(1/p). A box's gate is wrong only in a shell, which 2d slabs cover."""
    outer = target.high - target.low + 2 * ramp
    log_shells = np.log(outer).sum(axis=1) + np.log((2 * ramp / outer).sum(axis=1))
    with np.errstate(divide="ignore"):
        return float(logsumexp(np.log(np.abs(target.heights)) + log_shells / p)) + LOG_ROUNDING
