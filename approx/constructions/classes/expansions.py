"""A polynomial with few terms, in any number of variables: the fifth row of Table 2."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
import sympy

from _qdepth_base.checks import positive_number
from approx.building.affine import Affine
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Guarantee
from approx.constructions.classes.sobolev import TINY
from approx.constructions.classes.taylor import ROUNDINGS, one_formula, require_room
from approx.constructions.folding import chord_gap, pieces_for, signed_product
from approx.networks.layer import require_size
from approx.targets.box import Domain
from approx.targets.expressions import coordinates
from approx.targets.functions import TargetLike

MAX_DEGREE = 1000
GATES, ROUNDING = 0.9, 0.099
"""The shares of the tolerance."""

Monomial = tuple[int, ...]
"""The axis of each factor, in rising order: x1² x3 is (0, 0, 2)."""


def sparse_expansion(target: TargetLike, tol: float, *, domain: Domain | None = None) -> Construction:
    """A network of size k log(1/tol) and depth log(1/tol) for k monomials of bounded degree.

    The number of variables does not matter. For an expansion in sines, use `approx.fit`.

    A monomial is the product of its two halves, and equal halves are built once.

    Args:
        target: A sympy polynomial that is written as a sum of monomials, or a target that has one.
        tol: The error allowed at every point.
        domain: The box of a formula.

    Returns:
        The network, with a proved bound on its sup error.

    Examples:
        >>> x = sympy.symbols("x1:101")
        >>> net = approx.sparse_expansion(x[0] * x[99] ** 2 - x[7] ** 4, 1e-6, domain=[(-1, 1)] * 100)
        >>> net.error_bound <= 1e-6
        True
    """
    goal, formula = one_formula(target, domain)
    tol = positive_number(tol, "The tolerance")
    radii = np.maximum(-goal.box.low, goal.box.high)
    # The gates work on x / radius, which lies in [-1, 1], so each coefficient takes on the radii.
    given = _terms(formula, goal.dimension)
    terms = {monomial: c * math.prod(radii[list(monomial)].tolist()) for monomial, c in given.items()}
    # The errors of two factors in [-1, 1] add, so a monomial of degree n is off by n - 1 gates' errors.
    exposure = math.fsum(abs(c) * max(len(monomial) - 1, 0) for monomial, c in terms.items()) + TINY
    rounding = ROUNDINGS * (exposure + len(terms) * math.fsum(map(abs, terms.values())))
    require_room(rounding, ROUNDING * tol)
    pieces = pieces_for(min(GATES * tol / exposure, 1))
    require_size(15 * math.log2(pieces) * sum(map(len, terms)), "A network for this expansion")

    builder = Builder(goal.box)
    values: dict[Monomial, Affine] = {(): builder.constant(1)}

    def value(monomial: Monomial) -> Affine:
        """The product of two halves. Halves that terms have in common are built once."""
        if monomial not in values:
            half = len(monomial) // 2
            if half:
                made = signed_product(builder, value(monomial[:half]), value(monomial[half:]), pieces)
            else:
                made = builder.inputs[monomial[0]] / float(radii[monomial[0]])
            # Lifted above 0, it is carried by one unit.
            values[monomial] = builder.relu(made + 1) - 1
        return values[monomial]

    layers = builder.layers(builder.dot(terms.values(), [value(monomial) for monomial in terms]))
    bound = ROUND_UP * (exposure * chord_gap(pieces) + rounding)
    guarantee = Guarantee(bound, math.inf, "proved", "a tree of products for each term")
    return Construction(layers, target=goal, declares=guarantee)


def _terms(formula: sympy.Expr, d: int) -> dict[Monomial, float]:
    """The coefficient of each monomial. Nothing is multiplied out, which could give very many terms."""
    axes = {symbol: axis for axis, symbol in enumerate(coordinates(d))}
    sums: dict[Monomial, sympy.Expr] = {}
    for term in sympy.Add.make_args(formula):
        coefficient, rest = term.as_independent(*term.free_symbols, as_Add=False)
        powers = dict(factor.as_base_exp() for factor in sympy.Mul.make_args(rest) if factor != 1)
        is_monomial = all(base in axes and n.is_Integer and n > 0 for base, n in powers.items())
        if not (is_monomial and coefficient.is_real and sum(powers.values()) <= MAX_DEGREE):
            raise ValueError(
                f"The term {term} is no real monomial of degree at most {MAX_DEGREE}. Multiply brackets out "
                "with sympy.expand, or use approx.fit."
            )
        monomial = tuple(sorted(Counter({axes[base]: int(n) for base, n in powers.items()}).elements()))
        sums[monomial] = sums.get(monomial, 0) + coefficient
    return {monomial: float(total.evalf(30)) for monomial, total in sums.items()}
