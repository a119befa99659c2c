"""Giving symbols their values: numbers, formulas, and one value for each stage."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import getitem
from typing import TypeGuard, TypeVar

import mpmath as mp
import sympy as sp
from flint import fmpq

from bounds.arithmetic import balls
from bounds.arithmetic.errors import Undefined, Unresolved
from bounds.language import printing
from bounds.language.algebra import exact, rewrite, substitute
from bounds.language.constants import sign
from bounds.language.folding import number
from bounds.language.layout import looks_exact
from bounds.language.nodes import Known
from bounds.language.operators import OPERATORS, Call, with_other_indices
from bounds.language.stages import each_stage
from bounds.language.symbols import PerStage, canonical, find_name, free_symbols, j, names, staged, symbol, t
from bounds.values import definitions, indexed
from bounds.values.formula import Formula, Given, Value

AnyFormula = TypeVar("AnyFormula", bound=Formula)
Item = TypeVar("Item")

MOST_ADDED_PARTS = 2000
_ROUNDING = fmpq(1, 10**14)


class BrokenCondition(ValueError):
    """Values lie outside the conditions of a bound.

    Attributes:
        condition: The inequality that they break.

    Examples:
        >>> try:
        ...     bounds.parse("d/n", conditions=["d <= n"]).evaluate(d=5, n=2)
        ... except BrokenCondition as broken:
        ...     print(broken.condition)
        d <= n
    """

    condition: sp.Rel


def expression(value: object) -> sp.Expr:
    """A number, a formula as text, a sympy expression or a `Bound`, as an expression in our symbols."""
    if isinstance(value, str):
        from bounds.language.parsing import read  # The catalogue needs no grammar, and so starts sooner.

        return read(value)
    if isinstance(value, Formula):
        return value.expr
    if isinstance(value, sp.Basic) and _is_ours(value):
        return value
    if isinstance(value, sp.Basic):
        foreign = {found: symbol(found.name) for found in free_symbols(value) if not found.is_positive}
        # Arithmetic with a sympy Float rounds, which would make 1 + 1.0/m exactly 1 for a large m.
        floats = {found: exact(_unwrapped(found)) for found in value.atoms(sp.Float)}
        return substitute(value, foreign | floats) if foreign or floats else value
    is_wrapped = getattr(value, "shape", None) == ()  # An array without dimensions holds one number.
    return exact(getitem(value, ()) if is_wrapped else value)  # type: ignore[call-overload]


@lru_cache(maxsize=4096, typed=True)
def _is_ours(expr: sp.Basic) -> bool:
    """Whether all its symbols are positive and its numbers exact. Every copy of a bound asks this again."""
    if expr.is_Symbol and not expr.args:
        return bool(expr.is_positive)
    return not expr.is_Float and all(map(_is_ours, expr.args))


def _unwrapped(value: sp.Float) -> mp.mpf:
    return mp.make_mpf(value._mpf_)


def inequalities(given: Iterable[str | sp.Rel] | str) -> tuple[sp.Rel, ...]:
    """Inequalities, as text or from sympy, in our symbols. A chain such as `1 < r < d` counts as two."""
    found: list[sp.Rel] = []
    for item in [given] if given and isinstance(given, str) else given:
        if isinstance(item, str):
            from bounds.language.parsing import read_relations

            found += read_relations(item)
        elif item is not sp.true:
            found.append(expression(item))
    return tuple(found)


def respelled(conditions: tuple[sp.Rel, ...], expr: sp.Expr) -> tuple[sp.Rel, ...]:
    """The conditions with each name spelt as in the formula, so that `eps < 1` speaks of its epsilon."""
    own = names(expr)
    changes = {
        found: symbol(name)
        for condition in conditions
        for found in free_symbols(condition)
        if (name := find_name(found.name, own)) not in (None, found.name)
        and canonical(name) == canonical(found.name)
    }
    return tuple(substitute(condition, changes) for condition in conditions)


def is_listed(value: object) -> TypeGuard[Sequence[Given]]:
    """Whether `value` is a list, a range or an array, as opposed to one number or formula."""
    return (isinstance(value, Sequence) and not isinstance(value, str)) or getattr(value, "ndim", 0) > 0


def by_name(bound: Formula, given: Mapping[str, Item], brought: Sequence[str] = ()) -> dict[str, Item]:
    """The values under the bound's own spelling of each name. An unknown name is refused."""
    named = {}
    for name, value in given.items():
        own = find_name(name, bound.accepts) or find_name(name, (*brought, *definitions.single_calls(bound)))
        if own is None:
            have = f"Its symbols are {', '.join(bound.free)}." if bound.free else "It has no symbols left."
            euler = r" In LaTeX a bare e is Euler's number; write \mathit{e} for a symbol." * (
                name == "e" and bool(bound.typed)
            )
            raise ValueError(f"{bound.name} has no symbol {name}. {have}{euler}")
        named[own] = value
    if len(named) < len(given):
        raise ValueError(f"A symbol is set twice, under two spellings, among {', '.join(given)}.")
    return named


