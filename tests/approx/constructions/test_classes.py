"""The rows of Table 2, and Yarotsky's network. Errors are measured against plain numpy."""

import math
from dataclasses import replace

import numpy as np
import pytest
import sympy

import approx
import verify
from verify import strategies

x, y, t = sympy.symbols("x y t")
x1, x2, x3 = sympy.symbols("x1:4")


def uniform(box, count=4000):
    corners = np.array([box.low, box.high])
    return np.vstack([corners, np.random.default_rng(0).uniform(*corners, (count, box.dimension))])


def along(target, smoothness, tol):
    return approx.on_manifold(target, smoothness, tol).along()


@pytest.mark.parametrize(
    ("construction", "target", "settings"),
    [
        (approx.box_gates, strategies.sums_of_boxes(), {}),
        (approx.yarotsky, strategies.gentle_formulas(1), {"tol": 0.2, "smoothness": 2}),
        (approx.fixed_depth, strategies.gentle_formulas(1), {"tol": 0.1, "smoothness": 3}),
        (
            approx.curved_pieces,
            strategies.curved_pieces(),
            {"tol": 1, "smoothness": 2, "p": 1, "examples": 1},
        ),
        (approx.radial, strategies.radial(), {"tol": 0.03, "smoothness": 2}),
        (approx.sparse_expansion, strategies.sparse_expansions(2), {"tol": 0.03}),
        (along, strategies.on_manifolds(1), {"tol": 0.5, "smoothness": 2, "examples": 1}),
    ],
)
def test_falsify_finds_no_case_against_the_declared_guarantee(construction, target, settings):
    found = verify.falsify(construction, target=target, **{"examples": 2, **settings})
    assert found.verdict == "holds"
    assert found.skipped == 0


def test_falsify_refutes_a_guarantee_ten_times_as_bold():
    net = approx.fixed_depth(x**2, 2, 0.01, domain=(0, 1))
    bold = replace(net, declares=approx.Guarantee(net.error_bound / 10))
    assert verify.falsify(bold).verdict == "violated"


def test_a_box_in_a_hundred_dimensions_takes_6d_plus_2_weights_and_is_exact_off_its_ramps():
    low = np.linspace(0.01, 0.3, 100)
    net = approx.box_gates(approx.BoxesTarget(low, low + 0.6, -2.5), tol=1e-30, p=2)
    outside = np.append(low[:-1], low[-1] - 1e-12)
    assert (net.depth, net.nonzeros) == (2, 602)
    assert net([low, low + 0.6, low + 0.3, outside]).tolist() == [-2.5, -2.5, -2.5, 0]


@pytest.mark.parametrize("p", [1, 2.5])
def test_the_bound_for_an_interval_is_that_of_two_full_ramps(p):
    net = approx.box_gates(approx.BoxesTarget([0.3], [0.7], 2), tol=0.01, p=p)
    exact = 2 * (2 * net.ramp / (p + 1)) ** (1 / p)  # Twice the integral of a falling line's p-th power.
    assert verify.lp_error(net, net.target, p).value == pytest.approx(exact, rel=0.02)
    assert net.error_bound == pytest.approx(exact * (p + 1) ** (1 / p))
    assert 0.005 <= net.error_bound <= 0.01


@pytest.mark.parametrize("construction", [approx.yarotsky, approx.fixed_depth])
@pytest.mark.parametrize("r", [1, 2, 4])
def test_a_smooth_function_is_within_the_bound_at_every_point(construction, r):
    tol = 0.3**r
    net = construction(sympy.sin(x - 2 * y), r, tol, domain={x: (-3, -2), y: (0.3, 1)})
    points = uniform(net.box, 300)
    error = np.abs(net.layerwise(points) - np.sin(points @ [1, -2])).max()
    assert 0 < error <= net.error_bound <= tol


def test_only_yarotskys_network_deepens_as_the_tolerance_falls():
    def depths(construction):
        return [construction(sympy.exp(x), 3, tol, domain=(0, 1)).depth for tol in (1e-2, 1e-6)]

    assert len(set(depths(approx.fixed_depth))) == 1
    assert depths(approx.yarotsky)[1] > depths(approx.yarotsky)[0]


def test_a_disc_with_a_wedge_cut_out_is_within_the_bound():
    inside = (x**2 + y**2 < sympy.Rational(1, 2)) & ((x < 0) | (y > x / 3))
    formula = sympy.Piecewise((2 + x, inside), (-1, y > 0), (y, True))
    net = approx.curved_pieces(formula, 2, 0.1, p=1, domain=[(-1, 1)] * 2)
    a, b = uniform(net.box, 3000).T
    is_inside = (a**2 + b**2 < 0.5) & ((a < 0) | (b > a / 3))
    truth = np.where(is_inside, 2 + a, np.where(b > 0, -1, b))
    assert 4 * np.abs(net.layerwise(np.column_stack([a, b])) - truth).mean() <= net.error_bound <= 0.1
    assert net.guarantee().method == "proved"


