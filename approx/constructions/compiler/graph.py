"""A formula as a graph in which equal parts are one node, and its values on floats, intervals and series.

Constants are exact sympy numbers. No sympy `Float` gets in, since sympy would round its sums and products.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
import sympy
from flint import arb_series

from approx.constructions.compiler.functions import (
    Function,
    NotSmooth,
    U,
    number_ball,
    number_ends,
    number_value,
    sign_of,
)
from approx.networks.layer import Array
from approx.targets.intervals import Interval, enclose, hull, interval, total

Kind = Literal["input", "sum", "product", "call", "maximum", "choice"]
Value = TypeVar("Value")
ZERO, ONE = sympy.S.Zero, sympy.S.One


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One operation. With operands a, b, c, ... its value is, by kind:

    input     coordinate number `axis`
    sum       constant + Σ factor · operand
    product   a · b
    call      function(a)
    maximum   max(a, b)
    choice    b where a ≥ 0, and c elsewhere
    """

    number: int
    kind: Kind
    operands: tuple[Node, ...]
    factors: tuple[sympy.Expr, ...]
    constant: sympy.Expr
    function: Function | None
    axis: int

    @property
    def is_constant(self) -> bool:
        """Whether it is a sum of nothing."""
        return self.kind == "sum" and not self.operands

    @property
    def is_rescaling(self) -> bool:
        """Whether it is factor · a + constant."""
        return self.kind == "sum" and len(self.operands) == 1

    @property
    def core(self) -> Node:
        """The node that this one rescales, or else itself."""
        return self.operands[0] if self.is_rescaling else self

    @cached_property
    def bases(self) -> tuple[Node, ...]:
        """The nodes of which this one is a function alone, from the nearest to the furthest."""
        chains = [(a.core, *a.core.bases) for a in self.operands if not a.is_constant]
        if not chains:
            return ()
        return tuple(base for base in chains[0] if all(base in chain for chain in chains))

    @cached_property
    def has_choice(self) -> bool:
        """Whether it may jump."""
        return self.kind == "choice" or any(a.has_choice for a in self.operands)

    @cached_property
    def parts(self) -> list[Node]:
        """It and all that it needs, each after its operands."""
        return needed([self])


class Graph:
    """Makes nodes, and gives the same one for the same operation. Operands have lower numbers."""

    def __init__(self) -> None:
        self._nodes: dict[object, Node] = {}
        self.variable = self.node("input", axis=-1)
        """The argument of a function of one variable."""

    def node(
        self,
        kind: Kind,
        *operands: Node,
        factors: tuple[sympy.Expr, ...] = (),
        constant: sympy.Expr = ZERO,
        function: Function | None = None,
        axis: int = 0,
    ) -> Node:
        """The node for one operation, as it is given."""
        key = kind, operands, factors, constant, function, axis
        if key not in self._nodes:
            self._nodes[key] = Node(len(self._nodes), *key)
        return self._nodes[key]

    def sum(self, terms: Mapping[Node, sympy.Expr], constant: sympy.Expr = ZERO) -> Node:
        """constant + Σ factor · term, in a form in which proportional sums share their core."""
        merged: dict[Node, sympy.Expr] = {}
        for term, factor in terms.items():
            if term.is_constant or term.is_rescaling:
                constant += factor * term.constant
            if not term.is_constant:
                own = term.factors[0] if term.is_rescaling else ONE
                merged[term.core] = merged.get(term.core, ZERO) + factor * own
        cores = sorted((core for core in merged if merged[core] != 0), key=lambda core: core.number)
        if not cores:
            return self.node("sum", constant=constant)
        core, scale = cores[0], merged[cores[0]]
        if len(cores) > 1:
            # Only a number that is surely not 0 may be divided by.
            scale = scale if not number_ball(scale).contains(0) else ONE
            core = self.node("sum", *cores, factors=tuple(merged[core] / scale for core in cores))
        if scale == 1 and constant == 0:
            return core
        return self.node("sum", core, factors=(scale,), constant=constant)

    def rescaled(self, node: Node, factor: sympy.Expr, constant: sympy.Expr = ZERO) -> Node:
        """factor · node + constant."""
        return self.sum({node: factor}, constant)

    def call(self, function: Function, argument: Node) -> Node:
        """function(argument)."""
        return self.node("call", argument, function=function)

    def substituted(self, node: Node, old: Node, new: Node) -> Node:
        """`node` with `new` in the place of `old`, which is one of its bases."""

        def rebuilt(part: Node, operands: list[Node]) -> Node:
            if part.is_rescaling:
                return self.rescaled(operands[0], part.factors[0], part.constant)
            return self.node(
                part.kind, *operands, factors=part.factors, constant=part.constant, function=part.function
            )

        return _fold(needed([node], stop=old), {old: new}, rebuilt)


