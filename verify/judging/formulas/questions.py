"""What is asked of a table of runs, and the verdict that answers it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import sympy as sp

from bounds import Bound
from verify.judging.formulas.shapes import Shape, ceiling, floor_of, shapes
from verify.judging.formulas.terms import in_every_term, scaled_terms
from verify.judging.formulas.trends import FEWEST_SIZES, Line, Trend, Trends, lines
from verify.judging.levels.level import Cases, Enclosures, Level, Means
from verify.judging.levels.tails import Trials, checked_delta
from verify.judging.runs import Runs
from verify.judging.slopes.estimates import labels
from verify.judging.slopes.fitting import FEWEST_SCATTERED
from verify.judging.symbols import STEPS, Limit, hides_logarithms, is_lower
from verify.judging.verdict import Array, Sharpeners, Verdict

MARGIN = 0.1
HIDDEN_LOGARITHMS = 4
"""An order with a tilde is violated only if this power of the logarithm cannot save it."""
POOLS = 8
"""Runs without repeats are held against a level in this many pools of neighbours, at most."""


@dataclass(frozen=True, eq=False)
class Question:
    """A statement, and how it is to be read. `judge` describes the fields that it passes on.

    Attributes:
        formula: What is evaluated: the statement, or its order if that is all that can be known of it.
        unknown: The symbols that stand for unknown constants.
        level: Whether the level is judged. If not, and no constant is written, one is understood in front.
        delta: The chance with which the statement may fail, as a formula; None for a claim on the mean.
        limits: Where each symbol goes that has a column.
        along: The symbols that are followed to their limits.
    """

    statement: Bound
    formula: Bound
    unknown: Sequence[str]
    level: bool
    delta: Bound | None
    limits: Mapping[str, Limit]
    along: Sequence[str]
    deterministic: bool
    margin: float | Mapping[str, float]
    transient: bool

    @property
    def lower(self) -> bool:
        """Whether the statement is a lower bound."""
        return is_lower(self.statement)

    def verdict(self, runs: Runs) -> Verdict:
        """The answer that these runs give."""
        if self.level:
            return self._level(runs, runs.values_of(self.statement))
        loosest = (floor_of if self.lower else ceiling)(self.formula, self.unknown, runs)
        if loosest is not None and (clipped := self._level(runs, loosest)) == "violated":
            moves = "lowers" if self.lower else "lifts"
            return clipped.reworded(f"No constant {moves} the bound so far. {clipped.reason}")
        if self.delta is not None and (needed := self.trials_lacking(runs)):
            reason = (
                f"To follow this quantile takes {needed:,} trials of each case; five times that is better."
            )
            return Verdict("inconclusive", reason)
        trends = self._without_clipped(self.trends(runs))
        verdict = self.verdict_on(trends, runs)
        if verdict == "holds" and (doubt := self._other_limit(runs)):
            return Verdict("inconclusive", doubt, verdict.p_value)
        followed = {trend.line.runs.where(runs.by) for trend in trends}
        for problem in runs.groups(runs.by) if runs.by and verdict == "holds" else ():
            if (where := problem.where(runs.by)) not in followed:
                reason = f"{verdict.reason} But {where} has fewer than three sizes. Measure more."
                return Verdict("inconclusive", reason, verdict.p_value, evidence=verdict.evidence)
        return verdict

    def _other_limit(self, runs: Runs) -> str | None:
        """Why a claim is open if a symbol lies on both sides of 1, and one constant serves on only one."""
        if not self.unknown:
            return None  # A bare order speaks of one limit.
        for name in self.along:
            towards, values = self.limits[name].towards, runs.column(name)
            if towards == "one" or name in STEPS:
                continue
            grows = towards == "infinity"
            far = np.flatnonzero(values <= 1 if grows else values >= 1)
            if len(np.unique(values[far])) < FEWEST_SIZES:
                continue
            limits = {**self.limits, name: Limit(name, "zero" if grows else "infinity")}
            turned = replace(self, limits=limits, along=[name])
            if turned.verdict_on(turned.trends(runs[far]), runs[far]) == "violated":
                judged, other = ("grows", "shrinks") if grows else ("shrinks", "grows")
                return (
                    f"It holds as {name} {judged}, but no constant serves as {name} {other}. "
                    f"Keep the values of {name} on the side of 1 that the claim is about."
                )
        return None

    def _by_term(self, runs: Runs) -> Sharpeners:
        """For the symbols that stand in only some terms: the verdict once those terms alone are sharper."""

        def judged(name: str, by: float) -> Verdict:
            power = sp.Rational(str(by if self.lower else -by))
            symbol = sp.Symbol(name, positive=True)
            expr = scaled_terms(self.formula.expr, symbol, self.limits[name].formula ** power)
            sharper = replace(self.formula, expr=expr)
            return replace(
                self, statement=sharper if self.level else self.statement, formula=sharper
            ).verdict(runs)

        symbols = [sp.Symbol(name, positive=True) for name in runs.varying]
        return {x.name: partial(judged, x.name) for x in symbols if not in_every_term(self.formula.expr, x)}

    def verdict_on(self, trends: Sequence[Trend], runs: Runs) -> Verdict:
        """Whether one constant serves along these lines of the runs."""
        pool = partial(self._pooled, runs, {})
        verdict = Trends(trends, self.statement, self._by_term(runs), pool).verdict
        if verdict != "violated" or not hides_logarithms(self.statement):
            return verdict
        loosened = Trends([self._with_logarithms(trend) for trend in trends], self.statement).verdict
        if loosened == "violated":
            reason = f"{verdict.reason} Not even log^{HIDDEN_LOGARITHMS} makes up for it."
            return loosened.reworded(reason)
        reason = f"{verdict.reason} The hidden logarithms may make up for it. Write them out to settle it."
        return Verdict("inconclusive", reason, loosened.p_value)

    def _apart(self, runs: Runs) -> list[str]:
        """The columns in whose values the constant may differ."""
        return [*runs.by, *(name for name in runs.varying if name not in self.along)]

    def _pooled(self, runs: Runs, known: dict[tuple[Limit, str], Trend | None], trend: Trend) -> Trend | None:
        """The trend that a line shares with those parallel to it. `known` keeps the ones already fitted."""
        if not trend.line.is_alone:
            return None
        family = trend.line.limit, trend.line.runs.where(self._apart(runs))
        if family not in known:
            known[family] = self._common_trend(runs, *family)
        return known[family]

    def _common_trend(self, runs: Runs, limit: Limit, where: str) -> Trend | None:
        """One slope in a symbol for all the runs that share a constant, with the others adjusted for."""
        apart = self._apart(runs)
        own = next(part for part in runs.groups(apart) if part.where(apart) == where)
        beside = [self.limits[name] for name in own.varying if name != limit.symbol]
        if not beside or self.delta is not None or self.deterministic:
            return None
        return self._trend(Line(limit, own.positive(own.varying), where, beside=beside))

    def _with_logarithms(self, trend: Trend) -> Trend:
        size = trend.line.limit.size(trend.line.runs.settings[trend.symbol])
        factor = np.log(np.e + size) ** (-HIDDEN_LOGARITHMS if self.lower else HIDDEN_LOGARITHMS)
        return replace(trend, shapes=[replace(shape, scale=shape.scale * factor) for shape in trend.shapes])

    def _without_clipped(self, trends: Sequence[Trend]) -> list[Trend]:
        """Without the lines that lie at a clip, where another follows the same constant and symbol."""

        def subject(trend: Trend) -> tuple[str, str]:
            runs = trend.line.runs
            return trend.symbol, runs.where([name for name in runs.frame if name not in self.along])

        if len(trends) < 2 or not any(trend.is_clipped for trend in trends):
            return list(trends)
        told = {subject(trend) for trend in trends if not trend.is_clipped}
        return [trend for trend in trends if not (trend.is_clipped and subject(trend) in told)]

    def lines(self, runs: Runs) -> list[Line]:
        """The lines of the experiment along which some symbol goes to its limit."""
        # Among noisy runs with no repeats, a short line tells nothing alone, and the whole cloud is followed.
        is_cloud = len(self.along) > 1 and not self.deterministic and np.bincount(runs.case).min() == 1
        fewest = FEWEST_SCATTERED if is_cloud and len(runs.settings) >= FEWEST_SCATTERED else FEWEST_SIZES
        return list(lines(runs, [self.limits[name] for name in self.along], fewest))

    def trends(self, runs: Runs) -> list[Trend]:
        """How the constant that the runs need changes along each line."""
        if self.delta is not None:
            runs = self._largest_of_batches(runs)
        return [self._trend(line) for line in self.lines(runs)]

    def _trend(self, line: Line) -> Trend:
        margin = (
            self.margin.get(line.limit.symbol, MARGIN) if isinstance(self.margin, Mapping) else self.margin
        )
        if self.level:
            ways = [Shape(line.runs.values_of(self.statement))]
        else:
            alone = line.limit if line.is_alone else None
            ways = shapes(self.formula, self.unknown, line.runs, alone, self.lower)
        return Trend(line, ways, margin, self.transient, self.deterministic, line.where, self.lower)

    def trials(self, runs: Runs) -> Trials | None:
        """The runs as the trials of a claim that holds with high probability, if it is one."""
        if self.delta is None:
            return None
        delta = checked_delta(runs.values_of(self.delta), len(runs.settings))
        return Trials(runs.error, runs.case, delta, self.lower)

    def _level(self, runs: Runs, limit: Array) -> Verdict:
        cases: Cases
        settings = runs.settings
        if (trials := self.trials(runs)) is not None:
            cases = trials
        elif not np.array_equal(runs.low, runs.high, equal_nan=True):
            cases, limit, settings = Enclosures(runs.low, runs.high, self.lower), limit[runs.case], runs.frame
        elif self.deterministic:
            cases, limit, settings = (
                Enclosures.of_computed(runs.low, self.lower),
                limit[runs.case],
                runs.frame,
            )
        else:
            cases = Means(runs.error, runs.case, _pools(runs, limit), self.lower)
        with np.errstate(divide="ignore"):
            sizes = {name: goal.size(settings[name]) for name, goal in self.limits.items()}
        return Level(cases, limit, self.statement, sizes, self._by_term(runs)).verdict

    def _batch_sizes(self, runs: Runs) -> Array:
        trials = self.trials(runs)
        assert trials is not None
        return np.ceil(1 / np.clip(trials.delta, 1e-15, 1) - 1e-9)

    def trials_lacking(self, runs: Runs) -> int | None:
        """The trials that it takes to follow the quantile, if some case has fewer."""
        needed = 2 * self._batch_sizes(runs)
        return ceil(needed.max()) if (np.bincount(runs.case) < needed).any() else None

    def _largest_of_batches(self, runs: Runs) -> Runs:
        """The largest of 1 / delta trials lies near the 1 - delta quantile. The batches act as seeds."""
        order = np.lexsort([runs.seeds, runs.case])
        case, trials = runs.case[order], np.bincount(runs.case)
        length = np.minimum(self._batch_sizes(runs), trials).astype(int)
        place = np.arange(len(case)) - (np.cumsum(trials) - trials)[case]
        # The trials of a last, short batch are left out, unless they failed.
        in_whole = (place < (trials - trials % length)[case]) | np.isnan(runs.error[order])
        batch = np.minimum(place // length[case], (trials // length - 1)[case])[in_whole]
        rows, case = order[in_whole], case[in_whole]
        starts = np.flatnonzero(np.diff(batch, prepend=-1) | np.diff(case, prepend=-1))
        largest = np.maximum.reduceat(runs.error[rows], starts)
        return replace(runs[rows[starts]], low=largest, high=largest, seed=labels(batch[starts]))


def _pools(runs: Runs, limit: Array) -> np.ndarray | None:
    """Where settings lack repeats, pools of neighbours in each problem. None if there is no need or way."""
    if np.bincount(runs.case).min() > 1 or runs.seeds.max() == 0 or not (limit > 0).all():
        return None
    settings = runs.settings.assign(**{" limit": limit})
    problem = settings.groupby(list(runs.by), dropna=False).ngroup() if runs.by else 0 * settings.index
    by_problem = settings[" limit"].groupby(np.asarray(problem))
    count, rank = by_problem.transform("size").to_numpy(), by_problem.rank(method="first").to_numpy() - 1
    if len(runs.case) < FEWEST_SCATTERED:
        return None
    pools = np.clip(count // (FEWEST_SCATTERED // 2), 1, POOLS)
    return labels(np.asarray(problem) * POOLS + rank * pools // count)
