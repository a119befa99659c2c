"""A fitted law: a `Bound` that also knows its estimates, their intervals and its runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy as sp
from numpy.typing import ArrayLike

import bounds
from _qdepth_base.files import StrPath
from bounds.values.formula import Given
from verify.judging.laws.drawing import Curve, draw_laws
from verify.judging.laws.misfit import OUTLYING, misfit
from verify.judging.laws.model import Model
from verify.judging.laws.search import Problem, optima
from verify.judging.laws.uncertainty import Fit
from verify.judging.runs import Columns, Runs, as_frame, numbers, refuse_repeated_seeds, seed_labels
from verify.judging.verdict import Array, Verdict
from verify.output.cells import Interval, cell_text
from verify.output.exhibits import labelled, save_exhibit
from verify.output.figure import Figure
from verify.output.table import Table

MOST_PARAMETERS = 20
DIGITS = 8
"""Of the estimates in the law's formula."""
WIDEST = 100
"""A parameter is undetermined if the ends of its interval differ by this factor, or have 0 between them."""


class Prediction(NamedTuple):
    """The law's value, and the ends of its 95% band. Each is an array where the values were arrays.

    Attributes:
        value: The fitted law at the point.
        low: The lower end of the band.
        high: Its upper end.

    Examples:
        >>> runs = {"n": [1, 4, 16, 64], "error": [8, 4, 2, 1]}
        >>> round(verify.fit_law("A n^(-a)", runs).predict(n=256).value, 4)
        0.5
    """

    value: float | Array
    low: float | Array
    high: float | Array


