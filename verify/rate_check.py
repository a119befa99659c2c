"""Measured errors beside one predicted rate: the verdict, a table row and a plot."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

import bounds
from approx.files import StrPath, file_format
from verify import plots
from verify.cells import Interval
from verify.figure import FORMATS as FIGURE_FORMATS
from verify.figure import Figure
from verify.rates import RateFit, fit_rate
from verify.table import FORMATS as TABLE_FORMATS
from verify.table import Table
from verify.verdict import Verdict

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False)
class RateCheck:
    """Errors of shape (seeds, sizes), held against size^exponent log(size)^log_power if one is given."""

    sizes: ArrayLike
    errors: ArrayLike
    exponent: float | None = None
    log_power: float = 0
    deterministic: bool = False
    x_label: str = "size"
    y_label: str = "error"

    @cached_property
    def fit(self) -> RateFit:
        return fit_rate(self.sizes, self.errors, self.log_power, deterministic=self.deterministic)

    @property
    def verdict(self) -> Verdict | None:
        return None if self.exponent is None else self.fit.verdict(self.exponent)

    def to_dict(self) -> dict[str, Any]:
        """The fit and the verdict as plain values."""
        verdict = self.verdict
        return {
            "slope": self.fit.slope,
            "interval": self.fit.interval,
            "log_power": self.log_power,
            "expected": self.exponent,
            "verdict": None if verdict is None else str(verdict),
            "attained": None if verdict is None else verdict.attained,
            "reason": self.fit.problem if verdict is None else verdict.reason,
        }

    def __str__(self) -> str:
        seeds, sizes = np.atleast_2d(np.asarray(self.errors)).shape
        factor = f" log({self.x_label})^{self.log_power:g}" if self.log_power else ""
        lines = [
            f"model    {self.y_label} = C {self.x_label}^slope{factor}",
            f"data     {sizes} sizes, {seeds} run{'s' * (seeds > 1)} at each",
            "slope    {:.4f}, 95% interval [{:.4f}, {:.4f}]".format(self.fit.slope, *self.fit.interval),
        ]
        if self.verdict is not None:
            lines.append(f"verdict  {self.verdict}. {self.verdict.reason}")
        elif self.fit.problem:
            lines.append(f"caution  {self.fit.problem}")
        return "\n".join(lines)

    def save(self, path: StrPath) -> None:
        """Write the figure or the table, according to the file's ending."""
        ending = file_format(path, [*FIGURE_FORMATS, *TABLE_FORMATS], "a rate")
        (self.figure() if ending in FIGURE_FORMATS else self.table()).save(path)

    def table(self) -> Table:
        """One row: the predicted slope, the measured one and the verdict."""
        measured = Interval(*self.fit.interval, self.fit.slope)
        row = [self.y_label, self.x_label, self.log_power, self.exponent, measured, self.verdict]
        return Table(
            "rate", ["error", "against", "log power", "predicted", "slope, 95% interval", "verdict"], [row]
        )

    def figure(self) -> Figure:
        """The errors on log-log axes, with the predicted rate drawn through them."""
        return Figure("rate", "Mean error with its 95% band over the seeds.", self._draw, (4.2, 3.0))

    def _draw(self, canvas: matplotlib.figure.Figure) -> None:
        ax = canvas.subplots()
        factor = f", with log$^{{{self.log_power:g}}}$" if self.log_power else ""
        plots.band(
            ax, self.sizes, self.errors, f"measured slope {self.fit.slope:.3f}{factor}".replace("-", "−")
        )
        if self.exponent is not None:
            plots.slope(ax, self.sizes, self.errors, self.exponent, log_power=self.log_power)
        plots.loglog(ax, self.x_label.replace("$", r"\$"), self.y_label.replace("$", r"\$"))


def predicted_rate(text: str, size: str, values: dict[str, Any] | None = None) -> tuple[float, float]:
    """The power and the log power that `text` predicts as `size` grows.

    `text` is a bare exponent, a formula or a catalogue name, and `values` sets its other symbols.
    A formula in one symbol may use any letter for the size.
    """
    bound = bounds.find(text).subs(**values or {})
    if not bound.free:
        if values and size in values:
            raise ValueError(f"{size} is the size that varies, so it cannot be set.")
        return float(bound.evaluate()), 0.0
    unset = [name for name in bound.free if name not in bound.constants] or list(bound.free)
    named = [size] if size in unset else unset if len(unset) == 1 else []
    if not named:
        raise ValueError(
            f"The prediction has the symbols {', '.join(unset)}, and none is the size {size!r}. "
            "Set all of them but the size."
        )
    power, log_power = bound.exponents(named[0])
    if missing := sorted(map(str, power.free_symbols | log_power.free_symbols)):
        raise ValueError(f"The predicted exponent is {power}; set {', '.join(missing)} to get a number.")
    return float(power), float(log_power)
