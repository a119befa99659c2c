"""Whether one constant serves: the constant that each run needs must not grow towards any symbol's limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.formulas.shapes import Shape, power_of
from verify.judging.levels.level import Means
from verify.judging.runs import Runs
from verify.judging.slopes.estimates import labels, means
from verify.judging.slopes.fitting import fit_points
from verify.judging.slopes.points import Points
from verify.judging.slopes.rate_fit import NEAR, RateFit, attainment
from verify.judging.symbols import Limit, is_form_of, is_lower
from verify.judging.verdict import Array, Sharpeners, Verdict

if TYPE_CHECKING:
    from bounds import Bound

FEWEST_SIZES = 3
CLEAR_OF_THE_FLOOR = 4
"""The excess over a floor is followed while it is at least this many standard errors."""
POOLED_MARGINS = 2
"""Where parallel lines hold only together, each must still rule out this many margins."""
AT_THE_CLIP = "Too few errors lie well below the clip. Larger sizes would settle it."


@dataclass(frozen=True, eq=False)
class Line:
    """Runs along which one symbol goes to its limit.

    Attributes:
        where: The settings that stay fixed on it, in words.
        along: Other symbols that move with it, as N does when it is tuned to m.
        beside: Other symbols that are scattered beside it, and are adjusted for.
    """

    limit: Limit
    runs: Runs
    where: str = ""
    along: Sequence[Limit] = ()
    beside: Sequence[Limit] = ()

    def size(self, limit: Limit) -> Array:
        """The size of a symbol in each run."""
        return limit.size(self.runs.column(limit.symbol))

    @property
    def is_alone(self) -> bool:
        return len(self.runs.varying) == 1


def lines(runs: Runs, limits: Sequence[Limit], fewest: int) -> Iterator[Line]:
    """In each problem, the settings that differ in one symbol alone; failing those, a path or a cloud."""
    named = [*runs.varying, *runs.by]
    for problem in runs.groups(runs.by):
        covered = set[str]()
        for limit in limits:
            others = [name for name in named if name != limit.symbol]
            for line in problem.positive([limit.symbol]).groups(others, fewest):
                covered.add(limit.symbol)
                yield Line(limit, line, line.where(others))
        many = [limit for limit in limits if problem.settings[limit.symbol].nunique() >= FEWEST_SIZES]
        if left := [limit for limit in many if limit.symbol not in covered]:
            moving = [limit for limit in limits if limit.symbol in problem.varying]
            for rest in problem.positive([limit.symbol for limit in moving]).groups([], FEWEST_SIZES):
                yield from _paths_and_clouds(rest, left, moving)


def _paths_and_clouds(runs: Runs, left: Sequence[Limit], limits: Sequence[Limit]) -> Iterator[Line]:
    """Lines for the symbols that never vary alone."""
    logs = {limit: np.log(limit.size(runs.settings[limit.symbol])) for limit in limits}
    widest = max(left, key=lambda limit: np.ptp(logs[limit]))
    steps = np.diff(np.column_stack(list(logs.values()))[np.argsort(logs[widest])], axis=0)
    where = runs.where(runs.by)
    move_together = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all()
    never_repeats = len(np.unique(logs[widest])) == len(logs[widest])
    if move_together and never_repeats:
        yield Line(widest, runs, where, along=[limit for limit in limits if limit != widest])
    elif np.linalg.matrix_rank(steps, 1e-6) == len(limits):
        for limit in left:
            yield Line(limit, runs, where, beside=[other for other in limits if other != limit])


@dataclass(frozen=True, eq=False)
class _ShapeFit:
    """A line held against one shape."""

    trend: Trend
    shape: Shape
    factor: Array | float = 1.0

    @cached_property
    def _needed(self) -> tuple[NDArray[np.bool_], Array, bool]:
        """Which runs tell of the constant, the constant that each needs, and whether to follow their mean."""
        runs, shape = self.trend.line.runs, self.shape
        floor = np.broadcast_to(shape.floor, len(shape.scale))[runs.case]
        excess, telling = runs.error - floor, ~np.isnan(shape.scale[runs.case])
        mean, count = means(excess, runs.case)[runs.case], np.bincount(runs.case)[runs.case]
        if shape.has_floor:
            error = np.sqrt(means((excess - mean) ** 2, runs.case)[runs.case] / np.maximum(count - 1, 1))
            telling &= ~(mean <= CLEAR_OF_THE_FLOOR * error)
            if count.min() == 1 and not self.trend.deterministic and not telling.all():
                telling[:] = False  # To keep only the runs that noise has lifted would bias the slope.
        is_signed = np.any(shape.floor) or ((excess == 0).any() and (excess >= 0).all())
        by_mean = bool(is_signed and (mean[telling] > 0).all())  # Zeros have no logarithm, but a mean has.
        with np.errstate(all="ignore"):
            return telling, (excess * self.factor / shape.scale[runs.case])[telling], by_mean

    @cached_property
    def fit(self) -> RateFit:
        line, (telling, needed, by_mean) = self.trend.line, self._needed
        runs, size = line.runs, line.size(line.limit)[telling]
        if not telling.all() and len(np.unique(size)) < FEWEST_SIZES:
            if self.shape.has_floor:
                problem = "Too few errors stand clear of the floor. More seeds would settle it."
            else:
                problem = AT_THE_CLIP
            return RateFit(np.nan, (np.nan, np.nan), problem=problem)
        if (vanishing := self.shape.scale[runs.case][telling] <= 0).any():
            where = line.limit.at(size[vanishing].min())
            problem = f"The formula is not positive at {where}. Leave such sizes out."
            return RateFit(np.nan, (np.nan, np.nan), problem=problem)
        others = np.log([line.size(other)[telling] for other in line.beside]).T if line.beside else None
        case, seed = labels(runs.case[telling]), labels(runs.seeds[telling])
        points = Points.of(size, runs.error[telling], case, seed, others)
        trend = self.trend
        return fit_points(
            points,
            needed,
            line.limit.at,
            transient=trend.transient,
            deterministic=trend.deterministic,
            lower=trend.lower,
            log_power=self._powers[1] if self._powers else 0,
            by_mean=by_mean,
        )

    @cached_property
    def _powers(self) -> tuple[float, float] | None:
        line = self.trend.line
        if not line.is_alone or (np.any(self.shape.floor) and not self.shape.has_floor):
            return None
        return power_of(line.limit.size(line.runs.settings[line.limit.symbol]), self.shape.scale)

    @property
    def power(self) -> float | None:
        """The shape's power of the size, if it is a power times one of the logarithm."""
        return None if self._powers is None else self._powers[0]

    @cached_property
    def shown(self) -> tuple[RateFit, float]:
        """The fit and the claimed exponent as a reader would write them, in the symbol itself."""
        power, shrinks = self.power or 0, self.trend.line.limit.towards == "zero"
        return self.fit.restated(power, shrinks), -power if shrinks else power

    @cached_property
    def _below_floor(self) -> Verdict | None:
        runs = self.trend.line.runs
        if not self.shape.has_floor or self.trend.lower:
            return None
        floor = np.asarray(self.shape.floor)
        if self.trend.deterministic:
            is_below = bool((runs.high <= floor[runs.case]).all())
        else:
            is_below = Means(runs.error, runs.case).against(floor) == "holds"
        reason = "The errors lie below the terms that have no unknown constant, so any constant serves."
        return Verdict("holds", reason, attained=False) if is_below else None

    def verdict(self, by: float = 0) -> Verdict:
        fit, exponent = self.shown
        return self._below_floor or fit.judged(fit.sharpened(exponent, by), self.trend.margin)

    @property
    def subject(self) -> str:
        """What the slope is that of, unless it is the errors themselves."""
        if self.power is not None:
            return "the excess over the floor" if self.shape.has_floor else ""
        return "the constant that is needed" if np.any(self.shape.floor) else "error over formula"


