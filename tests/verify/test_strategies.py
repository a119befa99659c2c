"""The strategies keep their promises, and with them the float pass is held against rational arithmetic."""

import math

import numpy as np
from hypothesis import find, given
from hypothesis import strategies as st

import approx
from verify import strategies

ROUNDOFF = 2.0**-53


@given(strategies.piecewise_constant(d=2, n_cells=st.integers(3, 5), sparsity=7, values=st.floats(1, 2)))
def test_targets_have_the_shape_asked_for(target):
    assert (target.dimension, target.sparsity) == (2, 7)
    assert 3 <= target.n_cells <= 5
    assert 1 <= target.sup <= 2


def test_points_reach_a_face_the_float_below_it_and_the_inside_of_a_ramp():
    points = strategies.points(approx.PiecewiseConstant([0.0, 1.0, 0.0]), ramp=1e-9)
    face = 2 / 3
    for low, high in [(face, face), (np.nextafter(face, 0),) * 2, (face - 9e-10, face - 1e-10)]:
        found = find(points, lambda x, low=low, high=high: ((low <= x) & (x <= high)).any())
        assert found.shape == (1, 1)


@given(strategies.piecewise_constant(), st.data())
def test_two_layers_in_floats_match_exact_arithmetic_on_faces_and_in_ramps(target, data):
    ramp = data.draw(strategies.ramps(target))
    net, x = approx.two_layer(target, ramp), data.draw(strategies.points(target, ramp))

    # A hinge near its kink is an exact difference, so the weight 1/ramp has no rounding to magnify.
    np.testing.assert_allclose(net(x), net.exact(x).astype(float), rtol=0, atol=32 * ROUNDOFF * target.sup)


@given(strategies.piecewise_constant(), st.integers(6, 50), st.data())
def test_with_a_power_of_two_as_the_ramp_a_face_takes_its_own_cubes_value(target, power, data):
    net = approx.two_layer(target, 2.0**-power)
    x = np.round(data.draw(strategies.points(target, 2.0**-power)) * target.n_cells) / target.n_cells

    assert net(x).tolist() == net.exact(x).tolist() == target(x).tolist()


@given(strategies.piecewise_smooth(), strategies.smoothness(), st.integers(1, 3), st.booleans(), st.data())
def test_the_deep_net_in_floats_matches_exact_arithmetic_on_faces_and_in_ramps(target, r, side, wide, data):
    # The default ramp holds no float, so a wide one is needed to get inside.
    ramp = 2.0 ** math.floor(math.log2(1 / (8 * target.n_cells * side))) if wide else None
    net = approx.deep(target, smoothness=r, n=side**target.dimension, p=2, ramp=ramp)
    x = data.draw(strategies.points(target, net.ramp, pieces=side))
    size = max(
        np.abs(target.on_cell(row, np.linspace(0, 1, 9)[:, None] + 0 * x[:1])).max()
        for row in range(target.sparsity)
    )

    np.testing.assert_allclose(net(x), net.exact(x).astype(float), rtol=0, atol=1e-12 * size)
