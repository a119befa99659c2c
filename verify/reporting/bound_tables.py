"""Tables of bounds over a grid of parameters: rates, values, sample sizes and measured slopes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import sympy as sp

import bounds
from bounds import Bound
from bounds.asymptotics.growth import Term
from bounds.asymptotics.limits import Limit
from bounds.asymptotics.orders import leading_term
from bounds.asymptotics.sizes.complexity import accuracy_symbol
from bounds.bound import ByCases, accepting
from bounds.language import printing
from bounds.language.symbols import canonical, symbol
from bounds.values.assignment import expression, is_listed
from bounds.values.formula import Given
from verify.output.cells import Cell, Formula, Interval
from verify.output.table import Table

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from verify.judging.formulas.rate_check import RateCheck

COLUMNS = ("formula", "choice", "rate", "exponent", "value", "samples", "complexity", "measured", "verdict")
MOST_ROWS = 1000


@dataclass(frozen=True)
class RateEntry:
    """One bound of a rate table. It gives a row for each point of the grid that concerns it.

    Attributes:
        bound: A `Bound`, a catalogue name or a formula.
        label: Text for the first column, in place of the name or the formula.
        values: Values for this bound alone. They win over the table's.
        grid: Lists of values for this bound alone.
        balance: A symbol to balance away first, or several.
        assume: Inequalities that decide signs, or that constrain the balanced symbols.
        measured: Given a point of the grid, the sizes and the errors of shape (seeds, sizes), or None.
        measured_by: Names in the grid on which the measurements depend, even if the bound does not.

    Examples:
        >>> entry = RateEntry("m^(-r/2)", label="ours", values={"r": 3})
        >>> rate_table([entry], columns=["exponent"]).rows
        [['ours', -1.5]]
    """

    bound: Bound | str
    label: str | None = None
    values: Mapping[str, Given] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Given]] = field(default_factory=dict)
    balance: str | Sequence[str] | None = None
    assume: Sequence[str] = ()
    measured: Callable[[Mapping[str, Given]], tuple[ArrayLike, ArrayLike] | None] | None = None
    measured_by: Sequence[str] = ()


@dataclass(frozen=True)
class RateTable(Table):
    """The `Table` that `rate_table` makes.

    Attributes:
        violated: Whether measurements refute a row, other than a printed form that has a correction.

    Examples:
        >>> table = rate_table(["1/sqrt(m)"])
        >>> table.columns, table.violated
        (['bound', 'rate', 'exponent'], False)
    """

    violated: bool = False


def maths(expr: sp.Basic | Bound) -> Formula:
    """A table cell for an expression or a bound."""
    if isinstance(expr, Bound):
        return Formula(expr.latex(), expr.text())
    return Formula(printing.latex(expr), printing.text(expr))


@dataclass(frozen=True)
class _Row:
    """One bound at one point. Each public method gives the cell of the column that it is named after."""

    entry: RateEntry
    stated: Bound
    point: Mapping[str, Given]
    values: Mapping[str, Given]
    size: str
    accuracy: str | None = None

    @cached_property
    def _others(self) -> dict[str, Given]:
        return {name: value for name, value in self.values.items() if canonical(name) != canonical(self.size)}

    @cached_property
    def _balanced(self) -> bounds.Balance | None:
        tuned = self.entry.balance
        return self.stated.balance(tuned, self.entry.assume, **self._others) if tuned else None

    @cached_property
    def _in_size(self) -> Bound:
        return self._balanced.attained if self._balanced else self.stated.subs(**self._others)

    @cached_property
    def _order(self) -> Bound:
        """The bound, but for the constant factors that balancing brings."""
        return self._balanced.rate if self._balanced else self._in_size

    @property
    def _assume(self) -> Sequence[str]:
        """A balanced bound has the assumptions among its conditions, and has met its constraints."""
        return () if self._balanced else self.entry.assume

    @cached_property
    def _growth(self) -> tuple[Term, Limit]:
        if canonical(self.size) in map(canonical, self._order.free):
            return leading_term(self._order, self.size, self._assume)[:2]
        if self.stated.free and canonical(self.size) not in map(canonical, self.stated.free):
            raise ValueError(
                f"The rates are in {self.size}, and its symbols are {', '.join(self.stated.free)}. "
                f"Name the one that grows as the size, or set it to {self.size}."
            )
        return Term(self._order.expr), Limit(symbol(self.size))

    @property
    def _leading(self) -> Term:
        """The leading term, with its power as that of the size, also where the size tends to 0."""
        term, limit = self._growth
        return (
            term if limit.end == sp.oo else replace(term, exponents=(-term.exponents[0], *term.exponents[1:]))
        )

    @cached_property
    def _rate(self) -> Bound:
        if isinstance(self._order, ByCases):
            return self._order
        term, limit = self._growth
        return replace(self._order, expr=limit.back(term.expr(limit.x))).order()

    @cached_property
    def _check(self) -> RateCheck | None:
        from verify.judging.formulas.rate_check import RateCheck
        from verify.judging.symbols import is_constant, is_order

        found = self.entry.measured(self.point) if self.entry.measured else None
        if found is None:
            return None
        if unset := sorted(map(str, sp.Tuple(*self._leading.exponents).free_symbols)):
            raise ValueError(f"Set {', '.join(unset)}, so that the measured slope has a number to meet.")
        # An unknown constant is set only so that values can be shown, and so the verdict leaves it open.
        kept = {name: value for name, value in self.values.items() if not is_constant(name, self.stated)}
        row = self if len(kept) == len(self.values) else replace(self, values=kept)
        # Balancing brings numbers of its own, which must not turn a bare order into a level.
        claim = row._order if is_order(self.stated) else row._in_size
        if canonical(self.size) not in map(canonical, claim.free):
            return RateCheck(*found, exponent=0)
        return RateCheck.against(replace(claim, relation=self.stated.relation), *found, size=self.size)

    def formula(self) -> Formula:
        return maths(self.stated)

    def choice(self) -> Formula | None:
        if not self._balanced:
            return None
        cells = [(maths(symbol(name)), maths(choice)) for name, choice in self._balanced.choices.items()]
        return Formula(
            r",\ ".join(f"{name.latex} = {value.latex}" for name, value in cells),
            ", ".join(f"{name.text} = {value.text}" for name, value in cells),
        )

    def rate(self) -> Formula:
        return maths(self._rate)

    def exponent(self) -> Formula | float | None:
        if isinstance(self._order, ByCases) or self._leading.exponential != 0:
            return None
        power = self._leading.exponents[0]
        return float(power) if power.is_number else maths(power)

    def value(self) -> float | Formula:
        size = {name: value for name, value in self.values.items() if name not in self._others}
        value = self._in_size.evaluate(**size)
        return value if isinstance(value, float) else maths(sp.Float(printing.number(value, 4)))

    def samples(self, epsilon: Given) -> int | str:
        try:
            bound, values = (self._in_size, {}) if self._balanced else (self.stated, self._others)
            return bound.samples(self.size, epsilon, **values)
        except bounds.NoCrossing:
            return "none found"

    def complexity(self) -> Formula | None:
        if self._leading.exponential == 0 and self._leading.exponents[0].is_nonnegative:
            return None
        try:
            return maths(self._order.complexity(self.size, self._assume, self.accuracy))
        except ValueError:
            # Where some term is of no known kind, the leading one still gives the order for small epsilon.
            return maths(self._rate.complexity(self.size, self._assume, self.accuracy))

    def measured(self) -> Interval | str | None:
        if self._check is None:
            return None
        return self._check.fit.problem or Interval(*self._check.fit.interval, self._check.fit.slope)

    def verdict(self) -> str | None:
        return None if self._check is None else self._check.verdict

    def cell(self, column: str, *arguments: Given) -> Cell:
        try:
            return getattr(self, column)(*arguments)
        except bounds.BrokenCondition as broken:
            needed = maths(broken.condition)
            return Formula(rf"\text{{needs }} {needed.latex}", f"needs {needed.text}")
        except ValueError as error:
            at = "".join(f", {name} = {value}" for name, value in self.point.items())
            raise ValueError(
                f"In the column {column!r} of {self.entry.label or self.stated.name}{at}: {error}"
            ) from None


def _rows(
    entry: RateEntry, grid: Mapping[str, Sequence[Given]], values: Mapping[str, Given], size: str
) -> list[_Row]:
    bound = bounds.find(entry.bound) if isinstance(entry.bound, str) else entry.bound
    bound = accepting(bound, entry.assume)
    axes = {name: axis for name, axis in grid.items() if name not in entry.values} | dict(entry.grid)
    for name, axis in axes.items():
        if not is_listed(axis) or not len(axis):
            raise ValueError(f"The grid needs a list of values for {name}; got {axis!r}.")
    fixed = {**values, **entry.values}
    taken = bound.takes(fixed | {name: axis[0] for name, axis in axes.items()})
    if stray := [name for name in (*entry.values, *entry.grid) if name not in (*taken, *entry.measured_by)]:
        raise ValueError(f"{bound.name} has no symbol {stray[0]}. Its symbols are {', '.join(bound.free)}.")
    axes = {name: axis for name, axis in axes.items() if name in (*taken, *entry.measured_by)}
    if (count := math.prod(map(len, axes.values()))) > MOST_ROWS:
        raise ValueError(
            f"The grid gives {bound.name} {count:,} rows; a table may have {MOST_ROWS:,} for each."
        )
    points = [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]
    return [_Row(entry, bound, point, bound.takes(fixed | point), size) for point in points]


def _setting(value: Any) -> Cell:
    """A grid value as a cell: a count, a number, a formula or one value for each stage."""
    if is_listed(value):
        return ", ".join(map(str, value))
    exact = expression(value)
    if isinstance(value, str) or (exact.is_Integer and exact >= 10**7):
        return maths(exact)
    return int(exact) if exact.is_Integer else value


def rate_table(
    entries: Iterable[RateEntry | Bound | str],
    *,
    grid: Mapping[str, Sequence[Given]] | None = None,
    values: Mapping[str, Given] | None = None,
    size: str = "m",
    epsilon: Any = (),
    columns: Sequence[str] | None = None,
    caption: str = "",
) -> RateTable:
    """A row for each bound at each point of the grid.

    Args:
        entries: Bounds, catalogue names, formulas, or a `RateEntry` for more control.
        grid: Lists of values, such as `{"r": [1, 2], "d": [2, 8]}`. A bound ignores names that it lacks.
        values: Values for every row.
        caption: Plain text, with maths between dollar signs.
        size: The symbol that rates are in, and that `samples` solves for.
        epsilon: One accuracy or several; each gives a column of sample sizes.
        columns: Some of formula, choice, rate, exponent, value, samples, complexity, measured and verdict.
            By default the rate and exponent, and whatever the other arguments allow.

    Returns:
        The table, which prints as text and saves in any format.

    Examples:
        >>> table = rate_table(["m^(-1/d)"], grid={"d": [2, 4]}, columns=["exponent"])
        >>> [row[1:] for row in table.rows]
        [[2, -0.5], [4, -0.25]]
    """
    grid, values = grid or {}, values or {}
    accuracies = list(epsilon) if is_listed(epsilon) else [epsilon]
    listed = [entry if isinstance(entry, RateEntry) else RateEntry(entry) for entry in entries]
    rows = [row for entry in listed for row in _rows(entry, grid, values, size)]
    if not rows:
        raise ValueError("A rate table needs at least one bound.")
    used = {name for row in rows for name in (*row.point, *row.values)}
    if stray := [name for name in (*grid, *values) if name not in used]:
        raise ValueError(f"No bound of the table has a symbol {stray[0]}.")
    wanted = _default_columns(rows, accuracies) if columns is None else list(columns)
    if unknown := [column for column in wanted if column not in COLUMNS]:
        raise ValueError(f"There is no column {unknown[0]!r}; choose from {', '.join(COLUMNS)}.")
    if "samples" in wanted and not accuracies:
        raise ValueError("The column 'samples' needs an epsilon.")
    if "complexity" in wanted:
        rows = _with_one_accuracy(rows)

    axes = list(dict.fromkeys(name for row in rows for name in row.point))
    asked = [
        (column, *extra)
        for column in wanted
        for extra in ([(e,) for e in accuracies] if column == "samples" else [()])
    ]
    forms = any(row.stated.form != "typed" for row in rows)
    header = [
        "bound",
        *["form"] * forms,
        *(maths(symbol(name)) for name in axes),
        *(_header(size, *a) for a in asked),
    ]
    body = [
        [
            row.entry.label or (row.formula() if row.stated.name == "formula" else row.stated.name),
            *[row.stated.form] * forms,
            *(_setting(row.point[name]) if name in row.point else None for name in axes),
            *(row.cell(*question) for question in asked),
        ]
        for row in rows
    ]
    violated = False
    if "verdict" in wanted:
        _share_false_alarms(body, column := header.index("verdict"))
        judged = zip(rows, body, strict=True)
        violated = any(cells[column] == "violated" and not row.stated.superseded for row, cells in judged)
    return RateTable("rates", header, body, caption, keys=len(header) - len(asked), violated=violated)


def _with_one_accuracy(rows: list[_Row]) -> list[_Row]:
    """If one bound has another use for epsilon, as for a level of privacy, no row calls the accuracy so."""
    if any(accuracy_symbol(row.stated, None).name == "accuracy" for row in rows):
        return [replace(row, accuracy="accuracy") for row in rows]
    return rows


def _share_false_alarms(body: list[list[Cell]], column: int) -> None:
    """In a long table some true rate would be called violated by chance, unless the rows share one budget."""
    from verify.judging.verdict import Verdict, share_budget

    alone = {number: cell for number, row in enumerate(body) if isinstance(cell := row[column], Verdict)}
    for number, verdict in zip(alone, share_budget(list(alone.values())), strict=True):
        body[number][column] = verdict


def _default_columns(rows: Sequence[_Row], accuracies: Sequence[Given]) -> list[str]:
    sized = any(canonical(row.size) in map(canonical, row.values) for row in rows)
    measured = any(row.entry.measured for row in rows)
    allowed = {"measured": measured, "verdict": measured, "value": sized, "samples": bool(accuracies)}
    return ["rate", "exponent", *(column for column, present in allowed.items() if present)]


def _header(size: str, column: str, epsilon: Given | None = None) -> str | Formula:
    if column != "samples":
        return {"measured": "measured slope, 95%", "complexity": "sample complexity"}.get(column, column)
    x, accuracy = maths(symbol(size)), maths(expression(epsilon))
    return Formula(rf"{x.latex}\ (\varepsilon = {accuracy.latex})", f"{x.text} (epsilon = {accuracy.text})")
