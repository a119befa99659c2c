"""The public network type: layers that can be run, saved, exported and drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import DTypeLike

from _qdepth_base.files import StrPath, file_format, write_whole
from approx.export.purpose import Purpose
from approx.export.storage import npz_bytes, read
from approx.networks.feedforward import FeedForward
from approx.targets.box import Box

if TYPE_CHECKING:
    import torch
    from matplotlib.figure import Figure

Precision: TypeAlias = "DTypeLike | torch.dtype"

FORMATS = ("npz", "onnx")


@dataclass(frozen=True, repr=False, eq=False)
class ReluNetwork(FeedForward):
    """A feed-forward network. Every layer but the last is followed by max(., 0); the last is linear.

    Points have shape (k, d). Values have shape (k,), or (k, outputs) if there are several outputs.

    Args:
        layers: The layers, from the input on. There may be 10,000, with 20 million nonzeros or units in all.
        built_for: The `Box` of inputs that the weights are meant for, if there is one. A `Builder` sets it.

    Examples:
        >>> net = approx.ReluNetwork([approx.Layer([[1], [-1]]), approx.Layer([[1, 1]])])
        >>> net([-2.0, 0.5]).tolist()
        [2.0, 0.5]
    """

    built_for: Box | None = field(default=None, kw_only=True)

    @property
    def box(self) -> Box:
        """The box over which the network is drawn and its exports are checked. By default it is [0, 1]^d."""
        return Box.cube(self.n_inputs) if self.built_for is None else self.built_for.bounded()

    def save(
        self, path: StrPath, dtype: Precision = "float64", *, tol: float | None = None, plain: bool = False
    ) -> None:
        """Write the network as `.npz`, which `approx.load` reads, or as one `.onnx` file.

        An ONNX file holds `Gemm` and `Relu` nodes up to a width of 512 and about 4 million dense entries. A
        larger network stays sparse, and scans over tiles of points in bounded memory.

        float32 is refused if it would lose the network's accuracy. Values are compared at 8,192 points of the
        box, half of them on kinks and in ramps, so this is a measurement and not a proof. It is accepted:

        - always, for a network from `fit(..., dtype="float32")`;
        - for a positive bound in the sup norm and no ramps, if no value moves by more than 2% of the bound;
        - for another construction, if its error grows by at most 2%, and thin ramps keep their faces' values;
        - for a plain or an exact network, if no value moves by more than 1e-5 of the largest.

        Args:
            path: The file, whose ending gives the format.
            dtype: `"float64"` or `"float32"`.
            tol: Your own limit on how far float32 may move a value, in place of the tests above.
            plain: Write only `Gemm` and `Relu` nodes at any width, which is what network verifiers read. The
                output then has shape (k, outputs) even if there is one. The file must fit ONNX's 2 GB.

        Examples:
            >>> approx.maximum().save("max.npz")
            >>> approx.load("max.npz") == approx.maximum()
            True
        """
        kind = file_format(path, FORMATS, "a network")
        if plain and kind != "onnx":
            raise ValueError("A plain graph is a kind of ONNX file. Give a name that ends in .onnx.")
        net, name = self._in_precision(dtype, tol)
        if kind == "onnx":
            from approx.export.onnx_file import onnx_bytes

            contents = onnx_bytes(net, name, plain)
        else:
            contents = npz_bytes(net)
        write_whole(path, contents)

    def to_torch(
        self, dtype: Precision = "float64", *, sparse: bool | None = None, tol: float | None = None
    ) -> torch.nn.Sequential:
        """A trainable copy in torch.

        Args:
            dtype: `"float64"`, or `"float32"` where `save` would accept it.
            sparse: Whether the layers hold and train only the nonzero weights. By default they do past about
                4 million dense entries, and are otherwise `nn.Linear`.
            tol: As in `save`.

        Returns:
            An `nn.Sequential`, which can be copied, saved and passed to `torch.onnx.export`.

        Examples:
            >>> [type(layer).__name__ for layer in approx.maximum().to_torch()][:3]
            ['Linear', 'ReLU', 'Linear']
        """
        from approx.export.torch_module import to_torch

        return to_torch(*self._in_precision(dtype, tol), sparse)

    def draw(self, path: StrPath | None = None) -> Figure:
        """Draw the wiring, up to 5,000 nonzeros, and the function, up to a million.

        The function is drawn if it has one input and up to six outputs, or two inputs and one output. A
        construction's curve is drawn over its target's.

        Args:
            path: Where to save the picture, if anywhere: a name that ends in .pdf, .png or .svg.

        Returns:
            The matplotlib figure.
        """
        from approx.export.drawing import draw

        return draw(self, self._purpose(), path)

    def _purpose(self) -> Purpose:
        return Purpose(self.box)

    def _in_precision(self, dtype: Precision, tol: float | None) -> tuple[FeedForward, str]:
        """The network to export, and the name of the type."""
        if (name := precision_name(dtype)) == "float64":
            return self, name
        from approx.export.precision import in_float32

        return in_float32(self, self._purpose(), tol), name


def precision_name(dtype: Precision) -> str:
    """`"float64"` or `"float32"`, for a type given by name or as a numpy or torch type."""
    name = getattr(dtype, "__name__", str(dtype).removeprefix("torch."))
    if name not in ("float64", "float", "float32"):
        raise ValueError(f"dtype must be 'float64' or 'float32'; got {dtype!r}.")
    return "float32" if name == "float32" else "float64"


def load(path: StrPath) -> ReluNetwork:
    """Read a network from an `.npz` or an `.onnx` file. Nothing in the file is ever run.

    Args:
        path: An `.npz` file that `net.save` wrote, or an `.onnx` file that is one chain of `Gemm` and `Relu`
            nodes, as `plain=True` writes.

    Returns:
        The weights as a plain network. The file holds no domain, no target and no guarantee.

    Examples:
        >>> approx.maximum().save("max.npz")
        >>> approx.load("max.npz")([[1.0, 4.0]]).tolist()
        [4.0]
    """
    with Path(path).open("rb") as file:
        if Path(path).suffix.lower() == ".onnx":
            from approx.export.onnx_reading import read_onnx

            return ReluNetwork(read_onnx(file, path).layers)
        return ReluNetwork(read(file, path).layers)
