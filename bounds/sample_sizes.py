"""How many samples: the least whole number from which a bound applies and stays small enough."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import mpmath as mp

from bounds import printing
from bounds.assignment import Value, alike, expression, precise, show
from bounds.bound import Bound
from bounds.crossing import INPUT, NoCrossing, Search
from bounds.evaluation import condition_trees, decades, settle
from bounds.numeric import Node, Undefined, fold
from bounds.orders import variable
from bounds.symbols import canonical

_SPARE_DIGITS = 30
_INPUT = Node("input", (INPUT,))


def samples(bound: Bound, size: str, epsilon: Any, given: Mapping[str, Any]) -> int:
    """See `Bound.samples`."""
    level = expression(epsilon)
    if not (level.is_number and level.is_positive):
        raise ValueError(f"epsilon is the accuracy, a positive number; got {epsilon}.")
    if canonical(size) in map(canonical, (*given, *bound.given)):
        raise ValueError(f"{size} is to be found, so it cannot also be set.")
    # A formula among the values may be what brings the size in, as with tau = 1/m.
    own = {canonical(name): name for name in bound.free}.get(canonical(size), size)
    bound, values = settle(bound, given, own)
    name = variable(bound, size).name
    if name == bound.stages:
        raise ValueError(f"{name} counts the stages of {bound.name}, and cannot be solved for.")
    expr = alike(bound.expr, {**values, name: None}, bound)
    digits = _SPARE_DIGITS + min(1000, max(map(decades, [level, *values.values()])))

    def build() -> tuple[Any, mp.mpf]:
        return fold(expr, {**precise(values), name: _INPUT}), fold(level, {})

    search = Search(build, digits)
    try:
        least = max(search.first_settled(), least_valid(bound, name, values))
    except NoCrossing as error:
        raise NoCrossing(f"No {name} was found for accuracy {show(level)}: {bound.name} {error}.") from None
    except Undefined as error:
        raise ValueError(f"{bound.name} has no value at these settings: {error}.") from None
    if bound.superseded and search.excess(2 * least + 1) < -1:
        raise NoCrossing(f"The printed {bound.name} is negative at these values, so it bounds nothing.")
    return least


def least_valid(bound: Bound, name: str, values: Mapping[str, Value]) -> int:
    """The least whole value of `name` from which all the bound's conditions hold."""
    digits = _SPARE_DIGITS + min(1000, max(map(decades, values.values()), default=0))
    sides: Callable[[], list[Any]] = partial(condition_trees, bound, values, {name: _INPUT})
    with mp.workdps(digits):
        distinct = {side: index for index, side in enumerate(sides())}
    least = 1
    for (_, _, condition), index in distinct.items():
        # With a positive larger side, the condition is that a ratio is at most 1.
        searches = [Search(partial(_ratio, sides, index), digits, condition.rel_op in ("<", ">"))]
        if not condition.gts.is_positive:
            searches.append(Search(partial(_negated, sides, index), digits, strict=condition.lts != 0))
        try:
            least = max(least, *(search.first_settled() for search in searches))
        except NoCrossing:
            needed = printing.text(condition)
            raise ValueError(
                f"{bound.name} needs {needed}, which does not hold for all large {name}."
            ) from None
    return least


def _ratio(sides: Callable[[], list[Any]], index: int) -> tuple[Any, mp.mpf]:
    smaller, larger, _ = sides()[index]
    return Node("Mul", (smaller, Node("Pow", (larger, mp.mpf(-1))))), mp.mpf(1)


def _negated(sides: Callable[[], list[Any]], index: int) -> tuple[Any, mp.mpf]:
    return Node("Mul", (mp.mpf(-1), sides()[index][1])), mp.mpf(0)
