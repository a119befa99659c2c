"""A size that is enough, with every constant written out, and checked by the prover.

The bound is at most a sum of k terms, and each is brought down to a k-th of the accuracy. A power is solved
exactly, and so is an exponential. For a logarithm, y >= 2 B log(B) gives y >= B log(y), by the tangent to the
logarithm at 2 B.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple

import sympy as sp

from bounds.asymptotics.orders import uniform
from bounds.asymptotics.sizes.complexity import accuracy_symbol, sides, with_accuracy
from bounds.asymptotics.sizes.inversion import Shape, falls, shape_of
from bounds.asymptotics.terms.choices import greatest
from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.monomials import Powers, combine, powers, product, quotient, tidy
from bounds.asymptotics.terms.signs import Assume, Assumptions
from bounds.asymptotics.terms.split import Split, Unsplittable
from bounds.asymptotics.terms.splitting import Splitter
from bounds.claims.relations import holds, prove_relation
from bounds.language import printing
from bounds.language.algebra import apply, substitute
from bounds.values.assignment import AnyFormula, inequalities, subs

ONE = sp.S.One
_EFFORT = 1500


@dataclass(frozen=True, repr=False)
class Sufficient(Generic[AnyFormula]):
    """A size from which a bound is at most the accuracy.

    Attributes:
        size: The formula. Its conditions are those under which it is enough.
        status: "proved" if the prover confirmed every step. Otherwise "unknown": the formula then rests on
            its derivation alone.

    Examples:
        >>> found = bounds.parse("2/n").sufficient("n")
        >>> print(found.size, found.status)
        2/epsilon proved
    """

    size: AnyFormula
    status: str

    def __repr__(self) -> str:
        provided = ", ".join(map(printing.text, self.size.conditions))
        checked = "proved" if self.status == "proved" else "derived, but not confirmed by the prover"
        return (
            f"{self.size.quantity} >= {self.size} is enough{f' if {provided}' * bool(provided)} ({checked})."
        )

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {printing.latex(sp.Symbol(self.size.quantity))} \ge {self.size.latex()}$"


class _Step(NamedTuple):
    """small <= large, under some hypotheses."""

    small: sp.Expr
    large: sp.Expr
    hypotheses: list[tuple[sp.Expr, str, sp.Expr]]


def sufficient(bound: AnyFormula, size: str, assume: Assume, accuracy: str | None) -> Sufficient[AnyFormula]:
    """See `Bound.sufficient`."""
    bound, x = uniform(bound, size)
    stated = inequalities(assume)
    level = accuracy_symbol(bound, accuracy)
    assumptions = Assumptions(with_accuracy(stated, level), bound)
    splitter = Splitter([x], Dominance(assumptions.without([x])), bound.expr)
    try:
        return _Derivation(bound, x, level, splitter, assumptions).result()
    except Unsplittable as error:
        raise ValueError(f"No explicit {x} was found for {bound.name}: {error}.") from None


@dataclass(frozen=True)
class _Derivation(Generic[AnyFormula]):
    bound: AnyFormula
    x: sp.Symbol
    level: sp.Symbol
    splitter: Splitter
    assumptions: Assumptions

    def result(self) -> Sufficient[AnyFormula]:
        x, known = self.x, self.splitter.known
        split = min(self.splitter.split(self.bound.expr), key=self._drawbacks)
        if split.slack == sp.oo or split.at_edge:
            raise Unsplittable(self.bound.expr, "has no bound by a sum of powers with known constants")
        found = sides(self.splitter, self.assumptions)
        if upper := [relation for relation in found.kept if relation.has(x)]:
            raise Unsplittable(upper[0], f"is a condition that a larger {x} may break")
        share = powers(self.level / (len(split.terms) * split.slack))
        rows = [*(quotient(term, share) for term in split.terms), *split.constraints, *found.constraints]
        ends, steps = [], []
        for row in rows:
            if self.splitter.holds(product(row)):
                enough = self._enough(row)
                ends += enough
                steps.append(self._step(row, enough))
            elif row:
                known.need(known.inequality(row))
            if not ends and row is rows[-1]:
                raise Unsplittable(self.bound.expr, f"does not fall with {x}")
        size = greatest(ends, known)
        if not split.exact:
            # The logarithms are not negative from that size on, and splitting uses no more of them.
            both = sp.Tuple(self.bound.expr, split.slack * sp.Add(*map(product, split.terms)))
            plain = {
                log: sp.Symbol(f"log{i}", nonnegative=True)
                for i, log in enumerate(sp.ordered(both.atoms(sp.log)))
            }
            small, large = both.xreplace(plain)
            steps.append(_Step(small, large, [(product(row), "<=", ONE) for row in split.constraints]))
        conditions = (*found.kept, *known.needed)
        formula = replace(self.bound, expr=size, quantity=x.name, left="", conditions=conditions)
        return Sufficient(subs(formula, {}), self._status(steps, conditions))

    def _drawbacks(self, split: Split) -> tuple[bool, int]:
        """Any alternative bounds a minimum. One whose terms all fall needs no conditions."""
        return split.at_edge, sum(not self.splitter.holds(product(term)) for term in split.terms)

    def _step(self, row: Powers, ends: Sequence[sp.Expr]) -> _Step:
        """The claim that the row is at most 1. With one plain logarithm, it is put in the y of `_for_log`."""
        logs = list(shape_of(row, self.x, self.splitter).logs)
        if len(logs) == 1 and len(self.splitter.split(logs[0].args[0])[0].terms) == 1:
            y, B = sp.Symbol("y#", positive=True), sp.Symbol("B#", positive=True)
            return _Step(B * sp.log(y), y, [(2 * B * sp.log(B), "<=", y)])
        return _Step(product(row), ONE, [(end, "<=", self.x) for end in ends])

    def _status(self, steps: Sequence[_Step], conditions: Sequence[sp.Rel]) -> str:
        for small, large, hypotheses in steps:
            given = [*conditions, *hypotheses]
            # The full prover first searches for a counterexample, which is wasted on most steps.
            if holds(small, "<=", large, given, depth=0):
                continue
            proof = prove_relation(small, "<=", large, given, effort=_EFFORT, extras=False)
            if proof.status == "refuted":
                raise Unsplittable(
                    small, f"is not brought down by the size that was derived. {proof.reason}".rstrip(".")
                )
            if proof.status != "proved":
                return "unknown"
        return "proved"

    def _enough(self, row: Powers) -> list[sp.Expr]:
        """Sizes from the largest of which the monomial is at most 1."""
        x, known = self.x, self.splitter.known
        shape = shape_of(row, x, self.splitter)
        if not falls(shape, x, known):
            raise Unsplittable(product(row), f"does not fall like a power of {x}")
        if shape.decay is not None:
            return self._for_decay(shape)
        bare = combine((shape.coefficient, -1 / shape.exponent))
        if not shape.logs:
            return [product(bare)]
        if any(known.sign(a) != 1 for a in shape.logs.values()):
            raise Unsplittable(product(row), "divides by a logarithm")
        # A product of logarithms is at most the largest of them, raised to the sum of their powers.
        q = tidy(-sp.Add(*shape.logs.values()) / shape.exponent)
        return [end for log in shape.logs for end in self._for_log(bare, log, q)]

    def _for_decay(self, shape: Shape) -> list[sp.Expr]:
        assert shape.decay is not None
        x, known = self.x, self.splitter.known
        if known.sign(shape.exponent) not in (0, -1):
            raise Unsplittable(x**shape.exponent, "pulls against its exponential")
        level = apply(sp.log, product(shape.coefficient))
        speed, root = quotient(shape.decay, {x: shape.decay[x]}), 1 / shape.decay[x]
        if root != 1 and not known.at_most({}, shape.coefficient):
            level = apply(sp.Max, level, ONE)
        return [product(combine(({level: ONE}, root), (speed, -root))), *[ONE] * (shape.exponent != 0)]

    def _for_log(self, bare: Powers, log: sp.Expr, q: sp.Expr) -> list[sp.Expr]:
        """Sizes from which x >= bare log^q, where the logarithm is at most log(G x^s) and is not negative.

        With y = (G x^s)^(1/(s q)), this is y >= B log(y), for B = s q (bare G^(1/s))^(1/q).
        """
        x, known = self.x, self.splitter.known
        inside, *others = self.splitter.split(log.args[0])
        slopes = [term.get(x, sp.S.Zero) for term in inside.terms]
        s = next((s for s in slopes if all(known.sign(s - other) in (0, 1) for other in slopes)), sp.S.Zero)
        G = sp.Add(*(substitute(product(term), {x: ONE}) for term in inside.terms))
        nested = any(base != x and base.has(x) for term in inside.terms for base in term)
        if others or nested or not inside.exact or known.sign(s) != 1:
            raise Unsplittable(log, f"is no logarithm of a sum of powers of {x}")
        B = combine((powers(s * q), ONE), (bare, 1 / q), (powers(G), 1 / (s * q)))
        is_large = known.at_most({}, B, with_room=True)
        log_B = apply(sp.log, product(B) + (0 if is_large else 1))
        size = combine((bare, ONE), (powers(2 * s * q), q), ({log_B: ONE}, q))
        top = inside.terms[slopes.index(s)]
        positive_from = combine((quotient(top, {x: s}), -1 / s))
        return [product(size), product(positive_from), *[ONE] * (len(slopes) > 1)]
