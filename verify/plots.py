"""The parts of a rate plot: a mean with its band, a predicted slope, and log-log axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verify.intervals import half_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.typing import ColorType

# Markers tell curves apart in grey print too.
MARKERS = "os^Dv<>"


def _rising(sizes: ArrayLike, errors: ArrayLike) -> tuple[NDArray, NDArray]:
    order = np.argsort(x := np.asarray(sizes, dtype=float), kind="stable")
    return x[order], np.ma.atleast_2d(np.ma.asarray(errors, dtype=float))[:, order]


def _means(values: NDArray) -> NDArray:
    """The mean at each size, over the runs that are not masked. A run that gave NaN leaves a gap."""
    return np.ma.filled(values, 0).sum(axis=0) / np.ma.count(values, axis=0)


def band(ax: Axes, sizes: ArrayLike, errors: ArrayLike, label: str | None = None, **style: Any) -> Line2D:
    """Draw the mean error with its 95% t interval. One row of errors gets no band.

    Args:
        ax: The matplotlib axes to draw on.
        sizes: Shape (sizes,).
        errors: Shape (seeds, sizes).
        label: For the legend.
        style: Further options of `Axes.plot`.

    Returns:
        The line of the means.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> band(ax, [10, 100], [[3, 1], [5, 2]]).get_ydata().tolist()
        [4.0, 1.5]
    """
    x, values = _rising(sizes, errors)
    seeds, mean = len(values), _means(values)
    marker = MARKERS[sum(line.get_marker() != "None" for line in ax.lines) % len(MARKERS)]
    (line,) = ax.plot(x, mean, label=label, **{"marker": marker if len(x) <= 30 else "None", **style})
    if seeds > 1:
        if np.ma.is_masked(values):
            runs = [np.ma.compressed(column) for column in values.T]
            half = np.array([half_width(part) if len(part) > 1 else 0 for part in runs])
        else:
            half = half_width(np.asarray(values))
        # A band round values that cannot be negative stops short of zero, which a log axis cannot show.
        low = np.maximum(mean - half, mean / 20) if (values >= 0).all() else mean - half
        ax.fill_between(x, low, mean + half, color=line.get_color(), alpha=0.2, linewidth=0)
    return line


def slope(
    ax: Axes,
    sizes: ArrayLike,
    errors: ArrayLike,
    exponent: float,
    label: str | None = None,
    color: ColorType | None = None,
    log_power: float = 0,
) -> Line2D:
    """A dashed sizes^exponent log(sizes)^log_power, at the level of the later half of the data.

    Args:
        ax: The matplotlib axes to draw on.
        sizes: Shape (sizes,).
        errors: Shape (seeds, sizes).
        exponent: The power of the size.
        label: For the legend. By default it gives the exponent.
        color: Of the line. By default it is grey.
        log_power: The power of the logarithm.

    Returns:
        The dashed line.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> slope(ax, [4, 16], [9, 1], exponent=-0.5).get_ydata().tolist()
        [2.0, 1.0]
    """
    x, values = _rising(sizes, errors)
    shape = x**exponent * np.log(x) ** log_power
    level = np.nanmedian((_means(values) / shape)[len(x) // 2 :])
    label = f"predicted slope {exponent:.3g}".replace("-", "−") if label is None else label
    return ax.plot(x, level * shape, linestyle="--", linewidth=1, color=color or "0.3", label=label)[0]


def literal(text: str) -> str:
    """A user's text as a label that prints as itself. A lone letter is a symbol, and is set as one.

    Args:
        text: Any text, which may hold dollar signs.

    Returns:
        The label to give to matplotlib.

    Examples:
        >>> literal("m"), literal("loss")
        ('$m$', 'loss')
    """
    return f"${text}$" if len(text) == 1 and text.isascii() and text.isalpha() else text.replace("$", r"\$")


def loglog(ax: Axes, xlabel: str, ylabel: str) -> None:
    """Set logarithmic scales, labels and the legend. Call it after drawing.

    Args:
        ax: The matplotlib axes to draw on.
        xlabel: The label of the horizontal axis.
        ylabel: The label of the vertical axis.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> line = band(ax, [10, 100], [3, 1])
        >>> loglog(ax, "$m$", "error")
        >>> ax.get_xscale()
        'log'
    """
    from matplotlib.ticker import LogFormatterSciNotation, LogLocator, NullFormatter

    ax.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        if high < 100 * low:  # Powers of ten alone would leave one label or none.
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 6 * low else (1, 1.5, 2, 3, 4, 6)))
            scientific = LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf))
            axis.set_major_formatter("{x:g}" if low >= 1e-4 and high < 1e6 else scientific)
        axis.set_minor_formatter(NullFormatter())
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