def needed(roots: Iterable[Node], stop: Node | None = None) -> list[Node]:
    """The roots and all that they need, each after its operands. The search does not pass `stop`."""
    found, waiting = set(), list(roots)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += () if node is stop else node.operands
    return sorted(found, key=lambda node: node.number)


def _fold(parts: list[Node], known: dict[Node, Value], rule: Callable[[Node, list[Value]], Value]) -> Value:
    for part in parts:
        if part not in known:
            known[part] = rule(part, [known[operand] for operand in part.operands])
    return known[parts[-1]]


MAX_HELD_VALUES = 1 << 22
"""The values of all the parts of a node are held at once, so a large node takes its points in batches."""


def values(node: Node, inputs: Mapping[Node, Array]) -> Array:
    """The value at points, in float64 and with no promise of accuracy. Every input has the same shape."""
    zeros = np.zeros_like(next(iter(inputs.values())))
    if zeros.size * len(node.parts) > MAX_HELD_VALUES and len(zeros) > 1:
        halves = slice(len(zeros) // 2), slice(len(zeros) // 2, None)
        return np.concatenate(
            [values(node, {x: given[half] for x, given in inputs.items()}) for half in halves]
        )

    def rule(part: Node, a: list[Array]) -> Array:
        if part.function:
            return part.function.values(a[0])
        if part.kind == "product":
            return a[0] * a[1]
        if part.kind == "maximum":
            return np.maximum(*a)
        if part.kind == "choice":
            return np.where(a[0] >= 0, a[1], a[2])
        terms = (number_value(factor) * term for factor, term in zip(part.factors, a, strict=True))
        return sum(terms, zeros + number_value(part.constant))

    with np.errstate(all="ignore"):
        return _fold(node.parts, dict(inputs), rule)


def interval_rule(node: Node, a: list[Interval]) -> Interval:
    """An interval that holds one operation, from those of its operands. It may raise `NotEnclosed`."""
    if node.function and node.function.bounds:
        return node.function.bounds(a[0])
    if node.function:
        return enclose(node.function.formula, {U: a[0]})
    if node.kind == "product":
        return a[0] * a[1]
    if node.kind == "maximum":
        return interval(max(a[0].a, a[1].a), max(a[0].b, a[1].b))
    if node.kind == "choice":
        if a[0].b < 0:
            return a[2]
        return hull(a[1:]) if a[0].a < 0 else a[1]
    terms = [interval(*number_ends(factor)) * term for factor, term in zip(node.factors, a, strict=True)]
    return total([*terms, interval(*number_ends(node.constant))])


def enclosure(node: Node, inputs: Mapping[Node, Interval]) -> Interval:
    """An interval that holds the value on a box. It may raise `NotEnclosed`."""
    return _fold(node.parts, dict(inputs), interval_rule)


def series(node: Node, inputs: Mapping[Node, arb_series], length: int) -> arb_series:
    """The first `length` Taylor coefficients, each as a ball, for every value that the inputs' balls hold.

    Raises:
        NotSmooth: If some part may not be smooth there.
    """
    zero = arb_series([0], prec=length)

    def rule(part: Node, a: list[arb_series]) -> arb_series:
        if part.function:
            result = part.function.series(a[0])
            if not all(c.is_finite() for c in result.coeffs()):
                raise NotSmooth
            return result
        if part.kind == "product":
            return a[0] * a[1]
        if part.kind == "maximum":
            return a[0] if sign_of(a[0] - a[1]) > 0 else a[1]
        if part.kind == "choice":
            return a[1] if sign_of(a[0]) > 0 else a[2]
        terms = (term * number_ball(factor) for factor, term in zip(part.factors, a, strict=True))
        return sum(terms, zero + number_ball(part.constant))

    try:
        result = _fold(node.parts, dict(inputs), rule)
    except (ValueError, ZeroDivisionError):
        raise NotSmooth from None  # flint refuses to divide by a ball that holds 0.
    if result.prec < length:
        raise NotSmooth
    return result
