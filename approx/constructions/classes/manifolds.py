"""A function on a curve or a surface, at the cost of its own dimension: the last row of Table 2.

Small boxes cover the manifold. Each has a unit that holds the function's tangent plane, lifted above 0, and
that falls to 0 just outside the box. No unit is much above the function and one is close to it, so their
maximum serves. Units whose boxes do not meet are summed first, which leaves a maximum of a few sums.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from _qdepth_base.checks import positive_number
from approx.building.builder import Builder
from approx.building.calculus import compose
from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Guarantee
from approx.building.network import ReluNetwork
from approx.constructions.classes.boxes import overshoots
from approx.constructions.classes.sawtooth import largest
from approx.constructions.classes.sobolev import TINY, interpolant
from approx.constructions.classes.taylor import (
    ROUNDINGS,
    Taylor,
    axes_read,
    expand,
    on_axes,
    order_of,
    require_room,
)
from approx.networks.layer import Array, Indices, as_points, require_size
from approx.targets.box import Box, Domain
from approx.targets.expressions import as_function, coordinates, in_coordinates
from approx.targets.functions import as_target
from approx.targets.grid import lattice
from approx.targets.target import Target

FIT, ROUNDING = 0.95, 0.049
"""The shares of the tolerance."""
MARGIN = 1 / 64
"""The tube around the manifold, and the ramp around that, are each this share of the widest patch."""


class ManifoldTarget(Target):
    """A function f of points in R^D, which matters only on the image of a map from a box of parameters.

    As a target it is f(embedding(parameters)). The image may close up, or cross itself.

    Args:
        function: f, as a sympy formula of x1, ..., xD.
        embedding: The D coordinates, as sympy formulas of the parameters.
        domain: The box of the parameters, as in `{t: (0, 6.3)}`.

    Examples:
        >>> t, x1, x2 = sympy.symbols("t x1 x2")
        >>> circle = approx.ManifoldTarget(x1 + x2, [sympy.cos(t), sympy.sin(t)], {t: (0, 6.3)})
        >>> circle.embedding([0.0]).tolist(), circle([0.0]).tolist()
        ([[1.0, 0.0]], [1.0])
    """

    def __init__(self, function: sympy.Expr, embedding: Sequence[sympy.Expr], domain: Domain) -> None:
        self.embedding = as_target(list(embedding), domain)
        self.domain = self.embedding.box
        if self.embedding.expressions() is None or not self.box.is_bounded:
            raise ValueError(f"The parameters need a bounded domain; got {self.box}.")
        self.function = in_coordinates(function, self.embedding.n_outputs, "The function")

    def __call__(self, x: ArrayLike) -> Array:
        parameters = as_points(x, self.dimension)
        points = self.embedding.evaluate(parameters).reshape(len(parameters), -1)
        return np.ones(len(points)) * as_function(self.function, points.shape[1])(points)

    def expressions(self) -> list[sympy.Expr]:
        inner = self.embedding.expressions() or []
        return [self.function.xreplace(dict(zip(coordinates(len(inner)), inner, strict=True)))]

    def __repr__(self) -> str:
        return f"ManifoldTarget({self.function} on the image of {self.embedding!r})"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ManifoldNetwork(ReluNetwork):
    """A network of points in R^D that is close to a function on a manifold. Elsewhere it may be far off.

    Attributes:
        manifold: The function and the manifold.
        error_bound: A proved bound on its error at every point of the manifold, and of a tube around it.
        tube: How far each coordinate may lie from that of a point of the manifold.
        slope: The function changes by at most this times the largest change of a coordinate, in the tube.

    Examples:
        >>> t, x1, x2 = sympy.symbols("t x1 x2")
        >>> parabola = approx.ManifoldTarget(x1 + x2, [t, t**2], {t: (0, 1)})
        >>> net = approx.on_manifold(parabola, smoothness=2, tol=0.01)
        >>> net.n_inputs, net.error_bound <= 0.01
        (2, True)
    """

    manifold: ManifoldTarget
    error_bound: float
    tube: float
    slope: float

    def along(self) -> Construction:
        """The network as a function of the parameters, which `lp_error` and `falsify` can test.

        It runs behind a network for the embedding, whose error adds at most a fifth to the bound.

        Returns:
            A construction whose target is `manifold`, with a proved bound on its sup error.
        """
        allowed = min(self.tube, self.error_bound / (5 * self.slope + TINY))
        embedding = interpolant(_expanded_embedding(self.manifold), allowed)
        bound = ROUND_UP * (self.error_bound + self.slope * allowed)
        guarantee = Guarantee(bound, math.inf, "proved", "tangent planes on a cover of the manifold")
        return Construction(compose(self, embedding).layers, target=self.manifold, declares=guarantee)


def on_manifold(target: ManifoldTarget, smoothness: float, tol: float) -> ManifoldNetwork:
    """A network of size D tol^(-d/r) for a function on a manifold of dimension d in R^D.

    Its depth is 2 + ⌈log2 c⌉, where c colours tell touching boxes of the cover apart. That is 3 or 4 for a
    gently bent curve or sheet, and may be more where it crosses itself or its parameters crowd together.

    Small boxes cover the manifold. Each has a unit that holds the function's tangent plane and vanishes just
    outside the box, and the network takes their maximum.

    Args:
        target: The function and the manifold. The function must be smooth on a box around the manifold.
        smoothness: r, at most 2.
        tol: The error allowed at every point of the manifold.

    Returns:
        The network, which reads the D coordinates of a point.

    Examples:
        >>> t, x1, x2 = sympy.symbols("t x1 x2")
        >>> circle = approx.ManifoldTarget(x1 * x2, [sympy.cos(t), sympy.sin(t)], {t: (0, 6.3)})
        >>> net = approx.on_manifold(circle, smoothness=2, tol=1e-3)
        >>> net.depth, bool(abs(net([[0.6, 0.8]])[0] - 0.48) <= net.error_bound <= 1e-3)
        (3, True)
    """
    if not isinstance(target, ManifoldTarget):
        raise ValueError(f"on_manifold takes an approx.ManifoldTarget; got {type(target).__name__}.")
    tol, order = positive_number(tol, "The tolerance"), order_of(smoothness)
    if order > 2:
        raise ValueError(f"Tangent planes serve a smoothness of at most 2; got {smoothness:g}. Pass 2.")
    embedding = _expanded_embedding(target)
    around = _around(target)
    # The function is expanded only in the coordinates that it reads.
    used = list(axes_read(target.function, around.dimension))
    renamed, box = on_axes(target.function, around, used)
    taylor = expand((renamed,), box, order)

    N = 1
    while True:
        cover = _Cover(embedding, N)
        distance = float((cover.outer[:, used] / box.sides).sum(axis=1).max())
        shortfall = distance / max(taylor.reach(FIT * tol), TINY)
        if shortfall <= 1 and around.holds(cover.centres - cover.outer, cover.centres + cover.outer):
            break
        N = max(N + 1, math.floor(N * min(math.sqrt(shortfall), 4)), math.floor(1.02 * N))

    coefficients = taylor.coefficients((cover.centres[:, used] - box.low) / box.sides)
    rounding = taylor.rounding(coefficients, len(used) + 64)
    require_room(rounding, ROUNDING * tol)
    gradients = coefficients[:, 0, 1:] / box.sides if order == 2 else np.zeros((len(coefficients), len(used)))
    layers = _network(cover, used, box.low, coefficients[:, 0, 0], gradients).layers
    return ManifoldNetwork(
        layers,
        manifold=target,
        error_bound=ROUND_UP * (taylor.remainder(distance) + rounding),
        tube=cover.margin,
        slope=taylor.slope(coefficients) * float((1 / box.sides).sum()),
    )


def _expanded_embedding(target: ManifoldTarget) -> Taylor:
    return expand(tuple(target.embedding.expressions() or ()), target.box, 2)


def _around(target: ManifoldTarget) -> Box:
    """A box that holds the manifold, with an eighth of its longest side to spare."""
    ends = target.embedding.value_range(target.box.low, target.box.high)
    if ends is None:
        raise ValueError(f"No bound was found on the embedding over {target.box}. It may have a pole there.")
    low, high = ends
    spare = float((high - low).max()) / 8 or 1.0
    return Box(low - spare, high + spare)


class _Cover:
    """A box around the image of each of the N^d cells of the parameters.

    Attributes:
        centres: The image of each cell's centre, shape (cells, D).
        inner: The half-widths of a box that holds the cell's image and the tube around it.
        outer: Those of the box beyond which its unit is 0.
        margin: The width of the tube, and of the ramp between the two boxes.
    """

    def __init__(self, embedding: Taylor, N: int) -> None:
        d = embedding.box.dimension
        # Each box has two hinges on each of the D axes, with a bias and two weights each.
        D = embedding.terms.n_outputs // len(embedding.indices)
        require_size(6 * D * N**d, "A cover of the manifold", "Raise the tolerance.")
        coefficients = embedding.coefficients((lattice([N] * d) + 0.5) / N)
        self.centres = coefficients[:, :, 0]
        linear = np.abs(coefficients[:, :, 1:]).sum(axis=2) / (2 * N)
        patches = linear + embedding.remainder(d / (2 * N)) + embedding.rounding(coefficients, 1)
        self.margin = max(MARGIN * float(patches.max()), ROUNDINGS * (1 + float(np.abs(self.centres).max())))
        self.inner = patches + self.margin
        self.outer = self.inner + 2 * self.margin  # Twice the ramp, which leaves room for rounded weights.

    def colours(self) -> Indices:
        """A number for each box, such that boxes which meet have different ones."""
        pairs = KDTree(self.centres).query_pairs(2 * self.outer.max(), p=math.inf, output_type="ndarray")
        for centres, outer in zip(self.centres.T, self.outer.T, strict=True):
            earlier, later = pairs.T
            pairs = pairs[np.abs(centres[earlier] - centres[later]) <= outer[earlier] + outer[later]]
        # Each box in turn takes the least colour that no earlier box which it meets has.
        earlier, later = pairs[np.argsort(pairs[:, 1])].T
        neighbours = earlier.tolist()
        colours: list[int] = []
        for start, stop in pairwise(np.searchsorted(later, np.arange(len(self.centres) + 1)).tolist()):
            taken = {colours[box] for box in neighbours[start:stop]}
            colours.append(next(colour for colour in range(len(taken) + 1) if colour not in taken))
        return np.array(colours)


def _network(cover: _Cover, used: list[int], floor: Array, values: Array, gradients: Array) -> ReluNetwork:
    """The maximum of the boxes' units, from the function's value and gradient at each centre."""
    builder = Builder(cover.centres.shape[1])
    # A plane stays within `swing` of its value at the centre, in its box.
    swing = (np.abs(gradients) * cover.outer[:, used]).sum(axis=1)
    lift = float((swing - values).max())
    shifted = builder.relu(builder.inputs[used] - floor)
    at_floor = values - (gradients * (cover.centres[:, used] - floor)).sum(axis=1)
    planes = shifted.mapped(gradients) + (at_floor + lift)
    # Outside the box, the penalty undoes the plane's own rise, and takes its whole height within the ramp.
    steepness = np.abs(gradients).max(axis=1) + (values + swing + lift) / cover.margin
    outside = overshoots(builder, cover.centres - cover.inner, cover.centres + cover.inner)
    colours = cover.colours()
    sums = builder.relu(planes - outside * steepness).sum_by(colours, colours.max() + 1)
    return builder.network(largest(builder, [sums[[colour]] for colour in range(len(sums))]) - lift)
