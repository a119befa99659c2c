"""A picture of a small network: its units and weights, and the function that they compute."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from _qdepth_base.files import StrPath, file_format, writing_whole
from approx.export.purpose import Purpose
from approx.networks.feedforward import FeedForward
from approx.targets.box import Box

MAX_WIRED = 5000
MAX_PLOTTED = 1_000_000
SIGN_SHARE = 0.02
"""A sign counts in a picture if its values reach this share of the largest."""
FORMATS = ("pdf", "png", "svg")
POSITIVE, NEGATIVE = "#0072B2", "#D55E00"
CURVE_COLOURS = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", "#E69F00", "#000000")


def draw(net: FeedForward, purpose: Purpose, path: StrPath | None) -> Figure:
    """The wiring if the network is small, and the function if it has one input, or two and one output."""
    kind = None if path is None else file_format(path, FORMATS, "a drawing")
    size = max(net.nonzeros, net.n_inputs + sum(net.widths) + net.n_outputs)
    has_curves = net.n_inputs == 1 and net.n_outputs <= len(CURVE_COLOURS)
    has_image = net.n_inputs == 2 and net.n_outputs == 1
    wired, plotted = size <= MAX_WIRED, size <= MAX_PLOTTED and (has_curves or has_image)
    panels = [(6.0, _wiring)] * wired + [(4.2, _curve if net.n_inputs == 1 else _image)] * plotted
    if not panels:
        raise ValueError(
            f"A network with {size:,} weights or units is too large to draw. The limits are {MAX_WIRED:,} "
            f"for its wiring, and {MAX_PLOTTED:,} for a function of one or two variables."
        )
    widths = [width for width, _ in panels]
    figure = Figure(figsize=(sum(widths), 3.4), layout="constrained")
    (axes,) = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)
    for ax, (_, panel) in zip(axes, panels, strict=True):
        panel(ax, net, purpose)
    figure.suptitle(f"depth {net.depth}, width {net.width:,}, {net.nonzeros:,} nonzeros", fontsize=10)
    if path is not None:
        # Type 42 is TrueType. Publishers refuse matplotlib's default, Type 3.
        with matplotlib.rc_context({"pdf.fonttype": 42}), writing_whole(path) as file:
            figure.savefig(file, format=kind, dpi=200)
    return figure


def _wiring(ax: Axes, net: FeedForward, _: Purpose) -> None:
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
    ax.margins(0.04, 0.12)
    ax.set_axis_off()


def _curve(ax: Axes, net: FeedForward, purpose: Purpose) -> None:
    x = np.linspace(purpose.box.low, purpose.box.high, 2001)
    if purpose.target is not None:
        # Midpoints miss the ends and the centre, where a target such as x log x or sin(x)/x has no value.
        between = (x[:-1] + x[1:]) / 2
        lines = ax.plot(between[:, 0], purpose.target.evaluate(between), color="0.8", linewidth=4)
        lines[0].set_label("target")
    for index, values in enumerate(net(x).reshape(len(x), -1).T):
        label = "network" if net.n_outputs == 1 else f"output {index + 1}"
        ax.plot(x[:, 0], values, color=CURVE_COLOURS[index], linewidth=1.2, label=label)
    ax.legend(frameon=False, fontsize=8)
    ax.locator_params(axis="x", nbins=5)  # More would collide where the numbers are long.
    ax.set(xlabel=_label(purpose.box, 0))


def _image(ax: Axes, net: FeedForward, purpose: Purpose) -> None:
    box, shares = purpose.box, (np.arange(240) + 0.5) / 240
    points = box.low + box.sides * np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2)
    values = net(points).reshape(len(shares), -1)
    # A scale about 0 shows the sign, but would waste half its colours on a function that has only one.
    top = np.abs(values).max()
    has_both_signs = min(-values.min(), values.max()) > SIGN_SHARE * top
    colours, low, high = ("RdBu", -top, top) if has_both_signs else ("viridis", values.min(), values.max())
    extent = box.low[0], box.high[0], box.low[1], box.high[1]
    image = ax.imshow(values, origin="lower", extent=extent, cmap=colours, vmin=low, vmax=high)
    ax.set_aspect(box.sides[0] / box.sides[1])  # A square picture, whatever the shape of the box.
    ax.figure.colorbar(image, ax=ax, label="output")
    ax.set(xlabel=_label(box, 0), ylabel=_label(box, 1))


def _label(box: Box, axis: int) -> str:
    if box.names:
        return box.names[axis].replace("$", r"\$")
    return "$x$" if box.dimension == 1 else f"$x_{axis + 1}$"