@dataclass(frozen=True, repr=False)
class Law(bounds.Bound):
    """A formula with fitted values in it. `fit_law` makes one.

    It is a `Bound` in its variables, so it can be evaluated, balanced and tabulated as any other.

    Attributes:
        estimates: The value of each parameter.
        intervals: The 95% interval of each parameter.
        undetermined: The parameters whose interval holds 0, or spans a factor of 100.
        check: A verdict, which is `violated` if the residuals follow a pattern.
        residuals: log(y / law) for each row of the table.
        outliers: The rows beyond four standard deviations.

    Examples:
        >>> law = fit_law("A n^(-a)", {"n": [1, 4, 16, 64], "error": [8, 4, 2, 1]})
        >>> round(law.estimates["a"], 4), round(law.evaluate(n=256), 4), str(law.check)
        (0.5, 0.5, 'holds')
    """

    _fit: Fit = field(kw_only=True, compare=False)
    _rows: pd.Index = field(kw_only=True, compare=False)

    @property
    def model(self) -> bounds.Bound:
        """The formula that was fitted, with its parameters as symbols."""
        return self._fit.problem.model.formula

    @property
    def estimates(self) -> dict[str, float]:
        """The value of each parameter."""
        return dict(zip(self._fit.problem.model.parameters, self._fit.parameters.tolist(), strict=True))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each parameter. It is unbounded if other parameters can stand in for it."""
        fit, model = self._fit, self._fit.problem.model
        ends = fit.ends(fit.coordinates, fit.draws, np.eye(len(fit.coordinates)))
        ends = model.parameters_at(np.where(model.is_plain, np.maximum(ends, 0), ends), fit.signs)
        candidates = np.vstack([ends, fit.rivals])
        return {
            name: (float(found.min()), float(found.max()))
            for name, found in zip(model.parameters, candidates.T, strict=True)
        }

    @property
    def undetermined(self) -> list[str]:
        """The parameters that the runs cannot tell from 0, or cannot fix within a factor of 100."""
        return [
            name
            for name, (low, high) in self.intervals.items()
            if low <= 0 <= high or max(abs(low), abs(high)) > WIDEST * min(abs(low), abs(high))
        ]

    @property
    def residuals(self) -> pd.Series:
        """log(y / law) for each row of the table; y - law if some y is not positive."""
        return pd.Series(self._fit.residuals, self._rows, name="residual")

    @property
    def outliers(self) -> list[object]:
        """The index of the rows that lie over four standard deviations from the law."""
        edge = np.maximum(OUTLYING * self._fit.local_scatter, 1e-6)
        return self._rows[np.abs(self._fit.residuals) > edge].tolist()

    @cached_property
    def check(self) -> Verdict:
        """Whether the law fits: `violated` if its residuals follow a pattern."""
        return misfit(self._fit)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, for residuals with Laplace's heavy tails. Lower is better."""
        runs, miss = len(self._rows), max(np.abs(self._fit.residuals).mean(), 1e-9)
        return float(2 * runs * np.log(miss) + len(self.estimates) * np.log(runs))

    def predict(self, /, new_run: bool = False, **values: ArrayLike) -> Prediction:
        """The law's value at these values of its variables, with a 95% band.

        Args:
            new_run: Widen the band by the scatter of the runs, so that it holds a new run.
            values: A number or an array for each variable.
        """
        fit, problem = self._fit, self._fit.problem
        if self.given != self.model.given or set(self.free) - set(problem.model.variables):
            raise ValueError(
                "Values were put into this law after it was fitted. Predict with the law itself."
            )
        if set(values) != set(problem.model.variables):
            raise ValueError(f"Give a value for each of {', '.join(problem.model.variables)}, and no other.")
        arrays = np.broadcast_arrays(*(np.asarray(values[name], float) for name in problem.model.variables))
        points = np.array([array.ravel() for array in arrays])
        centre = problem.fitted(fit.coordinates[None], fit.signs, points)[0]
        if np.isnan(centre).any():
            raise ValueError(f"The law has no{' positive' * problem.in_logs} value at some of these points.")
        gradients = problem.exact_slopes(fit.coordinates, fit.signs, points)
        ends = fit.ends(centre, problem.fitted(fit.draws, fit.signs, points), gradients)
        if new_run:
            noise = np.quantile(np.abs(fit.residuals), min(0.95 * (1 + 1 / len(self._rows)), 1))
            noise *= np.sqrt(len(self._rows) / (len(self._rows) - fit.basis.shape[1]))
            ends = centre + np.array([[-1], [1]]) * np.hypot(ends - centre, noise)
        with np.errstate(over="ignore"):
            found = np.exp([centre, *ends]) if problem.in_logs else np.array([centre, *ends])
        return Prediction(
            *(part.reshape(arrays[0].shape) if arrays[0].ndim else float(part[0]) for part in found)
        )

    def balance(
        self, tuned: Iterable[str] | str, /, assume: Iterable[str] | str = (), **values: Given
    ) -> bounds.Balance[bounds.Bound]:
        """As `Bound.balance`, with the result's numbers as decimals of six digits."""
        from verify.judging.laws.budget import in_decimals  # Fitting needs none of the asymptotics.

        return in_decimals(super().balance(tuned, assume, **values))

    def to_dict(self) -> dict[str, object]:
        """The fit as plain values."""
        return {
            "model": self.model.text(),
            "law": self.text(),
            "estimates": self.estimates,
            "intervals": self.intervals,
            "undetermined": self.undetermined,
            "runs": len(self._rows),
            "scatter": self._fit.scatter,
            "outliers": self.outliers,
            "check": str(self.check),
            "reason": self.check.reason,
            "bic": self.bic,
        }

    def summary(self) -> str:
        """The estimates and the check, as the command prints them."""
        outliers = ", ".join(map(str, self.outliers[:10])) + ", ..." * (len(self.outliers) > 10)
        lines = [
            ("model", f"{self.quantity} = {self.model}"),
            ("data", f"{len(self._rows):,} runs at {self._fit.setting.max() + 1:,} settings"),
        ]
        for name, estimate in self.estimates.items():
            doubt = ", which the runs do not determine" * (name in self.undetermined)
            lines.append(
                (name, f"{estimate:.4g}, 95% interval {cell_text(Interval(*self.intervals[name]))}{doubt}")
            )
        lines.append(
            ("outliers", outliers and f"{len(self.outliers)}, with little or no weight: rows {outliers}")
        )
        return labelled([*lines, ("fit", f"{self.check}. {self.check.reason}")])

    def table(self) -> Table:
        """A row for each parameter."""
        rows = [
            [name, estimate, Interval(*self.intervals[name]), name not in self.undetermined]
            for name, estimate in self.estimates.items()
        ]
        return Table("law", ["parameter", "estimate", "95% interval", "determined"], rows)

    def figure(self, methods: Mapping[str, Law] | None = None) -> Figure:
        """The runs and the law against each variable, above the residuals; or those of several methods."""
        curves = {name: Curve(law._fit, law.predict) for name, law in (methods or {"": self}).items()}
        panels = len(next(iter(curves.values())).shown)
        caption = "The runs and the fitted law with its 95% band; below, the residuals. Arrows are outliers."
        size = (4.4 if panels == 1 else 3.6 * panels, 4.3)
        return Figure("law", caption, partial(draw_laws, curves, self.quantity), size)

    def save(self, path: StrPath) -> None:
        """Write the figure or the table, according to the file's ending."""
        save_exhibit(path, self.figure, self.table, "a law")


