"""A function of the distance from 0, at the cost of one variable: the fourth row of Table 2."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import sympy
from numpy.typing import ArrayLike

from _qdepth_base.checks import positive_number
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Guarantee
from approx.constructions.classes.sawtooth import Sawtooth
from approx.constructions.classes.sobolev import TINY, fixed_depth
from approx.constructions.classes.taylor import ROUNDINGS, expand, order_of, require_room
from approx.networks.layer import Array, as_points, require_size
from approx.targets.box import Box, Domain
from approx.targets.expressions import coordinates
from approx.targets.functions import as_target
from approx.targets.target import Target

PROFILE, SQUARES, ROUNDING = 0.7, 0.25, 0.049
"""The shares of the tolerance."""


class RadialTarget(Target):
    """g(|x|²) on a box.

    Args:
        profile: g, as a sympy formula of one symbol, which stands for the squared distance from 0.
        domain: The box.

    Examples:
        >>> t = sympy.Symbol("t")
        >>> approx.RadialTarget(1 / (1 + t), [(-1, 1)] * 3)([[1, 1, 1]]).tolist()
        [0.25]
    """

    def __init__(self, profile: sympy.Expr, domain: Domain) -> None:
        if not isinstance(profile, sympy.Expr) or len(profile.free_symbols) > 1:
            raise ValueError(
                f"The profile is a sympy formula of one symbol, the squared distance from 0; got {profile!r}."
            )
        self.domain = Box.of(domain)
        if not self.box.is_bounded:
            raise ValueError(f"A radial target needs a bounded domain; got {self.box}.")
        self.radii = np.maximum(-self.box.low, self.box.high)
        of_x1 = profile.xreplace(dict.fromkeys(profile.free_symbols, coordinates(1)[0]))
        self.profile = as_target(of_x1, (0, ROUND_UP * math.fsum(self.radii**2)))

    def __call__(self, x: ArrayLike) -> Array:
        return self.profile.evaluate(np.square(as_points(x, self.dimension)).sum(axis=1, keepdims=True))

    @cached_property
    def profile_formula(self) -> sympy.Expr:
        """g, in the symbol x1."""
        return (self.profile.expressions() or [])[0]

    def expressions(self) -> list[sympy.Expr]:
        x = coordinates(self.dimension)
        return [self.profile_formula.xreplace({x[0]: sympy.Add(*(axis**2 for axis in x))})]

    def __repr__(self) -> str:
        return f"RadialTarget({self.profile_formula} of x1 = |x|², on {self.box})"


def radial(target: RadialTarget, smoothness: float, tol: float) -> Construction:
    """A network of size tol^(-1/r), plus a smaller power of 1/tol for each input. Its depth depends on r.

    Squares of fixed depth are summed, and feed `fixed_depth` in one variable.

    Args:
        target: The radial function.
        smoothness: r. The profile's derivatives up to the order ⌈r⌉ must be bounded.
        tol: The error allowed at every point.

    Returns:
        The network, with a proved bound on its sup error.

    Examples:
        >>> t = sympy.Symbol("t")
        >>> bell = approx.RadialTarget(sympy.exp(-t / 100), [(-1, 1)] * 100)
        >>> approx.radial(bell, smoothness=2, tol=1e-3).error_bound <= 1e-3
        True
    """
    if not isinstance(target, RadialTarget):
        raise ValueError(f"radial takes an approx.RadialTarget; got {type(target).__name__}.")
    tol, order, d = positive_number(tol, "The tolerance"), order_of(smoothness), target.dimension
    outer = fixed_depth(target.profile, order, PROFILE * tol)
    # If each (x_i / radius_i)² is off by δ, then |x|² is off by δ times its range, and g by δ times this.
    slope = expand((target.profile_formula,), target.profile.box, 1).top + TINY
    gates = Sawtooth.of_fixed_depth(math.ceil(order / 2) + 1, min(SQUARES * tol / slope, 1))
    rounding = ROUNDINGS * slope * (d + gates.teeth + gates.stages)
    require_room(rounding, ROUNDING * tol)
    require_size(4 * d * gates.teeth * gates.stages, "The squares", "Raise the tolerance.")

    builder = Builder(d)
    squared_distance = (gates.squares(builder, builder.inputs / target.radii) * target.radii**2).sum()
    layers = builder.layers(builder.apply(outer, squared_distance))
    bound = ROUND_UP * (outer.error_bound + slope * gates.error + rounding)
    guarantee = Guarantee(bound, math.inf, "proved", "squares, then the profile")
    return Construction(layers, target=target, declares=guarantee)
