"""Small networks for arithmetic, each with a bound on its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from _qdepth_base.checks import positive_number, whole_number
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import Guarantee
from approx.constructions.folding import SLOPE, chord_gap, pieces_for, signed_product, signed_squares
from approx.networks.feedforward import MAX_LAYERS
from approx.networks.joining import padded
from approx.networks.layer import MAX_SIZE, Array, Layer, real_array, require_size
from approx.targets.arithmetic import Extreme, Identity, Polynomial, Product
from approx.targets.target import Target

# What float64 can add to a gate whose values are at most 1: 25 folds, each with a few roundings of 2^-53.
ROUNDING = 2.0**-45
MAX_DEGREE = 200


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Gate(Construction):
    """A network that is within `error_bound` of `formula` while each input lies in `domain`.

    A bound of 0 says that the weights give the formula exactly; a float64 sum may still round.

    Any other bound allows for float64 rounding, so a tolerance below about 6e-14 is refused.

    Attributes:
        formula: What it computes, in words or symbols.

    Examples:
        >>> approx.product(1e-6)
        Gate(xy on [-1, 1], error_bound=9.54e-07, depth=10, width=5, nonzeros=124)
    """

    formula: str

    @property
    def domain(self) -> tuple[float, float]:
        """The range of each input."""
        return float(self.target.box.low[0]), float(self.target.box.high[0])

    def __repr__(self) -> str:
        where = f" on [{self.domain[0]:g}, {self.domain[1]:g}]" if self.error_bound else ""
        return (
            f"Gate({self.formula}{where}, error_bound={self.error_bound:.3g}, depth={self.depth}, "
            f"width={self.width}, nonzeros={self.nonzeros})"
        )


def _gate(layers: Sequence[Layer], formula: str, target: Target, bound: float, slope: float | None) -> Gate:
    guarantee = Guarantee(bound, math.inf, "proved", f"the gate for {formula}", slope)
    return Gate(layers, formula=formula, target=target, declares=guarantee)


def identity(dimension: int = 1, depth: int = 1) -> Gate:
    """x itself, for any real x, through `depth` hidden layers.

    Args:
        dimension: The number of inputs, and of outputs.
        depth: The number of hidden layers.

    Returns:
        An exact gate.

    Examples:
        >>> approx.identity(2, depth=3)([[-1.5, 2.0]]).tolist()
        [[-1.5, 2.0]]
    """
    whole_number(dimension, "dimension", 1, MAX_SIZE)
    require_size(2 * dimension * (whole_number(depth, "depth", 0, MAX_LAYERS - 1) + 1), "This identity")
    return _gate(padded([Layer.identity(dimension)], depth), "x", Identity(dimension), bound=0, slope=1)


def maximum(n_inputs: int = 2) -> Gate:
    """The largest of `n_inputs` real numbers, at depth ⌈log2 n_inputs⌉.

    Args:
        n_inputs: How many numbers are compared.

    Returns:
        An exact gate.

    Examples:
        >>> approx.maximum(3)([[-1.0, 5.0, 2.0]]).tolist()
        [5.0]
    """
    return _gate(_tournament(n_inputs, 1), "max", Extreme(n_inputs, 1), bound=0, slope=1)


def minimum(n_inputs: int = 2) -> Gate:
    """The smallest of `n_inputs` real numbers, at depth ⌈log2 n_inputs⌉.

    Args:
        n_inputs: How many numbers are compared.

    Returns:
        An exact gate.

    Examples:
        >>> approx.minimum(3)([[-1.0, 5.0, 2.0]]).tolist()
        [-1.0]
    """
    return _gate(_tournament(n_inputs, -1), "min", Extreme(n_inputs, -1), bound=0, slope=1)


def square(tol: float) -> Gate:
    """x² on [0, 1], within `tol` everywhere.

    The square is computed by folding. For t in [0, w], put a = max(t - w/2, 0) and t' = t - 2a. Then t' lies
    in [0, w/2] and t² = t'² + 2wa, so each layer of 7 weights quarters the error.

    Args:
        tol: The error allowed.

    Returns:
        A gate with a proved `error_bound` of at most `tol`.

    Examples:
        >>> approx.square(1e-6)([0.3]).round(5).tolist()
        [0.09]
    """
    # Lowering the chords by half their gap halves the error.
    pieces = pieces_for(2 * _spendable(tol, ROUNDING))
    error = chord_gap(pieces) / 2
    builder = Builder(Polynomial.domain)
    chords = signed_squares(builder, list(builder.inputs), [1], pieces)
    target = Polynomial([0, 0, 1], series=np.array([3 / 8, 1 / 2, 1 / 8]))
    return _gate(builder.layers(chords - error), "x^2", target, error + ROUNDING, SLOPE)


def product(tol: float) -> Gate:
    """xy on [-1, 1]², within `tol` everywhere, as a difference of two squares.

    Args:
        tol: The error allowed.

    Returns:
        A gate with a proved `error_bound` of at most `tol`.

    Examples:
        >>> approx.product(1e-6)([[0.3, -0.7]]).round(5).tolist()
        [-0.21]
    """
    pieces = pieces_for(_spendable(tol, ROUNDING))
    builder = Builder(Product.domain)
    x, y = builder.inputs
    layers = builder.layers(signed_product(builder, x, y, pieces))
    return _gate(layers, "xy", Product(), chord_gap(pieces) + ROUNDING, SLOPE)


def polynomial(coefficients: ArrayLike, tol: float) -> Gate:
    """c0 + c1 x + c2 x² + ... on [0, 1], within `tol` everywhere.

    It is summed as a Chebyshev series in y = 2x - 1 by Clenshaw's rule, b_k = c_k + 2y b_{k+1} - b_{k+2}. A
    gate's error then acts as a change of one c_k, so the errors add up and large coefficients that cancel
    cost nothing.

    Args:
        coefficients: c0, c1, ..., up to the degree 200.
        tol: The error allowed.

    Returns:
        A gate with a proved `error_bound` of at most `tol`.

    Examples:
        >>> approx.polynomial([1, -2, 3], tol=1e-6)([0.5]).round(5).tolist()
        [0.75]
    """
    series = _chebyshev(coefficients)
    rounding = ROUNDING * float(_partial_sums(np.abs(series)).sum())
    budget = _spendable(tol, rounding)
    tails = np.append(np.cumsum(np.abs(series[::-1]))[::-1], 0.0)
    kept = max(1, int(np.argmax(tails <= budget / 2)))
    layers, error = _clenshaw(series[:kept], budget - tails[kept])
    bound = error + float(tails[kept]) + rounding
    formula = f"polynomial of degree {len(series) - 1}"
    target = Polynomial(real_array(coefficients, "Coefficients").tolist(), series)
    return _gate(layers, formula, target, bound, slope=None)


def _clenshaw(series: Array, budget: float) -> tuple[list[Layer], float]:
    """Layers for Σ series[k] T_k(2x - 1), and their error, which is at most `budget`."""
    builder, n = Builder(Polynomial.domain), len(series) - 1
    (x,) = builder.inputs
    y = x * 2 - 1
    c: list[float] = series.tolist()
    if n < 2:
        return builder.layers(y * sum(c[1:]) + c[0]), 0.0
    share = budget / (n - 1)
    ranges: list[float] = _partial_sums(np.abs(series) + share).tolist()
    # The last step of the rule has y for 2y. The first that is not linear needs only a square.
    doubling = [1, *[2] * n]
    factor = 8 * doubling[n - 2] * c[n]
    pieces = pieces_for(2 * share / abs(factor))
    error = abs(factor) * chord_gap(pieces) / 2
    # 2 c_n y² = 8 c_n (x² - x + 1/4)
    quadratic = (signed_squares(builder, [x], [1], pieces) - x + (1 / 4 - chord_gap(pieces) / 2)) * factor
    before = y * (2 * c[n]) + c[n - 1]
    current = y * (doubling[n - 2] * c[n - 1]) + (c[n - 2] - c[n]) + quadratic
    for k in range(n - 3, -1, -1):
        size = doubling[k] * ranges[k + 1]
        pieces = pieces_for(share / size)
        value = signed_product(builder, y, current / ranges[k + 1], pieces)
        # b_(k+2) and b_(k+1) are needed after the product. Each is lifted above 0, so one unit carries it.
        lifted = builder.relu(before + ranges[k + 2], layer=current.layer + 1)
        if k:
            before = builder.relu(current + ranges[k + 1]) - ranges[k + 1]
        current = value * size + (c[k] + ranges[k + 2]) - lifted
        error += size * chord_gap(pieces)
    return builder.layers(current), error


def _partial_sums(sizes: Array) -> Array:
    """Bounds on Clenshaw's b_k = Σ_j c_j U_{j-k}(y), from |U_m| <= m + 1."""
    return np.cumsum(np.cumsum(sizes[::-1]))[::-1]


