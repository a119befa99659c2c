"""Hypothesis strategies for targets, ramps, norms and awkward points. Each shrinks towards the plainest case.

An argument that describes a target may be a value or a strategy for it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias, TypeVar, cast

import numpy as np
import sympy
from hypothesis import assume
from hypothesis import strategies as st
from numpy.typing import NDArray

import approx
from _qdepth_base.checks import whole_number
from approx.targets.box import Domain
from approx.targets.expressions import coordinates
from approx.targets.grid import MAX_DIMENSION, MAX_SIDE
from approx.targets.piecewise import require_grid

T = TypeVar("T")
Choice: TypeAlias = T | st.SearchStrategy[T]

MOST_CELLS = 8
"""Unless `sparsity` is given, no target has more cells than this, which keeps a case quick."""

MAX_SPARSITY = 500
"""Hypothesis gives up on an example that takes a few thousand choices."""

_HEIGHTS = st.builds(
    lambda sign, digit, power: sign * digit * 10.0**power,
    st.sampled_from([1, -1]),
    st.integers(1, 9),
    st.sampled_from([0, 1, -1, 3, -3]),
)


def as_strategy(choice: Choice[T]) -> st.SearchStrategy[T]:
    """A strategy as it is, a choice from a `range`, or the strategy that always gives this value.

    Args:
        choice: A value, a range or a strategy.

    Returns:
        A strategy for the value or values.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(as_strategy(3))
        ... def show(drawn):
        ...     print(drawn)
        >>> show()
        3
    """
    if isinstance(choice, range):
        return st.sampled_from(cast("Sequence[T]", choice))
    return choice if isinstance(choice, st.SearchStrategy) else st.just(choice)


@st.composite
def piecewise_constant(
    draw: st.DrawFn,
    d: Choice[int] = st.integers(1, 3),  # noqa: B008
    n_cells: Choice[int] = st.integers(1, 8),  # noqa: B008
    sparsity: Choice[int] | None = None,
    values: Choice[float] = _HEIGHTS,
) -> approx.PiecewiseConstant:
    """Step functions on `sparsity` of the `n_cells`^d cubes. Values run from 0.001 to 9000 in size.

    Args:
        d: The dimension.
        n_cells: The cells along each axis.
        sparsity: The cells on which the target is not zero. By default, up to 8.
        values: The value on each of those cells.

    Returns:
        A strategy for `approx.PiecewiseConstant` targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(piecewise_constant(d=2))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        2
    """
    N, cells = draw(_supports(d, n_cells, sparsity))
    return approx.PiecewiseConstant.from_cells(N, {cell: draw(as_strategy(values)) for cell in cells})


@st.composite
def piecewise_smooth(
    draw: st.DrawFn,
    d: Choice[int] = st.integers(1, 2),  # noqa: B008
    n_cells: Choice[int] = st.integers(1, 4),  # noqa: B008
    sparsity: Choice[int] | None = None,
) -> approx.PiecewiseSmooth:
    """Targets whose pieces are short sums of powers and waves, as sympy expressions.

    Args:
        d: The dimension.
        n_cells: The cells along each axis.
        sparsity: The cells on which the target is not zero. By default, up to 8.

    Returns:
        A strategy for `approx.PiecewiseSmooth` targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(piecewise_smooth(n_cells=3))
        ... def show(drawn):
        ...     print(drawn.n_cells)
        >>> show()
        3
    """
    N, cells = draw(_supports(d, n_cells, sparsity))
    pieces = _sums_of_waves(len(cells[0]))
    return approx.PiecewiseSmooth(N, {cell: draw(pieces) for cell in cells})


@st.composite
def boxes(draw: st.DrawFn, d: Choice[int] = st.integers(1, 2)) -> approx.Box:  # noqa: B008
    """Boxes with sides from 1/4 to 5, on both sides of 0. They shrink towards the unit cube.

    Args:
        d: The dimension.

    Returns:
        A strategy for `approx.Box` domains.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(boxes(d=2))
        ... def show(drawn):
        ...     print(drawn.sides.tolist())
        >>> show()
        [1.0, 1.0]
    """
    dimension = whole_number(draw(as_strategy(d)), "d", 1, MAX_DIMENSION)
    lows = [draw(st.sampled_from([0.0, -1.0, 1.0, -3.0, 0.3])) for _ in range(dimension)]
    return approx.Box.of([(low, low + draw(st.sampled_from([1.0, 2.0, 0.25, 5.0]))) for low in lows])


@st.composite
def formulas(draw: st.DrawFn, domain: Choice[Domain] | None = None) -> approx.Target:
    """Smooth targets on `domain`, or on any of `boxes()`: short sums of powers and waves, in sympy.

    Args:
        domain: A box, or the two ends of each axis.

    Returns:
        A strategy for targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(formulas([(0, 3)]))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        1
    """
    domains: st.SearchStrategy[Domain] = boxes() if domain is None else as_strategy(domain)
    box = approx.Box.of(draw(domains))
    # The formula is in x1, x2, ..., whatever the domain calls its axes.
    return approx.as_target(draw(_sums_of_waves(box.dimension)), approx.Box(box.low, box.high))


@st.composite
def sums_of_boxes(
    draw: st.DrawFn,
    d: Choice[int] = st.integers(1, 3),  # noqa: B008
    count: Choice[int] = st.integers(1, 4),  # noqa: B008
) -> approx.BoxesTarget:
    """Targets for `approx.box_gates`: `count` boxes that may overlap, touch, or reach the domain's edge.

    Args:
        d: The dimension.
        count: How many boxes.

    Returns:
        A strategy for `approx.BoxesTarget` targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(sums_of_boxes(d=2, count=1))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        2
    """
    domain = draw(boxes(d))
    k = whole_number(draw(as_strategy(count)), "count", 1, MAX_SPARSITY)
    side = st.lists(st.integers(0, 21), min_size=2, max_size=2, unique=True).map(sorted)
    shares = np.array([[draw(side) for _ in range(domain.dimension)] for _ in range(k)]) / 21
    low, high = np.minimum(domain.low + domain.sides * np.moveaxis(shares, 2, 0), domain.high)
    return approx.BoxesTarget(low, high, [draw(_HEIGHTS) for _ in range(k)], domain)


@st.composite
def gentle_formulas(draw: st.DrawFn, d: Choice[int] = st.integers(1, 2)) -> approx.Target:  # noqa: B008
    """Targets for `approx.yarotsky` and `approx.fixed_depth`, whose small derivatives keep a grid small.

    Args:
        d: The dimension.

    Returns:
        A strategy for targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(gentle_formulas(d=2))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        2
    """
    box = draw(boxes(d))
    scaled = [x / sympy.Rational(side) for x, side in zip(coordinates(box.dimension), box.sides, strict=True)]
    return approx.as_target(draw(_gentle(scaled)), box)


@st.composite
def curved_pieces(draw: st.DrawFn, d: Choice[int] = 2) -> approx.Target:
    """Targets for `approx.curved_pieces` on the unit cube: two cases, parted by a wave, a sphere or both.

    Args:
        d: The dimension, at least 2.

    Returns:
        A strategy for targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(curved_pieces())
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        2
    """
    x = coordinates(whole_number(draw(as_strategy(d)), "d", 2, MAX_DIMENSION))
    wave = x[-1] > sympy.sin(draw(st.integers(1, 4)) * x[0]) / 4 + sympy.Rational(1, 2)
    ball = sympy.Add(*(axis**2 for axis in x)) <= sympy.Rational(draw(st.integers(1, 4)), 5)
    condition = draw(st.sampled_from([wave, ball, wave & ball, wave | ball]))
    formula = sympy.Piecewise((draw(_gentle(x)), condition), (draw(_gentle(x)) - 1, True))
    return approx.as_target(formula, dimension=len(x))


@st.composite
def radial(draw: st.DrawFn, d: Choice[int] = st.integers(1, 4)) -> approx.RadialTarget:  # noqa: B008
    """Targets for `approx.radial`, on any of `boxes()`.

    Args:
        d: The dimension.

    Returns:
        A strategy for `approx.RadialTarget` targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(radial(d=3))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        3
    """
    box = draw(boxes(d))
    furthest = math.ceil(np.maximum(box.low**2, box.high**2).sum())
    return approx.RadialTarget(draw(_gentle([sympy.Symbol("t") / furthest])), box)


@st.composite
def sparse_expansions(draw: st.DrawFn, d: Choice[int] = st.integers(1, 4)) -> approx.Target:  # noqa: B008
    """Targets for `approx.sparse_expansion`: up to four monomials of degree up to 5, on any of `boxes()`.

    Args:
        d: The dimension.

    Returns:
        A strategy for targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(sparse_expansions(d=4))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        4
    """
    box = draw(boxes(d))
    monomials = st.lists(st.sampled_from(coordinates(box.dimension)), max_size=5)
    terms = draw(st.lists(st.tuples(st.sampled_from([1, -1, 3, 0.1]), monomials), min_size=1, max_size=4))
    return approx.as_target(sympy.Add(*(sympy.Mul(c, *factors) for c, factors in terms)), box)


@st.composite
def on_manifolds(draw: st.DrawFn, d: Choice[int] = st.integers(1, 2)) -> approx.ManifoldTarget:  # noqa: B008
    """Targets for `approx.on_manifold`: curves that close or cross themselves, and graphs in dimension d.

    Args:
        d: The dimension of the manifold, from 1 to 3.

    Returns:
        A strategy for `approx.ManifoldTarget` targets.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(on_manifolds(d=1))
        ... def show(drawn):
        ...     print(drawn.dimension)
        >>> show()
        1
    """
    u = coordinates(whole_number(draw(as_strategy(d)), "d", 1, 3))
    if len(u) == 1:
        # A circle, a figure of eight, or a knotted loop; in the plane, or wound up as a helix.
        embedding = [sympy.cos(6 * u[0] + 1), sympy.sin(6 * draw(st.integers(1, 3)) * u[0] + 1)]
        embedding += draw(st.sampled_from([[], [u[0]]]))
    else:
        embedding = [*u, draw(_gentle(u)) / 4]
    function = draw(_gentle([x / 2 for x in coordinates(len(embedding))]))
    return approx.ManifoldTarget(function, embedding, [(0, 1.05)] * len(u))


def _gentle(variables: Sequence[sympy.Expr]) -> st.SearchStrategy[sympy.Expr]:
    """Sums of one or two waves and products, whose frequencies are at most 3."""
    x = st.sampled_from(variables)
    waves = st.builds(lambda k, a, b: sympy.cos(k * a - b + 1), st.integers(2, 3), x, x)
    products = st.builds(lambda a, b: sympy.sin(a) * sympy.cos(b), x, x)
    return st.lists(waves | products, min_size=1, max_size=2).map(lambda terms: sympy.Add(*terms))


def _sums_of_waves(d: int) -> st.SearchStrategy[sympy.Expr]:
    x = st.sampled_from(coordinates(d))
    powers = st.builds(pow, x, st.integers(0, 4))
    waves = st.builds(lambda axis, frequency: sympy.sin(frequency * axis), x, st.integers(1, 12))
    factors = st.lists(powers | waves, min_size=1, max_size=2)
    terms = st.builds(
        lambda height, parts: sympy.Mul(sympy.Rational(f"{height:g}"), *parts), _HEIGHTS, factors
    )
    return st.lists(terms, min_size=1, max_size=2).map(lambda parts: sympy.Add(*parts))


def ramps(target: approx.Target) -> st.SearchStrategy[float]:
    """Ramp widths from 1e-9 up to 1/(dN), the widest that Theorem 2 allows.

    Off a grid, the least gap between the target's faces stands for 1/N.
    Powers of two make a network exact on the faces and other widths do not, so both are drawn.

    Args:
        target: The target whose faces the ramps must fit between.

    Returns:
        A strategy for widths.

    Examples:
        >>> from hypothesis import given, settings
        >>> target = approx.PiecewiseConstant.from_cells(4, {(1, 2): 1.0})
        >>> @settings(max_examples=1)
        ... @given(ramps(target))
        ... def show(drawn):
        ...     print(drawn)
        >>> show()
        0.01
    """
    if isinstance(target, approx.GridTarget):
        widest = 1 / (target.dimension * target.n_cells)
    else:
        gaps = [np.diff(target.faces(axis)).min(initial=1) for axis in range(target.dimension)]
        widest = float(min(gaps)) / target.dimension
    widths = [10.0**-k for k in range(2, 10)] + [2.0**-k for k in range(3, 30, 3)] + [0.1, 1.0]
    return st.sampled_from(widths).map(lambda width: min(width, widest))


def norms() -> st.SearchStrategy[float]:
    """Exponents p of finite L^p norms, whole and fractional.

    Returns:
        A strategy for exponents.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(norms())
        ... def show(drawn):
        ...     print(drawn)
        >>> show()
        1.0
    """
    return st.sampled_from([1.0, 2.0, 3.0, 4.0, 1.5, 1.1, 2.5, 8.0])


def smoothness() -> st.SearchStrategy[float]:
    """Orders r of smoothness, whole and fractional, on both sides of 1 and of 2.

    Returns:
        A strategy for orders.

    Examples:
        >>> from hypothesis import given, settings
        >>> @settings(max_examples=1)
        ... @given(smoothness())
        ... def show(drawn):
        ...     print(drawn)
        >>> show()
        1.0
    """
    return st.sampled_from([1.0, 2.0, 3.0, 4.0, 0.5, 1.5, 2.5])


def points(target: approx.GridTarget, ramp: float, pieces: int = 1) -> st.SearchStrategy[NDArray[np.float64]]:
    """Arrays (k, d) of points on the support's faces, one float to either side, in ramps, and between.

    Args:
        target: A target on a grid.
        ramp: The width of the ramps.
        pieces: Each cube is cut this many times along each axis, as in Theorem 3.

    Returns:
        A strategy for arrays of up to 16 points.

    Examples:
        >>> from hypothesis import given, settings
        >>> target = approx.PiecewiseConstant.from_cells(4, {(1, 2): 1.0})
        >>> @settings(max_examples=1)
        ... @given(points(target, ramp=0.01))
        ... def show(drawn):
        ...     print(drawn.tolist())
        >>> show()
        [[0.25, 0.5]]
    """
    require_grid(target)
    lines = target.n_cells * pieces

    def coordinate(index: int) -> st.SearchStrategy[float]:
        faces = st.integers(index * pieces, (index + 1) * pieces).map(lambda k: k / lines)
        beside = st.builds(np.nextafter, faces, st.sampled_from([0.0, 1.0]))
        in_ramp = st.builds(lambda face, depth: max(face - depth * ramp, 0.0), faces, st.floats(0, 1))
        return faces | beside | in_ramp | st.floats(index / target.n_cells, (index + 1) / target.n_cells)

    cells = st.sampled_from(target.cells.tolist() or [[0] * target.dimension])
    point = cells.flatmap(lambda cell: st.tuples(*map(coordinate, cell)))
    return st.lists(point, min_size=1, max_size=16).map(np.array)


@st.composite
def _supports(
    draw: st.DrawFn, d: Choice[int], n_cells: Choice[int], sparsity: Choice[int] | None
) -> tuple[int, list[tuple[int, ...]]]:
    dimension = whole_number(draw(as_strategy(d)), "d", 1, MAX_DIMENSION)
    N = whole_number(draw(as_strategy(n_cells)), "N", 1, MAX_SIDE)
    least, most = 1, min(N**dimension, MOST_CELLS)
    if sparsity is not None:
        least = most = whole_number(draw(as_strategy(sparsity)), "s", 1, MAX_SPARSITY)
        assume(least <= N**dimension)
    # One number for each cell lets d and N shrink without disturbing the choices that follow.
    places = draw(st.lists(st.integers(0, N**dimension - 1), min_size=least, max_size=most, unique=True))
    return N, [tuple(place // N**axis % N for axis in range(dimension)) for place in places]
