"""Functions given as sympy expressions: their coordinates, their values, and where they jump."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import sympy
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from approx.networks.layer import Array

MAX_STEPS = 2000
MAX_ROOT_DEGREE = 8


@lru_cache
def coordinates(d: int) -> tuple[sympy.Symbol, ...]:
    """The real symbols x1, ..., xd."""
    return tuple(sympy.Symbol(f"x{i + 1}", real=True) for i in range(d))


def in_coordinates(formula: object, d: int, what: str, names: Sequence[str] = ()) -> sympy.Expr:
    """`formula` in the symbols of `coordinates`. Messages call it `what`.

    Its own symbols are `names`, in order. Without those, users write x1, x_1 or, up to three dimensions,
    x, y, z. The symbols of `coordinates` also serve beside names, since `Target.expressions` gives them.
    """
    x = coordinates(d)
    if names:
        known = dict(zip(names, x, strict=True))
        # A name such as x2 may stand for any axis, so the two kinds are never mixed.
        if set(names).isdisjoint(map(str, x)) and getattr(formula, "free_symbols", set()) <= set(x):
            known = {str(symbol): symbol for symbol in x}
    else:
        known = {name: x[i] for i in range(d) for name in (f"x{i + 1}", f"x_{i + 1}")}
        known |= dict(zip("xyz", x, strict=False)) if d <= 3 else {}
    if not isinstance(formula, sympy.Expr) or formula.atoms(AppliedUndef):
        raise ValueError(f"{what} is not a formula that has a value: {formula}.")
    if formula.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise ValueError(f"{what} is not finite: {formula}.")
    if unknown := sorted({str(symbol) for symbol in formula.free_symbols} - set(known)):
        allowed = ", ".join(names) or ("x1" if d == 1 else f"x1 to x{d}")
        raise ValueError(f"{what} uses {', '.join(unknown)}, but the coordinates are {allowed}.")
    return formula.xreplace({symbol: known[str(symbol)] for symbol in formula.free_symbols})


def as_function(formula: sympy.Expr, d: int) -> Callable[[Array], Array]:
    """A formula in the symbols of `coordinates` as a function of points of shape (k, d)."""
    compiled = _compiled(formula, d)
    return lambda x: compiled(*x.T)


def jump_surfaces(formula: sympy.Expr, low: Array, high: Array) -> list[sympy.Expr]:
    """Expressions h such that, in the box from `low` to `high`, the formula's steps lie where some h = 0."""
    surfaces = [relation.lhs - relation.rhs for relation in formula.atoms(Relational)]
    surfaces += [step.args[0] for step in formula.atoms(sympy.sign, sympy.Heaviside)]
    stairs = [step.args[0] for step in formula.atoms(sympy.floor, sympy.ceiling, sympy.frac)]
    stairs += [remainder.args[0] / remainder.args[1] for remainder in formula.atoms(sympy.Mod)]
    for argument in stairs:
        surfaces += _whole_values(argument, low, high)
    return sorted(set(surfaces), key=sympy.default_sort_key)


def planes(surface: sympy.Expr, d: int) -> list[tuple[int, float]] | None:
    """The surface h = 0 as planes (axis, position), or None if it is not plainly made of such."""
    if len(surface.free_symbols) != 1:
        return None if surface.free_symbols else []
    (symbol,) = surface.free_symbols
    if absolutes := surface.atoms(sympy.Abs):
        # Every zero is a zero with |u| read as u or as -u. A plane too many does no harm.
        first = min(absolutes, key=sympy.default_sort_key)
        above, below = (planes(surface.xreplace({first: sign * first.args[0]}), d) for sign in (1, -1))
        return None if above is None or below is None else above + below
    polynomial = surface.as_poly(symbol)
    if polynomial is None or polynomial.degree() > MAX_ROOT_DEGREE:
        return None
    # Rational coefficients let sympy isolate the roots exactly.
    coefficients = [c if c.is_Rational else sympy.Rational(float(c)) for c in polynomial.all_coeffs()]
    roots = sympy.Poly(coefficients, symbol).real_roots()
    return [(coordinates(d).index(symbol), float(root)) for root in roots]


def _whole_values(argument: sympy.Expr, low: Array, high: Array) -> list[sympy.Expr]:
    """Surfaces on which `argument` is a whole number: one for each, if it is linear in one coordinate."""
    if len(argument.free_symbols) == 1 and argument.diff(*argument.free_symbols).is_number:
        ends = _compiled(argument, len(low))(*np.column_stack([low, high]))
        if np.ptp(ends) <= MAX_STEPS:
            return [argument - k for k in range(math.ceil(ends.min()), math.floor(ends.max()) + 1)]
    return [sympy.sin(sympy.pi * argument)]


@lru_cache(maxsize=1024)
def _compiled(expression: sympy.Expr, d: int) -> Callable[..., Array]:
    # lambdify prints a float with 15 digits, which is another number. 17 name it exactly.
    expression = expression.xreplace({c: sympy.Float(c, 17) for c in expression.atoms(sympy.Float)})
    return sympy.lambdify(coordinates(d), expression, ["scipy", "numpy"], docstring_limit=0)
