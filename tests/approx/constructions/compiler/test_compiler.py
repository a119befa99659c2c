import math

import numpy as np
import pytest
import sympy
from sympy import Piecewise, Rational, exp, log, pi, sin, sqrt

import approx
from approx.constructions.fitting.formula_cells import fit_cells

x, y = sympy.symbols("x y")
X = sympy.symbols("x1:101")


def sampled_error(net, k=1000):
    box = net.target.box
    points = np.random.default_rng(0).uniform(box.low, box.high, (k, box.dimension))
    return np.abs(net.layerwise(points) - net.target(points)).max()


@pytest.mark.parametrize(
    ("formula", "d", "tol", "most"),
    [
        (exp(x), 1, 1e-6, 170),
        (sin(40 * x), 1, 1e-6, 226),
        (sin(1000 * x), 1, 1e-4, 190),
        (1 / (1 + 25 * (2 * x - 1) ** 2), 1, 1e-6, 410),
        (sqrt(x), 1, 1e-4, 125),
        (1 / (x + 0.01), 1, 1e-4, 480),
        (abs(x - Rational(1, 3)) * exp(x), 1, 1e-6, 260),
        (sin(3 * x + 2 * y) * exp(x * y), 2, 1e-4, 550),
        (exp(-((9 * x - 2) ** 2 + (9 * y - 2) ** 2) / 4), 2, 1e-4, 260),
        (sqrt(x**2 + y**2), 2, 1e-3, 50),
        (exp(-sum(v**2 for v in X[:4])), 4, 1e-3, 210),
        (10 * sin(pi * X[0] * X[1]) + 20 * (X[2] - 0.5) ** 2 + 10 * X[3] + 5 * X[4], 5, 1e-3, 300),
        (sin(sum(X[:10])), 10, 1e-3, 70),
        (exp(-sympy.Add(*(v**2 for v in X)) / 100), 100, 1e-3, 2700),
        (exp(-(((x - 0.5) / 0.005) ** 2)), 1, 0.01, 100),
        (sqrt(x), 1, 0.01, 23),
        (abs(x - Rational(1, 3)), 1, 1e-6, 6),
        (X[0], 16, 1e-9, 1),
        (math.prod(1 + v / 10 for v in X[:8]), 8, 1e-3, 120),
    ],
    ids=lambda value: str(value)[:20],
)
def test_networks_are_small(formula, d, tol, most):
    net = approx.fit(formula, tol, math.inf, dimension=d)

    assert net.nonzeros <= most
    assert sampled_error(net) <= net.error_bound <= tol


@pytest.mark.parametrize("p", [2, math.inf])
def test_a_narrow_bump_is_not_missed(p):
    # Its centre is the zero of no linear part, so only the proof can find it.
    net = approx.fit(x + exp(-(((x**2 - 0.25) * 1e6) ** 2)), 1e-3, p, domain=(0, 1))

    assert net([0.5, 0.5 + 1e-6]) == pytest.approx([1.5, 0.5 + 1 / math.e], abs=2e-3)


def test_inputs_follow_the_domain_and_outputs_the_list():
    net = approx.fit([x - 2 * y, sin(x) * y, 3], 1e-3, math.inf, domain={y: (-5, -2), x: (10, 14)})

    assert net([[-3, 12]])[0] == pytest.approx([18, -3 * math.sin(12), 3], abs=1e-3)


def test_a_finite_norm_counts_the_volume():
    net = approx.fit(sin(x), 0.01, 2, domain=(0, 100))

    assert sampled_error(net) * 10 <= net.error_bound <= 0.01


@pytest.mark.parametrize(
    ("formula", "p"),
    [
        (1 / (x**2 - x + 0.3), math.inf),
        (sqrt(1 - x**2) * y, math.inf),
        (Piecewise((sqrt(x - 0.5), x > 0.5), (0, True)), math.inf),
        (Piecewise((1 / x, (x > 0.2) & (y < 0.7)), (x * y, True)), 2),
        (sympy.floor(3 * x) * y + sympy.sign(x - y), 1),
    ],
    ids=["near a pole", "edge of a domain", "continuous cases", "pole outside its case", "steps"],
)
def test_what_only_looks_hard_is_compiled(formula, p):
    net = approx.fit(formula, 1e-3, p, dimension=2)

    assert net.guarantee().method == "proved" and net.error_bound <= 1e-3
    assert sampled_error(net, k=200) <= 1e-3


@pytest.mark.parametrize(
    ("formula", "tol", "message"),
    [
        (y + 1 / (x - 0.25), 1e-3, r"^1/\(x - 0.25\) has a pole .* x = 0.25\."),
        (sympy.tan(2 * x), 1e-3, r"tan\(2\*x\) has a pole .* x = 0.785398"),
        (log(x * y), 1e-3, r"log\(x\*y\) has a pole or leaves its domain at x = 0"),
        (sqrt((x - 0.3217) ** 2 - 1e-10), 1e-3, r"leaves its domain .* x = 0.321"),
        (sympy.gamma(x + 1), 1e-3, "no rule for gamma"),
        (Piecewise((1, x < 0.5)), 1e-3, "No case of .* holds"),
        (sympy.sign(x - 0.5), 1e-3, "finite p"),
        (exp(1000 * x), 1e-3, "no finite real value"),
        (x * y, 1e-17, "Raise the tolerance"),
    ],
)
def test_refusals_name_the_cause(formula, tol, message):
    with pytest.raises(ValueError, match=message):
        approx.fit(formula, tol, math.inf, domain={x: (0, 1), y: (0, 1)})