def relevant(bound: Formula, given: Mapping[str, Item]) -> dict[str, Item]:
    """See `Bound.takes`."""
    known, taken = set(bound.accepts), dict[str, Item]()

    def is_known(name: str) -> bool:
        return bool(find_name(name, known) or find_name(definitions.head(name), bound.functions))

    while more := {name: given[name] for name in given if name not in taken and is_known(name)}:
        taken |= more
        for name, value in more.items():
            known |= names(_as_basic(_read_value(*definitions.defined(bound, name, value))))
    return taken


def read_values(bound: Formula, given: Mapping[str, Given]) -> dict[str, Value]:
    """Exact values by name, with the number of stages filled in from any list of stage values."""
    stated = [definitions.defined(bound, name, value) for name, value in given.items()]
    values = {name: _read_value(name, value) for name, value in stated}
    if len(values) < len(given):
        raise ValueError(f"A function is defined twice among {', '.join(given)}.")
    brought = [name for value in values.values() for name in names(_as_basic(value))]
    values = by_name(bound, values, brought)
    for name, value in values.items():
        if any(call.name == name for call in bound.calls):
            values[name] = definitions.as_function(bound, name, value)
        elif isinstance(value, sp.Lambda):
            raise ValueError(
                f"{name} is a number in {bound.name}. To make it a function, parse with functions=[{name!r}]."
            )
    spelling = {canonical(name): symbol(name) for name in bound.accepts}
    for name, earlier in bound.given.items():
        spelling.setdefault(canonical(name), PerStage(t, *earlier) if isinstance(earlier, tuple) else earlier)
    own_spelling = {symbol(name): spelling.get(canonical(name), symbol(name)) for name in brought}
    for name, value in values.items():
        if brought and not isinstance(value, tuple):
            values[name] = substitute(value, own_spelling)
        if isinstance(value, tuple) and name in bound.free and name not in bound.staged:
            raise ValueError(f"{name} does not depend on the stage in {bound.name}; give it one value.")
    if bound.stages is None:
        return values | indexed.counts(bound, values)
    lengths = {name: len(value) for name, value in values.items() if isinstance(value, tuple)}
    count = bound.stage_count(values)
    if isinstance(count, tuple):
        raise ValueError(f"{bound.stages} counts stages; give it one value.")
    if count is None and lengths:
        count = values[bound.stages] = sp.Integer(next(iter(lengths.values())))
    if count is not None and not (count.is_Integer and count >= 1):
        raise ValueError(f"{bound.stages} counts stages, so it is a whole number from 1; got {show(count)}.")
    for name, length in lengths.items():
        if length != count:
            raise ValueError(f"{name} has {length} values, but there are {bound.stages} = {count} stages.")
    return values


def _read_value(name: str, value: object) -> Value:
    try:
        parts = [expression(part) for part in (value if is_listed(value) else [value])]
        negative = [part for part in parts if not is_formula(part) and sign(part) < 0]
    except ValueError as error:
        raise ValueError(f"The value of {name}: {error}") from None
    if negative:
        raise ValueError(f"Symbols stand for positive quantities, or 0; got {name} = {show(negative[0])}.")
    return tuple(parts) if is_listed(value) else parts[0]


def _as_basic(value: Value) -> sp.Basic:
    return sp.Tuple(*value) if isinstance(value, tuple) else value


def is_formula(value: Value) -> bool:
    """Whether the value is a function, or holds symbols of its own."""
    return isinstance(value, sp.Lambda) or bool(names(_as_basic(value)))


