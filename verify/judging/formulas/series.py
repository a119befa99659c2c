"""The errors of one method along one symbol, as they are tabulated and drawn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from verify import plots
from verify.judging.formulas.questions import MARGIN, Question
from verify.judging.formulas.shapes import Shape, leading_term, power_of, shapes, split
from verify.judging.formulas.trends import Line, Trend
from verify.judging.slopes.estimates import means
from verify.judging.slopes.rate_fit import RateFit
from verify.judging.verdict import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Series:
    """One line of the experiment, with the slope of its errors beside the statement's leading power."""

    question: Question
    line: Line

    @property
    def x(self) -> Array:
        """The symbol's value at each setting."""
        return self.line.runs.settings[self.line.limit.symbol].to_numpy(dtype=float)

    @cached_property
    def _powers(self) -> tuple[float, float] | None:
        """The statement's leading power of the size, and of its logarithm."""
        question, line = self.question, self.line
        explicit, scaled, inner = split(question.formula, question.unknown)
        if inner or not line.is_alone:
            return None
        whole = replace(scaled, expr=explicit.expr + scaled.expr)
        if found := power_of(line.limit.size(self.x), line.runs.values_of(whole)):
            return found
        leading = leading_term(whole, line.runs, line.limit)
        if leading is None or not leading.free:  # A floor has no rate.
            return None
        try:
            power, log_power = leading.exponents(line.limit.symbol)
        except ValueError:  # Geometric decay, or an iterated logarithm.
            return None
        return float(power), float(log_power)

    @property
    def exponent(self) -> float | None:
        """The leading power of the symbol, if the statement has one."""
        if self._powers is None:
            return None
        return 0 - self._powers[0] if self.line.limit.towards == "zero" else self._powers[0]

    @property
    def log_power(self) -> float:
        """The leading term's power of the logarithm, which is divided out of the errors."""
        return self._powers[1] if self._powers and self.line.limit.size(self.x).min() > 1 else 0.0

    @cached_property
    def is_geometric(self) -> bool:
        """Whether the statement is C rho^x along the line."""
        if (
            self._powers is not None
            or not self.line.is_alone
            or len(self.x) < 3
            or not (self.claimed > 0).all()
        ):
            return False
        rates = np.diff(np.log(self.claimed)) / np.diff(self.x)
        return bool(rates[0] != 0 and np.allclose(rates, rates[0], atol=0))

    @property
    def worst_ratio(self) -> float:
        """What was measured over the bound, at the setting that is least kind to the statement."""
        with np.errstate(all="ignore"):
            ratios = self.measured / self.claimed
        return float(ratios.min() if self.question.lower else ratios.max())

    @cached_property
    def fit(self) -> RateFit:
        """The slope of the errors themselves."""
        question, size = self.question, self.line.limit.size(self.x)
        shape = Shape(np.log(size) ** self.log_power if self.log_power else np.ones_like(size))
        trend = Trend(
            self.line, [shape], MARGIN, question.transient, question.deterministic, lower=question.lower
        )
        fit = replace(trend.fit, log_power=self.log_power)
        return fit.restated(reciprocal=self.line.limit.towards == "zero")

    @cached_property
    def measured(self) -> Array:
        """What is held against the statement at each setting: the mean, or the 1 - delta quantile."""
        runs = self.line.runs
        trials = self.question.trials(runs)
        return means(runs.error, runs.case) if trials is None else trials.value

    @cached_property
    def claimed(self) -> Array:
        """The bound at each setting. An unknown constant is set to meet the later half of the errors."""
        question, runs = self.question, self.line.runs
        if question.level:
            return runs.values_of(question.statement)
        if split(question.formula, question.unknown)[2] and not question.formula.staged:
            return np.full(len(self.x), np.nan)  # No one curve stands for constants inside the formula.
        shape = shapes(question.formula, question.unknown, runs, None)[0]
        size = self.line.limit.size(self.x)
        with np.errstate(all="ignore"):
            needed = ((self.measured - shape.floor) / shape.scale)[size >= np.median(size)]
        needed = needed[np.isfinite(needed)]
        return shape.floor + (max(np.median(needed), 0) if needed.size else np.nan) * shape.scale

    def draw(self, ax: Axes, label: str, claim_label: str | None, is_only: bool) -> None:
        """The errors, and the statement as a dashed line if it has a label, even an empty one."""
        runs, order = self.line.runs, np.argsort(self.x)
        counts = np.bincount(runs.case)
        if self.question.delta is not None:
            drawn = plots.band(ax, self.x, self.measured, label)
        elif self.line.beside or (counts.min() == 1 and len(self.x) > 20 and not self.question.deterministic):
            values = runs.column(self.line.limit.symbol)
            (drawn,) = ax.plot(values, runs.error, ".", alpha=0.6, label=label, rasterized=len(values) > 2000)
        else:
            drawn = plots.band(ax, self.x, runs.by_setting(), label)
        if claim_label is not None and np.isfinite(self.claimed).any():
            is_shared = self.question.level and self.line.where == runs.where(runs.by)
            colour = "0.3" if is_only or is_shared else drawn.get_color()
            style = "_" if self.line.beside else "--"  # In a cloud, each run has a bound of its own.
            ax.plot(self.x[order], self.claimed[order], style, linewidth=1, color=colour, label=claim_label)
