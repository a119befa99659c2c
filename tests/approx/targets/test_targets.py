import pickle
import tracemalloc

import numpy as np
import pytest
import sympy

import approx
from approx.measuring.certificates.strongest import checked_distance

x1, x2 = sympy.symbols("x1 x2")


def test_axis_i_of_the_array_is_coordinate_i():
    target = approx.PiecewiseConstant([[0, 1], [2, 0]])

    assert target([[0.1, 0.9], [0.9, 0.1], [0.1, 0.1]]).tolist() == [1, 2, 0]
    assert (target.dimension, target.n_cells, target.sparsity, target.sup) == (2, 2, 2, 2)


@pytest.mark.parametrize("N", [3, 10, 49, 1000])
def test_a_face_belongs_to_the_cube_above_it_and_one_to_the_last(N):
    target = approx.PiecewiseConstant(np.arange(1, N + 1))
    faces = np.arange(N) / N

    assert target(faces).tolist() == list(range(1, N + 1))
    assert target(np.nextafter(faces, -1)).tolist() == list(range(N))
    assert target([1.0, 1.5]).tolist() == [N, 0]


def test_a_sparse_target_never_allocates_its_grid():
    cells = {tuple(row): 1.0 for row in np.random.default_rng(0).integers(100, size=(1000, 10))}
    build = approx.two_layer

    tracemalloc.start()
    target = approx.PiecewiseConstant.from_cells(100, cells)
    net = build(target, ramp=1e-6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 20e6
    assert net.layerwise((target.cells[:50] + 0.5) / 100).tolist() == [1] * 50


def test_pieces_of_every_kind_take_global_coordinates():
    pieces = {(0, 0): 2, (1, 0): x1 * x2, (0, 1): sympy.Symbol("y"), (1, 1): lambda x: x[:, 0] - x[:, 1]}
    points = [[0.75, 0.5], [0.25, 0.25], [0.5, 0.25], [0.25, 0.75]]

    assert approx.PiecewiseSmooth(2, pieces)(points).tolist() == [0.25, 2, 0.125, 0.75]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: approx.PiecewiseConstant([[1, 2], [3]]), "ragged"),
        (lambda: approx.PiecewiseConstant(np.ones((2, 3))), r"same number.*\(2, 3\)"),
        (lambda: approx.PiecewiseConstant([[1, 0], [np.nan, 0]]), r"cell \(1, 0\) is NaN"),
        (lambda: approx.PiecewiseConstant([1j, 2]), "real numbers"),
        (lambda: approx.PiecewiseConstant.from_cells(4, {(1, 4): 1}), "from 0 to 3"),
        (lambda: approx.PiecewiseConstant.from_cells(4, {(1, -1): 1}), "from 0 to 3"),
        (lambda: approx.PiecewiseConstant.from_cells(4, {(1, 1): 1, (1,): 1}), "dimension is 2"),
        (lambda: approx.PiecewiseConstant.from_cells(4, {}), "pass dimension"),
        (lambda: approx.PiecewiseConstant(np.broadcast_to(0, (400,) * 3)), "limit is 50,000,000"),
        (lambda: approx.PiecewiseConstant(np.broadcast_to(1, (2,) * 21)), "dimension 21 the limit"),
        (lambda: approx.PiecewiseSmooth(2, np.sin), "dict by cell"),
        (lambda: approx.PiecewiseSmooth(2, {0: x2}), "uses x2"),
        (lambda: approx.PiecewiseSmooth(2, {0: "x1"}), "got str"),
        (lambda: approx.PiecewiseSmooth(1, {(0, 0): lambda x: x})([[0, 0]]), r"cell \(0, 0\) gave shape"),
        (lambda: approx.PiecewiseSmooth(1, {0: lambda x: x[:, 1]})([0]), r"cell \(0,\) failed"),
    ],
)
def test_bad_targets_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_target_of_expressions_can_be_sent_to_another_process():
    target = approx.PiecewiseSmooth(2, {(1,): sympy.Symbol("x") ** 2, (0,): 3})

    assert pickle.loads(pickle.dumps(target))(np.array([[0.25], [0.75]])).tolist() == [3, 0.5625]


def test_a_piece_that_cubes_share_is_called_once_and_a_fault_names_the_right_cube():
    calls = []

    def piece(x):
        calls.append(len(x))
        return 1 / (x[:, 0] - 0.875)

    target = approx.PiecewiseSmooth(4, {0: piece, 1: 5, 3: piece})

    assert (target([1, 0.25, 0.5, 0.125]).tolist(), calls) == ([8, 5, 0, -4 / 3], [2])
    with pytest.raises(ValueError, match=r"cell \(3,\) is infinite at x = \(0.875\)"):
        target([0.1, 0.875])


def test_the_largest_dimension_can_be_measured():
    one = approx.PiecewiseConstant.from_cells(1, {(0,) * 64: 1.0})

    assert approx.distance(approx.scale(approx.two_layer(one, 0.01), 3), one).value == pytest.approx(2)


def test_the_outputs_of_a_callable_are_counted_and_each_is_drawn():
    target = approx.as_target(lambda x: x * [1, -3], (0, 2))
    net = approx.Construction([approx.Layer([[1.0], [-2.0]])], target=target)

    assert approx.distance(net, target, p=1).value == pytest.approx(2, rel=0.005)
    assert [line.get_ydata()[-1] for line in net.draw().axes[1].lines[2:]] == [2, -4]


def test_a_limit_can_be_filled_in_as_the_refusal_says():
    x = sympy.Symbol("x")
    zero = approx.ReluNetwork([approx.Layer([[0.0]])])
    filled = sympy.Piecewise((x / sympy.tan(x), x > 0), (1, True))

    with pytest.raises(ValueError, match="Piecewise"):
        approx.distance(zero, x / sympy.tan(x), p=np.inf)
    assert approx.distance(zero, filled, p=np.inf).value == pytest.approx(1)


def test_the_sup_error_against_a_table_is_taken_at_every_row():
    spike = approx.TableTarget([0, 0.3, 0.3 + 1e-12, 0.3 + 2e-12, 1], [0, 0.3, 2.3, 0.3, 1])

    error = checked_distance(approx.identity(), spike, np.inf)

    assert error.lower == pytest.approx(2) and error.upper < 2.02
