import math

import numpy as np
import pytest
import sympy
from scipy import optimize
from sympy import Piecewise, cos, exp, sin, sqrt, tanh

import approx
import verify
from approx import Layer, ReluNetwork

x, y, *_ = X = sympy.symbols("x1:5")


def first_coordinate(d):
    return ReluNetwork([Layer(np.eye(1, d))])


def peak(d, width):
    return exp(-sum((v - 0.3217) ** 2 for v in X[:d]) / width**2)


def fitted(formula, d, rng):
    """Two random hidden layers, with the last layer fitted by least squares."""
    first, second, points = rng.normal(size=(16, d)), rng.normal(size=(16, 16)) / 4, rng.random((500, d))
    hidden = [Layer(first, -np.sum(first * rng.random((16, d)), axis=1)), Layer(second, rng.random(16))]
    features = ReluNetwork([*hidden, Layer.identity(16)]).layerwise(points)
    weights = np.linalg.lstsq(features, sympy.lambdify(X[:d], formula)(*points.T), rcond=1e-3)[0]
    return ReluNetwork([*hidden, Layer(weights[None])])


def assert_proves(error, truth):
    assert error.method == "proved"
    assert error.lower <= truth <= error.upper <= 1.01 * error.lower


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_no_search_passes_the_upper_end_and_the_lower_one_is_attained(d):
    rng = np.random.default_rng(d)
    formula = sin(3 * sum(X[:d])) * exp(-x * X[d - 1])
    net, function = fitted(formula, d, rng), sympy.lambdify(X[:d], formula)

    def gaps(points):
        points = np.atleast_2d(points).clip(0, 1)
        return np.abs(function(*points.T) - net.layerwise(points))

    error = verify.lp_error(net, formula, math.inf)

    points = rng.uniform(-0.05, 1.05, (20_000, d))
    climbed = optimize.minimize(lambda at: -gaps(at)[0], points[gaps(points).argmax()], method="Nelder-Mead")
    assert -climbed.fun <= error.upper
    assert_proves(error, gaps(error.point)[0])


def test_the_chord_of_a_parabola_has_its_closed_form():
    chord = ReluNetwork([Layer([[2.0]], [3.0])])

    error = verify.lp_error(chord, x**2, math.inf, domain={x: (-1, 3)})

    assert_proves(error, 4)
    assert error.point == pytest.approx((1,), abs=1e-4)


@pytest.mark.parametrize(
    ("target", "d", "truth"),
    [
        (x + peak(4, 0.01), 4, 1),
        (x + peak(1, 1e-9) / 1024, 1, 1 / 1024),
        (x + Piecewise((2, (x - 0.3) ** 2 + (y - 0.6) ** 2 < 1e-12), (0, True)), 2, 2),
        (sqrt(1 - x**2), 1, 1),
        (sympy.floor(3 * x), 1, 2),
        (approx.PiecewiseSmooth(3, {(0,): x + 2 * peak(1, 1e-7), (2,): x}), 1, 2),
    ],
    ids=["peak", "low peak", "disc", "root", "stairs", "grid"],
)
def test_the_sup_norm_misses_no_feature(target, d, truth):
    assert_proves(verify.lp_error(first_coordinate(d), target, math.inf), truth)


def test_a_spike_of_the_network_is_found():
    tent = [Layer(np.vstack([np.eye(3), -np.eye(3)]), [-0.375] * 3 + [0.375] * 3), Layer([[-1e7] * 6], [1])]

    assert_proves(verify.lp_error(ReluNetwork([*tent, Layer([[1]])]), sympy.S.Zero, math.inf), 1)


def test_a_spent_budget_leaves_a_wider_proof():
    formula = sin(3 * x) * cos(2 * y)
    net = fitted(formula, 2, np.random.default_rng(0))

    wide, narrow = (verify.lp_error(net, formula, math.inf, budget=budget) for budget in (1, None))

    assert wide.method == "proved" and "budget" in wide.note
    assert wide.lower <= narrow.upper < wide.upper / 2
    with pytest.raises(ValueError, match="budget"):
        verify.lp_error(net, formula, math.inf, budget=0)