def show(value: Value) -> str:
    """A value as the user would type it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(show, value))}]"
    if not (value.is_Rational and value.q > 1):
        return printing.text(value)
    # Ten digits would pass off 0.999999999999 as 1.
    short = printing.number(value, 10)
    return short if not looks_exact(short) or sp.Rational(short) == value else printing.text(value)


def subs(bound: AnyFormula, given: Mapping[str, Given]) -> AnyFormula:
    """See `Bound.subs`."""
    return assign(bound, read_values(bound, given))


def assign(bound: AnyFormula, values: Mapping[str, Value]) -> AnyFormula:
    """The bound with these values in place. A formula goes in before the symbols that it mentions."""
    open_conditions(bound, {name: value for name, value in values.items() if not is_formula(value)})
    mentions = {name: names(_as_basic(value)) - {name} for name, value in values.items()}
    waiting = dict(values)
    while True:
        ready = {
            name: value for name, value in waiting.items() if not any(name in mentions[o] for o in waiting)
        }
        if waiting and not ready:
            circle = [name for name in waiting if mentions[name] & set(waiting)]
            raise ValueError(f"The values of {' and '.join(circle)} refer to each other.")
        _limit_growth(bound, ready)
        bound = _assign_at_once(bound, ready)
        if not (waiting := {name: value for name, value in waiting.items() if name not in ready}):
            return bound


def _limit_growth(bound: Formula, values: Mapping[str, Value]) -> None:
    """A chain of formulas, each using the next twice, doubles the bound at every link."""
    sizes = {
        symbol(name): sum(1 for _ in sp.preorder_traversal(value))
        for name, value in values.items()
        if not isinstance(value, tuple) and is_formula(value)
    }
    if sizes and sum(sizes.get(part, 0) for part in sp.preorder_traversal(bound.expr)) > MOST_ADDED_PARTS:
        raise ValueError(
            f"These values would add over {MOST_ADDED_PARTS:,} symbols and operations to {bound.name}."
        )


def _assign_at_once(bound: AnyFormula, values: Mapping[str, Value]) -> AnyFormula:
    numbers = {name: value for name, value in values.items() if not is_formula(value)}
    still_open = open_conditions(bound, numbers)
    try:
        expr = put(bound.expr, values, bound)
        conditions = [put(condition, values, bound) for condition in still_open]
    except Undefined as error:
        raise no_value(bound, values, error) from None
    unknown = [name for name in bound.constants if name not in values]
    changed = replace(
        bound,
        expr=expr,
        conditions=tuple(conditions),
        constants=tuple(unknown),
        given={**bound.given, **values},
        before_values=bound.before_values or (bound if values else None),
    )
    return replace(changed, conditions=tuple(open_conditions(changed, {})))


def no_value(bound: Formula, values: Mapping[str, Value], cause: Undefined) -> ValueError:
    """The message for values at which the formula is undefined."""
    at = ", ".join(f"{name} = {show(value)}" for name, value in values.items())
    problem = "cannot be worked out" if isinstance(cause, Unresolved) else "has no value"
    return ValueError(f"{bound.name} {problem}{f' at {at}' if at else ''}: {cause}.")


def put(expr: sp.Basic, values: Mapping[str, Value], bound: Formula) -> sp.Basic:
    """`expr` with the values substituted, stage by stage where they depend on the stage."""

    def at_stage(value: Value, index: sp.Expr) -> sp.Expr:
        if isinstance(value, tuple):
            return PerStage(index, *value) if len(set(value)) > 1 else at_stage(value[0], index)
        others = {symbol(name): staged(name)[index] for name in bound.staged if name not in values}
        here = substitute(value, {t: index, **others})
        if not index.is_Add:
            return here
        last = bound.stage_count(values) or symbol(str(bound.stages))
        return here * sp.Min(1, last + 1 - index, evaluate=False)

    def rule(part: sp.Basic) -> sp.Basic | None:
        if part.is_Symbol:
            return values.get(part.name)
        if isinstance(part, Call):
            return definitions.value_of(part, values, lambda argument: rewrite(argument, rule))
        if isinstance(part, sp.Indexed) and part.base.name in values and bound.stages is None:
            return indexed.value_of(part, values, bound, lambda index: rewrite(index, rule))
        if isinstance(part, sp.Indexed) and part.base.name in values:
            return at_stage(values[part.base.name], rewrite(part.indices[0], rule))
        if isinstance(part, sp.Max) and len(part.args) == 2 and bound.stages is not None:
            # The larger of a quantity at two stages is the quantity, once it is the same at all.
            for this, following in (part.args, part.args[::-1]):
                before_the_end = {end: sp.S.One for end in following.atoms(sp.Min) if end.has(j, t)}
                shifted = this.xreplace({j: j + 1, t: t + 1}) == following.xreplace(before_the_end) != this
                if shifted and not (same := rewrite(this, rule)).has(j, t):
                    return same
        return None

    if bound.stages is None and expr.has(*OPERATORS):
        # Only the value of an item such as x_i may speak of the index. To any other, i is another symbol.
        others = (value for name, value in values.items() if name not in bound.staged)
        expr = with_other_indices(expr, set(values).union(*(names(_as_basic(value)) for value in others)))
    return rewrite(expr, rule)


def precise(values: Mapping[str, Value]) -> Known:
    """The values at flint's working precision, as `fold` takes them."""
    return {
        name: [number(part, {}) for part in value] if isinstance(value, tuple) else number(value, {})
        for name, value in values.items()
    }


