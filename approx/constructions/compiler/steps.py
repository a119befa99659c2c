"""The ways to build each node: from its operands, or as one gate of a value further back."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np
import sympy
from flint import fmpq

from approx.constructions.compiler import gates
from approx.constructions.compiler.circuit import ONE, ZERO, Circuit, Wire, abs_above, combination, exact
from approx.constructions.compiler.curves import PIECES, SQUARE_SIZES, Curve
from approx.constructions.compiler.functions import (
    ABS,
    COS,
    EVEN,
    EXP,
    FUNCTIONS,
    LOG,
    ROOT,
    SIN,
    SQUARE,
    number_ball,
    number_ends,
    number_value,
    power,
)
from approx.constructions.compiler.gaps import gap
from approx.constructions.compiler.graph import Node, values
from approx.constructions.compiler.kinks import kinks
from approx.constructions.compiler.menus import Menu
from approx.constructions.compiler.reading import Reader
from approx.constructions.compiler.symmetry import mirrors
from approx.networks.layer import Indices

Build = Callable[[Circuit, Sequence[Wire], Indices], Wire | None]

SIGMOIDS = {FUNCTIONS[f] for f in (sympy.tanh, sympy.erf, sympy.atan, sympy.asinh)}
SIGMOID_SLOPE = fmpq(8, 7)
"""Each of these is odd, and for t ≥ 0 lies between 0 and this multiple of t: 2/√π is below 8/7."""
FOLD_SIZE, MIRROR_SIZE, SIGN_SIZE = 5, 5, 18
MAX_FOLDS_OF_PLANE = 26


@dataclass(frozen=True, eq=False)
class Step:
    """One way to build a node.

    Attributes:
        operands: The nodes whose wires it takes.
        weights: How much of each operand's error it passes on, before the slope of the option.
        options: Its menu, or the curve that keeps the menu.
        build: Makes the wire. It is None for a choice, which the caller builds.
        extra_size: The weights that it takes besides the option's.
    """

    operands: Sequence[Node]
    weights: Sequence[float]
    options: Menu | Curve
    build: Build | None
    extra_size: float = 0

    @property
    def menu(self) -> Menu:
        """The options as they are now."""
        return self.options.menu if isinstance(self.options, Curve) else self.options


@dataclass
class Steps:
    """Finds the steps of each node.

    Attributes:
        accuracy: The tolerance as a share of the formula's range.
        may_jump: Whether a choice may be built with a ramp.
    """

    reader: Reader
    accuracy: float
    may_jump: bool
    _curves: dict[tuple[Node, float, float], Curve] = field(default_factory=dict)

    def of(self, node: Node) -> list[Step]:
        """All the ways that are worth a look."""
        low, high = self.reader.range(node)
        if node.kind == "input" or node.is_constant or node.is_rescaling:
            return list(self._direct(node))
        # A node that hardly varies, or hardly matters, is a constant.
        flat = Step([], [], Menu.of(0, (high - low) / 2), partial(_constant, low, high))
        steps = [flat, *self._direct(node), *self._by_logarithms(node)]
        # No curve follows a step between two constants, and sampling it to find that out is slow.
        is_step = node.kind == "choice" and all(case.is_constant for case in node.operands[1:])
        if low < high and not is_step:
            for argument, f in self._as_functions(node):
                steps += self._gates(f, argument)
        return steps

    def _direct(self, node: Node) -> Iterator[Step]:
        """The node from its own operands, by a gate that is not a curve."""
        a = node.operands
        ranges = [self.reader.range(operand) for operand in a]
        widths = [high - low for low, high in ranges]
        reaches = [max(-low, high) for low, high in ranges]
        if node.kind == "input":
            yield Step([], [], Menu.of(0, 0), lambda circuit, *_: circuit.inputs[node.axis])
        elif node.kind == "sum":
            weights = [abs(number_value(factor)) for factor in node.factors]
            yield Step(a, weights, Menu.of(0, 0), lambda _, w, __: weighted(w, node.factors, node.constant))
        elif node.kind == "maximum":
            yield Step(a, [1, 1], Menu.of(5, 0), lambda circuit, w, _: gates.maximum(circuit, *w))
        elif node.kind == "choice" and self.may_jump:
            yield Step(a, [0, 1, 1], Menu.of(12, 0), None)
        elif node.kind == "product":
            first, second = np.arange(2 * len(PIECES) - 1) // 2, np.arange(1, 2 * len(PIECES)) // 2
            errors = widths[0] * widths[1] / 8 * (1.0 / PIECES[first] ** 2 + 1.0 / PIECES[second] ** 2)
            sizes = (SQUARE_SIZES[first] + SQUARE_SIZES[second]) * 13 / 14 + 8
            menu = Menu.of(sizes, errors, 1, PIECES[first], PIECES[second])
            yield Step(
                a, reaches[::-1], menu, lambda circuit, w, n: gates.product(circuit, w[0], w[1], n.tolist())
            )
        elif node.function is ABS:
            yield Step(a, [1], Menu.of(MIRROR_SIZE, 0), lambda circuit, w, _: gates.absolute(circuit, w[0]))
        elif node.function is SQUARE:
            menu = Menu.of(SQUARE_SIZES, (widths[0] / PIECES) ** 2 / 8, 1, PIECES)
            yield Step(
                a, [2 * reaches[0]], menu, lambda circuit, w, n: gates.square(circuit, w[0], int(n[0]))
            )
        elif node.function is ROOT:
            yield from self._length(node)
        elif node.function in SIGMOIDS and ranges[0][0] < 0 < ranges[0][1]:
            curve = self._curve(self.reader.graph.call(node.function, self._variable), 0, reaches[0])
            yield Step(a, [3.3], curve, partial(_odd, curve, SIGMOID_SLOPE), SIGN_SIZE)
        elif node.function in (SIN, COS):
            yield from self._quarter_wave(node)

    def _by_logarithms(self, node: Node) -> Iterator[Step]:
        """A product of positive factors is the exponential of a sum. The logarithm of one is that sum."""
        if node.has_choice:
            return
        graph = self.reader.graph
        if node.kind == "product" and len(terms := self._logarithm(node)) > 1:
            same = graph.call(EXP, graph.sum(terms))
        elif node.function is LOG and len(terms := self._logarithm(node.operands[0])) > 1:
            same = graph.sum(terms)
        else:
            return
        if same is not node:
            yield Step([same], [1], Menu.of(0, 0), lambda _, wires, __: wires[0])

    def _logarithm(self, node: Node) -> dict[Node, sympy.Expr]:
        """The factor of each term in a sum that is log(node). There are none unless the node is positive."""
        if not self.reader.range(node)[0] > 0:
            return {}
        if node.function is EXP:
            return {node.operands[0]: sympy.S.One}
        if node.function and node.function.formula.is_Pow and (terms := self._logarithm(node.operands[0])):
            return {term: node.function.formula.exp * factor for term, factor in terms.items()}
        if node.kind == "product":
            first, second = map(self._logarithm, node.operands)
            if first and second:
                return {term: first.get(term, 0) + second.get(term, 0) for term in first | second}
        return {self.reader.graph.call(LOG, node): sympy.S.One}

    @property
    def _variable(self) -> Node:
        return self.reader.graph.variable

    def _as_functions(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """Pairs of a node u and a function f of the variable, such that this node is f(u)."""
        graph, bases = self.reader.graph, node.bases
        if node.function:
            if node.function not in (ABS, SQUARE):
                yield node.operands[0], graph.call(node.function, self._variable)
            bases = bases[1:]
        for base in dict.fromkeys([*bases[:1], *bases[-1:]]):
            yield base, graph.substituted(node, base, self._variable)

    def _gates(self, f: Node, argument: Node) -> Iterator[Step]:
        """f(argument) as one curve, after folding away the symmetries of f if it has any."""
        graph, (low, high) = self.reader.graph, self.reader.range(argument)
        if low == high:
            return
        centres = sorted(mirrors(f, self._variable), key=number_value)
        pairs = [(a, b - a) for a, b in combinations(centres, 2) if number_ball(b - a) > 0]
        if pairs:
            # f is even about start + k · half for every whole k, so about every whole number of halves.
            start, half = min(pairs, key=lambda pair: number_value(pair[1]))
            before = math.floor(self.reader.range(graph.rescaled(argument, 1 / half, -start / half))[0])
            start += before * half
            halves = graph.rescaled(argument, 1 / half, -start / half)
            least, most = self.reader.range(halves)
            if least >= 0 and most - least >= 0.999 and most > 1:
                curve = self._curve(self._moved(f, half, start), 0, 1)
                folds = math.ceil(math.log2(most))
                yield Step([halves], [1], curve, partial(_periodic, curve), FOLD_SIZE * folds)
                if most - least > 2.5:
                    return
            centres = [start + half]
        for centre in centres[:1]:
            offset = graph.rescaled(argument, sympy.S.One, -centre)
            least, most = self.reader.range(offset)
            if least < 0 < most:
                side = sympy.Integer(1 if most >= -least else -1)
                curve = self._curve(self._moved(f, side, centre), 0, max(-least, most))
                yield Step([offset], [1], curve, partial(_even, curve), MIRROR_SIZE)
        curve = self._curve(f, low, high)
        yield Step([argument], [1], curve, lambda circuit, w, settings: curve.build(circuit, w[0], settings))

    def _moved(self, f: Node, factor: sympy.Expr, constant: sympy.Expr) -> Node:
        """The function t -> f(factor · t + constant)."""
        graph = self.reader.graph
        return graph.substituted(f, self._variable, graph.rescaled(self._variable, factor, constant))

    def _quarter_wave(self, node: Node) -> Iterator[Step]:
        """A sine or a cosine from sin(πs) for 0 ≤ s ≤ 1/2, which bends one way only."""
        graph = self.reader.graph
        # The node is cos(π · phase), which is (-1)^k cos(π · (phase - k)).
        phase = graph.rescaled(node.operands[0], 1 / sympy.pi, -sympy.S.Half * int(node.function is SIN))
        k = math.floor(self.reader.range(phase)[0])
        phase = graph.rescaled(phase, sympy.S.One, sympy.Integer(-k))
        low, high = self.reader.range(phase)
        if low >= 0 and high - low > 0.5:
            curve = self._curve(self._moved(graph.call(SIN, self._variable), sympy.pi, sympy.S.Zero), 0, 0.5)
            folds = max(0, math.ceil(math.log2(high)))
            yield Step([phase], [3], curve, partial(_cosine, curve, k), FOLD_SIZE * folds + SIGN_SIZE)

    def _length(self, node: Node) -> Iterator[Step]:
        """The root of a sum of squares, as the length of a vector."""
        graph, (argument,) = self.reader.graph, node.operands
        scale, constant = (argument.factors[0], argument.constant) if argument.is_rescaling else (1, 0)
        if argument.core.kind != "sum":
            return
        sides = []
        for factor, term in zip(argument.core.factors, argument.core.operands, strict=True):
            if (side := self._unsquared(term)) is None or not number_ball(scale * factor) > 0:
                return
            sides.append(graph.rescaled(side, sympy.sqrt(scale * factor)))
        if constant != 0:
            if not number_ball(constant) > 0:
                return
            sides.append(graph.sum({}, sympy.sqrt(constant)))
        # Each of the rounds in which sides are paired has errors of about this share of all their lengths.
        folds = np.arange(MAX_FOLDS_OF_PLANE)
        rounds = [
            math.sqrt(math.ceil(len(sides) / 2**k)) for k in range(1, (len(sides) - 1).bit_length() + 1)
        ]
        errors = self.reader.range(node)[1] * sum(rounds) * np.tan(np.pi / 2.0 ** (folds + 3)) ** 2
        menu = Menu.of((len(sides) - 1) * (9 * folds + 6), errors, 1, folds)
        yield Step(sides, [1] * len(sides), menu, _length)

    def _unsquared(self, node: Node) -> Node | None:
        """A node whose square this one is, if it is made of even powers."""
        graph = self.reader.graph
        if node.kind == "product":
            a, b = map(self._unsquared, node.operands)
            return a and b and graph.node("product", a, b)
        if node.function and node.function.formula.is_Pow and node.function.parity == EVEN:
            half = node.function.formula.exp / 2
            return node.operands[0] if half == 1 else graph.call(power(half), node.operands[0])
        return None

    def _curve(self, f: Node, low: float, high: float) -> Curve:
        if (f, low, high) not in self._curves:
            x = self._variable
            fixed, seeds = kinks(f, x, low, high)
            curve = Curve(lambda u: values(f, {x: u}), partial(gap, f, x), fixed, seeds, self.accuracy)
            self._curves[f, low, high] = curve
        return self._curves[f, low, high]


def weighted(wires: Sequence[Wire], factors: Sequence[sympy.Expr], constant: sympy.Expr) -> Wire:
    """constant + Σ factor · meaning. A number such as π is replaced by a fraction, at a cost in error."""
    bias, doubt = _fraction(constant)
    parts = []
    for factor, wire in zip(factors, wires, strict=True):
        fraction, radius = _fraction(factor)
        parts.append((fraction, wire))
        # The fraction is within `radius` of the factor, and multiplies a meaning of at most `reach`.
        doubt += radius * exact(wire.reach)
    result = combination(parts, bias)
    return result.standing_for(result.low - doubt, result.high + doubt, abs_above(doubt))


def _fraction(number: sympy.Expr) -> tuple[fmpq, fmpq]:
    """A fraction, and the most that it lies from the number."""
    if number.is_Rational:
        return fmpq(number.p, number.q), ZERO
    low, high = map(exact, number_ends(number))
    return (low + high) / 2, (high - low) / 2


def _constant(low: float, high: float, *_: object) -> Wire:
    middle = (exact(low) + exact(high)) / 2
    return Wire.constant(middle).standing_for(exact(low), exact(high), abs_above(exact(high) - middle))


def _even(curve: Curve, circuit: Circuit, wires: Sequence[Wire], settings: Indices) -> Wire | None:
    return curve.build(circuit, gates.absolute(circuit, wires[0]), settings)


def _periodic(curve: Curve, circuit: Circuit, wires: Sequence[Wire], settings: Indices) -> Wire | None:
    return curve.build(circuit, gates.folded(circuit, wires[0]), settings)


def _odd(
    curve: Curve, slope: fmpq, circuit: Circuit, wires: Sequence[Wire], settings: Indices
) -> Wire | None:
    halves = circuit.hinges(wires[0], [(1, ZERO), (-1, ZERO)])
    height = curve.build(circuit, halves.sum([ONE, ONE]), settings)
    if height is None:
        return None
    return gates.with_sign(circuit, height.within(ZERO, height.high), halves.sum([ZERO, ONE]), slope)


def _cosine(curve: Curve, k: int, circuit: Circuit, wires: Sequence[Wire], settings: Indices) -> Wire | None:
    # The cosine of π · phase is even about whole numbers, and on [0, 1] it is sin(π · (1/2 - phase)).
    s = gates.folded(circuit, wires[0]).scaled(-ONE, ONE / 2)
    # For s ≥ 0, sin(πs) ≤ πs < 22s/7, which is the slope that `with_sign` needs.
    sine = _odd(curve, fmpq(22, 7), circuit, [s], settings)
    return sine and sine.scaled(-ONE if k % 2 else ONE)


def _length(circuit: Circuit, wires: Sequence[Wire], settings: Indices) -> Wire:
    if len(wires) == 1:
        return wires[0]
    halves = (
        _length(circuit, part, settings) for part in (wires[: len(wires) // 2], wires[len(wires) // 2 :])
    )
    return gates.length(circuit, next(halves), next(halves), int(settings[0]))
