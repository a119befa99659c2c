"""The proved bounds, against mpmath's values of the formula and exact arithmetic on the stored weights."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_poly
from sympy import Abs, Max, Min, Rational, cos, exp, log, pi, sin, sqrt

import approx
from approx.constructions.compiler import gates
from approx.constructions.compiler.circuit import Circuit, Wire, combination
from approx.constructions.compiler.gaps import gap
from approx.constructions.compiler.reading import Reader
from approx.constructions.compiler.strips import JumpStrip
from approx.targets.expressions import coordinates

x, y, z = VARIABLES = sympy.symbols("x y z", real=True)

OF_ONE = [
    sin,
    cos,
    Abs,
    sympy.tanh,
    sympy.erf,
    sympy.atan,
    sympy.asinh,
    sympy.erfc,
    lambda u: u**2,
    lambda u: u**3,
    lambda u: exp(-(u**2)),
    lambda u: exp(sin(u)),
    lambda u: sympy.cosh(cos(u)),
    lambda u: sympy.sinh(sin(u)),
    lambda u: sympy.tan(sin(u)),
    lambda u: sympy.asin(cos(u) / 2),
    lambda u: log(1 + u**2),
    lambda u: 1 / (Rational(1, 5) + u**2),
    lambda u: sqrt(Abs(u)),
    lambda u: (1 + Abs(u)) ** -0.7,
]
OF_TWO = [
    lambda u, v: u + v,
    lambda u, v: u - pi * v,
    lambda u, v: u * v,
    lambda u, v: (1 + Abs(u)) ** 2 / (3 + sin(v)),
    lambda u, v: u / (2 + cos(v)),
    lambda u, v: sqrt(u**2 + 3 * v**2),
    lambda u, v: Max(u, v, evaluate=False),
    lambda u, v: Min(u, v, evaluate=False),
]


def random_formula(rng, variables, depth):
    if depth == 0:
        return int(rng.integers(1, 5)) * variables[rng.integers(len(variables))] + round(rng.normal(), 1)
    if rng.random() < 0.55:
        return OF_ONE[rng.integers(len(OF_ONE))](random_formula(rng, variables, depth - 1))
    parts = (random_formula(rng, variables, int(rng.integers(depth))) for _ in range(2))
    return OF_TWO[rng.integers(len(OF_TWO))](*parts)


def run_in(net, points, dtype):
    """The network with every weight, product and sum in one precision."""
    values = points.astype(dtype)
    for position, layer in enumerate(net.layers):
        values = np.maximum(values, 0) if position else values
        values = (layer.weight.astype(dtype) @ values.T).T + layer.bias.astype(dtype)
    return values[:, 0].astype(float)


def worst_error(net, formula, domain, dtype, rng):
    """Sample, climb from the worst points, and settle the best of them with 40 digits."""
    low, high = np.array(list(domain.values())).T
    plain = sympy.lambdify(list(domain), formula, ["scipy", "numpy"])
    points = rng.uniform(low - 0.1 * (high - low), high + 0.1 * (high - low), (1500, len(domain)))
    for radius in 4.0 ** -np.arange(2, 8):
        points = points.clip(low, high).astype(dtype).astype(float)
        best = points[np.argsort(-np.abs(run_in(net, points, dtype) - plain(*points.T)))[:10]]
        points = np.vstack([best, np.repeat(best, 20, axis=0)])
        points[10:] += radius * (high - low) * rng.normal(size=points[10:].shape)
    with mpmath.workdps(40):
        # A Float stands for its binary value, which printing would round.
        exact = formula.xreplace({number: Rational(number) for number in formula.atoms(sympy.Float)})
        true = sympy.lambdify(list(domain), exact, "mpmath")(*map(mpmath.mpf, best[0]))
        stored = net.exact(best[:1])[0]
        rounded = run_in(net, best[:1], dtype)[0]
        return float(max(abs(true - mpmath.mpf(stored.numerator) / stored.denominator), abs(true - rounded)))


def check_random_formula(seed):
    """The share of the bound that the error attains, or None for a formula that is out of reach."""
    rng = np.random.default_rng(seed)
    variables = VARIABLES[: rng.integers(1, 4)]
    formula = random_formula(rng, variables, int(rng.integers(1, 4)))
    # Quarters are float32 numbers.
    domain = {v: ((start := rng.integers(-6, 4) / 4), start + rng.integers(1, 9) / 4) for v in variables}
    dtype = "float32" if seed % 4 == 0 else "float64"
    tol = 10 ** rng.uniform(-3 if dtype == "float32" else -8, -1)
    try:
        net = approx.fit(formula, tol, math.inf, domain=domain, dtype=dtype)
    except ValueError as refusal:
        assert "No network was proved" in str(refusal), formula
        return None
    assert net.guarantee().method == "proved" and net.error_bound <= tol
    error = worst_error(net, formula, domain, dtype, rng)
    assert error <= net.error_bound, (formula, domain, tol)
    return error / net.error_bound if net.error_bound else 1


def test_the_bound_holds_on_random_formulas_and_is_nearly_attained():
    shares = [check_random_formula(seed) for seed in range(16)]

    assert shares.count(None) <= 1
    assert np.median([share for share in shares if share is not None]) > 0.6


@pytest.mark.parametrize(
    ("formula", "ends", "tol", "dtype"),
    [
        (exp(x), (0, 1), 1e-12, "float64"),
        (sin(x), (1e6, 1e6 + 50), 1e-7, "float64"),
        (x**2, (1000, 1001), 1, "float32"),
        (sin(x) * x, (0, 2), 3e-5, "float32"),
        (1e-200 * cos(5 * x), (-1, 1), 1e-204, "float64"),
    ],
)
def test_the_bound_holds_where_rounding_matters(formula, ends, tol, dtype):
    net = approx.fit(formula, tol, math.inf, domain={x: ends}, dtype=dtype)

    assert worst_error(net, formula, {x: ends}, dtype, np.random.default_rng(0)) <= net.error_bound <= tol


def test_the_allowance_for_rounding_is_needed_and_is_enough():
    # This circuit is exact in fractions, so all its error comes from float32.
    circuit = Circuit(approx.Box.of((0, 1)), "float32")
    (u,) = circuit.inputs
    hinge = circuit.relu(u.scaled(fmpq(1000, 3), fmpq(-1000, 7)))
    layers, (bound,) = circuit.finish([combination([(fmpq(1, 3), hinge), (fmpq(-1000, 9), u)])])
    points = np.random.default_rng(0).random((2000, 1)).astype(np.float32).astype(float)

    true = [
        max(Fraction(t) * 1000 / 3 - Fraction(1000, 7), 0) / 3 - Fraction(t) * 1000 / 9 for t in points[:, 0]
    ]
    errors = np.abs(run_in(approx.ReluNetwork(layers), points, "float32") - np.array(true, dtype=float))

    assert bound / 10 < errors.max() <= bound


@pytest.mark.parametrize(
    ("formula", "coefficients", "distance"),
    [
        (lambda u: u**3, [0, 1], 2 / 27**0.5),
        (sqrt, [0, 1], 1 / 4),
        (lambda u: Abs(u - Rational(1, 3)), [fmpq(1, 3), fmpq(1, 3)], 4 / 9),
        (lambda u: u + exp(-(((u - Rational(3, 10)) * 10**7) ** 2)), [0, 1], 1),
    ],
    ids=["cubic", "root", "kink", "narrow bump"],
)
def test_the_gap_to_a_polynomial_is_enclosed_closely(formula, coefficients, distance):
    reader = Reader(approx.Box.of((0, 1)))
    (u,) = coordinates(1)

    found = gap(reader.read(formula(u)), reader.read(u), fmpq_poly(coefficients), 0.0, 1.0, expected=1e-3)

    assert distance <= found.bound <= 1.02 * distance


@pytest.mark.parametrize("p", [1, 2])
def test_the_bound_beside_a_curved_jump_covers_its_strip(p):
    net = approx.fit(
        sympy.Piecewise((1, x**2 + y**2 < 0.25), (0, True)), 0.05, p, domain={x: (-1, 1), y: (-1, 1)}
    )

    # The strip is wide enough for a grid of midpoints to measure it.
    axis = (np.arange(500) + 0.5) / 250 - 1
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    gaps = np.abs(net.layerwise(points) - (np.sum(points**2, axis=1) < 0.25))

    assert net.guarantee().method == "proved"
    assert 0 < (4 * np.mean(gaps**p)) ** (1 / p) <= net.error_bound <= 0.05


LEMMAS = {
    "one chord": (lambda circuit, a, _: gates.square(circuit, a, 1), lambda a, _: a**2),
    "square": (lambda circuit, a, _: gates.square(circuit, a, 96), lambda a, _: a**2),
    "product": (lambda circuit, a, b: gates.product(circuit, a, b, (64, 96)), np.multiply),
    "absolute": (lambda circuit, a, _: gates.absolute(circuit, a), lambda a, _: np.abs(a)),
    "maximum": (gates.maximum, np.maximum),
    "length": (lambda circuit, a, b: gates.length(circuit, a, b, 6), np.hypot),
}


@pytest.mark.parametrize("lemma", LEMMAS)
@pytest.mark.parametrize("sides", [[(-3, 1), (1, 2)], [(-1, 3), (-4, -1)], [(-4, -2), (-1, 5)]], ids=str)
def test_a_gate_keeps_both_claims_of_a_wire_when_its_operands_are_off(lemma, sides):
    build, meaning = LEMMAS[lemma]
    axes = [np.linspace(low, high, 8 * (high - low) + 1) for low, high in sides]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    true = meaning(*points.T)
    for shifts in ((1, 2), (1, -2), (-2, 1), (-2, -1)):
        # Each operand stands for an input, and is off by all the error that it declares.
        circuit = Circuit(approx.Box.of(sides), "float64")
        operands = [
            Wire(wire.terms, fmpq(shift, 16), wire.low, wire.high, abs(shift) / 16)
            for wire, shift in zip(circuit.inputs, shifts, strict=True)
        ]
        result = build(circuit, *operands)
        layers, (bound,) = circuit.finish([result])

        assert float(result.low) <= true.min() and true.max() <= float(result.high)
        assert bound / 4 < np.abs(approx.ReluNetwork(layers).layerwise(points) - true).max() <= bound


@pytest.mark.parametrize(
    ("surface", "share"),
    [
        (lambda u, v: u + v / 2, lambda width: width / 2),
        (lambda u, v: u**2 + v**2 - Rational(1, 4), lambda width: math.pi * width / 4),
        # These have no slope on the surface. Boxes cover the point, and the line is left to samples.
        (lambda u, v: -(u**2) - v**2, lambda width: math.pi * width / 4),
        (lambda u, v: u**3, lambda width: width ** (1 / 3) / 2),
    ],
    ids=["line", "circle", "point", "flat"],
)
def test_the_share_of_a_strip_is_at_least_its_closed_form(surface, share):
    box = approx.Box.of([(-1, 1), (-1, 1)])
    strip = JumpStrip(Reader(box).read(surface(*coordinates(2))), box, allowed=0.1, spread=2)

    assert 0 < share(strip.width) <= strip.share(strip.width) <= 0.1