def test_a_grid_with_more_cells_than_the_budget_is_still_enclosed():
    error = verify.lp_error(first_coordinate(1), approx.PiecewiseSmooth(4, {(0,): 3 + x}), math.inf, budget=2)

    assert error.lower <= 3 <= error.upper < 3.26


def test_a_pole_leaves_the_upper_end_open():
    error = verify.lp_error(first_coordinate(1), 1e-30 / (x - 0.3), 2)

    assert error.upper == math.inf and "not resolved" in error.note


@pytest.mark.parametrize(
    ("model", "target", "p", "truth"),
    [
        (first_coordinate(1), x + peak(1, 1e-6), 2, (1e-6 * (math.pi / 2) ** 0.5) ** 0.5),
        (first_coordinate(2), x + peak(2, 1e-5), 1, math.pi * 1e-10),
        (sin(9 * x) * (1 + peak(1, 1e-8) / 1e4), sin(9 * x), 1, math.sin(9 * 0.3217) * math.pi**0.5 * 1e-12),
        (x**2 + (tanh(1e9 * (x - 0.3)) - tanh(1e9 * (x - 0.3000001))) / 1e4, x**2, 1, 2e-11),
    ],
    ids=["line", "plane", "under a wave", "between two steps"],
)
def test_an_integral_misses_no_peak(model, target, p, truth):
    error = verify.lp_error(model, target, p, rtol=0.02, dimension=len(target.free_symbols))

    assert error.lower <= truth <= error.upper <= 1.05 * error.lower


@pytest.mark.parametrize("p", [2, math.inf])
def test_a_callable_that_shows_no_error_gets_no_upper_end(p):
    target = sympy.lambdify(x, x + peak(1, 1e-9))

    error = verify.lp_error(first_coordinate(1), lambda points: target(points[:, 0]), p)

    assert (error.method, error.upper) == ("sampled", math.inf)


def test_a_torch_module_is_proved_only_if_its_weights_tell_all():
    torch = pytest.importorskip("torch")

    class Own(torch.nn.Module):
        def __init__(self, last_step):
            super().__init__()
            self.first, self.second, self.third = (torch.nn.Linear(1, 1) for _ in range(3))
            for parameter, value in zip(self.parameters(), [2, -1, 3, 1, -1, 0.5], strict=True):
                torch.nn.init.constant_(parameter, value)
            self.last_step = last_step

        def forward(self, points):
            return self.last_step(self.third(self.second(torch.relu(self.first(points)))), points)

    # The module is -0.5 - 3 σ(2x - 1).
    assert_proves(verify.lp_error(Own(lambda z, _: z.squeeze(-1)), x, math.inf), 4.5)
    hooked = Own(lambda z, _: z)
    hooked.third.register_forward_hook(lambda *arguments: 1.001 * arguments[-1])
    for other in (Own(lambda z, _: 1.001 * z), Own(lambda z, points: z + points / 1000), hooked):
        assert verify.lp_error(other, x, math.inf, dimension=1).method == "sampled"


def random_formula(rng, depth):
    if depth == 0:
        return float(rng.uniform(0.5, 2)) * X[rng.integers(2)] - float(rng.random())
    a, b = random_formula(rng, depth - 1), random_formula(rng, 0)
    return [sin(2 * a) + b, a * b, exp(a / 2), abs(a) - b, sympy.Max(a, b), 1 / (1 + a**2)][rng.integers(6)]


@pytest.mark.parametrize("seed", range(3))
def test_the_compiler_keeps_its_bound(seed):
    formula = random_formula(np.random.default_rng(seed), 2)
    net = approx.fit(formula, 1e-2, math.inf, dimension=2)

    error = verify.lp_error(net, formula, math.inf, rtol=0.05)

    assert error.method == "proved" and error.lower <= net.error_bound
    assert error.upper <= 1.05 * net.error_bound + 1e-13  # Some formulas are compiled exactly.
