"""Errors, falsification, drawing and export on targets that are no grid."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy

import approx
import verify
from verify.judging.networks.guarantees import examine

x, y = sympy.symbols("x y")


def zero(d, outputs=1):
    return approx.ReluNetwork([approx.Layer(np.zeros((outputs, d)))])


class Threshold(approx.Target):
    def __init__(self, at, domain):
        self.at, self.domain, self.jumps = at, domain, [(0, at)]

    def __call__(self, points):
        return 1.0 * (points[:, 0] > self.at)


def ramp_up(target, ramp, share=1.01):
    """A step that rises just below the jump. Its error there falls linearly from 1 to 0."""
    builder = approx.Builder(target.box)
    step = builder.relu(1 - builder.relu(target.at - builder.inputs[0]) / ramp)
    face = np.prod(target.box.sides[1:])

    def guarantee(p):
        return approx.Guarantee(share * (face * ramp / (p + 1)) ** (1 / p), p)

    return approx.Construction(builder.layers(step), target=target, declares=guarantee, ramp=ramp)


@pytest.mark.parametrize(
    ("target", "domain"),
    [
        (x * y**2, {x: (0, 3), y: (-1, 1)}),
        (x * y**2, {"y": (-1, 1), "x": (0, 3)}),
        (x * y**2, [(0, 3), (-1, 1)]),
        (lambda points: points[:, 0] * points[:, 1] ** 2, [(-3, 0), (-1, 1)]),
        (approx.as_target(x * y**2, [(-9, 9), (-9, 9)]), [(0, 3), (-1, 1)]),
    ],
)
def test_a_function_on_a_box_has_the_norms_of_calculus(target, domain):
    error = verify.lp_error(zero(2), target, 2, domain=domain)

    assert error.lower <= (9 * 2 / 5) ** 0.5 <= error.upper <= 1.011 * error.lower
    assert verify.lp_error(zero(2), target, math.inf, domain=domain).value == pytest.approx(3)


def test_the_keys_of_the_domain_give_the_order_of_the_inputs():
    first = approx.ReluNetwork([approx.Layer([[1, 0]])])

    assert verify.lp_error(first, y, domain={y: (0, 1), x: (0, 1)}).value < 1e-15
    assert verify.lp_error(first, y, domain={x: (0, 1), y: (0, 1)}).value == pytest.approx(6**-0.5, rel=0.01)


@pytest.mark.parametrize(
    ("at", "domain", "ramp"),
    [
        (-2.5, [(-7, -1), (3, 5)], 1e-100),
        (1e6, [(0, 3e6), (0, 1e-6)], 1e-3),
        (0, [(-1e-9, 1e-9), (0, 1e9)], 1e-20),
    ],
)
def test_a_thin_ramp_is_measured_on_any_box(at, domain, ramp):
    net = ramp_up(Threshold(at, domain), ramp)
    truth = ((domain[1][1] - domain[1][0]) * ramp / 3) ** 0.5

    assert verify.lp_error(net, net.target).value == pytest.approx(truth, rel=0.01, abs=0)


def test_a_model_without_weights_is_probed_beside_the_declared_jump():
    net = ramp_up(Threshold(-2.5, (-7, 4)), 1e-10)

    error = verify.lp_error(lambda points: net(points), net.target)

    assert (error.value, error.method) == (pytest.approx((1e-10 / 3) ** 0.5, rel=0.01), "sampled")


@pytest.mark.parametrize(
    ("formula", "area"),
    [
        (sympy.Piecewise((1, abs(x + 2) < 2**-30), (0, True)), 2**-29),
        (sympy.Heaviside(sympy.Rational(1, 10**18) - (x - 1) ** 2), 2e-9),
        (sympy.floor(x + 1e-9) - sympy.floor(x), 6e-9),
    ],
)
def test_the_steps_of_a_formula_are_found_however_close(formula, area):
    assert verify.lp_error(zero(1), formula, 1, domain=(-3, 3)).value == pytest.approx(area, rel=0.01)


def test_a_curved_jump_is_measured_and_called_sampled():
    error = verify.lp_error(zero(2), sympy.Heaviside(1 - x**2 - y**2), 1, domain=[(-1, 2), (-1, 1)])

    assert error.lower <= math.pi <= error.upper
    assert error.method == "sampled" and "curved" in error.note


def test_the_worst_of_several_outputs_counts():
    error = verify.lp_error(zero(1, 3), [x, 3 * x, 1], 1, domain=(0, 2))

    assert error.value == pytest.approx(6, rel=0.01) and "Output 2" in error.note


def test_a_part_of_a_grid_can_be_measured():
    assert verify.lp_error(
        zero(1), approx.PiecewiseConstant([5, 0, 2, 9]), 1, domain=(0.125, 0.625)
    ).value == (pytest.approx((5 + 2) / 8, rel=0.01))


def test_an_object_with_a_domain_is_a_target_but_a_numpy_polynomial_is_not():
    class Own:
        domain = (0, 2)

        def __call__(self, points):
            return points[:, 0]

    assert verify.lp_error(zero(1), Own(), 1).value == pytest.approx(2, rel=0.01)
    assert verify.lp_error(zero(1), np.polynomial.Polynomial([0, 1]), 1).value == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    ("target", "domain", "message"),
    [
        (x, (1, 1), "empty: x1 runs from 1 to 1"),
        (x, {x: (0, math.nan)}, "empty: x runs"),
        (x, (0, 1, 2), "Cannot read the domain"),
        (x, (0, math.inf), "has no end"),
        (x, [(0, 1), (0, 1)], "one dimension"),
        (x * y, {x: (0, 1)}, "uses y, but the coordinates are x"),
        (sympy.sqrt(x), (-1, 1), "The target is NaN at x = "),
        (sympy.I * x, (0, 1), "real numbers"),
        ([x, x], (0, 1), "equal numbers of outputs"),
        ("x", (0, 1), "got str"),
        (math.sin, (0, 1), "all the points as rows"),
        (approx.PiecewiseConstant([1]), (0, 2), "does not lie within"),
        (approx.as_target(x, (0, 1), jumps=[0.5]), None, r"pair \(axis, position\)"),
        (Threshold.__new__(Threshold), None, "has no domain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_target_or_domain_names_its_cause(target, domain, message):
    with pytest.raises(ValueError, match=message):
        verify.lp_error(zero(1), target, domain=domain)


def test_a_declared_guarantee_is_falsified_on_a_users_own_class():
    target = Threshold(-2.5, [(-7, -1), (3, 5)])

    assert verify.falsify(ramp_up, target=target, examples=4).verdict == "holds"
    found = verify.falsify(ramp_up, target=target, ramp=1e-9, share=0.7, p=3).counterexample
    assert found.case.target is target
    assert found.claimed < found.confirmation.lower <= (2 * 1e-9 / 4) ** (1 / 3)
    assert found.replay(construction=lambda target, ramp: ramp_up(target, ramp)).verdict == "holds"


def test_a_bound_is_falsified_on_a_formula_and_replays_from_its_text():
    def nothing(target):
        return zero(1)

    # The norm of x on [-4, 0] is 8, and B is 4.
    arguments = {"target": x, "domain": {x: (-4, 0)}, "p": 1}
    found = verify.falsify("3 B / 2", nothing, **arguments).counterexample

    assert (found.claimed, found.error) == (pytest.approx(6), pytest.approx(8, rel=0.05))
    assert verify.falsify("3 B / 2", nothing, **eval(f"dict({found.case.code()})")).verdict == "violated"
    assert verify.falsify("3 B", nothing, **arguments).verdict == "holds"
    with pytest.raises(ValueError, match="cubes of a grid"):
        verify.falsify("1/N", nothing, **arguments)
    with pytest.raises(ValueError, match="declares no guarantee"):
        verify.falsify(nothing, **arguments)


def test_a_sup_bound_on_several_outputs_is_refuted_at_a_point():
    both = approx.stack(approx.square(1e-6), approx.square(1e-2))
    bold = approx.Construction(
        both.layers, target=both.target, declares=approx.Guarantee(both.error_bound / 1.01)
    )

    assert verify.falsify(both).verdict == "holds"
    confirmation = verify.falsify(bold).counterexample.confirmation
    assert (confirmation.lower, confirmation.method) == (pytest.approx(both.error_bound, rel=1e-3), "proved")


def test_any_construction_is_held_against_its_guarantee():
    result = examine(ramp_up(Threshold(1, (-2, 2)), 0.03, share=0.5), p=2)

    assert result.violated and result.limits[0].value == pytest.approx(0.05)
    assert "d = 1, on [-2, 2]" in str(result) and result.to_dict()["target"]["domain"] == [(-2, 2)]


def test_a_drawing_covers_the_targets_box():
    curve = ramp_up(Threshold(-2.5, (-7, 4)), 0.5).draw().axes[1]
    image = ramp_up(Threshold(1, {"u": (0, 3), "v": (-1, 1)}), 0.5).draw().axes[1]

    drawn = {line.get_label(): np.interp([-6, -2.75, 3], *line.get_data()) for line in curve.lines}
    assert (list(drawn["target"]), list(drawn["network"])) == ([0, 0, 1], pytest.approx([0, 0.5, 1]))
    assert (list(image.images[0].get_extent()), image.get_xlabel()) == ([0, 3, -1, 1], "u")


def test_float32_is_judged_on_the_targets_box(tmp_path):
    # Floats near 1000 are 6e-5 apart in float32, and those near 0.3 are 3e-8 apart.
    ramp_up(Threshold(0.3, (0, 1)), 1e-4).save(tmp_path / "near.npz", "float32")
    with pytest.raises(ValueError, match="float32 would raise"):
        ramp_up(Threshold(1000.3, (1000, 1001)), 1e-4).save(tmp_path / "far.npz", "float32")


def test_enclosures_neither_read_nor_change_mpmaths_precision(monkeypatch):
    target = pickle.loads(pickle.dumps(approx.as_target(sympy.exp(x) + sympy.atan(x) + sympy.tan(x), (0, 1))))
    monkeypatch.setattr(mpmath.iv, "prec", 5)
    before = mpmath.mp.prec

    (least,), (most,) = target.value_range(target.box.low, target.box.high)

    assert (least, most) == pytest.approx((1, math.e + math.pi / 4 + math.tan(1)), rel=1e-14)
    assert (mpmath.mp.prec, mpmath.iv.prec) == (before, 5)
