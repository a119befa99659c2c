"""What `qdepth rate` answers: the verdict on a claim, or fitted laws."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

import pandas as pd

import bounds
import verify
from bounds.values.formula import Given
from qdepth.data.error_tables import (
    SEED,
    MeasuredRuns,
    measured_runs,
    selected,
    with_symbols,
    without_step_zero,
)
from qdepth.data.tables import find_column, fold, read_table
from verify.judging.symbols import has_confidence, is_lower
from verify.output.exhibits import labelled, save_exhibit

METHOD = "method"
SEED_NAMES = re.compile(r"(.*[ ._/])?(seed|random_state)|run([ _]?id)?|rep(eat|licate|etition)?")
SIZE_LETTERS = ("m", "n", "N", "x", "t", "T", "k", "K", "h")


@dataclass(frozen=True)
class Answer:
    """What is printed and saved. Only the form that is asked for is worked out."""

    text: Callable[[], str]
    values: Callable[[], dict[str, object]]
    save: Callable[[Path], None]
    notes: Sequence[str]
    is_violated: bool = False


@dataclass(frozen=True)
class Measured:
    """The rows that were asked for, and the columns that the options name."""

    frame: pd.DataFrame
    notes: Sequence[str]
    x: str | None
    ys: Sequence[str]
    seed: str | None
    by: Sequence[str]

    @property
    def y(self) -> str:
        """The column of errors in `runs`."""
        return self.ys[0] if len(self.ys) == 1 else "error"

    @property
    def groups(self) -> list[str]:
        """The columns of `runs` that tell methods apart."""
        return [*self.by, *[METHOD if METHOD not in self.by else "column"] * (len(self.ys) > 1)]

    def runs(self, settings: Sequence[str]) -> MeasuredRuns:
        """A row for each run. Several columns of errors become methods."""
        parts, notes = [], [*self.notes]
        for y in self.ys:
            rivals = [find_column(self.frame, other) for other in self.ys if other != y]
            frame = self.frame.drop(columns=[name for name in rivals if name is not None])
            part, more = measured_runs(frame, settings, y, self.seed, self.by)
            parts.append(
                part if len(self.ys) == 1 else part.rename(columns={y: self.y}).assign(**{self.groups[-1]: y})
            )
            notes += more
        return MeasuredRuns(pd.concat(parts), list(dict.fromkeys(notes)))


def read(
    file: Path,
    let: Iterable[str],
    only: Iterable[str],
    ignore: Sequence[str],
    ranges: Iterable[str],
    x: str | None,
    ys: Sequence[str],
    seed: str | None,
    by: Sequence[str],
) -> Measured:
    """The file's table, with the options of the same names applied."""
    ends = dict(_range(text, x or "m") for text in ranges)
    frame, notes = selected(
        with_symbols(read_table(file), _pairs(let, "--let")), _pairs(only, "--only"), ignore, ends
    )
    if seed is None and (seed := _seed_by_another_name(frame, [x or "m", *ys, *by])) is not None:
        notes.append(f"The column {seed} is taken to tell runs apart, as a seed does.")
    return Measured(frame, notes, x, list(dict.fromkeys(ys)), seed, by)


def _seed_by_another_name(frame: pd.DataFrame, taken: Sequence[str]) -> str | None:
    """The one column of whole numbers, such as `random_state` or `run`, that stands for a missing `seed`."""
    if find_column(frame, SEED) is not None:
        return None
    others = frame.drop(columns=[label for name in taken if (label := find_column(frame, name)) is not None])
    counters = [name for name in others.select_dtypes("integer") if 1 < others[name].nunique() < len(others)]
    named = [str(name) for name in counters if SEED_NAMES.fullmatch(fold(name))]
    return named[0] if len(named) == 1 else None


