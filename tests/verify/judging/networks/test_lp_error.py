import numpy as np
import pytest
from scipy import stats

import approx
import verify
from approx import Layer, ReluNetwork
from approx.measuring import norms

CUBE = approx.PiecewiseConstant.from_cells(6, {(2, 2): 3.0})
STEP = approx.PiecewiseConstant([0, 1])


def zero(x):
    return np.zeros(len(x))


def thin_ramp_error(values, ramp, p):
    """Across a thin ramp the gap falls linearly from the jump to 0, so its mean power is jump^p/(p+1)."""
    jumps = sum(np.sum(np.abs(np.diff(values, axis=i)) ** p) for i in range(values.ndim))
    return (jumps * ramp * len(values) ** (1.0 - values.ndim) / (p + 1)) ** (1 / p)


def ridge(width):
    """A tent of height 1 along x1 + x2 = 0.7. Its p-th power integrates to 1.4·width/(p + 1)."""
    return ReluNetwork([Layer([[1, 1], [-1, -1]], [-0.7, 0.7]), Layer([[-1 / width] * 2], [1]), Layer([[1]])])


def assert_measures(error, truth, within=0.01):
    assert error.value == pytest.approx(truth, rel=within, abs=0)
    assert error.lower <= truth <= error.upper


@pytest.mark.parametrize("p", [1, 1.5, 2, 7.3, 60])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_ramps_of_1e_minus_12_match_the_closed_form(d, p):
    values = np.random.default_rng(d).integers(-3, 4, size=(5,) * d).astype(float)
    target = approx.PiecewiseConstant(values)

    error = verify.lp_error(approx.two_layer(target, 1e-12), target, p)

    assert_measures(error, thin_ramp_error(values, 1e-12, p))
    assert error.method == "quadrature"


def test_wide_ramps_match_a_midpoint_rule():
    target = approx.PiecewiseConstant([[1, 0], [-2, 0.5]])
    net, axis = approx.two_layer(target, 0.2), (np.arange(400) + 0.5) / 400
    x = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)

    assert_measures(
        verify.lp_error(net, target, 3), np.mean(np.abs(net.layerwise(x) - target(x)) ** 3) ** (1 / 3)
    )


def test_an_error_that_lives_only_in_a_corner_is_found():
    # The four gates sum to 1 on every face. In the corner square they dip by 1 - 4·(1/6) on average.
    target, ramp = approx.PiecewiseConstant(np.ones((2, 2))), 2.0**-40
    net = approx.two_layer(target, ramp)

    assert_measures(verify.lp_error(net, target, 1), ramp**2 / 3)
    assert_measures(verify.lp_error(net, target, np.inf), 1)


def test_a_stray_cube_in_ten_dimensions_is_found():
    target = approx.PiecewiseConstant.from_cells(100, {(5,) * 10: 1.0})
    other = approx.PiecewiseConstant.from_cells(100, {(5,) * 10: 1.0, (70,) * 10: 2.0})

    assert_measures(verify.lp_error(approx.two_layer(other, 1e-12), target, 2), 2e-10)


def test_a_tiny_cube_is_found_under_a_network_that_is_nonzero_everywhere():
    target = approx.PiecewiseConstant.from_cells(10**6, {(5,) * 10: 1.0})
    level = ReluNetwork([Layer(np.zeros((1, 10)), [1e-30])])

    assert_measures(verify.lp_error(level, target, 2), 2**0.5 * 1e-30)


def test_one_odd_cube_in_a_large_network_is_found():
    values = np.ones((190, 190))
    values[17, 101] = 2
    target = approx.PiecewiseConstant(values)

    error = verify.lp_error(approx.two_layer(target, 2.0**-40), target, 2, rtol=0.01)

    assert_measures(error, thin_ramp_error(values, 2.0**-40, 2))


@pytest.mark.parametrize("ramp", [1e-20, 1e-200])
def test_ramps_below_the_spacing_of_floats_are_measured(ramp):
    net = approx.deep(CUBE, smoothness=1, n=1, ramp=ramp)

    assert_measures(verify.lp_error(net, CUBE, 2), 3 * (4 * ramp / 6 / 3) ** 0.5)


def test_the_sup_error_across_a_jump_is_the_jump():
    target = approx.PiecewiseConstant([1, 1.5, -2, -2])

    assert_measures(verify.lp_error(approx.two_layer(target, 2.0**-40), target, np.inf), 3.5, within=1e-9)


def test_a_saved_network_gives_the_same_numbers(tmp_path):
    net = approx.two_layer(CUBE, 1e-12)
    net.save(tmp_path / "q.npz")

    assert verify.lp_error(tmp_path / "q.npz", CUBE) == verify.lp_error(net, CUBE)


