"""The figure of fitted laws: for each variable, the runs and the law above the residuals."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from verify import plots
from verify.judging.laws.misfit import OUTLYING
from verify.judging.laws.uncertainty import Fit
from verify.judging.verdict import Array

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

MOST_VARIABLES = 3


class Curve(NamedTuple):
    """A fit, and its value and band at given values of the variables."""

    fit: Fit
    predict: Callable[..., tuple[float | Array, float | Array, float | Array]]

    @property
    def columns(self) -> dict[str, Array]:
        return dict(zip(self.fit.problem.model.variables, self.fit.problem.points, strict=True))

    @property
    def shown(self) -> list[str]:
        """The variables that get a panel."""
        varying = [name for name, values in self.columns.items() if np.ptp(values) > 0]
        return (varying or list(self.columns))[:MOST_VARIABLES]


def draw_laws(curves: Mapping[str, Curve], y: str, canvas: matplotlib.figure.Figure) -> None:
    """Each method's runs and law. With several variables, the others are held at their medians."""
    first = next(iter(curves.values()))
    in_logs = all(curve.fit.problem.in_logs for curve in curves.values())
    axes = canvas.subplots(2, len(first.shown), sharex="col", squeeze=False, height_ratios=[2.2, 1])
    for name, (top, bottom) in zip(first.shown, axes.T, strict=True):
        having = {method: curve for method, curve in curves.items() if name in curve.columns}
        held = {
            other: np.median(x) for c in having.values() for other, x in c.columns.items() if other != name
        }
        for number, (method, curve) in enumerate(having.items()):
            label = method.replace("$", r"\$") or "law, with its 95% band"
            _draw_curve(top, bottom, curve, name, held, label, f"C{number}")
        where = ", ".join(f"{other} = {value:.3g}" for other, value in held.items() if other in first.shown)
        top.set_title(f"runs moved along the law to {where}" if where else "")
        plots.loglog(top, "", plots.literal(y))
        if min(curve.columns[name].min() for curve in having.values()) <= 0:
            top.set_xscale("linear")
        if not in_logs:
            top.set_yscale("linear")
        bottom.axhline(0, color="0.3", linewidth=0.8)
        bottom.set(xlabel=plots.literal(name), ylabel="above the law, %" if in_logs else "residual")


def _draw_curve(
    top: Axes, bottom: Axes, curve: Curve, name: str, held: Mapping[str, float], label: str, colour: str
) -> None:
    fit, problem, x = curve.fit, curve.fit.problem, curve.columns[name]
    fixed = {other: held[other] for other in curve.columns if other != name}
    at = np.array([np.broadcast_to(fixed.get(other, x), x.shape) for other in curve.columns])
    moved = problem.fitted(fit.coordinates[None], fit.signs, at)[0] + fit.residuals
    _dots(top, x, np.exp(moved) if problem.in_logs else moved, colour)
    # Outliers are drawn as arrows at the edge, so that they do not squeeze the other residuals.
    edge = np.maximum(OUTLYING * fit.local_scatter, 1e-6)
    near, shown = np.abs(fit.residuals) <= edge, np.clip(fit.residuals, -edge, edge)
    shown = 100 * np.expm1(shown) if problem.in_logs else shown
    _dots(bottom, x[near], shown[near], colour)
    for marker, beyond in (("^", ~near & (shown > 0)), ("v", ~near & (shown < 0))):
        bottom.plot(x[beyond], shown[beyond], marker, color=colour, markerfacecolor="none")

    grid = (np.geomspace if x.min() > 0 else np.linspace)(x.min(), x.max(), 100)
    value, low, high = curve.predict(**fixed, **{name: grid})
    top.plot(grid, value, color=colour, label=label)
    top.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)


def _dots(ax: Axes, x: Array, y: Array, colour: str) -> None:
    ax.plot(x, y, ".", color=colour, alpha=0.5, markeredgewidth=0, markersize=5, rasterized=len(x) > 2000)