def condition_stages(bound: Formula, condition: sp.Rel, values: Mapping[str, Value]) -> range | None:
    """The stages j at which to check a condition, or None while their number is unknown."""
    if bound.stages is None or not condition.has(j):
        return range(1, 2)
    count = bound.stage_count(values)
    return each_stage(int(count)) if count is not None else None


def alike(expr: sp.Basic, values: Mapping[str, Value], bound: Formula) -> sp.Basic:
    """`expr` with N for N_j wherever N has one value for all stages, so that sums may close."""
    uniform = frozenset(
        name for name in bound.staged if name in values and not isinstance(values[name], tuple)
    )
    if uniform and (expr, uniform) not in bound.cache:
        bound.cache[expr, uniform] = put(expr, {name: symbol(name) for name in uniform}, bound)
    return bound.cache[expr, uniform] if uniform else expr


def open_conditions(bound: Formula, values: Mapping[str, Value]) -> list[sp.Rel]:
    """The conditions that these numbers leave undecided. One that they break is refused by name."""
    still_open = []
    for stated, needed in zip(bound.conditions, bound.condition_names, strict=True):
        condition = alike(stated, values, bound)
        stages = condition_stages(bound, condition, values) if needed <= set(values) else None
        if stages is None:
            still_open.append(stated)
            continue
        used = {name: values[name] for name in needed}
        if (stage := _first_broken_stage(condition, stages, used)) is not None:
            raise _broken(bound, stated, values, stage if len(stages) > 1 else None)
    return still_open


def _first_broken_stage(condition: sp.Rel, stages: range, values: Mapping[str, Value]) -> int | None:
    """A condition whose sides have no value, or cannot be told apart where it is strict, is broken."""
    stage = stages[0]

    def search() -> int | None:
        nonlocal stage
        numbers = precise(values)
        for stage in stages:
            if not _holds(condition, {j.name: fmpq(stage), **numbers}):
                return stage
        return None

    try:
        return balls.refine(search)
    except Undefined:
        return stage


def _holds(condition: sp.Rel, numbers: Known) -> bool:
    low, high = number(condition.lts, numbers), number(condition.gts, numbers)
    if condition.rel_op in ("<", ">"):
        return balls.sign(balls.add(high, -low)) > 0
    # A value worked out in floats to sit on the edge, such as tau = 1/(d N), is on the edge.
    allowance = balls.multiply(_ROUNDING, balls.absolute(high))
    return balls.sign(balls.add(high, allowance, -low)) >= 0


def _broken(bound: Formula, condition: sp.Rel, values: Mapping[str, Value], stage: int | None) -> ValueError:
    involved = [name for name in sorted(names(condition)) if name in values]
    found = ", ".join(f"{name} = {show(values[name])}" for name in involved) or "a value"
    where = "" if stage is None else f" at stage j = {stage}"
    meanings = "".join(f" {name} is {bound.notation[name]}." for name in involved if bound.notation.get(name))
    meanings = meanings if len(involved) == 1 else ""
    error = BrokenCondition(
        f"{bound.name} needs {printing.text(condition)}, which fails for {found}{where}.{meanings}"
    )
    error.condition = condition
    return error
