"""Measured errors beside one predicted rate: the verdict, a table row and a plot."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from verify import plots
from verify.cells import Interval
from verify.figure import Figure
from verify.rates import RateFit, fit_rate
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
