"""The weights in an ONNX file that is one chain of Gemm and Relu nodes, as a verifier would read them."""

from __future__ import annotations

from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from _qdepth_base.extras import import_extra
from _qdepth_base.files import StrPath
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Layer

if TYPE_CHECKING:
    import onnx
else:
    onnx = import_extra("onnx", "onnx")

GEMM_DEFAULTS = {"alpha": 1.0, "beta": 1.0, "transA": 0}
LAST_NODES = ("Squeeze", "Identity")
"""These may follow the last layer, since they change no value."""


def read_onnx(file: BinaryIO, path: StrPath) -> FeedForward:
    """The network in an open file, which messages call `path`. No other file is opened."""
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped,unused-ignore]

    try:
        graph = onnx.load_model_from_string(file.read()).graph
    except DecodeError as error:
        raise ValueError(f"{path} is not an ONNX file, or is cut short.") from error
    try:
        return FeedForward(_layers(graph))
    except ValueError as error:
        raise ValueError(
            f"Cannot read {path}: {error} Only a chain of Gemm and Relu nodes can be read, such as "
            "net.save(..., plain=True) writes."
        ) from error


def _layers(graph: onnx.GraphProto) -> list[Layer]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [value.name for value in graph.input if value.name not in constants]
    nodes = list(graph.node)
    chain = nodes[:-1] if nodes and nodes[-1].op_type in LAST_NODES else nodes
    for position, node in enumerate(chain):
        expected = "Relu" if position % 2 else "Gemm"
        if node.op_type != expected or node.domain not in ("", "ai.onnx"):
            raise ValueError(f"Node {position + 1} is {node.op_type}, where {expected} was expected.")
    if len(chain) % 2 == 0:
        raise ValueError("It does not end in a Gemm node.")
    given = [inputs, *(list(node.output) for node in nodes)]
    taken = [*(list(node.input[:1]) for node in nodes), [value.name for value in graph.output]]
    if given != taken:
        raise ValueError("Its nodes do not lead from one input to one output in a single line.")
    return [_layer(node, constants) for node in chain[::2]]


def _layer(node: onnx.NodeProto, constants: dict[str, onnx.TensorProto]) -> Layer:
    options = {option.name: onnx.helper.get_attribute_value(option) for option in node.attribute}
    if any(options.get(name, usual) != usual for name, usual in GEMM_DEFAULTS.items()):
        raise ValueError("A Gemm node scales its terms or transposes its points.")
    if len(node.input) < 2:
        raise ValueError("A Gemm node has no weights.")
    weight, *bias = (_array(constants.get(name)) for name in node.input[1:] if name)
    weight = weight if options.get("transB") else weight.T
    return Layer(weight, np.broadcast_to(bias[0] if bias else 0.0, (1, len(weight)))[0])


def _array(tensor: onnx.TensorProto | None) -> Array:
    if tensor is None or tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError("The weights of a Gemm node are not stored in the file itself.")
    if tensor.data_type not in (onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        raise ValueError("The weights of a Gemm node are not floats.")
    return np.asarray(onnx.numpy_helper.to_array(tensor), dtype=float)