def fit_law(
    formula: bounds.Bound | str,
    runs: Columns,
    y: str = "error",
    *,
    seed: str = "seed",
    huber: float | None = None,
    random_seed: int = 0,
) -> Law:
    """Fit the symbols of a formula that are no columns of the table. It needs no starting values.

    1. The fit minimises Huber's loss of log(y / formula), or of y - formula if some y is not positive. With
       30 runs to spare, those beyond six standard deviations get no weight, if they are under 15% of all.
       A setting that has five runs or more, and is noisier than the rest, has its own standard deviation.
    2. The search draws 1,500 starts from the scales of the table, and solves for the linear coefficients at
       each. The Levenberg-Marquardt method descends from 24 of the best. Exponents take either sign, and
       another symbol turns negative only if the runs clearly demand it.
    3. Intervals come from 400 refits under random weights, one for each seed, or for each run if no two
       share a seed. They are widened for leverage and to the t distribution, and take in any other optimum
       that fits as well. Above 1,500 runs the refits give way to their normal limit.
    4. The check tests the residuals against low powers of each variable's logarithm, and products of two.

    A run with no finite value is refused, never dropped. A law has at most 20 parameters.

    Args:
        formula: Such as "E + A N^(-a) + B D^(-b)". Fix a symbol with `bounds.parse(...).subs(...)`.
        runs: A row for each run, and a column for each variable.
        y: The column that the formula is to meet.
        seed: The column that tells independent runs apart. A seed may reuse its data across settings.
        huber: The residual beyond which a run loses weight. By default, half a standard deviation.
            If it is given, every run keeps some weight.
        random_seed: Of the search and of the bootstrap.

    Returns:
        The law, which is a `Bound`.

    Examples:
        >>> runs = {"n": [1, 4, 16, 64, 256], "loss": [5, 3.5, 2.75, 2.375, 2.1875]}
        >>> {name: round(value, 4) for name, value in fit_law("E + A n^(-a)", runs, "loss").estimates.items()}
        {'A': 3.0, 'a': 0.5, 'E': 2.0}
    """
    stated = bounds.find(formula) if isinstance(formula, str) else formula
    frame = as_frame(runs, [y])
    variables = [name for name in stated.free if name in frame and name not in (y, seed)]
    model = Model(stated, variables, [name for name in stated.free if name not in variables])
    _check_model(model, frame, y, huber)
    values = numbers(frame, y, missing=True)
    if failed := int(np.sum(~np.isfinite(values))):
        first = pd.DataFrame(runs).index[np.argmin(np.isfinite(values))]
        raise ValueError(
            f"{failed} of {len(values)} runs have no finite {y}, the first in row {first}. Run them "
            "again, or take them out of the table, which may bias the law."
        )
    table = pd.DataFrame({name: numbers(frame, name) for name in variables})
    arranged = Runs(table, values, values, seed_labels(frame, seed))
    refuse_repeated_seeds(arranged, frame, seed)

    problem = Problem(model, table.to_numpy().T.copy(), values, in_logs=bool((values > 0).all()))
    problem, coordinates, signs = optima(problem, huber, np.random.default_rng(random_seed))
    # One seed for all, as when every model is trained once, says nothing of which runs share their noise.
    seeds = arranged.seeds if arranged.seeds.max() > 0 else np.arange(len(values))
    rivals = model.parameters_at(coordinates, signs)
    fit = Fit(problem, coordinates[0], signs[0], arranged.case, seeds, rivals, random_seed)

    numbers_in = {
        name: sp.Rational(f"{value:.{DIGITS}g}")
        for name, value in zip(model.parameters, fit.parameters, strict=True)
    }
    expr = _with_values(stated, numbers_in)
    return Law(
        expr,
        "fitted to runs",
        name="law",
        quantity=y,
        given=stated.given,
        _fit=fit,
        _rows=pd.DataFrame(runs).index,
    )


def _with_values(formula: bounds.Bound, values: dict[str, sp.Rational]) -> sp.Expr:
    """`subs` takes only values that are not negative, so a negative one first turns its symbol round."""
    symbols = {sp.Symbol(name, positive=True): value for name, value in values.items()}
    turned = bounds.Bound(formula.expr.xreplace({s: -s for s, value in symbols.items() if value < 0}))
    return turned.subs(**turned.takes({name: abs(value) for name, value in values.items()})).expr


def _check_model(model: Model, frame: pd.DataFrame, y: str, huber: float | None) -> None:
    formula, count = model.formula, len(model.parameters)
    if y in formula.free:
        raise ValueError(f"{y} is what the formula is to meet, so it cannot be one of its symbols.")
    if not model.variables:
        raise ValueError(
            f"None of the symbols {', '.join(formula.free)} is a column. The columns are "
            f"{', '.join(map(str, frame))}; name one after each variable, in the same letter case."
        )
    if not count:
        raise ValueError(f"Every symbol of {formula} is a column, so nothing is left to fit.")
    if formula.staged or formula.expr.has(sp.Sum, sp.Integral):
        raise ValueError("A law cannot hold a sum or an integral. Set the number of terms, or write it out.")
    if count > MOST_PARAMETERS:
        raise ValueError(f"A law may have {MOST_PARAMETERS} parameters; this one has {count}.")
    if len(frame) <= count:
        raise ValueError(
            f"To fit {', '.join(model.parameters)} takes more than {count} runs; there are {len(frame)}."
        )
    if huber is not None and not huber > 0:
        raise ValueError(f"huber is the size of a residual, so it must be positive; got {huber}.")
