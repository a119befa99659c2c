"""Bounds on a formula and its derivatives over a cube, by interval arithmetic."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from numbers import Real
from typing import Any

import sympy
from mpmath import iv

from .expressions import coordinates, in_coordinates
from .targets import PiecewiseConstant, PiecewiseSmooth, Target

Interval = Any
MAX_BOXES = 256
"""Cubes are cut into boxes, which tightens an enclosure, as long as there are at most this many in all."""


class NotEnclosed(Exception):
    """A piece has no finite enclosure, or uses a function that is not known to be continuous."""


def enclose_sup(target: Target) -> float | None:
    """B ≥ |f| everywhere, or None if interval arithmetic cannot give one."""
    if isinstance(target, PiecewiseConstant):
        return target.sup
    return _largest(target, lambda piece: [[piece]])


def enclose_holder(target: Target, r: float) -> float | None:
    """A c0 for which every piece is (r, c0)-smooth in the sense of Lin et al., eq. (15), or None.

    A derivative of order u whose gradient is at most G long changes by at most G·diameter^(1-v)·distance^v.
    """
    if isinstance(target, PiecewiseConstant):
        return 0.0
    u, d = math.ceil(r) - 1, target.dimension
    # A finite enclosure of the piece itself rules out a pole or a jump that its derivatives hide.
    slope = None if enclose_sup(target) is None else _largest(target, lambda piece: _gradients(piece, u, d))
    return None if slope is None else slope * (math.sqrt(d) / target.n_cells) ** (u + 1 - r) * (1 + 1e-14)


@lru_cache(maxsize=256)
def _gradients(piece: sympy.Expr, order: int, d: int) -> list[list[sympy.Expr]]:
    x, derivatives = coordinates(d), {piece}
    for _ in range(order):
        derivatives = {f.diff(symbol) for f in derivatives for symbol in x}
    return [[f.diff(symbol) for symbol in x] for f in derivatives]


def _largest(target: Target, vectors: Callable[[sympy.Expr], Sequence[Sequence[sympy.Expr]]]) -> float | None:
    """The greatest length of any of the `vectors` of a piece, on its own cube."""
    if not isinstance(target, PiecewiseSmooth):
        return None
    d, N, largest = target.dimension, target.n_cells, 0.0
    splits = max(1, min(16, int((MAX_BOXES / max(1, target.sparsity)) ** (1 / d))))
    for row, (cell, piece) in enumerate(zip(target.cells.tolist(), target.pieces, strict=True)):
        if not isinstance(piece, sympy.Expr | Real):
            return None
        formula = piece if isinstance(piece, sympy.Expr) else sympy.Float(float(piece))
        parts = vectors(in_coordinates(formula, d, target.cell_name(row)))
        for corner in itertools.product(*(range(k * splits, (k + 1) * splits) for k in cell)):
            box = {x: iv.mpf([k, k + 1]) / (N * splits) for x, k in zip(coordinates(d), corner, strict=True)}
            try:
                squares = [sum(_enclose(f, box) ** 2 for f in vector) for vector in parts]
            except (NotEnclosed, ValueError, ZeroDivisionError):
                return None
            largest = max(largest, *(float(iv.sqrt(square).b) for square in squares))
    return largest if largest < math.inf else None


def _increasing(function: Callable[..., Interval]) -> Callable[..., Interval]:
    return lambda *x: iv.mpf([function(*(i.a for i in x)).a, function(*(i.b for i in x)).b])


def _sign(x: Interval) -> Interval:
    return iv.mpf([1 if x.a > 0 else -1, -1 if x.b < 0 else 1])


def _delta(x: Interval, *_: Interval) -> Interval:
    """Dirac's delta or a derivative of it, which marks a jump. A box that holds the jump has no enclosure."""
    if 0 in x:
        raise NotEnclosed
    return iv.mpf(0)


_FUNCTIONS: Mapping[type, Callable[..., Interval]] = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: reduce(lambda a, b: a * b, factors),
    sympy.exp: iv.exp,
    sympy.log: iv.log,
    sympy.sin: iv.sin,
    sympy.cos: iv.cos,
    sympy.tan: iv.tan,
    sympy.atan: lambda x: iv.atan2(x, iv.mpf(1)),
    sympy.sinh: lambda x: (iv.exp(x) - iv.exp(-x)) / 2,
    sympy.cosh: lambda x: (iv.exp(x) + iv.exp(-x)) / 2,
    sympy.tanh: lambda x: 1 - 2 / (iv.exp(2 * x) + 1),
    sympy.Abs: abs,
    sympy.Max: _increasing(lambda *x: max(x)),
    sympy.Min: _increasing(lambda *x: min(x)),
    sympy.sign: _sign,
    sympy.DiracDelta: _delta,
    sympy.Heaviside: lambda x, _: (_sign(x) + 1) / 2,
}


def _enclose(f: sympy.Expr, known: dict[sympy.Expr, Interval]) -> Interval:
    """An interval that holds `f`. `known` starts as the box, and collects every part met on the way."""
    if f in known:
        return known[f]
    if f.is_Number:
        exact = sympy.Rational(f)
        value = iv.mpf(exact.p) / exact.q
    elif f in (sympy.pi, sympy.E):
        value = +iv.pi if f == sympy.pi else +iv.e
    elif f.is_Pow:
        value = _enclose(f.base, known) ** (int(f.exp) if f.exp.is_Integer else _enclose(f.exp, known))
    elif f.func in _FUNCTIONS:
        value = _FUNCTIONS[f.func](*(_enclose(argument, known) for argument in f.args))
    else:
        raise NotEnclosed
    if not isinstance(value, iv.mpf) or not math.isfinite(float(abs(value).b)):
        raise NotEnclosed
    known[f] = value
    return value
