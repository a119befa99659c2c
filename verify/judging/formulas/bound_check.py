"""What `judge` found: the verdict, in words, as plain values, as a table and as a figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from _qdepth_base.files import StrPath
from verify import plots
from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.formulas.questions import Question
from verify.judging.formulas.series import Series
from verify.judging.formulas.trends import Line, Trend, Trends
from verify.judging.mutation import sharpen
from verify.judging.runs import Runs
from verify.judging.symbols import has_confidence, is_constant, is_two_sided
from verify.judging.verdict import Verdict, share_budget
from verify.output.cells import Cell, Slope
from verify.output.exhibits import labelled, save_exhibit
from verify.output.figure import Figure
from verify.output.table import Table

if TYPE_CHECKING:
    import matplotlib.figure

    from bounds import Bound

MOST_PANELS = 4
MOST_NAMED = 8
"""Curves in a legend."""


@dataclass(frozen=True, eq=False)
class BoundCheck:
    """A statement beside the runs that test it. `judge` makes one.

    Attributes:
        question: The statement, and how it was read.
        runs: The runs, arranged by their settings.
        is_claimed: False if only slopes were asked for, so that there is no verdict.
        columns: The column that each symbol came from.
        x: The column of sizes, if one was named.
        y: What to call the errors.

    Examples:
        >>> runs = {"n": [100, 400, 1600], "error": [0.3, 0.15, 0.075]}
        >>> found = verify.judge("C/sqrt(n)", runs, deterministic=True)
        >>> print(found.verdict, "|", found.judged)
        holds | whether one value of C serves
        >>> found.save("rate.tex")
    """

    question: Question
    runs: Runs
    is_claimed: bool
    columns: Mapping[str, str]
    x: str | None
    y: str

    @property
    def statement(self) -> Bound:
        """What was judged."""
        return self.question.statement

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict on all the runs, which `verify.sharpen` can judge again."""
        if not self.is_claimed:
            return Verdict("inconclusive", "Nothing was claimed.")
        return self._verdict_on(self.runs)

    @property
    def trends(self) -> Sequence[Trend]:
        """With an unknown constant, how it changes along each line of the experiment."""
        evidence = self.verdict.evidence
        return evidence.trends if isinstance(evidence, Trends) else ()

    @cached_property
    def series(self) -> list[Series]:
        """The errors along each line of the experiment, with those along `x` first."""
        question, runs = self.question, self.runs
        lines = question.lines(runs)
        if not lines and question.along:
            limit = question.limits[question.along[0]]
            others = [name for name in (*runs.varying, *runs.by) if name != limit.symbol]
            parts = runs.positive([limit.symbol]).groups(others, 2)
            lines = [Line(limit, part, part.where(others)) for part in parts]
        lines.sort(key=lambda line: self.columns[line.limit.symbol] != self.x)
        return [Series(question, line) for line in lines]

    def _verdict_on(self, runs: Runs) -> Verdict:
        verdict = self.question.verdict(runs)
        if verdict == "holds" and is_two_sided(self.statement):
            lower = replace(self.question, statement=replace(self.statement, relation=">="))
            if (from_below := lower.verdict(runs)) != "holds":
                return from_below.reworded(f"It holds from above. From below: {from_below.reason}")
        is_curve = len(runs.varying) == 1 and self.question.delta is None
        if not (self.question.level and verdict == "holds" and is_curve):
            return verdict
        # Errors below the level may follow its shape, or be on their way to cross it.
        shape = Trends(self.question.trends(runs), self.statement).verdict
        nears = "sink towards" if self.question.lower else "gain on"
        caution = f" The errors {nears} the bound, and may cross it further on." * (shape == "violated")
        return Verdict("holds", verdict.reason + caution, verdict.p_value, shape.attained, verdict.evidence)

    @cached_property
    def _verdicts(self) -> Sequence[Verdict | None]:
        """The verdict on each series alone. They share the false-alarm level of the whole."""
        if not self.is_claimed:
            return [None] * len(self.series)
        if len(self.series) == 1:
            return [self.verdict]
        return share_budget([self._verdict_along(series.line) for series in self.series], ONE_SIDED_LEVEL)

    def _verdict_along(self, line: Line) -> Verdict:
        if line.beside and not self.question.level:
            trends = [trend for trend in self.question.trends(line.runs) if trend.symbol == line.limit.symbol]
            return self.question.verdict_on(trends, line.runs)
        return self._verdict_on(line.runs)

    @property
    def judged(self) -> str | None:
        """What was asked of the errors, in words."""
        question = self.question
        if not self.is_claimed:
            return None
        if question.level:
            asked = "the level"
        elif question.unknown and question.formula is question.statement:
            asked = f"whether one value of {' and '.join(question.unknown)} serves"
        else:
            asked = "the order, up to a constant factor"
        if question.delta is not None:
            asked += f", but for a chance of {question.delta}"
        elif has_confidence(question.statement) and not question.deterministic:
            asked += ", for the typical error and not for its quantile"
        if free := [name for name in self.runs.varying if name not in question.along and not question.level]:
            asked += f"; the constant may depend on {' and '.join(free)}"
        return asked

    def to_dict(self) -> dict[str, object]:
        """The verdict and the slopes as plain values. The first series also stands at the top level."""
        verdict = self.verdict if self.is_claimed else None
        rows = [self._series_dict(*pair) for pair in zip(self.series, self._verdicts, strict=True)]
        only = rows[0] if len(rows) == 1 else {}
        found = {key: only.get(key) for key in ("slope", "interval", "log_power", "expected", "reason")}
        found |= _verdict_dict(verdict, found["reason"])
        tested = sharpen(self.statement, self.verdict).values()
        found |= {"judged": self.judged, "tested": [found.symbol for found in tested if found.tested]}
        return found | {"series": rows, "quantiles": self._quantiles()}

    def _series_dict(self, series: Series, verdict: Verdict | None) -> dict[str, object]:
        return {
            "against": self._size_name(series),
            "where": series.line.where,
            "slope": series.fit.slope,
            "interval": series.fit.interval,
            "log_power": series.log_power,
            "expected": series.exponent if self.is_claimed else None,
            "local_orders": [{"size": size, "order": order} for size, order in _local_orders(series)],
            **_verdict_dict(verdict, series.fit.problem),
        }

    def _quantiles(self) -> list[dict[str, float]]:
        """For the level of a claim of high probability, what was measured at each setting."""
        trials = self.question.trials(self.runs)
        if trials is None or not self.question.level:
            return []
        limit = self.runs.values_of(self.statement)
        figures = {
            "trials": np.bincount(trials.case),
            trials.side: trials.beyond(limit),
            "allowed share": trials.delta,
        }
        named = self.runs.settings.rename(columns=dict(self.columns))
        return named.assign(**figures, quantile=trials.value, bound=limit).to_dict("records")

    def _size_name(self, series: Series) -> str:
        name = self.columns[series.line.limit.symbol]
        return f"1/(1 - {name})" if series.line.limit.towards == "one" else name

    def _untested(self) -> str:
        """What a `holds` in several symbols leaves open."""
        symbols = [name for name in self.statement.free if not is_constant(name, self.statement)]
        if len(symbols) < 2 or self.verdict != "holds":
            return ""
        found = [
            outcome for outcome in sharpen(self.statement, self.verdict).values() if outcome.symbol in symbols
        ]
        missed = [outcome.symbol for outcome in found if not outcome.tested]
        joint = sorted({" and ".join(sorted([o.symbol, *o.moved_with])) for o in found if o.moved_with})
        sentences = (
            [f"These runs would not refute a sharper power of {' or '.join(missed)}."] if missed else []
        )
        return " ".join(
            [*sentences, *(f"{names} moved together, so neither power is known alone." for names in joint)]
        )

    def __str__(self) -> str:
        counts = np.bincount(self.runs.case)
        fewest, most = counts.min(), counts.max()
        runs = f"{most:,} run{'s' * int(most > 1)}" if fewest == most else f"{fewest:,} to {most:,} runs"
        noun = "size" if len(self.runs.varying) == 1 and not self.runs.by else "setting"
        data = f"{len(counts):,} {noun}{'s' * (len(counts) > 1)}, {runs} at each"
        is_order = not self.question.level and not self.question.unknown
        order_sign, sign = ("Ω", "≥") if self.question.lower else ("O", "≤")
        claim = f"= {order_sign}({self.statement})" if is_order else f"{sign} {self.statement}"
        head = [("claim", f"{self.y} {claim}"), ("judged", self.judged)] if self.is_claimed else []
        foot = [("verdict", f"{self.verdict}. {self.verdict.reason}")] if self.is_claimed else []
        foot += [("untested", untested)] if (untested := self._untested()) else []
        if len(self.series) != 1 or self._quantiles():
            table = [self.table().text()] if self.series or self._quantiles() else []
            return "\n\n".join(filter(None, [labelled([*head, ("data", data)]), *table, labelled(foot)]))

        (series,) = self.series
        fit, size = series.fit, self._size_name(series)
        is_power = series.exponent is not None and self.question.delta is None
        orders = "\n".join(f"{order:z.3f} up to {size} = {at:g}" for at, order in _local_orders(series))
        if self.is_claimed and not is_power:  # The errors' own slope would only mislead.
            return labelled([*head, ("data", data), ("orders", orders), *foot])
        inside = f"1/{size}" if fit.shrinks else size
        factor = f" log({inside})^{series.log_power:g}".removesuffix("^1") if series.log_power else ""
        spread = "where the local orders lead" if fit.local else "95% interval"
        low, high = fit.interval
        interval = "" if np.isnan(low) else f", {spread} [{low:z.4f}, {high:z.4f}]"
        lines: list[tuple[str, str | None]] = [
            *head,
            ("model", None if np.isnan(fit.slope) else f"{self.y} = C {size}^slope{factor}"),
            ("data", data),
            ("orders", orders),
            ("slope", None if np.isnan(fit.slope) else f"{fit.slope:z.4f}{interval}"),
            *foot,
            ("caution", None if foot else fit.problem),
        ]
        return labelled(lines)

    def save(self, path: StrPath) -> None:
        """Write the figure or the table, according to the file's ending."""
        save_exhibit(path, self.figure, self.table, "a rate")

    def table(self) -> Table:
        """A row for each series: its slope, the predicted one and the verdict.

        For the level of a claim of high probability, a row for each setting, with the measured quantile.
        """
        if quantiles := self._quantiles():
            return Table(
                "rate", list(quantiles[0]), [list(map(_as_count, row.values())) for row in quantiles]
            )
        all_series, level = self.series, self.is_claimed and self.question.level
        sizes = [self._size_name(series) for series in all_series]
        in_size = f" in {sizes[0]}" if len(set(sizes)) == 1 else ""
        orders = [", ".join(f"{order:z.2f}" for _, order in _local_orders(series)) for series in all_series]
        heading, names = self._row_names()
        columns: list[tuple[str, Sequence[Cell]]] = [
            ("against", [None if in_size else size for size in sizes]),
            ("log power", [series.log_power or None for series in all_series]),
            ("predicted", [series.exponent if self.is_claimed else None for series in all_series]),
            (
                f"slope{in_size}, {'with its range' if any(orders) else '95% interval'}",
                [*map(_slope, all_series)],
            ),
            ("mean / bound, at worst", [series.worst_ratio if level else None for series in all_series]),
            ("verdict", self._verdicts),
            ("local orders", [text or None for text in orders]),
        ]
        filled = [(name, cells) for name, cells in columns if any(cell is not None for cell in cells)]
        rows = list(zip(names, *(cells for _, cells in filled), strict=True))
        return Table("rate", [heading, *(name for name, _ in filled)], rows)

    def _row_names(self) -> tuple[str, list[str]]:
        """The heading and the cells of the column that tells the series apart."""
        places = [series.line.where for series in self.series]
        if not any(places):
            return "error", [self.y] * len(places)
        if len(self.runs.by) == 1 and all(
            s.line.where == s.line.runs.where(self.runs.by) for s in self.series
        ):
            return self.runs.by[0], [place.removeprefix(f"{self.runs.by[0]} = ") for place in places]
        return "where", places

    def figure(self) -> Figure:
        """The errors on log-log axes, with the statement drawn through or above them."""
        if not self.series:
            raise ValueError("A figure needs two or more sizes, all above 0.")
        panels = len(self._panels)
        what = "Mean error with its 95% band over the seeds."
        caption = (
            what if self.question.delta is None else "The quantile of the errors that the bound is about."
        )
        curves = min(max(map(len, self._panels)), MOST_NAMED)
        height = 3.0 if curves == 1 else 3.2 + 0.17 * curves
        size = (4.2, height) if panels == 1 else (7.0, height * -(-panels // 2))
        return Figure("rate", caption, self._draw, size)

    @property
    def _panels(self) -> list[list[Series]]:
        symbols = dict.fromkeys(series.line.limit.symbol for series in self.series)
        return [[s for s in self.series if s.line.limit.symbol == name] for name in symbols][:MOST_PANELS]

    def _draw(self, canvas: matplotlib.figure.Figure) -> None:
        panels = self._panels
        for number, panel in enumerate(panels, start=1):
            ax = canvas.add_subplot(-(-len(panels) // 2), min(len(panels), 2), number)
            for place, series in enumerate(panel):
                claim = None
                if self.is_claimed:  # Each series has the claim's line, and only the last has its label.
                    claim = self._claim_label(panel) if place == len(panel) - 1 else ""
                series.draw(ax, _label(series) if place < MOST_NAMED else "", claim, len(panel) == 1)
            y = self.y if self.question.delta is None else f"quantile of {self.y}"
            plots.loglog(ax, plots.literal(self.columns[panel[0].line.limit.symbol]), plots.literal(y))
            if all(series.is_geometric for series in panel):  # That is a straight line on these axes.
                ax.set_xscale("linear")
            if len(panel) > 1:  # Among several curves, a legend finds no room of its own.
                ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2))

    def _claim_label(self, panel: Sequence[Series]) -> str:
        if self.question.level:
            return "the bound"
        if len(exponents := {series.exponent for series in panel}) == 1 and None not in exponents:
            return f"predicted slope {panel[0].exponent:.3g}".replace("-", "−")
        return f"the formula, scaled{' to each' * (len(panel) > 1)}"


def _label(series: Series) -> str:
    power = "" if series.log_power == 1 else f"$^{{{series.log_power:g}}}$"
    factor = f" after dividing by log{power}" if series.log_power else ""
    slope = f"slope {series.fit.slope:z.3f}{factor}".replace("-", "−")
    where = series.line.where.replace("$", r"\$")
    if series.question.delta is not None or series.exponent is None or np.isnan(series.fit.slope):
        return where or "measured"
    return f"{where}: {slope}" if where else f"measured {slope}"


def _slope(series: Series) -> Slope | None:
    return None if np.isnan(series.fit.slope) else Slope(*series.fit.interval, series.fit.slope)


def _local_orders(series: Series) -> Sequence[tuple[float, float]]:
    """Errors that decay geometrically have no order."""
    return series.fit.local if series.question.deterministic and not series.is_geometric else ()


def _as_count(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _verdict_dict(verdict: Verdict | None, otherwise: object) -> dict[str, object]:
    if verdict is None:
        return {"verdict": None, "attained": None, "reason": otherwise}
    return {"verdict": str(verdict), "attained": verdict.attained, "reason": verdict.reason}
