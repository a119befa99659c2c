"""The constant that each run needs, when a statement leaves one unknown.

A statement with unknown constants can often be met in more than one way. C/sqrt(n) + 1/n is met by errors
of order 1/sqrt(n), and 1.69 + C/n only by errors whose excess over 1.69 is of order 1/n. Each such way is
a `Shape`. The statement holds if some shape needs a bounded constant, and is violated only if none does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from bounds import Bound
from verify.judging.runs import Runs
from verify.judging.slopes.estimates import means
from verify.judging.symbols import Limit
from verify.judging.verdict import Array

NEAR_THE_CLIP = 3
"""An error within this factor of a clip, such as the 1 of min(1, C/n), says nothing of the constant."""
FURTHEST = 200.0
"""A constant inside a formula is sought between exp(-FURTHEST) and exp(FURTHEST)."""


@dataclass(frozen=True, eq=False)
class Shape:
    """The bound as floor + constant * scale, at each setting. NaN marks one that tells nothing.

    Attributes:
        has_floor: Whether the floor is a part of the statement, below which every error meets it.
    """

    scale: Array
    floor: Array | float = 0.0
    has_floor: bool = False


def split(bound: Bound, unknown: Sequence[str]) -> tuple[Bound, Bound, list[sp.Symbol]]:
    """The terms with no unknown constant; the others, less their factors; the constants left in those."""
    symbols = [sp.Symbol(name, positive=True) for name in unknown if name in bound.free]
    if not symbols:
        return replace(bound, expr=sp.S.Zero), bound, []
    explicit, scaled = [], []
    for term in _terms(bound.expr, symbols):
        factors = sp.Mul.make_args(term)
        kept = [f for f in factors if not (f.has(*symbols) and f.free_symbols <= set(symbols))]
        if not term.has(*symbols) or term.is_negative:  # A term that is taken away may as well be small.
            explicit.append(sp.S.Zero if term.has(*symbols) else term)
        else:
            scaled.append(sp.Mul(*kept))
    rest = sp.Add(*scaled)
    inner = [symbol for symbol in symbols if rest.has(symbol)]
    return replace(bound, expr=sp.Add(*explicit)), replace(bound, expr=rest), inner


def _terms(expr: sp.Expr, unknown: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """The terms, with a bracket multiplied out if the unknown constants stand in it alone."""
    if expr.is_Add:
        return [part for term in expr.args for part in _terms(term, unknown)]
    holding = [factor for factor in sp.Mul.make_args(expr) if factor.has(*unknown)]
    if expr.is_Mul and len(holding) == 1 and holding[0].is_Add:
        return [expr / holding[0] * term for term in _terms(holding[0], unknown)]
    return [expr]


def shapes(
    bound: Bound, unknown: Sequence[str], runs: Runs, limit: Limit | None, lower: bool = False
) -> list[Shape]:
    """The ways in which these runs may meet the statement. `limit` is given if one symbol alone varies.

    To drop a term makes an upper bound stronger, but a `lower` bound weaker. So that keeps all its terms.
    """
    explicit, scaled, inner = split(bound, unknown)
    floor = runs.values_of(explicit) if explicit.expr != 0 else 0.0
    if inner and not scaled.staged:
        has_factor = scaled.expr + explicit.expr != bound.expr
        return _shapes_of_inner_constants(scaled, inner, has_factor, runs, floor)

    scaled = scaled.subs(**{symbol.name: 1 for symbol in inner})
    scales = [runs.values_of(scaled)]
    is_power = limit is not None and power_of(limit.size(runs.settings[limit.symbol]), scales[0]) is not None
    if limit is not None and not is_power:
        # Lower-order terms bend the ratio over any finite range, although a constant absorbs them.
        leading = leading_term(scaled, runs, limit)
        scales += [] if leading is None else [_leading_values(leading, runs, limit)]
    if not (is_power or scaled.staged or lower):
        scales += _reweighted(scaled, runs, means(runs.error, runs.case) - floor)
    scales = [scales[0], *(scale for scale in scales[1:] if (scale > 0).all() and np.isfinite(scale).all())]
    above_floor = [Shape(scale, floor, has_floor=True) for scale in scales if explicit.expr != 0]
    if lower and above_floor:
        return above_floor
    return above_floor + [Shape(scale) for scale in scales]


def _reweighted(scaled: Bound, runs: Runs, excess: Array) -> list[Array]:
    """A sum with its terms weighted to suit the errors. Up to a constant, that is the same statement."""
    terms, above = sp.Add.make_args(sp.expand_mul(scaled.expr, deep=False)), excess > 0
    if len(terms) < 2 or not np.isfinite(excess).all() or above.sum() <= len(terms):
        return []
    values = np.column_stack([runs.values_of(replace(scaled, expr=term)) for term in terms])
    if not ((values > 0) & np.isfinite(values)).all():
        return []
    from scipy.optimize import nnls  # It is slow to load, and few statements need it.

    shares = values[above] / excess[above, None]
    sizes = np.linalg.norm(shares, axis=0)
    return [values @ (nnls(shares / sizes, np.ones(above.sum()))[0] / sizes)]


def power_of(size: Array, scale: Array) -> tuple[float, float] | None:
    """(a, b) if the scale is a constant times size^a log(size)^b at these sizes, and otherwise None."""
    if not ((scale > 0) & np.isfinite(scale)).all():
        return None
    logs, terms = np.log(scale), [np.ones_like(size), np.log(size)]
    for design in (terms, [*terms, np.log(np.log(size))] if size.min() > 1 and len(size) > 3 else terms):
        fitted = np.linalg.lstsq(np.column_stack(design), logs)[0]
        if np.allclose(np.column_stack(design) @ fitted, logs, rtol=0, atol=1e-10):
            power, log_power = np.round([*fitted, 0][1:3], 9).tolist()
            return power, log_power
    return None


def leading_term(bound: Bound, runs: Runs, limit: Limit) -> Bound | None:
    """The leading term in the limit's size, at the first setting's other values. None if there is none."""
    if limit.symbol == bound.stages or limit.symbol not in bound.free:
        return None
    fixed = {name: runs.settings[name].iloc[0] for name in runs.settings if name in bound.accepts}
    del fixed[limit.symbol]
    size = sp.Symbol(limit.symbol, positive=True)
    inverse = {"infinity": size, "zero": 1 / size, "one": 1 - 1 / size}[limit.towards]
    try:
        line = bound.subs(**fixed)
        if inverse != size:
            line = replace(line, conditions=()).subs(**{limit.symbol: inverse})
        return Bound(line.leading(limit.symbol).expr)
    except ValueError:  # Its growth is beyond what `bounds` can order, so the whole formula stands alone.
        return None


def _leading_values(leading: Bound, runs: Runs, limit: Limit) -> Array:
    sizes = limit.size(runs.settings[limit.symbol])
    if not leading.free:
        return np.ones_like(sizes)
    try:
        return np.asarray(leading.evaluate(**{limit.symbol: sizes}), dtype=float)
    except ValueError:  # Such as log log n at n = 1, where the whole formula had a value.
        return np.full_like(sizes, np.nan)


def _shapes_of_inner_constants(
    scaled: Bound, inner: Sequence[sp.Symbol], has_factor: bool, runs: Runs, floor: Array | float
) -> list[Shape]:
    """For constants that are no factors, as in exp(-c n): all move together, each the way that loosens."""
    columns = [name for name in runs.settings if name in scaled.free]
    function = sp.lambdify(
        [*(sp.Symbol(name, positive=True) for name in columns), *inner], scaled.expr, "scipy", dummify=True
    )
    values = [runs.settings[name].to_numpy(dtype=float) for name in columns]
    excess = means(runs.error, runs.case) - floor

    def at(logs: Sequence[Array | float]) -> Array:
        with np.errstate(all="ignore"):
            return function(*values, *np.exp(np.broadcast_arrays(*logs, excess)[:-1])) + 0 * excess

    probes = [5.0 * np.eye(len(inner))[k] for k in range(len(inner))]
    directions = [1 if np.nansum(at(list(probe)) - at(list(-probe))) >= 0 else -1 for probe in probes]

    def loosened(log: Array | float) -> Array:
        return at([direction * log for direction in directions])

    loosest = loosened(FURTHEST / len(inner))
    is_clipped = np.allclose(loosest, loosened(FURTHEST / len(inner) / 2))
    if has_factor and not is_clipped:
        return [Shape(loosened(0.0), floor)]
    # A factor in front is given just what the largest error needs, and then a little more.
    factors = np.nanmax(excess / loosest) * np.array([1.1, 3]) if has_factor else [1.0]
    found = []
    for factor in factors:
        low, high = np.full_like(excess, -FURTHEST), np.full_like(excess, FURTHEST)
        for _ in range(60):
            middle = (low + high) / 2
            enough = factor * loosened(middle) >= excess
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        # Around the constant that the mean error needs, the bound is taken to be linear in it.
        slope = factor * (loosened(high + 1e-4) - loosened(high - 1e-4)) / 2e-4
        telling = (slope > 0) & (has_factor or not is_clipped or excess * NEAR_THE_CLIP < loosest)
        found.append(Shape(np.where(telling, slope / np.exp(high), np.nan), excess + floor - slope))
    return found


def floor_of(bound: Bound, unknown: Sequence[str], runs: Runs) -> Array | None:
    """What the bound cannot fall below at each setting, whatever its constants; None if nothing is known."""
    explicit, symbols = split(bound, unknown)[0], [sp.Symbol(name, positive=True) for name in unknown]
    open_terms = [term for term in _terms(bound.expr, symbols) if term.has(*symbols)]
    if explicit.expr == 0 or not all(term.is_nonnegative for term in open_terms):
        return None
    return runs.values_of(explicit)


def ceiling(bound: Bound, unknown: Sequence[str], runs: Runs) -> Array | None:
    """What the bound cannot pass at each setting, whatever its constants; None if they can lift it freely."""
    explicit, scaled, inner = split(bound, unknown)
    if len(inner) != 1 or scaled.staged or scaled.expr + explicit.expr != bound.expr:
        return None
    extremes = [
        [
            runs.values_of(bound.subs(**dict.fromkeys(map(str, inner), 10.0 ** (sign * decades))))
            for sign in (-1, 1)
        ]
        for decades in (30, 60)
    ]
    near, far = np.max(extremes, axis=1)
    return far if np.allclose(near, far) else None