def _pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE; got {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def _range(text: str, size: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    if ends.count(":") != 1:
        raise ValueError(f"--range takes COLUMN=LOW:HIGH, as in m=100:1e4 or m=100:; got {text!r}.")
    low, high = ends.split(":")
    return name.strip() or size, (
        _number(low) if low.strip() else -inf,
        _number(high) if high.strip() else inf,
    )


def _number(text: Given) -> float:
    if not isinstance(text, str):
        raise ValueError(f"Expected one number; got {text}.")
    return float(bounds.parse(text).evaluate())


def judged(
    table: Measured,
    expect: str | None,
    values: Mapping[str, Given],
    delta: str | None,
    level: bool | None,
    deterministic: bool,
    printed: bool,
) -> Answer:
    """The slopes, and the verdict on a claim if there is one."""
    chance = None if delta is None else bounds.parse(delta)
    claim = None if expect is None else bounds.find(expect, "printed" if printed else None)
    if claim is not None:
        own = claim.takes(values)
        for_chance = chance.takes(values) if chance else {}
        claim = claim.subs(**{name: v for name, v in values.items() if name in own or name not in for_chance})
        chance = chance.subs(**for_chance) if chance else None
    named = [*(claim.free if claim else ()), *(chance.free if chance else ())]
    symbols = [name for name in dict.fromkeys(named) if name in table.frame and name not in table.ys]
    x = table.x or ("m" if "m" in symbols or _lacks_size(table, named) else None)
    if x is None and not symbols:
        x = _only_size(table)
    if x is not None:
        # A column that is the size, in whatever letter case, is not also some other symbol.
        symbols = [x, *(name for name in symbols if name != find_column(table.frame, x))]
    for size in [x] if x else symbols:
        frame, notes = without_step_zero(table.frame, size)
        table = replace(table, frame=frame, notes=[*table.notes, *notes])

    runs, notes = table.runs(symbols)
    check = verify.judge(
        claim, runs, table.y, x=x, by=table.groups, deterministic=deterministic, level=level, delta=chance
    )
    if claim is None and not check.series:
        raise ValueError("A rate needs two or more sizes.")
    if claim is not None and is_lower(claim) and check.verdict == "violated":
        notes.append("Errors on an easy problem do not refute a lower bound on the worst case.")
    if claim is not None and has_confidence(claim) and deterministic:
        notes.append("With --deterministic every row must meet the claim, whatever its delta.")
    return Answer(check.__str__, check.to_dict, check.save, notes, check.verdict == "violated")


def _only_size(table: Measured) -> str:
    """The column m; or, if the table has just one beside those that the options name, that one."""
    named = [find_column(table.frame, name) for name in (*table.ys, *table.by, table.seed or SEED)]
    others = [name for name in table.frame if name not in named]
    is_plain = len(others) == 1 and None not in named[: len(table.ys)]
    return str(others[0]) if is_plain and find_column(table.frame, "m") is None else "m"


def _lacks_size(table: Measured, named: Sequence[str]) -> bool:
    """Whether the table has the default column of sizes, and the claim a symbol that is left for it."""
    left = [name for name in named if name not in table.frame and name not in ("C", "c")]
    return bool(left) and find_column(table.frame, "m") is not None


def fitted(
    table: Measured, models: Sequence[str], values: Mapping[str, Given], points: Sequence[Mapping[str, Given]]
) -> Answer:
    """For each method, the best of the models, with the others' standing and its predictions."""
    formulas = [bounds.find(model) for model in models]
    if unused := [name for name in values if not any(name in f.takes(values) for f in formulas)]:
        raise ValueError(f"No model has a symbol {unused[0]}.")
    formulas = [formula.subs(**formula.takes(values)) for formula in formulas]
    named = dict.fromkeys(name for formula in formulas for name in formula.free)
    table = _with_size_symbol(table, list(named))
    symbols = [name for name in named if name in table.frame and name not in table.ys]
    if not symbols:
        raise ValueError(
            f"None of the symbols {', '.join(named)} is a column. The columns are "
            f"{', '.join(map(str, table.frame))}. Name each variable with --let SYMBOL=COLUMN."
        )
    for size in symbols:
        if not all(_has_value_at_zero(formula, size) for formula in formulas):
            frame, notes = without_step_zero(table.frame, size)
            table = replace(table, frame=frame, notes=[*table.notes, *notes])

    runs, notes = table.runs(symbols)
    groups = runs.groupby(table.groups, dropna=False, sort=False) if table.groups else [((), runs)]
    found = {
        _method_name(table.groups, key): verify.compare_laws(formulas, part, table.y) for key, part in groups
    }
    at = [{name: _number(value) for name, value in point.items()} for point in points]
    predicted = {name: [(p, rivals.best.predict(False, **p)) for p in at] for name, rivals in found.items()}

    def as_values() -> dict[str, object]:
        laws = {name: _law_values(found[name], predicted[name]) for name in found}
        return {"methods": laws} if table.groups else laws[""]

    def text() -> str:
        return "\n\n".join(_law_text(name, found[name], predicted[name]) for name in found)

    return Answer(text, as_values, lambda path: _save_laws(path, found), notes)


def _with_size_symbol(table: Measured, symbols: Sequence[str]) -> Measured:
    """The table with the column of --x under the name of the one symbol that is written as a size is."""
    if table.x is None or any(name in table.frame for name in symbols):
        return table
    sizes = [name for name in symbols if name.lower() == table.x.lower()]
    sizes = sizes or [name for name in symbols if name in SIZE_LETTERS]
    if len(sizes) != 1:
        raise ValueError(f'Say which symbol {table.x} stands for, as in --let "n={table.x}".')
    frame = with_symbols(table.frame, {sizes[0]: table.x})
    return replace(table, frame=frame, notes=[*table.notes, f"{sizes[0]} is the column {table.x}."])


def _method_name(columns: Sequence[str], key: Sequence[object]) -> str:
    """A label speaks for itself, and a number needs its column."""
    pairs = zip(columns, key, strict=True)
    return ", ".join(cell if isinstance(cell, str) else f"{name} = {cell:g}" for name, cell in pairs)


def _has_value_at_zero(formula: bounds.Bound, size: str) -> bool:
    """Whether the formula is finite and positive there, tried with 1/2 for every other symbol."""
    try:
        return bool(formula.evaluate(**{name: 0 if name == size else 0.5 for name in formula.free}) > 0)
    except ValueError:
        return False


Predictions = Sequence[tuple[Mapping[str, float], verify.Prediction]]


def _law_values(rivals: verify.Rivals, predictions: Predictions) -> dict[str, object]:
    others = zip(rivals.laws[1:], rivals.standings[1:], strict=True)
    return rivals.best.to_dict() | {
        "predictions": [{"at": point, **found._asdict()} for point, found in predictions],
        "rivals": [law.to_dict() | {"standing": standing} for law, standing in others],
    }


def _law_text(method: str, rivals: verify.Rivals, predictions: Predictions) -> str:
    lines = [labelled([("method", method)]), rivals.best.summary()]
    for point, (value, low, high) in predictions:
        where = ", ".join(f"{name} = {number:g}" for name, number in point.items())
        lines.append(labelled([("predict", f"{value:.4g}, 95% band [{low:.4g}, {high:.4g}] at {where}")]))
    return "\n".join(filter(None, lines)) + (f"\n\n{rivals}" if len(rivals.laws) > 1 else "")


def _save_laws(path: Path, found: Mapping[str, verify.Rivals]) -> None:
    laws = {name: rivals.best for name, rivals in found.items()}
    first = next(iter(laws.values()))
    if list(laws) == [""]:
        first.save(path)
        return
    rows = [[name, *row] for name, law in laws.items() for row in law.table().rows]
    table = verify.Table("laws", [METHOD, *first.table().columns], rows, keys=2)
    save_exhibit(path, lambda: first.figure(laws), lambda: table, "a law")