def test_a_network_built_for_float32_is_saved_unchanged(tmp_path):
    net = approx.fit(sin(x * y), 1e-4, math.inf, dimension=2, dtype=np.float32)

    net.save(tmp_path / "net.npz", "float32")

    assert approx.load(tmp_path / "net.npz") == net


@pytest.mark.parametrize(
    ("function", "tol", "most"),
    [
        (lambda u: np.sqrt(u[:, 0]), 0.01, 23),
        (lambda u: np.abs(u[:, 0] - 1 / 3), 1e-6, 6),
        (lambda u: np.exp(u[:, 0]), 1e-10, 800),
        (lambda u: u[:, 0] + np.exp(-(((u[:, 0] - 0.3217) / 1e-5) ** 2)), 1e-3, 150),
    ],
    ids=["root", "kink", "many digits", "narrow bump"],
)
def test_a_callable_of_one_variable_gets_the_same_gates(function, tol, most):
    net = approx.fit(function, tol, math.inf, domain=(0, 1))
    points = np.append(np.random.default_rng(0).random(1000), 0.3217 + np.linspace(-5e-5, 5e-5, 101))[:, None]

    assert net.nonzeros <= most and net.guarantee().method == "sampled"
    assert np.abs(net(points) - function(points)).max() <= net.error_bound <= tol


@pytest.mark.parametrize(("noise", "most"), [(0, 100), (0.1, 3 * 500)])
def test_a_table_of_points_is_met_at_every_row(noise, most):
    rng = np.random.default_rng(0)
    u = rng.uniform(-2, 3, 500)
    values = np.sin(u) + noise * rng.normal(size=500)

    net = approx.fit(approx.TableTarget(u, values), 2e-3, math.inf)

    assert net.nonzeros <= most
    assert np.abs(net(u) - values).max() <= net.error_bound <= 2e-3


@pytest.mark.parametrize(
    ("u", "values", "message"),
    [
        ([0, 1, 1], [0, 1, 2], "two values at x = 1"),
        ([0, 1], [0, np.nan], "Row 2"),
        ([0, 1], [0], "one length"),
    ],
)
def test_a_faulty_table_is_refused(u, values, message):
    with pytest.raises(ValueError, match=message):
        approx.TableTarget(u, values)


def test_formulas_in_cells_are_compiled_and_keep_to_their_cubes():
    target = approx.PiecewiseSmooth(2, {(0, 0, 1): sqrt(x**2 + y**2), (1, 0, 1): 2})
    points = np.vstack([np.random.default_rng(0).random((500, 3)), [0.5, 0.25, 0.5], [0.25, 0.5, 0.75]])

    net = approx.fit(target, 0.01)

    assert net.nonzeros < 100
    assert not net(points[target.locate(points) < 0]).any()
    assert np.abs(net(points) - target(points)).max() <= 0.02


@pytest.mark.parametrize(("tol", "p"), [(1e-2, 1), (1e-9, 2)])
def test_formulas_in_neighbouring_cells_get_a_proof_that_covers_their_ramps(tol, p):
    target = approx.PiecewiseSmooth(3, {(0, 1): exp(3 * x - y) - 0.1, (1, 1): -4 * x * y})
    # Far outside its own cube a piece's network is large, and on a face it must not count twice.
    faces = [[1 / 3, 0.5], [0.5, 1 / 3], [1 / 3, 1 / 3], [2 / 3, 0.5], [0.1, 2 / 3]]
    points = np.vstack([np.random.default_rng(0).random((500, 2)), faces, np.nextafter(faces, 0)])

    net = fit_cells(target, tol, p)

    assert net.guarantee().method == "proved"
    assert np.abs(net(points) - target(points)).max() <= tol / (2 / 9) ** (1 / p)
    assert not net(points[target.locate(points) < 0]).any()
    assert tol / 10 < approx.distance(net, target, p, rtol=0.05).upper <= tol


def test_a_tolerance_below_rounding_is_refused_for_that_reason():
    with pytest.raises(ValueError, match="below what float64 can promise"):
        approx.fit(exp(x), 1e-17, dimension=1)


def test_a_smaller_network_that_misses_a_narrow_bump_in_a_cell_is_passed_over():
    target = approx.PiecewiseSmooth(2, {0: exp(-(((x - 0.3217) / 1e-7) ** 2))})

    assert approx.fit(target, 1e-4)([0.3217]) == pytest.approx([1], abs=1e-3)