@dataclass(frozen=True, eq=False)
class Trend:
    """The constant that is needed along one line of an experiment. It prints as a power of the size."""

    line: Line
    shapes: Sequence[Shape]
    margin: float
    transient: bool
    deterministic: bool
    where: str = ""
    lower: bool = False

    def __str__(self) -> str:
        low, high = self.fit.interval
        size = self.symbol if self.line.limit.towards == "infinity" else f"({self.line.limit.formula})"
        where = f" at {self.where}" if self.where else ""
        return f"{size}^{self.fit.slope:.3f} [{low:.3f}, {high:.3f}]{where}"

    @property
    def symbol(self) -> str:
        """What goes to its limit along the line."""
        return self.line.limit.symbol

    @property
    def fit(self) -> RateFit:
        """The slope of the needed constant against the size. It is 0 where the rate is attained."""
        return self.kindest.fit

    @property
    def reach(self) -> float:
        """How far the slope's interval reaches on the side that would break the statement."""
        return -self.fit.interval[0] if self.lower else self.fit.interval[1]

    @property
    def is_clipped(self) -> bool:
        """Whether the errors lie so near the statement's clip that they tell nothing of its constant."""
        return self.fit.problem == AT_THE_CLIP

    @cached_property
    def _shape_fits(self) -> list[_ShapeFit]:
        return [_ShapeFit(self, shape) for shape in self.shapes]

    @cached_property
    def kindest(self) -> _ShapeFit:
        """The shape that is kindest to the statement; among equals, the first."""
        return min(self._shape_fits, key=lambda shape_fit: _rank(shape_fit.verdict()))

    def verdict(self, sharpened: str = "", by: float = 0) -> Verdict:
        """The verdict on this line, once the power of one symbol is sharpened."""
        moving = [limit for limit in self.line.along if limit.symbol == sharpened]
        if sharpened == self.symbol:
            verdicts = [shape_fit.verdict(by) for shape_fit in self._shape_fits]
        elif moving:
            size = self.line.size(moving[0])
            factor = (size / size.max()) ** (-by if self.lower else by)
            verdicts = [_ShapeFit(self, shape, factor).verdict() for shape in self.shapes]
        else:
            return self.kindest.verdict()
        return min(verdicts, key=_rank)

    def sentence(self, text: str, is_only: bool) -> str:
        """A reason that starts with the slope, led by what it is the slope of, and in what."""
        if is_only and not self.kindest.subject and self.line.limit.towards != "one":
            return text[0].upper() + text[1:]
        size = f"1/(1 - {self.symbol})" if self.line.limit.towards == "one" else self.symbol
        is_slope = text.lower().startswith("slope")
        subject = f"{self.kindest.subject} has " if is_slope and self.kindest.subject else ""
        return f"In {size}{f' at {self.where}' if self.where else ''}, {subject}{text[0].lower()}{text[1:]}"

    @property
    def is_flat(self) -> bool:
        """Whether the shape does not move at the end of the line, so that there is no rate to attain."""
        line = self.line
        size, scale = line.limit.size(line.runs.settings[self.symbol]), self.kindest.shape.scale
        later = (size >= np.median(size)) & np.isfinite(scale)
        return bool(later.any() and np.ptp(scale[later]) <= 0.01 * scale[later].max())


