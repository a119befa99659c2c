"""Each enclosure against values computed with 60 digits, or with no rounding at all."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Abs, Max, Min, Piecewise, Rational, cos, exp, log, sin, sqrt

from approx import Layer, ReluNetwork
from approx.measuring.certificates.formula_strips import FormulaStrips
from approx.measuring.certificates.network_strips import NetworkStrips
from approx.measuring.certificates.rounding import product_ends, sum_above, sum_below
from approx.measuring.certificates.strips import coordinates_on
from approx.targets.expressions import coordinates

x, y = coordinates(2)


def boxes_and_points(rng, n, d=2):
    """Boxes in (-1, 1)^d with sides from 1 down to a rounding, and a corner or an inner point of each."""
    low = rng.uniform(-1, 0.99, (n, d))
    high = np.minimum(low + 10.0 ** (-17 * rng.random((n, 1)) ** 3) * rng.random((n, d)), 0.999)
    shares = (2 * rng.random((n, d)) - 0.5).clip(0, 1)
    return low, high, (low + shares * (high - low)).clip(low, high)


def assert_holds(strip, inputs, points, values):
    """Both statements of a strip, in rational arithmetic."""
    for j, (point, value) in enumerate(zip(points, values, strict=True)):
        assert float(strip.low[j]) <= value <= float(strip.high[j])
        plane = Fraction(strip.plane[0, j])
        for axis, coordinate in enumerate(inputs):
            centre, radius = map(Fraction, coordinate.plane[[0, 1 + axis], j])
            e = (Fraction(point[axis]) - centre) / radius if radius else 0
            assert abs(e) <= 1
            plane += Fraction(strip.plane[1 + axis, j]) * e
        assert abs(value - plane) <= float(strip.slack[j])


def test_sums_and_products_are_rounded_outwards():
    a, b = np.random.default_rng(0).normal(size=(2, 100)) * 10.0 ** np.linspace(-170, 30, 100)
    for i, (below, above) in enumerate(zip(*product_ends(a, b), strict=True)):
        assert Fraction(below) <= Fraction(a[i]) * Fraction(b[i]) <= Fraction(above)
    for i, (below, above) in enumerate(zip(sum_below(a, b), sum_above(a, b), strict=True)):
        assert Fraction(below) <= Fraction(a[i]) + Fraction(b[i]) <= Fraction(above)


@pytest.mark.parametrize(
    "formula",
    [
        x * y - x / 3 + 10**6,
        (x - y) ** 2,
        sin(7 * x * y) * exp(x),
        sqrt(x**2 + y**2) + (x + 1) ** Rational(1, 3),
        x**5 + 1 / (y + Rational(1, 7)),
        sympy.tan(2 * x) + sympy.asin(y),
        sympy.erf(3 * x) * log(2 + y) + (2 + x) ** y,
        Abs(x - y) * Max(x, y**2, Rational(1, 5)) - Min(x, cos(y)),
        Piecewise((x * y, (x < y) & (y > 0)), (exp(y), (x**2 >= Rational(1, 4)) | (y < -x)), (2, True)),
        sympy.floor(3 * x) * y + sympy.sign(x + y) + sympy.Mod(y, Rational(2, 7)),
    ],
    ids=range(10),
)
def test_a_formula_lies_in_its_strip(formula):
    low, high, points = boxes_and_points(np.random.default_rng(1), 60)
    inputs = coordinates_on(low, high)
    with np.errstate(all="ignore"):
        strip = FormulaStrips()(formula, inputs)

    function = sympy.lambdify((x, y), formula, "mpmath")
    with mpmath.workdps(60):
        values = [mpmath.mpf(function(*map(mpmath.mpf, point))) for point in points]
        exact = [Fraction(*mpmath.libmp.to_rational(value._mpf_)) for value in values]
    assert_holds(strip, inputs, points, exact)
    assert np.median(strip.slack) < 1e-2


@pytest.mark.parametrize("formula", [x * sympy.log(x / (1 + y)), sympy.sin(3 * x) / x])
def test_a_hole_lies_in_a_finite_strip(formula):
    high = np.geomspace(1e-9, 5, 20)[:, None] * np.ones(2)
    with np.errstate(all="ignore"):
        strip = FormulaStrips()(formula, coordinates_on(0 * high, high))
    function = sympy.lambdify((x, y), formula, "mpmath")
    assert np.isfinite(strip.slack).all()
    with mpmath.workdps(60):
        for side, least, most in zip(high[:, 0], strip.low, strip.high, strict=True):
            for place in side * np.geomspace(1e-6, 1, 20):
                assert mpmath.mpf(least) <= function(mpmath.mpf(place), mpmath.mpf(side)) <= mpmath.mpf(most)


def test_a_condition_without_a_real_value_decides_nothing():
    # numpy takes the second case for x < 0, where the root is NaN.
    formula = Piecewise((1, sqrt(x) < 2), (5, True))
    with np.errstate(all="ignore"):
        strip = FormulaStrips()(formula, coordinates_on(np.array([[-1.0], [0.0]]), np.ones((2, 1))))

    assert strip.high.tolist() == [5, 1]


@pytest.mark.parametrize("widths", [(2, 1), (2, 9, 1), (2, 6, 7, 5, 1), (2, *[3] * 12, 1)], ids=len)
@pytest.mark.parametrize("scale", [1, 1e7])
@pytest.mark.parametrize("cancels", [False, True])
def test_a_network_lies_in_its_strip_exactly_and_in_floats(widths, scale, cancels):
    rng = np.random.default_rng(len(widths))
    shapes = zip(widths[1:], widths, strict=False)
    layers = [Layer(scale * rng.normal(size=shape), scale * rng.random(shape[0])) for shape in shapes]
    net, (low, high, points) = ReluNetwork(layers), boxes_and_points(rng, 150)
    inputs = coordinates_on(low, high)
    with np.errstate(all="ignore"):
        strip = NetworkStrips(net, cancels)(inputs)

    assert_holds(strip, inputs, points, net.exact(points))
    assert_holds(strip, inputs, points, list(map(Fraction, net.layerwise(points))))
    assert np.median(strip.slack) < 1e-9 * np.abs(strip.centre).max()


def test_rounding_does_not_grow_through_rotations_when_paths_cancel():
    # Sums of absolute values grow by √2 in each layer, and the true deviations keep their length.
    turn = np.sqrt(0.5) * np.array([[1, -1], [1, 1]])
    net = ReluNetwork([Layer(turn, [9, 9]), *[Layer(turn, 9 - turn @ [9, 9])] * 150, Layer([[1, 0]], [-9])])
    low, high, points = boxes_and_points(np.random.default_rng(0), 6)
    inputs = coordinates_on(low, high)
    with np.errstate(all="ignore"):
        plain, cancelling = NetworkStrips(net)(inputs), NetworkStrips(net, cancels=True)(inputs)

    assert_holds(cancelling, inputs, points, net.exact(points))
    assert_holds(cancelling, inputs, points, list(map(Fraction, net.layerwise(points))))
    assert cancelling.slack.max() < 1e-10 < 1 < plain.slack.min()
