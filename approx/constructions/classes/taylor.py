"""Taylor polynomials of formulas on a box, with proved bounds on their remainders."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from _qdepth_base.checks import positive_number
from approx.networks.layer import Array, Indices
from approx.targets.box import Box, Domain
from approx.targets.derivative_bounds import derivative, enclose_rounding, enclose_sup, node_count
from approx.targets.expressions import coordinates
from approx.targets.functions import FormulaTarget, TargetLike, as_target
from approx.targets.target import Target

MAX_ORDER = 12
MAX_DERIVATIVES = 1000
MAX_NODES = 60_000
"""Derivatives can grow exponentially with their order. Those of one formula may be this long in all."""
ROUNDINGS = 512 * 2.0**-53
"""What one step of a construction may lose to float64, as a share of the sizes in it, with room to spare."""


@dataclass(frozen=True, eq=False)
class Taylor:
    """Expansions of degree `order` - 1, in the coordinates u that take the box to the unit cube.

    Attributes:
        indices: The K multi-indices α, shape (K, d), by rising degree.
        terms: ∂^α f / α! for each formula, and for each α in turn.
        top: A bound on every derivative of the order `order`.
        drift: How far a computed coefficient can lie from the true one.
    """

    box: Box
    order: int
    indices: Indices
    terms: Target
    top: float
    drift: float

    def coefficients(self, u: Array) -> Array:
        """The coefficients about each of k points of the unit cube: shape (k, formulas, K)."""
        x = np.clip(self.box.low + u * self.box.sides, self.box.low, self.box.high)
        return self.terms.evaluate(x).reshape(len(u), -1, len(self.indices))

    def remainder(self, distance: float) -> float:
        """Lagrange's bound on |f - polynomial|, at points whose offsets in u have sizes that sum to this."""
        return self.top * distance**self.order / math.factorial(self.order)

    def reach(self, error: float) -> float:
        """The distance at which `remainder` is `error`."""
        return (error / self.remainder(1)) ** (1 / self.order) if self.top else math.inf

    def slope(self, coefficients: Array) -> float:
        """A bound on each first derivative in u, anywhere, from the coefficients about some points."""
        d, r = self.box.dimension, self.order
        polynomial = float((np.abs(coefficients) + self.drift).max(axis=(0, 1)) @ self.indices.max(axis=1))
        return polynomial + self.top * d ** (r - 1) / math.factorial(r - 1)

    def rounding(self, coefficients: Array, steps: float) -> float:
        """An allowance for float64 in a network that passes these coefficients through so many steps."""
        size = float(np.abs(coefficients).max(axis=(0, 1)).sum())
        # A point of a box that lies far from 0 has few digits left for its position in the box.
        offset = 1 + float(np.max(np.abs(self.box.low) / self.box.sides))
        moved = offset * self.box.dimension * self.slope(coefficients)
        return len(self.indices) * self.drift + ROUNDINGS * (moved + steps * size)


def order_of(smoothness: float) -> int:
    """⌈r⌉: a formula is held to that many bounded derivatives."""
    if positive_number(smoothness, "The smoothness") > MAX_ORDER:
        raise ValueError(f"The smoothness {smoothness:g} is past the limit of {MAX_ORDER}.")
    return math.ceil(smoothness)


def one_formula(target: TargetLike, domain: Domain | None) -> tuple[Target, sympy.Expr]:
    """The target, and its formula in x1, ..., xd."""
    goal = as_target(target, domain)
    formulas = goal.expressions()
    if formulas is None or len(formulas) != 1 or not goal.box.is_bounded:
        raise ValueError(
            f"This construction reads one sympy formula on a bounded domain; got {goal!r}. For a callable or "
            "several outputs, use approx.fit."
        )
    return goal, formulas[0]


def axes_read(formula: sympy.Expr, d: int) -> tuple[int, ...]:
    """The axes on which a formula in x1, ..., xd depends. A constant counts as a function of the first."""
    symbols = formula.free_symbols
    return tuple(axis for axis, symbol in enumerate(coordinates(d)) if symbol in symbols) or (0,)


def on_axes(formula: sympy.Expr, box: Box, axes: Sequence[int]) -> tuple[sympy.Expr, Box]:
    """The formula and the box on these axes alone, which are numbered afresh."""
    x = coordinates(box.dimension)
    renamed = formula.xreplace({x[axis]: x[place] for place, axis in enumerate(axes)})
    return renamed, Box(box.low[list(axes)], box.high[list(axes)])


@lru_cache(maxsize=256)
def expand(formulas: tuple[sympy.Expr, ...], box: Box, order: int) -> Taylor:
    """The expansions of formulas in x1, ..., xd. They are refused if a derivative has no bound."""
    d = box.dimension
    if (count := math.comb(d + order, d)) > MAX_DERIVATIVES:
        raise ValueError(
            f"Smoothness {order} in {d} variables needs {count:,} derivatives; the limit is "
            f"{MAX_DERIVATIVES:,}. Lower the smoothness, or use approx.fit."
        )
    # A derivative is named by the axes along which it is taken, in rising order.
    names = [n for k in range(order + 1) for n in itertools.combinations_with_replacement(range(d), k)]
    lower = [name for name in names if len(name) < order]
    indices = np.array([[name.count(axis) for axis in range(d)] for name in lower])
    factorials = [math.prod(map(math.factorial, alpha)) for alpha in indices.tolist()]
    sides = [sympy.Rational(side) for side in box.sides.tolist()]
    terms, tops = [], []
    for formula in formulas:
        derivatives, nodes = {names[0]: formula}, 0
        for name in names[1:]:
            axis = name[-1]
            derivatives[name] = derivative(derivatives[name[:-1]], coordinates(d)[axis]) * sides[axis]
            if (nodes := nodes + node_count(derivatives[name])) > MAX_NODES:
                raise ValueError(
                    f"The derivatives of {formula} pass the limit of {MAX_NODES:,} operations at the order "
                    f"{len(name)}. Lower the smoothness to {max(len(name) - 1, 1)}, or use approx.fit."
                )
        terms += [derivatives[name] / factorial for name, factorial in zip(lower, factorials, strict=True)]
        tops += [derivatives[name] for name in names[len(lower) :]]
    top, drift = enclose_sup(_on(tops, box)), enclose_rounding(_on(terms, box))
    if top is None or drift is None:
        raise ValueError(
            f"No bound was found on the derivatives of {', '.join(map(str, formulas[:3]))} up to the order "
            f"{order} on {box}. It may have a kink, a jump or a pole there. Lower the smoothness, or use "
            "approx.fit."
        )
    return Taylor(box, order, indices, _on(terms, box), top, drift)


def require_room(rounding: float, share: float) -> None:
    """Refuse a tolerance whose share for rounding does not cover the allowance."""
    if not rounding <= share:
        raise ValueError(
            "The tolerance is below what float64 can promise for this construction: rounding may take "
            f"{rounding / share:.2g} times its share. Raise the tolerance, or use approx.fit."
        )


def _on(formulas: Sequence[sympy.Expr], box: Box) -> Target:
    return FormulaTarget(list(formulas), Box(box.low, box.high), ())