@pytest.mark.parametrize("width", [1e-12, 1e-100])
def test_an_oblique_ridge_is_traced(width):
    assert_measures(verify.lp_error(ridge(width), zero, 2, rtol=0.01), (1.4 * width / 3) ** 0.5)


def test_a_ramp_too_thin_for_the_first_points_gets_more():
    # Along x1 + x2 = 0.7, a bump of width 4e-4 on a plane that is as high as the bump.
    layers = [
        Layer([[1, 1], [-1, -1], [1, 0]], [-0.7, 0.7, 0]),
        Layer([[-5000, -5000, 0], [0, 0, 1]], [1, 0]),
    ]
    net = ReluNetwork([*layers, Layer([[1, 1]])])

    error = verify.lp_error(net, lambda x: x[:, 0], 2, rtol=0.02)

    assert_measures(error, (1.4 / 5000 / 3) ** 0.5, within=0.02)


def test_a_large_constant_does_not_mask_a_ridge():
    *hidden, _ = ridge(1e-7).layers
    lifted = ReluNetwork([*hidden, Layer([[1]], [1e6])])

    assert_measures(verify.lp_error(lifted, lambda x: zero(x) + 1e6, 2, rtol=0.01), (1.4e-7 / 3) ** 0.5)


@pytest.mark.parametrize(
    "layers",
    [
        [Layer([[-1]], [0.5]), *[Layer([[2]])] * 40, Layer([[-1]], [1]), Layer([[1]])],
        [Layer([[2.0**40], [2.0**40]], [1 - 2.0**39, -(2.0**39)]), Layer([[1, -1]])],
        [Layer([[-1]], [0.5]), Layer([[-(2.0**10)]], [1]), Layer([[2.0**30]], [1 - 2.0**30]), Layer([[1]])],
    ],
    ids=["small weights", "signed sum", "sharpened gate"],
)
def test_a_ramp_is_found_however_the_weights_make_it(layers):
    assert_measures(verify.lp_error(ReluNetwork(layers), STEP, 2), (2.0**-40 / 3) ** 0.5)


def test_a_network_too_intricate_to_trace_leaves_the_upper_end_open(monkeypatch):
    monkeypatch.setattr("approx.measuring.integrands.MAX_TRACED", 10**6)
    folds = [Layer([[2, -4], [2, -4]], [0, -0.5])] * 30
    sawtooth = ReluNetwork([Layer([[1], [1]], [0, -0.5]), *folds, Layer([[2, -4]])])

    error = verify.lp_error(sawtooth, zero, 2)

    assert (error.method, error.upper) == ("sampled", np.inf)
    assert error.value == pytest.approx(3**-0.5, rel=0.01)


def test_a_network_can_be_the_target():
    # Per face, the difference of the two ramps is a triangle of height 1/2 and base 2e-12.
    error = verify.lp_error(approx.two_layer(CUBE, 1e-12), approx.two_layer(CUBE, 2e-12), 1)

    assert_measures(error, 3 * 4 / 6 * 0.5e-12)


def test_a_callable_is_sampled_and_its_ramps_at_faces_are_seen():
    net = approx.two_layer(STEP, 1e-12)

    error = verify.lp_error(lambda x: net.layerwise(x), STEP, 2)

    assert_measures(error, (1e-12 / 3) ** 0.5)
    assert error.method == "sampled"


def test_a_torch_module_is_measured_without_dropout_and_left_as_it_was():
    torch = pytest.importorskip("torch")
    module = torch.nn.Sequential(torch.nn.Linear(2, 1, bias=False), torch.nn.Dropout(0.5))
    torch.nn.init.ones_(module[0].weight)

    error = verify.lp_error(module, zero, 2, dimension=2)

    assert_measures(error, (7 / 6) ** 0.5)
    assert error.method == "sampled" and module.training


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ridge(0.1), CUBE, 0.5), "at least 1"),
        ((ridge(0.1), CUBE, np.nan), "at least 1"),
        ((ridge(0.1), STEP), "one dimension"),
        ((zero, zero), "pass dimension"),
        ((lambda x: x, CUBE), "gave shape"),
        ((lambda x: zero(x) + np.nan, CUBE), "not finite"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        verify.lp_error(*arguments)


def test_the_interval_is_a_two_sided_t_interval_over_the_replicates(monkeypatch):
    def width():
        error = verify.lp_error(lambda x: x[:, 0] ** 2, zero, 1, rtol=0.5, dimension=1)
        return error.upper - error.lower

    stated = width()
    monkeypatch.setattr(norms, "CONFIDENCE", 0.8)
    _, (wide, narrow) = stats.t.interval([0.999, 0.8], norms.REPLICATES - 1)
    assert stated / width() == pytest.approx(wide / narrow)