def _chebyshev(coefficients: ArrayLike) -> Array:
    """The coefficients of T_k(2x - 1), each rounded once."""
    given = real_array(coefficients, "Coefficients")
    if given.ndim != 1 or not 1 <= len(given) <= MAX_DEGREE + 1 or not np.all(np.abs(given) <= 1e100):
        raise ValueError(
            f"Give 1 to {MAX_DEGREE + 1} finite coefficients, at most 1e100 in size, with the constant first."
        )
    powers: Sequence[Fraction] = [Fraction(c) for c in np.trim_zeros(given, "b")] or [Fraction(0)]
    # x^j = 4^-j (C(2j, j) + 2 Σ_{k>=1} C(2j, j - k) T_k(2x - 1))
    exact = [
        sum(c * math.comb(2 * j, j - k) / 4**j for j, c in enumerate(powers) if j >= k) * (2 if k else 1)
        for k in range(len(powers))
    ]
    return np.array(exact, dtype=float)


def _spendable(tol: float, rounding: float) -> float:
    """What is left of `tol` for the approximation, once rounding has had its part."""
    if positive_number(tol, "tol") < 2 * rounding:
        raise ValueError(
            f"tol={tol:g} is below what float64 can promise here. Use tol={2.2 * rounding:.2g} or more."
        )
    return min(float(tol) - rounding, 1e150)


def _tournament(n_inputs: int, sign: int) -> list[Layer]:
    """Rounds of max(a, b) = a + max(b - a, 0), or of its mirror image. An odd one out is carried."""
    builder = Builder(whole_number(n_inputs, "n_inputs", 1, MAX_SIZE // 16))
    players = builder.inputs
    while len(players) > 1:
        a, b = players[::2], players[1::2]
        same = builder.relu(a) - builder.relu(-a)
        gains = builder.relu((b - a[: len(b)]) * sign)
        players = same + gains.sum_by(np.arange(len(b)), len(a)) * sign
    return builder.layers(players)