def test_a_strict_inequality_fails_where_its_sides_are_equal():
    net = approx.curved_pieces(sympy.Piecewise((1, abs(x) + x > 0), (0, True)), 1, 0.5, p=1, domain=(-1, 1))
    assert net.layerwise([-0.5, 0.5]) == pytest.approx([0, 1], abs=1e-9)


def test_a_radial_function_of_a_hundred_variables_is_within_the_bound_at_every_radius():
    net = approx.radial(approx.RadialTarget(sympy.cos(t / 50), [(-1, 2)] * 100), 2, 0.01)
    rng = np.random.default_rng(0)
    points = 2 - 3 * rng.random((300, 100)) ** rng.uniform(1, 30, (300, 1))
    points *= rng.random((300, 1))
    error = np.abs(net.layerwise(points) - np.cos((points**2).sum(axis=1) / 50)).max()
    assert net.error_bound / 20 <= error <= net.error_bound <= 0.01


def test_an_expansion_costs_the_same_among_more_variables():
    formula = sympy.pi * x1**2 * x3 - x2**5 / 7 + x1 + 2
    few, many = (approx.sparse_expansion(formula, 1e-6, domain=[(-2, 1)] * d) for d in (3, 100))
    a, b, c = (points := uniform(few.box)).T
    error = np.abs(few.layerwise(points) - (math.pi * a**2 * c - b**5 / 7 + a + 2)).max()
    assert few.nonzeros == many.nonzeros
    assert few.error_bound / 20 <= error <= few.error_bound <= 1e-6


@pytest.mark.parametrize("r", [1, 2])
def test_a_function_on_a_figure_of_eight_is_within_the_bound_in_its_tube(r):
    eight = approx.ManifoldTarget(x1 * x2 + x2, [sympy.cos(t), sympy.sin(2 * t)], {t: (0, 6.3)})
    net = approx.on_manifold(eight, r, 0.1**r)
    angles = np.linspace(0, 6.3, 3001)
    noise = np.random.default_rng(0).choice([-net.tube, 0, net.tube], (3001, 2))
    a, b = (points := np.column_stack([np.cos(angles), np.sin(2 * angles)]) + noise).T
    error = np.abs(net.layerwise(points) - (a * b + b)).max()
    assert net.error_bound / 20 <= error <= net.error_bound <= 0.1**r


SQUARE = {"domain": [(-1, 1)] * 2}
LINE = approx.ManifoldTarget(x1, [t, t], {t: (0, 1)})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: approx.BoxesTarget([0.5], [1.5]), "leaves the domain"),
        (lambda: approx.box_gates(approx.BoxesTarget([0], [1]), 0.1, math.inf), "finite"),
        (lambda: approx.box_gates(approx.BoxesTarget([0], [1]), 1e-9, 100), "too thin"),
        (lambda: approx.yarotsky(abs(x), 2, 0.1, domain=(-1, 1)), "kink"),
        (lambda: approx.fixed_depth(sympy.sign(x), 1, 0.1, domain=(-1, 1)), "jump"),
        (lambda: approx.fixed_depth(np.sin, 1, 0.1, domain=(-1, 1)), "one sympy formula"),
        (lambda: approx.fixed_depth(x, 2, 1e-15, domain=(0, 1)), "float64"),
        (lambda: approx.fixed_depth(x, 1, 1e-9, domain=(0, 1)), "limit"),
        (lambda: approx.sparse_expansion(sympy.sin(x), 0.1, **SQUARE), "monomial"),
        (lambda: approx.curved_pieces(sympy.Piecewise((1, x > y)), 1, 0.1, **SQUARE), "no case"),
        (lambda: approx.RadialTarget(x * y, **SQUARE), "one symbol"),
        (lambda: approx.on_manifold(LINE, 3, 0.1), "at most 2"),
    ],
)
def test_what_a_construction_cannot_promise_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_derivatives_that_swell_are_refused_with_the_order_that_would_do():
    u, v = sympy.symbols("u v")
    with pytest.raises(ValueError, match=r"at the order 7\. Lower the smoothness to 6"):
        approx.fixed_depth(
            sympy.tanh(u * v) / (2 + sympy.sin(u + v)), 12, 0.01, domain={u: (0, 1), v: (0, 1)}
        )
