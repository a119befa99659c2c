"""A picture of a small network: its units and weights, and the function that they compute."""

import io
from os import PathLike
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .files import write_whole
from .network import ReluNetwork

MAX_DRAWN = 5000
POSITIVE, NEGATIVE = "#0072B2", "#D55E00"


def draw(net: ReluNetwork, path: str | PathLike[str] | None) -> Figure:
    """The wiring, and beside it the function if it has one output and at most two inputs."""
    if (size := max(net.nonzeros, net.n_inputs + sum(net.widths) + net.n_outputs)) > MAX_DRAWN:
        raise ValueError(
            f"A network with {size:,} weights or units is too large to draw; the limit is {MAX_DRAWN:,}."
        )
    plotted = net.n_inputs <= 2 and net.n_outputs == 1
    figure = Figure(figsize=(9 if plotted else 6, 3.4), layout="constrained")
    if plotted:
        wiring, function = figure.subplots(1, 2, width_ratios=[2, 1])
        _function(function, net)
    else:
        wiring = figure.subplots()
    _wiring(wiring, net)
    if path is not None:
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind not in ("pdf", "png", "svg"):
            raise ValueError(f"A drawing is saved as .pdf, .png or .svg; got {path}.")
        # Type 42 is TrueType. Publishers refuse matplotlib's default, Type 3.
        with matplotlib.rc_context({"pdf.fonttype": 42}), io.BytesIO() as file:
            figure.savefig(file, format=kind, dpi=200)
            write_whole(path, file.getvalue())
    return figure


def _wiring(ax: Axes, net: ReluNetwork) -> None:
    counts = [net.n_inputs, *net.widths, net.n_outputs]
    heights = [(count - 1) / 2 - np.arange(count) for count in counts]
    size = float(np.clip(min(170 / max(counts), 200 / len(counts)), 1.5, 10))
    for column, layer in enumerate(net.layers):
        edges = layer.weight.tocoo()
        ends = zip(heights[column][edges.col], heights[column + 1][edges.row], strict=True)
        lines = LineCollection(
            [[(column, start), (column + 1, end)] for start, end in ends],
            colors=[POSITIVE if weight > 0 else NEGATIVE for weight in edges.data],
            linewidths=max(0.3, size / 9),
        )
        ax.add_collection(lines)
    biases = [np.zeros(net.n_inputs), *(layer.bias for layer in net.layers)]
    for column, (height, bias) in enumerate(zip(heights, biases, strict=True)):
        ax.scatter(
            np.full(len(height), column),
            height,
            s=size**2,
            c=["black" if value else "white" for value in bias],
            marker="o" if 0 < column <= net.depth else "s",
            edgecolors="black",
            linewidths=size / 12,
            zorder=3,
        )
    keys = [
        Line2D([], [], color=POSITIVE, label="positive weight"),
        Line2D([], [], color=NEGATIVE, label="negative weight"),
        Line2D([], [], color="black", marker="o", linestyle="", markerfacecolor="white", label="ReLU unit"),
        Line2D([], [], color="black", marker="o", linestyle="", label="with a bias"),
    ]
    ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False, fontsize=8)
    ax.set_title(f"depth {net.depth}, width {net.width}, {net.nonzeros:,} nonzeros", fontsize=10)
    ax.margins(0.04, 0.12)
    ax.set_axis_off()


def _function(ax: Axes, net: ReluNetwork) -> None:
    low, high = net.interval
    if net.n_inputs == 1:
        x = np.linspace(low, high, 2001)
        ax.plot(x, net.layerwise(x), color=POSITIVE)
        ax.set(xlabel="$x$", ylabel="output")
        return
    axis = low + (high - low) * (np.arange(240) + 0.5) / 240
    values = net.layerwise(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)).reshape(len(axis), -1)
    top = np.abs(values).max() or 1.0
    image = ax.imshow(values, origin="lower", extent=(low, high, low, high), cmap="RdBu", vmin=-top, vmax=top)
    ax.figure.colorbar(image, ax=ax, label="output", shrink=0.7)
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
