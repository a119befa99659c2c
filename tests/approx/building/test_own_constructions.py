"""What the author of a new construction does: write it, measure it, draw it and export it."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy

import approx
import verify

x, y = sympy.symbols("x y")


def test_ninety_layers_of_newton_steps_get_a_tight_proof():
    builder = approx.Builder([(1, 2)])
    (t,) = builder.inputs
    z, gate = builder.constant(2 / 3), approx.product(1e-9)
    for _ in range(3):
        z = 2 * builder.apply(gate, [z, 1 - builder.apply(gate, [t / 2, z])])

    error = verify.lp_error(builder.network(z), 1 / x, p=math.inf)

    # Each step squares 1 - x z, which starts at 1/3 for x = 1. The gates add less than 1e-8.
    assert error.lower - 1e-8 <= 3**-8 <= error.upper <= 1.005 * error.lower


def test_a_network_is_measured_drawn_and_checked_on_the_box_that_it_was_built_for(tmp_path):
    builder = approx.Builder({"t": (1e6, 1e6 + 1)})
    (t,) = builder.inputs
    net = builder.network(builder.relu(t - 1e6 - 0.3))

    assert verify.lp_error(net, sympy.Symbol("t") - 1e6, p=math.inf).value == pytest.approx(0.3)
    assert net.draw().axes[1].lines[0].get_xdata()[[0, -1]].tolist() == [1e6, 1e6 + 1]
    # On [0, 1] it is 0 in any precision. On its own box float32 moves the kink by 0.0125.
    with pytest.raises(ValueError, match="float32 would change"):
        net.save(tmp_path / "net.npz", dtype="float32")


def test_the_calculus_keeps_the_box_of_a_plain_network():
    builders = [approx.Builder([ends]) for ends in [(1, 3), (2, 4)]]
    f, g = (builder.network(builder.relu(builder.inputs)) for builder in builders)
    for net in (approx.scale(f, 2), approx.pad(f, 3), approx.compose(g, f)):
        assert net.box == approx.Box.of((1, 3))
    assert approx.add(f, g).box == approx.stack(f, g).box == approx.Box.of((2, 3))


def test_a_construction_is_measured_on_its_own_box_unless_another_is_given():
    chord = approx.Construction([approx.Layer([[1.0]])], target=approx.as_target(x**2, (0, 3)))
    assert verify.lp_error(chord, x**2, p=math.inf).value == pytest.approx(6)
    assert verify.lp_error(chord, x**2, p=math.inf, domain=(0, 1)).value == pytest.approx(0.25)


def test_the_expressions_of_a_target_with_named_axes_make_a_target_on_its_box():
    target = approx.as_target(x * y**2, {y: (0, 2), x: (0, 3)})
    slope = target.expressions()[0].diff(sympy.Symbol("x1", real=True))
    assert approx.as_target(slope, target.box)([[2, 3]]).tolist() == [12]
    with pytest.raises(ValueError, match="the coordinates are y, x"):
        approx.as_target(slope + x, target.box)


@pytest.mark.parametrize("number", [Fraction(1, 4), sympy.cos(sympy.pi / 3) / 2, sympy.pi, np.array(0.25)])
def test_a_number_of_any_kind_keeps_a_value_single(number):
    builder = approx.Builder(1)
    (t,) = builder.inputs
    values = [t + number, t - number, t * number, t / number, number - t, number * t]
    c = float(number)
    assert all(isinstance(value, approx.Affine) for value in values)
    assert builder.network(values)([2.0])[0] == pytest.approx([2 + c, 2 - c, 2 * c, 2 / c, c - 2, 2 * c])


def test_a_vector_multiplies_a_matrix_from_either_side():
    builder, matrix = approx.Builder(2), np.array([[1, 2, 3], [4, 5, 6]])
    assert builder.network(builder.inputs @ matrix)([[1, 10]]).tolist() == [[41, 52, 63]]


@pytest.mark.parametrize(
    ("operation", "remedy"), [(abs, "relu"), (lambda v: v**2, "square"), (lambda v: max(v, 0), "maximum")]
)
def test_what_is_not_affine_names_the_call_that_builds_it(operation, remedy):
    inputs = approx.Builder(2).inputs
    for value in (inputs, inputs[0]):
        with pytest.raises(ValueError, match=remedy):
            operation(value)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
def test_an_onnx_file_gives_back_the_weights_that_a_verifier_reads(tmp_path, plain, outputs):
    rng = np.random.default_rng(0)
    drawn = [(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in [(3, 3), (outputs, 3)]]
    net = approx.ReluNetwork([approx.Layer(*pair) for pair in drawn])
    net.save(tmp_path / "net.onnx", dtype="float32", plain=plain)
    rounded = [approx.Layer(weight.astype("f4"), bias.astype("f4")) for weight, bias in drawn]
    assert approx.load(tmp_path / "net.onnx") == approx.ReluNetwork(rounded)


def test_an_onnx_file_of_another_shape_is_refused(tmp_path):
    import onnx

    path = tmp_path / "net.onnx"
    changes = {
        "Node 2 is Tanh": lambda graph: setattr(graph.node[1], "op_type", "Tanh"),
        "single line": lambda graph: graph.node[2].input.__setitem__(0, graph.node[0].output[0]),
        "scales": lambda graph: graph.node[0].attribute.append(onnx.helper.make_attribute("alpha", 2.0)),
        "not stored": lambda graph: setattr(graph.initializer[0], "data_location", 1),
    }
    for message, change in changes.items():
        approx.maximum().save(path, plain=True)
        model = onnx.load(path)
        change(model.graph)
        path.write_bytes(model.SerializeToString())
        with pytest.raises(ValueError, match=message):
            approx.load(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match="cut short"):
        approx.load(path)
