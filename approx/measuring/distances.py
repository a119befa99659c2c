"""The L^p distance between a model and a target on a box, with ramps of any width counted."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from approx.measuring.exponent import norm_exponent
from approx.measuring.integrands import ChordGaps, Model, PointGaps, TooManyPieces
from approx.measuring.norms import integral_norm, sup_norm
from approx.measuring.pairing import by_output, matched
from approx.measuring.ramps import Ramps
from approx.measuring.regions import from_faces, from_weights, with_boxes
from approx.measuring.spikes import find_spikes
from approx.measuring.steepness import rounding_noise, sharpness
from approx.measuring.strata import Strata
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array
from approx.targets.box import Domain
from approx.targets.functions import TargetLike
from approx.targets.target import Target

Method = Literal["exact", "proved", "quadrature", "sampled"]
"""From the strongest to the weakest."""

HITS = 27
"""Enough points are drawn to expect this many in the thinnest ramp that the weights could make."""
MILD = 300
STEEP = 10_000
"""Up to MILD sharpness points always serve, and past STEEP never. In between they serve if they converge."""
MAX_EXPONENT = 1e6
"""Above this p the norm is the sup norm to within 0.1%, even where the gap lives on a volume of 1e-300."""


@dataclass(frozen=True)
class Distance:
    """An L^p distance and how it was obtained.

    An interval can stay wide, or miss something, in these cases. `note` names most of them.

    - A proof runs out of boxes above about four dimensions, or for a deeply folded network of several inputs.
      The lower end is still good, and such a network's own `error_bound` is the better upper end.
    - A ramp thinner than the spacing of floats holds no point to prove a lower end at, and makes the upper
      end huge. `value` is then the estimate of `distance`.
    - An error near 1e-15 of the network's own terms is enclosed, but not to 1%.
    - Where a jump lies inside another function, as in `sin(floor(x))`, the values across the jump count too.
    - At a pole the upper end is infinite. So it is where a formula has only a limit, as x / tan(x) has at 0:
      leave that point out of the domain. The exceptions are u log u and sin(u) / u, times a bounded factor.
    - Points where a formula has no real value are outside the claim. One that is met is refused.
    - A formula with a function that `fit` does not know counts as a callable. So does a grid of more than
      4,096 cubes or 64 different pieces.
    - Along a thin oblique strip of a formula the value is good to a few percent, but the upper end is wide.
    - A steep network with too many linear pieces to trace has an infinite upper end. A large one is
      searched for spikes only in part, and a spike that is a difference of units that fire widely can be
      missed.

    Attributes:
        value: The estimate.
        lower: The lower end of an interval, which is certain if it is `proved`, and otherwise at 99.9%.
        upper: Its upper end. In a `sampled` sup norm, `lower` is attained and this is infinite or an
            estimate.
        method: `proved` for the sup norm of a network against a formula, `quadrature` where the weights
            showed where every ramp lies, `sampled` where only values at points were seen, and `exact` where
            both functions are 0.
        p: The exponent of the norm.
        note: What else the reader should know, or nothing.
        point: For p = ∞, where the largest gap was found, to the nearest floats. It may be None if the
            network was traced along chords.

    Examples:
        >>> error = approx.distance(approx.identity(), lambda x: x[:, 0] + 1, domain=(0, 4))
        >>> round(float(error), 6), error.lower <= error.value <= error.upper
        (2.0, True)
    """

    value: float
    lower: float
    upper: float
    method: Method
    p: float
    note: str = ""
    point: tuple[float, ...] | None = None

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return (
            f"{self.value:.4g} in [{self.lower:.4g}, {self.upper:.4g}], {self.method}. {self.note}".rstrip()
        )


def distance(
    model: TargetLike,
    target: TargetLike,
    p: float = 2,
    *,
    domain: Domain | None = None,
    rtol: float = 0.005,
    seed: int = 0,
    dimension: int | None = None,
) -> Distance:
    """An estimate of the L^p norm of target - model on a box, for any real p ≥ 1 or infinity.

    The integral is not divided by the volume of the box. Of several outputs, the worst counts. This is a
    quick estimate, which sees the target only at points. `verify.lp_error` also reads its formula.

    Args:
        model: A `ReluNetwork`, whose ramps are found from its weights, or any callable on points of
            shape (k, d), which is probed ever closer to the faces of the target.
        target: A `Target`, a sympy formula, a network, or a callable without jumps.
        p: The exponent of the norm.
        domain: The box, as in `[(0, 3), (-1, 1)]` or `{x: (0, 3), y: (-1, 1)}`. By default it is the
            target's own, or the one that the network was built for, or else [0, 1]^d.
        rtol: Points are added until the interval lies this close to the value, or their budget is spent.
        seed: The same seed gives the same numbers.
        dimension: d, needed only when no other argument gives it.

    Returns:
        The estimate, with its interval and its method.

    Examples:
        >>> x = sympy.Symbol("x")
        >>> error = approx.distance(approx.identity(), abs(x), p=1, domain={x: (-2, 3)})
        >>> round(error.value, 2), error.method
        (4.0, 'quadrature')
    """
    return worst_output(estimate, model, target, p, domain, rtol, seed, dimension)


def worst_output(
    measure: Callable[[Model, Target, float, float, int], Distance],
    model: TargetLike,
    target: TargetLike,
    p: float,
    domain: Domain | None,
    rtol: float,
    seed: int,
    dimension: int | None,
) -> Distance:
    """Check the arguments of `distance`, measure each output, and give the largest error."""
    p = norm_exponent(p)
    if not 0 < rtol < 1:
        raise ValueError(f"rtol must lie between 0 and 1; got {rtol!r}.")
    function, goal = matched(model, target, domain, dimension)
    errors = [measure(*pair, p, rtol, seed) for pair in by_output(function, goal)]
    worst = max(errors, key=float)
    if len(errors) == 1:
        return worst
    return replace(
        worst,
        lower=max(error.lower for error in errors),
        upper=max(error.upper for error in errors),
        method=max((error.method for error in errors), key=get_args(Method).index),
        note=f"Output {errors.index(worst) + 1} is the worst of {len(errors)}. {worst.note}".rstrip(),
    )


def estimate(model: Model, target: Target, p: float, rtol: float, seed: int) -> Distance:
    """The error of one output, from values at points."""
    found = _of_one_output(model, target, p, rtol, seed)
    if not target.surfaces():
        return found
    note = "The target has a curved or oblique jump, and a thin strip of error beside it may be missed."
    return replace(found, method="sampled", note=f"{found.note} {note}".lstrip())


def _of_one_output(model: Model, target: Target, p: float, rtol: float, seed: int) -> Distance:
    rng = np.random.default_rng(seed)
    ramps = Ramps(model) if isinstance(model, FeedForward) else None
    region = from_weights(ramps, target) if ramps else from_faces(target)
    if not len(region.boxes):
        return Distance(0.0, 0.0, 0.0, "exact", p)
    strata, points = Strata(region), PointGaps(model, target, region.axes)
    if isinstance(model, FeedForward) and ramps:
        sharp = sharpness(ramps, strata, points, rng)
        if sharp <= MILD:
            return _norm(strata, points, p, rtol, int(HITS * sharp), rng)
        peaks, corners = find_spikes(model, target.box, np.random.default_rng(seed))
        if len(corners):
            strata = Strata(with_boxes(region, corners))
            points = PointGaps(model, target, strata.region.axes)
        found = _of_steep_network(model, sharp, strata, points, p, rtol, rng)
        return with_peaks(found, model, target, peaks, rtol) if p > MAX_EXPONENT and len(peaks) else found
    note = "Without weights, a thin ramp is seen only next to a face of the target."
    return replace(_norm(strata, points, p, rtol, 0, rng), method="sampled", note=note)


def with_peaks(found: Distance, net: FeedForward, target: Target, peaks: Array, rtol: float) -> Distance:
    """A sup norm, which is at least the gap at each of these points."""
    gaps = np.abs(net(peaks) - target.evaluate(peaks))
    gap, peak = float(gaps.max()), peaks[gaps.argmax()]
    if gap < (1 - rtol) * found.value:
        return found
    upper = max(found.upper, (1 + rtol) * gap)
    return replace(found, value=gap, lower=gap, upper=upper, point=tuple(peak.tolist()))


def _of_steep_network(
    net: FeedForward,
    sharp: float,
    strata: Strata,
    points: PointGaps,
    p: float,
    rtol: float,
    rng: np.random.Generator,
) -> Distance:
    """By points if they cannot miss a ramp, and otherwise along chords."""
    plain = _norm(strata, points, p, rtol, int(HITS * sharp), rng) if sharp <= STEEP else None
    if plain and plain.lower >= (1 - rtol) * plain.value:
        return plain
    try:
        traced = _norm(strata, ChordGaps(net, points.target, points.axes, rng), p, rtol, 0, rng)
    except TooManyPieces:
        note = "The network may hide thin ramps, and has too many pieces to trace: the upper end is open."
        return plain or replace(
            _norm(strata, points, p, rtol, 0, rng), upper=math.inf, method="sampled", note=note
        )
    note = "The network is steep in places, so it was traced along random chords."
    noise = rounding_noise(net, strata, rng) * math.exp(min(points.target.box.log_volume / p, 700))
    if noise > rtol * traced.value:
        note += f" Large terms cancel in it, so the interval allows {noise:.1g} for rounding."
        traced = replace(traced, lower=max(0.0, traced.lower - noise), upper=traced.upper + noise)
    return replace(traced, note=note)


def _norm(
    strata: Strata, gaps: PointGaps, p: float, rtol: float, least: int, rng: np.random.Generator
) -> Distance:
    if p > MAX_EXPONENT:
        found, upper, where = sup_norm(strata, gaps, rtol, least, rng)
        point = None if isinstance(gaps, ChordGaps) else tuple(where.tolist())
        return Distance(found, found, upper, "sampled", p, point=point)
    return Distance(*integral_norm(strata, gaps, p, rtol, least, rng), "quadrature", p)