def _rank(verdict: Verdict) -> tuple[int, float]:
    """Kinder verdicts first, and among violations the least certain."""
    certainty = -(verdict.p_value or 0) if verdict == "violated" else 0
    return ("holds", "inconclusive", "violated").index(verdict), certainty


@dataclass(frozen=True, eq=False)
class Trends:
    """All the lines of an experiment, which share one false-alarm level (Bonferroni).

    Attributes:
        by_term: Sharpens the symbols that stand in only some of the statement's terms.
        pool: Gives the one trend that a line shares with those parallel to it, or None if there is none.
    """

    trends: Sequence[Trend]
    judged: Bound
    by_term: Sharpeners = field(default_factory=dict)
    pool: Callable[[Trend], Trend | None] | None = None
    slack = None

    @property
    def verdict(self) -> Verdict:
        return self._sharpened("", 0).resting_on(self)

    def sharpeners(self, statement: Bound) -> Sharpeners:
        if not is_form_of(statement, self.judged):
            return {}
        limits = [limit for trend in self.trends for limit in (trend.line.limit, *trend.line.along)]
        names = [limit.symbol for limit in limits]
        return {name: self.by_term.get(name, partial(self._sharpened, name)) for name in names}

    def moved_with(self, name: str) -> list[str]:
        """The other symbols that move on every line on which this one does."""
        moving = [{limit.symbol for limit in (trend.line.limit, *trend.line.along)} for trend in self.trends]
        return sorted(set.intersection(*(names for names in moving if name in names)) - {name})

    def _sharpened(self, symbol: str, by: float) -> Verdict:
        if not self.trends:
            reason = "Fewer than three sizes cannot show whether one constant serves. Measure more sizes."
            return Verdict("inconclusive", reason)
        judged = {trend: trend.verdict(symbol, by) for trend in self.trends}
        is_only = len(judged) == 1
        chances = {trend: found.p_value for trend, found in judged.items() if found.p_value is not None}
        p_value = min(1.0, len(chances) * min(chances.values())) if chances else None

        for trend in sorted(judged, key=lambda trend: chances.get(trend, 0)):
            is_sure = trend not in chances or len(chances) * chances[trend] < ONE_SIDED_LEVEL
            if judged[trend] == "violated" and is_sure:
                reason = trend.sentence(judged[trend].reason, is_only)
                return Verdict("violated", reason, p_value if trend in chances else None, False)
        # A sharper form only asks whether it is violated, which the single lines have answered.
        pooled = {} if symbol else self._pooled(judged)
        for trend, found in judged.items():
            if trend in pooled:
                continue
            # A line that chance may have put just above its exponent still counts if it is within the margin.
            if found == "violated" and trend.reach >= trend.margin:
                remedy = f"Chance can explain this among {len(judged)} lines. More seeds would settle it."
                return Verdict("inconclusive", f"{trend.sentence(found.reason, is_only)} {remedy}", p_value)
            if found == "inconclusive":
                return Verdict("inconclusive", trend.sentence(found.reason, is_only), p_value)
        return self._holding(p_value, pooled)

    def _pooled(self, judged: dict[Trend, Verdict]) -> dict[Trend, Trend]:
        """The lines that are too noisy to hold alone but hold together, each with their common trend.

        Otherwise the noisiest line of a grid would decide, and every added line would make that worse.
        """
        pooled = {}
        for trend, found in judged.items():
            if found == "holds":
                continue
            fit, exponent = trend.kindest.shown
            if fit.problem or trend.reach >= POOLED_MARGINS * trend.margin:
                continue
            if fit.judged(exponent, POOLED_MARGINS * trend.margin) == "inconclusive":
                continue
            common = self.pool(trend) if self.pool else None
            if common is not None and common.verdict() == "holds":
                pooled[trend] = common
        return pooled

    def _holding(self, p_value: float | None, pooled: dict[Trend, Trend]) -> Verdict:
        fitted = [trend for trend in self.trends if not trend.fit.problem]
        if not fitted:
            return self.trends[0].verdict()
        lower = is_lower(self.judged)
        fitted.sort(key=lambda trend: trend.fit.slope, reverse=lower)
        closest = {trend.symbol: trend for trend in fitted}
        closest |= {trend.symbol: common for trend, common in pooled.items()}
        falling = [trend for trend in closest.values() if not trend.is_flat]
        attained = all(trend.reach >= -NEAR * trend.margin for trend in closest.values())
        if any(trend.verdict() == "violated" for trend in closest.values()):
            attained, outcome = False, "a little worse than claimed, as chance can explain among many lines"
        elif falling or not attained:
            outcome = attainment(attained, lower)
        else:
            outcome = "the formula is flat, and so are the errors"
        parts = [
            trend.sentence(trend.kindest.shown[0].beside(trend.kindest.shown[1]), len(self.trends) == 1)
            for _, trend in sorted(closest.items())
        ]
        found = "; ".join([parts[0], *(part[0].lower() + part[1:] for part in parts[1:])])
        if pooled:
            widest = POOLED_MARGINS * max(trend.margin for trend in pooled)
            rest = f" Parallel lines were pooled; each alone rules out a rate slower by {widest:g}."
            return Verdict("holds", f"{found}: {outcome}.{rest}", p_value, attained and bool(falling))
        others = len(self.trends) - len(closest)
        rest = f" It holds with as much room or more on {others} other line{'s' * (others > 1)}." * (
            others > 0
        )
        return Verdict("holds", f"{found}: {outcome}.{rest}", p_value, attained and bool(falling))
