"""A statement held against a table of runs whose columns are its symbols."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import sympy as sp

import bounds
from bounds import Bound
from verify.judging.formulas.bound_check import BoundCheck
from verify.judging.formulas.questions import MARGIN, Question
from verify.judging.formulas.shapes import leading_term, split
from verify.judging.runs import Columns, Runs, as_frame, numbers, refuse_repeated_seeds, seed_labels
from verify.judging.symbols import Limit, going_to_limits, has_confidence, is_constant, is_lower, is_order


def judge(
    statement: Bound | str | float | None,
    runs: Columns,
    y: str | tuple[str, str] = "error",
    *,
    x: str | None = None,
    by: Sequence[str] | str = (),
    along: Sequence[str] | str | None = None,
    seed: str = "seed",
    deterministic: bool = False,
    level: bool | None = None,
    delta: Bound | str | float | None = None,
    margin: float | Mapping[str, float] = MARGIN,
    transient: bool = True,
) -> BoundCheck:
    """Judge a statement against a table of runs: by its level, or by whether one constant serves.

    Each symbol takes its values from the column of that name, or from `subs`. Rows with the same values are
    repeats. A symbol that has no value is an unknown constant if it is a factor of a term, or is spelled C
    or c. If such a symbol stands elsewhere, only the order in the size is judged.

    With no unknown constant, the level is judged: the mean error at each setting must lie below the bound.
    Runs without repeats are pooled with their neighbours.

    With an unknown constant, each error is divided by the whole formula. That ratio must not grow as any
    symbol goes to its limit, and its slope is found as in `fit_rate`.

    - A symbol grows, unless its values lie below 1 or it is called h, dt, dx or epsilon. Then it shrinks
      to 0. A discount in 1/(1 - gamma) goes to 1.
    - The ratio is followed along every line of three or more settings that differ in one symbol. Symbols
      that move together are followed along their path, and scattered ones with the others adjusted for.
    - A constant can absorb lower-order terms, so a claim is violated only if both the whole formula and its
      leading term are. Where symbols move together, the terms are weighted to suit the errors instead.
    - Above an explicit floor, as in 1.69 + C/n, the excess is followed. Errors within a factor of 3 of a
      clip, as in min(1, C/n), say nothing of the constant and are left out.
    - Constants inside a sum over stages are set to 1. Where errors are often zero, their mean is followed.
    - If the claim may fail with probability delta, the largest error in each batch of 1/delta trials stands
      for the quantile. With fewer than two batches and no argument `delta`, the typical error is judged.

    A lower bound is judged the other way round. If it may fail, give that chance as `delta`; only its level
    is then judged. Of an equation, and of a Θ with a tilde, only the upper side is judged.

    Args:
        statement: A bound, a catalogue name, a formula, or an exponent of `x`. None only measures the slope.
        runs: A row for each run, and a column for each symbol that is neither set nor an unknown constant.
        y: The column of errors, or two columns that enclose each error.
        x: The column of sizes. A formula that lacks a column for one symbol may use any letter for it.
        by: Columns that tell problems or methods apart. Each must meet the statement, with its own constant.
        along: The symbols that go to their limits; the constant may depend on the others. By default, all
            that vary, but for those that only stand in the exponent of another, as d does in n^(-1/d).
        seed: The column that tells independent runs apart. A seed may reuse its data across settings.
        deterministic: The errors have no noise. Every row must then be within the level, not just the mean.
        level: Whether to judge the level. By default it is judged unless there is an unknown constant, or the
            formula is a bare order such as n^(-1/2) log(n).
        delta: The statement may fail with this probability: a number, or a formula such as a tail bound.
            By default, a statement with log(1/delta) may fail with probability delta.
        margin: `holds` rules out a constant that grows as this power: of every symbol, or of each by name.
        transient: Allow a factor 1 + c / size that dies away, as `fit_rate` does.

    Returns:
        The verdict, with a table and a figure.

    Examples:
        >>> runs = {"n": [100, 400, 1600], "error": [0.3, 0.15, 0.075]}
        >>> [str(judge(f, runs, deterministic=True).verdict) for f in ("C/sqrt(n)", "2/sqrt(n)")]
        ['holds', 'violated']
    """
    ends, by = [y, y] if isinstance(y, str) else list(y), _listed(by)
    frame = as_frame(runs, [*ends, *by, *([] if x is None else [x])])
    columns = [name for name in frame if isinstance(name, str) and name not in (*ends, seed)]
    bound = bounds.find(statement) if isinstance(statement, str) else _formula(statement or 0)
    chance = None if delta is None else _formula(delta)
    if not (bound.free or bound.left or level or chance):
        bound, level = _power(bound, x), False
    elif not bound.free and x is not None and x not in bound.given:
        bound = replace(bound, notation={**bound.notation, x: "the size"})  # It is the same at every size.
    if chance is not None and "delta" in bound.free and "delta" not in columns and not chance.free:
        bound = bound.subs(delta=chance)
    implied = None if chance is not None or deterministic else _implied_chance(bound, columns)

    accepted = bound.accepts | set(chance.free if chance else ())
    sources = {name: name for name in columns if name in accepted}
    if x is not None and x not in sources:
        sources[_letter_for(x, bound, list(sources), chance)] = x
    unknown = [name for name in bound.free if name not in sources]
    _check_columns(bound, chance, list(sources))
    if level is None:
        is_tail_bound = chance is not None and not (set(chance.free) <= {"delta"} and bound.free)
        names_its_chance = chance is not None and "delta" in {*bound.given, *bound.free}
        level = not unknown and (is_tail_bound or names_its_chance or not is_order(bound))
    if level and unknown:
        raise ValueError(f"The level cannot be judged without a value for {', '.join(unknown)}.")
    if is_lower(bound) and not deterministic:
        _check_lower_chance(bound, chance, level)

    table = pd.DataFrame({name: frame[name] for name in by}, index=frame.index)
    table = table.assign(**{name: numbers(frame, column) for name, column in sources.items()})
    low = numbers(frame, ends[0], missing=True)
    high = low if isinstance(y, str) else numbers(frame, ends[1], missing=True)
    arranged = Runs(table, low, high, seed_labels(frame, seed), by)
    if not (level and (deterministic or high is not low)):  # Where every row is judged, none is pooled.
        refuse_repeated_seeds(arranged, frame, seed)
    arranged = arranged[np.lexsort([arranged.seeds, arranged.case])]  # So the rows' order changes no digit.

    limits = {name: Limit.of(name, table[name], bound) for name in sources}
    followed = going_to_limits(bound, {name: table[name] for name in arranged.varying})
    followed = followed if along is None else _listed(along)
    if strange := [name for name in followed if name not in sources]:
        raise ValueError(f"along names {strange[0]}, which is no symbol with a column.")
    if negative := [column for name, column in sources.items() if (table[name] < 0).any()]:
        raise ValueError(
            f"Symbols stand for positive quantities, and the column {negative[0]!r} is negative."
        )

    formula = _without_unset(bound, unknown, arranged, limits)
    question = Question(
        bound, formula, unknown, level, chance or implied, limits, followed, deterministic, margin, transient
    )
    if implied is not None and not level and question.trials_lacking(arranged):
        question = replace(question, delta=None)  # Too few trials for a quantile still give a typical error.
    return BoundCheck(
        question, arranged, statement is not None, sources, x, y if isinstance(y, str) else "error"
    )


def _listed(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _formula(given: Bound | str | float) -> Bound:
    return given if isinstance(given, Bound) else Bound(given)


def _implied_chance(bound: Bound, columns: Sequence[str]) -> Bound | None:
    """delta, for a statement with log(1/delta) in which it has a value."""
    if not has_confidence(bound) or ("delta" not in bound.given and "delta" not in columns):
        return None
    return Bound(bound.given.get("delta", "delta"))


def _power(exponent: Bound, x: str | None) -> Bound:
    """The formula that a bare exponent stands for."""
    if x in exponent.given:
        raise ValueError(f"{x} is the size that varies, so it cannot be set.")
    if exponent.form != "typed":
        raise ValueError(f"Every symbol of {exponent.name} is set. Leave the size unset.")
    if x is None:
        raise ValueError("Name the column of sizes, as x.")
    size = x if x.isidentifier() else "size"
    return Bound(sp.Symbol(size, positive=True) ** exponent.expr, notation={size: "the size"})


def _letter_for(x: str, bound: Bound, matched: Sequence[str], chance: Bound | None) -> str:
    """The symbol that the column of sizes stands for, when none has its name."""
    if x in bound.given:
        raise ValueError(f"{x} is the size that varies, so it cannot be set.")
    if len(bound.accepts) == 1 and not bound.free:
        return next(iter(bound.accepts))
    unset = [
        name for name in dict.fromkeys([*bound.free, *(chance.free if chance else ())]) if name not in matched
    ]
    letters = [name for name in unset if not is_constant(name, bound)]
    if len(letters) > 1 and len(alike := [name for name in letters if name.lower() == x.lower()]) == 1:
        return alike[0]
    if len(letters) > 1:
        raise ValueError(
            f"The prediction has the symbols {', '.join(letters)}, and none is the size {x!r}. "
            "Set all of them but the size."
        )
    if not letters:
        raise ValueError(
            f"{bound.name} has no symbol left for the size {x!r}. Its symbols: {', '.join(bound.free)}."
        )
    return letters[0]


def _check_columns(bound: Bound, chance: Bound | None, columns: Sequence[str]) -> None:
    if bound.form == "typed" and bound.expr.is_negative:
        symbols = ", ".join(bound.free)
        raise ValueError(f"{bound} is negative, so it bounds no error. If it is an exponent, set {symbols}.")
    if lacking := [name for name in (chance.free if chance else ()) if name not in columns]:
        raise ValueError(f"The chance of failure needs a value or a column for {', '.join(lacking)}.")
    if not columns and bound.free:
        raise ValueError(f"No column is named after a symbol of {bound.name}: {', '.join(bound.free)}.")


def _without_unset(bound: Bound, unknown: Sequence[str], runs: Runs, limits: Mapping[str, Limit]) -> Bound:
    """The formula to evaluate. A symbol without a value passes for an unknown constant if it is a factor.

    If it stands elsewhere, as N does in log(m N)/m, all that can be judged is the order in one size.
    """
    inner = [symbol.name for symbol in split(bound, unknown)[2]]
    unset = [name for name in (unknown if bound.staged else inner) if not is_constant(name, bound)]
    if not unset:
        return bound
    limit = limits[runs.varying[0]] if len(runs.varying) == 1 else None
    leading = None if limit is None else leading_term(bound, runs, limit)
    if limit is not None and leading is not None:
        size = sp.Symbol(limit.symbol, positive=True)
        order = leading.expr.as_independent(size, as_Add=False)[1]
        shape = Bound(order.xreplace({size: limit.formula}), notation=dict.fromkeys(limits, ""))
        if not (unset := [name for name in shape.free if name != limit.symbol]):
            return shape
    raise ValueError(
        f"The rate of {bound.label} depends on symbols that have no column; set {', '.join(unset)}."
    )


def _check_lower_chance(bound: Bound, chance: Bound | None, level: bool) -> None:
    if chance is None and has_confidence(bound):
        raise ValueError(
            "A lower bound with log(1/delta) may hold with probability delta, or with 1 - delta. "
            "Give the chance that it fails, as delta (--delta), and set the symbol by itself."
        )
    if chance is not None and not level:
        raise ValueError("A lower bound that may fail is judged by its level. Set its constants (--level).")
