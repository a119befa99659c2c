"""Bounds on a target's size, smoothness and rounding, by interval arithmetic on its formulas."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from approx.targets.expressions import coordinates
from approx.targets.intervals import (
    Interval,
    Known,
    NotEnclosed,
    enclose,
    interval,
    iv,
    magnitude,
    on_box,
    total,
)
from approx.targets.piecewise import PiecewiseConstant, PiecewiseSmooth
from approx.targets.target import Target

MAX_BOXES = 256
"""Pieces are cut into boxes, which tightens an enclosure, as long as there are at most this many in all."""
MAX_SPLITS = 16
MAX_NODES = 8000
"""Derivatives can grow exponentially with their order. They are given up past this many nodes in all."""
OPERATION_ERROR = interval(-(2.0**-50), 2.0**-50)
"""The relative error allowed to a float64 operation or library function, for each argument: 4 to 8 ulps."""
ROUND_UP = 1 + 1e-14
"""Covers the few float64 operations that follow an enclosure."""


def enclose_sup(target: Target) -> float | None:
    """B ≥ |f| everywhere, or None if interval arithmetic cannot give one."""
    if isinstance(target, PiecewiseConstant):
        return target.sup
    return _largest(target, enclose)


def enclose_holder(target: Target, r: float) -> float | None:
    """A c0 for which every piece is (r, c0)-smooth in the sense of Lin et al., eq. (15), or None.

    Write r = u + v with 0 < v ≤ 1. Let the gradient of each derivative of order u be at most G long. Between
    two points of a piece that derivative changes by at most G·distance ≤ G·diameter^(1-v)·distance^v.
    """
    if isinstance(target, PiecewiseConstant):
        return 0.0
    u = math.ceil(r) - 1
    v = r - u

    def longest_gradient(piece: sympy.Expr, box: Known) -> Interval:
        # A finite enclosure of the piece itself rules out a pole or a jump that its derivatives hide.
        enclose(piece, box)
        gradients = _gradients(piece, u, target.dimension)
        squared_lengths = [total([enclose(entry, box) ** 2 for entry in gradient]) for gradient in gradients]
        return iv.sqrt(max(square.b for square in squared_lengths))

    G = _largest(target, longest_gradient)
    if G is None:
        return None
    if isinstance(target, PiecewiseSmooth):
        diameter = math.sqrt(target.dimension) / target.n_cells
    else:
        diameter = math.hypot(*target.box.sides)
    return G * diameter ** (1 - v) * ROUND_UP


def enclose_rounding(target: Target) -> float | None:
    """How far a piece computed in float64 can lie from its true value, or None."""
    if isinstance(target, PiecewiseConstant):
        return 0.0
    return _largest(target, lambda formula, box: _drift(formula, box, {}))


@lru_cache(maxsize=1 << 14)
def derivative(f: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    """`f.diff(symbol)`. High derivatives repeat their parts, and each part is differentiated once here."""
    if f.is_Add:
        return sympy.Add(*(derivative(term, symbol) for term in f.args))
    if f.is_Mul:
        slopes = [derivative(factor, symbol) for factor in f.args]
        terms = (
            sympy.Mul(*f.args[:i], slope, *f.args[i + 1 :]) for i, slope in enumerate(slopes) if slope != 0
        )
        return sympy.Add(*terms)
    return f.diff(symbol)


@lru_cache(maxsize=1 << 14)
def node_count(f: sympy.Basic) -> int:
    """The number of symbols, numbers and operations in a formula, as it is written out."""
    return 1 + sum(map(node_count, f.args))


def _drift(f: sympy.Expr, box: Known, found: Known) -> Interval:
    """An interval that holds the computed value of `f` less its true value. `found` keeps each one."""
    if f not in found:
        found[f] = _new_drift(f, box, found)
    return found[f]


def _new_drift(f: sympy.Expr, box: Known, found: Known) -> Interval:
    if f.is_Symbol:
        return interval(0, 0)
    if not f.args:
        return _drift_of_constant(f, box)

    # 1. Each argument arrives with a drift of its own.
    drifts = [_drift(argument, box, found) for argument in f.args]
    operation = _operation(f, exact=tuple(magnitude(drift) == 0 for drift in drifts))

    # 2. So the operation is applied somewhere between the true arguments and the computed ones.
    between: Known = {}
    for slot, argument, drift in zip(operation.slots, f.args, drifts, strict=True):
        between[slot] = enclose(argument, box) + drift * interval(0, 1)
    arguments = [between[slot] for slot in operation.slots]

    # 3. By the mean value theorem, each drift moves the result by itself times the slope there.
    slopes = [enclose(slope, between) for slope in operation.slopes]
    carried = total([slope * drift for slope, drift in zip(slopes, drifts, strict=True)])

    # 4. The operation itself rounds, once for each argument. A partial sum may exceed the whole sum.
    size = total([abs(term) for term in arguments]) if f.is_Add else enclose(operation.formula, between)
    return carried + size * len(f.args) * OPERATION_ERROR


def _drift_of_constant(constant: sympy.Expr, box: Known) -> Interval:
    if constant.is_Number:
        # Generated code holds a number as it prints, which for a Float is to 15 digits.
        true, printed = sympy.Rational(constant), sympy.Rational(str(constant))
    else:
        true = printed = constant
    computed = sympy.Rational(float(printed))
    return enclose(computed - true, box)


class _Operation(NamedTuple):
    """The last operation of a formula, on stand-ins for its arguments, and its slope in each of them."""

    formula: sympy.Expr
    slots: list[sympy.Expr]
    slopes: list[sympy.Expr]


@lru_cache(maxsize=4096)
def _operation(f: sympy.Expr, exact: tuple[bool, ...]) -> _Operation:
    """An argument that is `exact` has no drift, so its slope is not needed and is given as 0."""
    slots = []
    for place, (argument, is_exact) in enumerate(zip(f.args, exact, strict=True)):
        # An exact number stays itself, so that a whole exponent is still seen to be whole.
        slots.append(argument if is_exact and argument.is_Atom else _slot(place))
    formula = f.func(*slots)
    slopes = [
        sympy.S.Zero if is_exact else derivative(formula, s) for s, is_exact in zip(slots, exact, strict=True)
    ]
    return _Operation(formula, slots, slopes)


@cache
def _slot(place: int) -> sympy.Symbol:
    """The stand-in for an argument. Operations of one shape share theirs, and so share their slopes."""
    return sympy.Dummy(real=True)


@lru_cache(maxsize=256)
def _gradients(piece: sympy.Expr, order: int, d: int) -> list[list[sympy.Expr]]:
    """The gradient of each distinct derivative of this order."""
    derivatives, nodes = {piece}, 0
    for _ in range(order + 1):
        nodes += sum(map(node_count, derivatives))
        if nodes > MAX_NODES:
            raise NotEnclosed
        gradients = [[derivative(f, symbol) for symbol in coordinates(d)] for f in derivatives]
        derivatives = set(itertools.chain(*gradients))
    return gradients


def _largest(target: Target, quantity: Callable[[sympy.Expr, Known], Interval]) -> float | None:
    """The greatest size that a quantity has on any piece, or None if some piece has no enclosure."""
    try:
        sizes = [magnitude(quantity(formula, box)) for formula, box in _boxes(target)]
    except NotEnclosed:
        return None
    largest = max(sizes, default=0.0)
    return largest if largest < math.inf else None


def _boxes(target: Target) -> Iterator[tuple[sympy.Expr, Known]]:
    """Small boxes that cover the support, each with the formula that holds on it."""
    d = target.dimension
    if isinstance(target, PiecewiseSmooth):
        splits = _splits(target.sparsity, d)
        lines = target.n_cells * splits
        for row, cell in enumerate(target.cells.tolist()):
            if (piece := target.formula_on(row)) is None:
                raise NotEnclosed
            for corner in itertools.product(*(range(k * splits, (k + 1) * splits) for k in cell)):
                sides = [interval(k, k + 1) / lines for k in corner]
                yield piece, dict(zip(coordinates(d), sides, strict=True))
        return
    if (formulas := target.expressions()) is None or not target.box.is_bounded:
        raise NotEnclosed
    splits, axes = _splits(len(formulas), d), np.arange(d)
    edges = np.linspace(target.box.low, target.box.high, splits + 1)
    for formula, corner in itertools.product(formulas, itertools.product(range(splits), repeat=d)):
        yield formula, on_box(edges[corner, axes], edges[np.add(corner, 1), axes])


def _splits(n_pieces: int, d: int) -> int:
    """Into how many parts each side of a piece is cut."""
    boxes_a_piece = MAX_BOXES / max(1, n_pieces)
    return max(1, min(MAX_SPLITS, int(boxes_a_piece ** (1 / d))))
