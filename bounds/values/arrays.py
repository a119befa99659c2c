"""The values of a bound over arrays: in floats, and again in balls at each point where floats fall short."""

import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial, reduce

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from bounds.arithmetic import balls, floats, ratios
from bounds.arithmetic.errors import Undefined
from bounds.arithmetic.floats import ROUNDOFF, Rounded
from bounds.language.folding import Node, Tree, an_input, fold
from bounds.language.functions import OPERATIONS
from bounds.values.assignment import alike, precise
from bounds.values.evaluation import condition_trees, evaluate, plain, settle
from bounds.values.formula import Formula, Given

TOLERANCE = 1e-12
"""The largest relative error of a value that is left in floats."""
_BLOCK = 2**16
"""Points at a time, so that intermediate arrays stay in the cache."""
_ROUNDINGS = {"floor": ratios.floor, "ceiling": ratios.ceiling}


def over_arrays(bound: Formula, given: Mapping[str, Given], varying: list[str]) -> NDArray[np.float64]:
    """The value at each point of the arrays named in `varying`. It holds objects if any is beyond floats."""
    arrays = np.broadcast_arrays(*(np.asarray(given[name]) for name in varying))
    flat = {name: array.ravel() for name, array in zip(varying, arrays, strict=True)}
    fixed = {name: value for name, value in given.items() if name not in varying}
    found = _in_floats(bound, fixed, flat, arrays[0].size)

    doubtful = np.flatnonzero(np.isnan(found))
    points = list(zip(*(array[doubtful].tolist() for array in flat.values()), strict=True))
    # One by one, nothing overflows on the way, and a refusal names the point.
    redone = [evaluate(bound, {**fixed, **dict(zip(varying, point, strict=True))}) for point in points]
    if not all(isinstance(value, float) for value in redone):
        found = found.astype(object)
    found[doubtful] = redone
    return found.reshape(arrays[0].shape)


def _in_floats(
    bound: Formula, fixed: Mapping[str, Given], arrays: Mapping[str, np.ndarray], size: int
) -> NDArray[np.float64]:
    """The values, with nan wherever floats cannot be trusted with the answer or with a condition."""
    found = np.full(size, np.nan)
    numeric = all(array.dtype.kind in "iuf" for array in arrays.values())
    if not numeric or not set(arrays) <= bound.accepts or bound.stages in arrays:
        return found
    bound, values = settle(bound, fixed, *arrays)
    inputs = {name: an_input(name) for name in arrays}
    try:
        with balls.precision(balls.FIRST_BITS):
            tree = fold(alike(bound.expr, values, bound), {**precise(values), **inputs})
            sides = condition_trees(bound, values, inputs)
    except Undefined:
        return found

    constants: dict[int, Rounded] = {}

    def run(part: Tree, block: Mapping[str, Rounded]) -> Rounded:
        if isinstance(part, Node) and part.operation == "input":
            return block[part.name]
        if isinstance(part, Node) and part.operation in _ROUNDINGS and part.is_exact:
            # Floats cannot tell which side of a whole number m/3 lies on, at every third m.
            with suppress(FloatingPointError):
                return _ROUNDINGS[part.operation](_ratio(part.arguments[0], block))
        if isinstance(part, Node):
            return _rule(part.operation)(*(run(argument, block) for argument in part.arguments))
        if id(part) not in constants:
            constants[id(part)] = _constant(part)
        return constants[id(part)]

    for start in range(0, size, _BLOCK):
        span = slice(start, start + _BLOCK)
        try:
            with np.errstate(all="raise"):
                block = {name: _input(array[span]) for name, array in arrays.items()}
                value, error = run(tree, block)
                trusted = error <= TOLERANCE
                for low, high, condition in sides:
                    strict = condition.rel_op in ("<", ">")
                    trusted = trusted & _certainly_below(run(low, block), run(high, block), strict)
        except (FloatingPointError, Undefined):
            continue
        found[span] = value if np.all(trusted) else np.where(trusted, value, np.nan)
    return found


def _ratio(part: Tree, block: Mapping[str, Rounded]) -> ratios.Ratio:
    """The exact value of sums, products and whole powers of whole numbers; or else a FloatingPointError."""
    if isinstance(part, fmpq):
        return ratios.constant(int(part.p), int(part.q))
    if isinstance(part, Node) and part.operation == "input" and not block[part.name].error:
        return ratios.Ratio(block[part.name].value, np.float64(1))
    if isinstance(part, Node) and part.operation in ratios.RULES:
        return reduce(ratios.RULES[part.operation], (_ratio(inner, block) for inner in part.arguments))
    raise FloatingPointError


@cache
def _rule(operation: str) -> Callable[..., Rounded]:
    routine = OPERATIONS[operation].array
    if routine is None:
        raise FloatingPointError
    if ":" in routine:
        return partial(floats.through, pkgutil.resolve_name(routine))
    return getattr(floats, routine)


def _input(array: np.ndarray) -> Rounded:
    """A float such as 0.1 stands for the decimal, so only a whole number is free of error."""
    values = array.astype(float, copy=False)
    largest = values.max()
    if not 0 <= values.min() <= largest < np.inf:
        raise FloatingPointError
    exact = largest < 2**53 and largest.is_integer() and np.array_equal(values, np.rint(values))
    return Rounded(values, 0.0 if exact else ROUNDOFF)


def _constant(value: balls.Number) -> Rounded:
    with balls.precision(balls.FIRST_BITS):
        nearest = plain(balls.to_mpf(balls.certain(value)))
    if not isinstance(nearest, float):
        raise FloatingPointError
    exact = isinstance(value, fmpq) and value == fmpq(*nearest.as_integer_ratio())
    return Rounded(np.float64(nearest), 0.0 if exact else 1.01 * ROUNDOFF)


def _certainly_below(low: Rounded, high: Rounded, strict: bool) -> NDArray[np.bool_]:
    # A condition mostly holds with room at every point, and then the extremes settle it.
    most, least = np.max(low.value), np.min(high.value)
    if 0 <= most < least / 2 and np.max(low.error + high.error) < 0.1:
        return np.asarray(True)
    with np.errstate(all="ignore"):
        margin = np.abs(low.value) * low.error + np.abs(high.value) * high.error
        gap = high.value - low.value
    return np.asarray(gap > margin if strict else gap >= margin)
