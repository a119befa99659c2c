"""A line of an experiment, along which one setting grows: its slope, its plot and the claim made of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

import verify
from qdepth.envs.finite import Array
from qdepth.studies._wording import in_slopes, maths, number
from qdepth.studies.lin2023.learning._scores import OF_ZERO
from verify.reporting.quotation import symbol_latex

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from bounds import Bound

QUANTITIES = {"q_error": "Q-error", "regret": "regret"}

LINEAR = "linear fits on a given grid"

AXES = {
    "m": "episodes $m$",
    "N": "cells a side $N$",
    "mu": "rarity of an action $\\mu$",
    "T": "stages $T$",
    "a": "approximation error $a$",
    "k": "parameters $k$",
    "E": "entropy $E$",
}

USUAL = {"mu": 2, "K": 2, "U": 1, "p": 2, "J": 2**0.5}
"""The symbols that a table of runs need not have. With two actions and uniform states, J is at most √2."""


@dataclass(frozen=True)
class Line:
    """One score against one setting.

    Attributes:
        problem: The problem and the learner, in a few words of LaTeX.
        runs: A row for each seed and setting, with a column for each symbol of the statement.
        against: The setting's column.
        statement: What the scores are held against, if anything.
        quantity: The scores' column.
    """

    problem: str
    runs: pd.DataFrame
    against: str
    statement: Bound | None = None
    quantity: str = "regret"

    @cached_property
    def completed(self) -> pd.DataFrame:
        return self.runs.assign(**{name: value for name, value in USUAL.items() if name not in self.runs})

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """The settings in rising order, and the scores, shape (seeds, settings)."""
        return verify.by_seed(self.runs, self.against, self.quantity)

    @cached_property
    def fit(self) -> verify.RateFit:
        sizes, scores = self.points
        # A run can have no regret at all, and 0 has no logarithm, so such runs are averaged in pairs.
        while (scores == 0).any() and len(scores) % 2 == 0 and len(scores) > 2:
            scores = (scores[::2] + scores[1::2]) / 2
        # Counting from the least setting lets an approximation error, which is below 1, be a size.
        return verify.fit_rate(sizes / sizes[0], scores, transient=False)

    @cached_property
    def limits(self) -> Array:
        """The statement at each setting, with its unknown constants put to 1."""
        assert self.statement is not None
        bound = self.statement.subs(**dict.fromkeys(self.statement.constants, 1))
        settings = self.completed.drop_duplicates(self.against).sort_values(self.against)
        return np.array([float(bound.evaluate(**bound.takes(row))) for row in settings.to_dict("records")])

    @property
    def bound_slope(self) -> float:
        """The statement's own slope over these settings, logarithms included."""
        return float(np.polyfit(np.log(self.points[0]), np.log(self.limits), 1)[0])

    @property
    def interval(self) -> verify.Interval:
        return verify.Interval(*np.round([*self.fit.interval, self.fit.slope], 3))

    def draw(self, ax: Axes, label: str | None = None) -> None:
        """The scores, and the statement in dashes, with the constant that fits the first setting."""
        sizes, scores = self.points
        curve = verify.plots.band(ax, sizes, scores, label)
        if self.statement is not None:
            scaled = self.limits * scores[:, 0].mean() / self.limits[0]
            ax.plot(sizes, scaled, "--", color=curve.get_color(), linewidth=1)


def one_constant(lines: Sequence[Line]) -> verify.Verdict:
    """Whether one constant times the lines' statement bounds their scores as each setting grows."""
    import pandas as pd

    statement, quantity = lines[0].statement, lines[0].quantity
    assert statement is not None
    runs = pd.concat([line.completed.assign(line=number) for number, line in enumerate(lines)])
    along = list(dict.fromkeys(line.against for line in lines))
    # Where every cube is nonzero, s grows with N. Naming it shows that only their combined power is tested.
    if any("s" in line.runs and line.runs["s"].nunique() > 1 for line in lines) and "s" not in along:
        along.append("s")
    # The problems are scaled to the noise at every size, so there is no transient to allow for.
    check = verify.judge(statement, runs, quantity, by="line", along=along, transient=False)
    return in_slopes(check, QUANTITIES[quantity])


def claim(lines: Sequence[Line], learner: str, kind: str = LINEAR) -> verify.Claim:
    """The claim that the lines' statement has the right powers, for a learner and its kind, both in words."""
    assert lines[0].statement is not None
    symbols = list(dict.fromkeys(f"${symbol_latex(line.against)}$" for line in lines))
    varied = f"{', '.join(symbols[:-1])} and {symbols[-1]} vary" if symbols[1:] else f"{symbols[0]} varies"
    about = f"The {QUANTITIES[lines[0].quantity]} stays within a fixed multiple of the bound as {varied}."
    return verify.Claim(lines[0].statement, f"{about} Learner: {learner}.", one_constant(lines), learner=kind)


def zero_control(line: Line) -> verify.Control:
    """The line's claim again, for a learner that returns Q = 0. Its problem must not change along it."""
    blind = replace(line, runs=line.runs.assign(**{line.quantity: line.runs[OF_ZERO[line.quantity]]}))
    about = f"A learner that ignores the data and returns 0, whose {QUANTITIES[line.quantity]} never falls"
    return verify.Control(about, one_constant([blind]))


def slope_table(lines: Sequence[Line]) -> verify.Table:
    """The slope of each line beside that of its statement."""
    rows = []
    for line in lines:
        sizes = line.points[0]
        span = maths(rf"{number(sizes[0], 3)} \le {symbol_latex(line.against)} \le {number(sizes[-1], 3)}")
        name = (line.statement.cited_as or line.statement.title) if line.statement else None
        allowed = round(line.bound_slope, 3) if line.statement else None
        rows.append(
            [verify.Latex(line.problem), span, QUANTITIES[line.quantity], line.interval, name, allowed]
        )
    caption = (
        "Slopes on log-log axes. A bound's slope is over the same range, with its logarithms. The 95% "
        "intervals are over seeds, and are widened where the errors follow no power law."
    )
    columns = ["problem and learner", "varied", "quantity", "measured slope", "bound", "its slope"]
    return verify.Table("slopes", columns, rows, caption)


def draw_panels(lines: Sequence[Line], figure: Figure) -> None:
    """A panel for each line, in two rows."""
    panels = figure.subplots(2, (len(lines) + 1) // 2).ravel()
    for ax, line in zip(panels, lines, strict=False):
        line.draw(ax)
        verify.plots.loglog(ax, AXES[line.against], QUANTITIES[line.quantity])
        if line.points[0][-1] > 30 * line.points[0][0]:
            # A small panel has room for the powers of ten only, which a fresh scale brings back.
            ax.set_xscale("log")
            ax.set_xlim(left=min(ax.get_xlim()[0], 10 ** np.floor(np.log10(line.points[0][0]))))
            ax.tick_params(axis="x", which="minor", labelbottom=False)
    for ax in panels[len(lines) :]:
        ax.remove()
