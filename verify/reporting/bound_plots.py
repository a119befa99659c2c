"""Any bounds against any one symbol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mpmath as mp
import numpy as np

import bounds
from bounds import Bound
from bounds.language import printing
from bounds.language.symbols import canonical, symbol
from bounds.values.formula import Given
from verify import plots
from verify.output.figure import Figure

if TYPE_CHECKING:
    import matplotlib.figure

POINTS = 200
LINE_STYLES = ("-", "--", "-.", ":")


def plot_bounds(
    drawn: Bound | str | Sequence[Bound | str], against: str, low: float, high: float, /, **values: Given
) -> Figure:
    """Plot bounds against one symbol. Each is drawn only where its conditions hold.

    An axis that spans more than a factor of 20 is logarithmic.

    Args:
        drawn: Bounds, catalogue names or formulas.
        against: The symbol on the horizontal axis.
        low: Where that axis starts.
        high: Where it ends.
        values: Values of the other symbols. Each goes to the bounds that have its symbol.

    Returns:
        The figure, which `save` writes to a file.

    Examples:
        >>> plot_bounds(["sqrt(d/m)", "d/m"], "m", 10, 1000, d=4).caption
        'Bounds against m at d = 4.'
    """
    listed = [drawn] if isinstance(drawn, Bound | str) else drawn
    found = [bounds.find(bound) if isinstance(bound, str) else bound for bound in listed]
    if not 0 <= low < high < np.inf:
        raise ValueError(f"The range needs 0 <= low < high, both finite; got {low:g} and {high:g}.")
    if canonical(against) in map(canonical, values):
        raise ValueError(f"{against} runs along the axis, so it cannot also be set.")
    used = {name for bound in found for name in bound.takes({**values, against: low})}
    if stray := [name for name in (against, *values) if name not in used]:
        raise ValueError(f"No bound here has a symbol {stray[0]}.")
    counts = any(bound.stages == against for bound in found)
    wide = high > 20 * low > 0 and not counts
    x = np.geomspace(low, high, POINTS) if wide else np.linspace(low, high, POINTS)
    x = np.unique(np.maximum(1, np.rint(x))) if counts else x
    curves = [_curve(bound, against, x, values) for bound in found]

    def draw(canvas: matplotlib.figure.Figure) -> None:
        ax = canvas.subplots()
        heights, label, tall = _heights(curves, found)
        for i, (bound, y) in enumerate(zip(found, heights, strict=True)):
            marker = "o" if len(x) <= 40 else ""
            style = LINE_STYLES[i % len(LINE_STYLES)]
            ax.plot(x, y, label=plots.literal(bound.label), linestyle=style, marker=marker)
        name = f"${printing.latex(symbol(against))}$"
        if wide and tall:
            plots.loglog(ax, name, label)
        else:
            ax.set(
                xscale="log" if wide else "linear",
                yscale="log" if tall else "linear",
                xlabel=name,
                ylabel=label,
            )
            if counts:
                ax.locator_params("x", integer=True)
            ax.legend()

    at = ", ".join(f"{name} = {value}" for name, value in values.items())
    return Figure("bound", f"Bounds against {against}{' at ' + at if at else ''}.", draw, (4.8, 3.2))


def _curve(bound: Bound, against: str, x: np.ndarray, values: dict[str, Given]) -> list[Any]:
    """The bound at each point, or None where it does not apply. It must apply somewhere."""
    own = bound.takes({**values, against: 1})
    varies = own.pop(against, None) is not None
    bound = bound.subs(**own)
    points, refusal = list[Any](), None
    for point in x.tolist():
        try:
            points.append(bound.evaluate(**({against: point} if varies else {})))
        except ValueError as error:
            points.append(None)
            refusal = error
    if refusal and all(point is None for point in points):
        raise refusal
    return points


def _heights(curves: list[list[Any]], drawn: list[Bound]) -> tuple[list[list[float]], str, bool]:
    """What to draw, its label, and whether it needs a logarithmic axis."""
    known = [point for curve in curves for point in curve if point is not None]
    quantities = {bound.quantity for bound in drawn}
    label = (quantities.pop() if len(quantities) == 1 else "") or "bound"
    label = label.replace("L^p", "$L^p$").replace("L^2", "$L^2$")
    if all(not point or 1e-250 < abs(point) < 1e250 for point in known):
        return (
            [[np.nan if y is None else y for y in curve] for curve in curves],
            label,
            max(known) > 20 * min(known) > 0,
        )
    logs = [[float(mp.log10(y)) if y is not None and y > 0 else np.nan for y in curve] for curve in curves]
    return logs, rf"$\log_{{10}}$ of the {label}", False
