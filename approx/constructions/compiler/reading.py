"""Read sympy formulas into a graph, with a proved range for each node. Poles are refused here."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean

from approx.constructions.compiler.functions import (
    EXP,
    FUNCTIONS,
    LOG,
    SINC,
    U_LOG_U,
    Function,
    number_ends,
    power,
)
from approx.constructions.compiler.graph import ONE, ZERO, Graph, Node, interval_rule
from approx.constructions.compiler.ranges import Guard, Least, NodesOnBoxes, least
from approx.networks.layer import Array
from approx.targets.box import Box
from approx.targets.expressions import coordinates
from approx.targets.holes import around_hole
from approx.targets.intervals import NotEnclosed, ends, interval

Guards = tuple[Guard, ...]
Terms = dict[Node, sympy.Expr]

RECIPROCALS = {
    sympy.sec: sympy.cos,
    sympy.csc: sympy.sin,
    sympy.coth: sympy.tanh,
    sympy.sech: sympy.cosh,
    sympy.csch: sympy.sinh,
}
MAX_STAIRS = 200
MAX_VALUE = 1e150
"""Squares of values must not overflow."""
BOXES_TO_TIGHTEN, BOXES_TO_REFUSE = 12, 400
MAX_AXES_TO_TIGHTEN = 3
EDGE = 1e-13
"""An argument that leaves a closed domain by no more than this share of its size does so by rounding."""


class Reader:
    """Turns formulas in x1, ..., xd into nodes.

    Attributes:
        graph: The nodes so far.
    """

    def __init__(self, box: Box) -> None:
        self.box, self.graph = box, Graph()
        symbols = coordinates(box.dimension)
        self._inputs = {x: self.graph.node("input", axis=axis) for axis, x in enumerate(symbols)}
        self._names = dict(zip(symbols, map(sympy.Symbol, box.names), strict=False))
        self._read: dict[tuple[sympy.Expr, Guards], Node] = {}
        self._ranges: dict[Node, tuple[float, float]] = {}

    def read(self, f: sympy.Expr, guards: Guards = ()) -> Node:
        """A node that equals `f` at every point of the box that meets the guards and at which f is real."""
        if (f, guards) not in self._read:
            try:
                node = self._operation(f, guards)
                low, high = self.range(node)
            except NotEnclosed:
                raise ValueError(f"{self._shown(f)} has no finite real value on {self.box}.") from None
            if not max(-low, high) <= MAX_VALUE:
                raise ValueError(f"{self._shown(f)} may exceed {MAX_VALUE:g} in size on {self.box}.")
            self._read[f, guards] = node
        return self._read[f, guards]

    def range(self, node: Node) -> tuple[float, float]:
        """Two floats between which the node lies on the whole box.

        They also hold if each choice takes any value between its two cases, as a network's ramp does.
        """
        if node not in self._ranges:
            if node.kind == "input":
                self._ranges[node] = float(self.box.low[node.axis]), float(self.box.high[node.axis])
            else:
                operands = [interval(*self.range(operand)) for operand in node.operands]
                self._ranges[node] = ends(interval_rule(node, operands))
                self._tighten(node)
        return self._ranges[node]

    def _tighten(self, node: Node) -> None:
        """Interval arithmetic is exact unless two operands share an input. Then a few cuts help."""
        if len(node.operands) < 2 or node.has_choice:
            return
        uses = Counter(x for operand in node.operands for x in operand.parts if x.kind == "input")
        low, high = self._ranges[node]
        if max(uses.values(), default=0) > 1 and len(uses) <= MAX_AXES_TO_TIGHTEN:
            for side in (1, -1):
                signed = self.graph.rescaled(node, sympy.Integer(side))
                found = least(
                    signed, self.box, enough=math.inf, slack=(high - low) / 50, boxes=BOXES_TO_TIGHTEN
                )
                self._narrow(node, side, found.bound)

    def _narrow(self, node: Node, side: int, bound: float) -> None:
        """Record that side · node ≥ bound."""
        low, high = self.range(node)
        self._ranges[node] = (max(low, bound), high) if side > 0 else (low, min(high, -bound))

    def _operation(self, f: sympy.Expr, guards: Guards) -> Node:
        if f in self._inputs:
            return self._inputs[f]
        if not f.free_symbols:
            return self._constant(_exact(f))
        if f.is_Add:
            return self._sum([self.read(term, guards) for term in f.args])
        if f.is_Mul:
            return self._product(f, guards)
        if isinstance(f, sympy.Piecewise):
            return self._cases(f, f.args, guards)
        if f.is_Pow and not f.exp.free_symbols:
            return self._call(power(_exact(f.exp)), self.read(f.base, guards), f, guards)
        return self._named(f, [self.read(argument, guards) for argument in self._arguments(f)], guards)

    def _arguments(self, f: sympy.Expr) -> Sequence[sympy.Expr]:
        others = (sympy.cot, sympy.Max, sympy.Min, sympy.sign, sympy.Heaviside)
        stairs = (sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)
        if not (f.is_Pow or f.func in (*FUNCTIONS, *RECIPROCALS, *others, *stairs)):
            raise ValueError(
                f"The compiler has no rule for {f.func.__name__}, in {self._shown(f)}. It knows arithmetic, "
                "powers, exp, log, the trigonometric and hyperbolic functions and their inverses, erf, abs, "
                "min, max, sign, floor and cases. In Python, a function of one variable may be a callable."
            )
        return f.args

    def _named(self, f: sympy.Expr, a: list[Node], guards: Guards) -> Node:
        graph = self.graph
        if f.func in FUNCTIONS:
            return self._call(FUNCTIONS[f.func], a[0], f, guards)
        if f.is_Pow:
            return graph.call(EXP, self._times([a[1], self._logarithm_of_base(a[0], f, guards)]))
        if f.func in RECIPROCALS:
            return self._call(power(-ONE), graph.call(FUNCTIONS[RECIPROCALS[f.func]], a[0]), f, guards)
        if f.func is sympy.cot:
            return self._call(FUNCTIONS[sympy.tan], graph.rescaled(a[0], -ONE, sympy.pi / 2), f, guards)
        if f.func is sympy.Max:
            return self._maximum(a)
        if f.func is sympy.Min:
            return self._minus(self._maximum([self._minus(one) for one in a]))
        if f.func in (sympy.sign, sympy.Heaviside):
            zero, one = self._constant(ZERO), self._constant(ONE)
            below, at_zero = (self._minus(one), zero) if f.func is sympy.sign else (zero, a[1])
            return self._choice(a[0], self._choice(self._minus(a[0]), at_zero, one), below)
        if f.func is sympy.floor:
            return self._floor(a[0], f)
        if f.func is sympy.ceiling:
            return self._minus(self._floor(self._minus(a[0]), f))
        # What is left is a remainder: frac(a) is Mod(a, 1).
        divisor = a[1] if a[1:] else self._constant(ONE)
        quotient = self._times([a[0], self._call(power(-ONE), divisor, f, guards)])
        return self._sum([a[0], self._minus(self._times([divisor, self._floor(quotient, f)]))])

    def _logarithm_of_base(self, base: Node, f: sympy.Expr, guards: Guards) -> Node:
        try:
            return self._call(LOG, base, sympy.log(f.base, evaluate=False), guards)
        except ValueError as refusal:
            raise ValueError(
                f"{self._shown(f)} has a varying exponent, so it is built from the logarithm of its base, "
                f"which must be positive. {refusal}"
            ) from None

    def _constant(self, number: sympy.Expr) -> Node:
        return self.graph.sum({}, number)

    def _minus(self, node: Node) -> Node:
        return self.graph.rescaled(node, -ONE)

    def _sum(self, nodes: Sequence[Node]) -> Node:
        """Terms that are functions of one value form a sum of their own, which may become one gate."""
        groups: dict[Node, Terms] = defaultdict(lambda: defaultdict(lambda: ZERO))
        for node in nodes:
            groups[_furthest_base(node)][node] += 1
        terms: Terms = defaultdict(lambda: ZERO)
        for group in groups.values():
            terms[self.graph.sum(group)] += 1
        return self.graph.sum(terms)

    def _product(self, f: sympy.Expr, guards: Guards) -> Node:
        nodes = self._factors(f, guards)
        exponentials = [node for node in nodes if node.function is EXP]
        if len(exponentials) > 1:
            nodes = [node for node in nodes if node.function is not EXP]
            nodes.append(self.graph.call(EXP, self._sum([node.operands[0] for node in exponentials])))
        groups = defaultdict(list)
        for node in nodes:
            groups[_furthest_base(node)].append(node)
        return self._times([self._times(group) for group in groups.values()])

    def _factors(self, f: sympy.Expr, guards: Guards) -> list[Node]:
        try:
            return [self.read(factor, guards) for factor in f.args]
        except ValueError:
            if nodes := self._around_hole(f, guards):
                return nodes
            raise

    def _around_hole(self, f: sympy.Expr, guards: Guards) -> list[Node] | None:
        """A product as u log u or sin(u) / u, which are bounded near 0, and a rest that has no pole."""
        for factor, function in ((sympy.log, U_LOG_U), (sympy.sin, SINC)):
            if found := around_hole(f, factor):
                with suppress(ValueError):
                    argument, rest = (self.read(part, guards) for part in found)
                    if not argument.is_constant:
                        return [self._call(function, argument, f, guards), rest]
        return None

    def _times(self, nodes: Sequence[Node]) -> Node:
        """A balanced tree of products, with the constant factors outside it."""
        factor, varying = ONE, []
        for node in nodes:
            if node.is_constant:
                factor *= node.constant
            elif node.is_rescaling and node.constant == 0:
                factor *= node.factors[0]
                varying.append(node.core)
            else:
                varying.append(node)
        if len(varying) < 2:
            return self.graph.rescaled(varying[0], factor) if varying else self._constant(factor)
        half = len(varying) // 2
        product = self.graph.node("product", self._times(varying[:half]), self._times(varying[half:]))
        return self.graph.rescaled(product, factor)

    def _maximum(self, nodes: Sequence[Node]) -> Node:
        if len(nodes) == 1:
            return nodes[0]
        a, b = self._maximum(nodes[: len(nodes) // 2]), self._maximum(nodes[len(nodes) // 2 :])
        if self.range(a)[0] >= self.range(b)[1]:
            return a
        return b if self.range(b)[0] >= self.range(a)[1] else self.graph.node("maximum", a, b)

    def _choice(self, h: Node, yes: Node, no: Node) -> Node:
        low, high = self.range(h)
        if low >= 0 or yes is no:
            return yes
        return no if high < 0 else self.graph.node("choice", h, yes, no)

    def _floor(self, argument: Node, f: sympy.Expr) -> Node:
        first, last = map(math.floor, self.range(argument))
        if last - first > MAX_STAIRS:
            raise ValueError(f"{self._shown(f)} has {last - first:,} steps; the limit is {MAX_STAIRS}.")
        one, zero = self._constant(ONE), self._constant(ZERO)
        edges = (self.graph.rescaled(argument, ONE, sympy.Integer(-k)) for k in range(first + 1, last + 1))
        return self._sum([self._constant(sympy.Integer(first)), *(self._choice(h, one, zero) for h in edges)])

    def _cases(self, f: sympy.Expr, cases: Sequence[tuple[sympy.Expr, Boolean]], guards: Guards) -> Node:
        """The first case whose condition holds."""
        if not cases:
            found = self._some_point(self._inputs[min(f.free_symbols, key=str)], guards)
            if found.seen < math.inf:
                place = self._place(found.point, range(self.box.dimension))
                raise ValueError(
                    f"No case of {self._shown(f)} holds at {place}. "
                    "End it with a case whose condition is True."
                )
            return self._constant(ZERO)
        (value, condition), *others = cases
        if condition == sympy.true:
            return self.read(value, guards)
        # A case is read only where it applies, so it need have no value elsewhere.
        yes = self.read(value, guards + self._guards(condition, guards))
        no = self._cases(f, others, guards + self._guards(sympy.Not(condition), guards))
        return self._decided(condition, yes, no, guards)

    def _decided(self, condition: Boolean, yes: Node, no: Node, guards: Guards) -> Node:
        """`yes` where the condition holds, and `no` elsewhere."""
        condition = condition.to_nnf(simplify=False)
        if isinstance(condition, sympy.And):
            for part in condition.args:
                yes = self._decided(part, yes, no, guards)
            return yes
        if isinstance(condition, sympy.Or):
            for part in condition.args:
                no = self._decided(part, yes, no, guards)
            return no
        if isinstance(condition, sympy.Ne):
            return self._decided(condition.negated, no, yes, guards)
        if not isinstance(condition, sympy.Rel):
            raise ValueError(f"The condition {self._shown(condition)} is not made of inequalities.")
        for h, nonnegative in self._guards(condition, guards):
            yes = self._choice(h, yes, no) if nonnegative else self._choice(h, no, yes)
        return yes

    def _guards(self, condition: Boolean, guards: Guards) -> Guards:
        """Guards that follow from a condition. For one equation or inequality they are equivalent to it."""
        condition = condition.to_nnf(simplify=False)
        if isinstance(condition, sympy.And):
            return tuple(guard for part in condition.args for guard in self._guards(part, guards))
        if not isinstance(condition, sympy.Rel):
            return ()
        h = self._sum([self.read(condition.lhs, guards), self._minus(self.read(condition.rhs, guards))])
        meanings: dict[str, Guards] = {
            ">=": ((h, True),),
            "<": ((h, False),),
            "<=": ((self._minus(h), True),),
            ">": ((self._minus(h), False),),
            "==": ((h, True), (self._minus(h), True)),
        }
        return meanings.get(condition.rel_op, ())

    def _call(self, function: Function, argument: Node, f: sympy.Expr, guards: Guards) -> Node:
        """function(argument), once the argument is known to stay in its domain."""
        if argument.is_constant:
            return self._constant(function.formula.func(argument.constant, *function.formula.args[1:]))
        try:
            interval_rule(self.graph.call(function, argument), [interval(*self.range(argument))])
        except NotEnclosed:
            for side, edge in zip((1, -1), self._domain(function, argument, guards), strict=True):
                argument = self._kept_inside(argument, side, edge, function.closed, f, guards)
        return self.graph.call(function, argument)

    def _domain(self, function: Function, argument: Node, guards: Guards) -> tuple[float, float]:
        """The function's domain or, if poles cut that in pieces, the piece that holds the argument."""
        is_tangent = function.formula.func is sympy.tan
        has_pole_at_zero = function.formula.is_Pow and function.parity and function.formula.exp < 0
        if not (is_tangent or has_pole_at_zero):
            return function.domain
        seen = self._some_point(argument, guards).seen
        if has_pole_at_zero:
            return (0, math.inf) if seen >= 0 else (-math.inf, 0)
        turn = round(seen / math.pi) if math.isfinite(seen) else 0
        before, after = ((turn + half) * sympy.pi for half in (-ONE / 2, ONE / 2))
        return number_ends(before)[1], number_ends(after)[0]

    def _kept_inside(
        self, argument: Node, side: int, edge: float, closed: bool, f: sympy.Expr, guards: Guards
    ) -> Node:
        """An argument whose range shows side · argument > side · edge, or ≥ if the domain is closed."""
        signed, limit = self.graph.rescaled(argument, sympy.Integer(side)), side * edge
        low, high = self.range(argument) if side > 0 else (-end for end in self.range(argument)[::-1])
        if low > limit or (closed and low == limit):
            return argument
        rounding = EDGE * max(abs(low), abs(high))
        enough = limit - rounding if closed else limit
        found = least(signed, self.box, enough=enough, slack=0, boxes=BOXES_TO_REFUSE, guards=guards)
        # Near the border of a case, bisection cannot settle a closed domain. The clamp below is right anyway.
        settled = found.bound > enough or (closed and bool(guards) and found.seen > enough)
        if not settled:
            certain = found.seen <= (enough if closed else limit + rounding)
            raise self._refusal(f, signed, found.point, limit, certain, guards)
        bound = limit if closed else min(found.bound, max(high, limit + 1))
        if not closed and found.seen < math.inf:
            # A bound that only just clears the pole would make the gate far steeper than it need be.
            slack = (found.seen - limit) / 4
            closer = least(
                signed, self.box, enough=math.inf, slack=slack, boxes=BOXES_TO_REFUSE, guards=guards
            )
            bound = max(bound, closer.bound)
        if not guards and not argument.has_choice:
            self._narrow(argument, side, bound)
            return argument
        # Outside its case the argument may pass the bound, and the network still computes it there.
        clamped = self._maximum([signed, self._constant(sympy.Rational(bound))])
        return self.graph.rescaled(clamped, sympy.Integer(side))

    def _some_point(self, node: Node, guards: Guards) -> Least:
        """A search that ends at the first point that meets the guards."""
        return least(node, self.box, enough=math.inf, slack=MAX_VALUE, boxes=BOXES_TO_REFUSE, guards=guards)

    def _refusal(
        self, f: sympy.Expr, signed: Node, point: Array, limit: float, certain: bool, guards: Guards
    ) -> ValueError:
        crossing = _crossing(signed, limit, point, self.box) if certain and not guards else None
        verb = "has" if certain else "may have"
        axes = sorted(self._inputs[x].axis for x in f.free_symbols)
        place = (
            f"at {self._place(point, axes)}" if crossing is None else f"near {self._place(crossing, axes)}"
        )
        return ValueError(
            f"{self._shown(f)} {verb} a pole or leave{'s' * certain} its domain {place}. Choose a box that "
            "avoids that place, or write the formula in another way."
        )

    def _place(self, point: Array, axes: Sequence[int]) -> str:
        names = self.box.names or [str(x) for x in self._inputs]
        shown = [f"{names[axis]} = {point[axis] + 0.0:.6g}" for axis in axes]
        return ", ".join(shown[:8] + ["..."] * (len(shown) > 8))

    def _shown(self, f: sympy.Basic) -> str:
        text = sympy.sstr(f.xreplace(self._names), full_prec=False)
        return text if len(text) <= 200 else f"{text[:200]} ..."


def _exact(number: sympy.Expr) -> sympy.Expr:
    """A constant with no `Float` in it: each is the fraction that it stands for."""
    if number.is_Float:
        return sympy.Rational(number)
    with sympy.evaluate(False):
        return number.xreplace({part: sympy.Rational(part) for part in number.atoms(sympy.Float)})


def _furthest_base(node: Node) -> Node:
    return node.core.bases[-1] if node.core.bases else node.core


def _crossing(node: Node, level: float, below: Array, box: Box) -> Array | None:
    """A point where the node passes `level`, on a line from one where it is below. It serves a message."""
    region = NodesOnBoxes([node])
    others = np.tile(below, (64, 1))
    others[:, region.axes] = np.random.default_rng(0).uniform(box.low, box.high, others.shape)[:, region.axes]
    heights = region.at(node, others)
    if not heights.max() > level or not region.at(node, below[None])[0] < level:
        return None
    above = others[np.argmax(heights)]
    for _ in range(60):
        middle = below / 2 + above / 2
        below, above = (below, middle) if region.at(node, middle[None])[0] > level else (middle, above)
    return np.where(np.abs(below) < 1e-12 * box.sides, 0, below)
