"""Which monomials are smaller than others wherever the assumptions hold.

A is at most a constant times the largest of B, C, ... if the least value of max(B/A, C/A, ...) is a positive
number, and elimination finds that value. A logarithm or a bracket counts as one more positive symbol, with
a few facts of its own. "No" only means that no proof was found, so at worst a needless term stays.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import sympy as sp

from bounds.asymptotics.terms.elimination import Row, TooManyPairs, eliminate, numbered
from bounds.asymptotics.terms.monomials import (
    Powers,
    combine,
    negated,
    powers,
    product,
    quotient,
    signed_parts,
    tidy,
    without_numbers,
)
from bounds.asymptotics.terms.signs import Assumptions, Contradiction, is_strict
from bounds.language import printing
from bounds.language.constants import digits

ONE = sp.S.One
# log(x) is at most a constant times every power of x, so any number is sound here.
_MANY = sp.Integer(60)
_MOST_COMPARED = 24
_SYMBOLIC_STEP = 6


class Dominance:
    """Comparisons under some assumptions, and the further conditions that an answer has come to need."""

    def __init__(self, assumptions: Assumptions, needed: Iterable[sp.Rel] = ()) -> None:
        self.assumptions = assumptions
        self.needed = list(needed)
        self.sign = partial(assumptions.sign, quickly=True)
        self._stated = [fact for relation in assumptions.relations for fact in _as_monomials(relation)]
        self._own_facts: dict[sp.Expr, list[Powers]] = {}

    def given(self, *relations: sp.Rel) -> "Dominance":
        """A copy that assumes more, without needing it."""
        return Dominance(self.assumptions.also(*relations), self.needed)

    def need(self, relation: sp.Rel) -> None:
        """Make the relation a condition of the answer, unless it is known. It is assumed from here on."""
        if self.holds(relation):
            return
        if self.fails(relation):
            raise Contradiction(f"This needs {printing.text(relation)}, which the assumptions exclude.")
        implied = [
            old for old in self.needed for fact in _as_monomials(relation)[:1] if self._follows(old, fact)
        ]
        self.needed = [*(old for old in self.needed if old not in implied), relation]
        self.assumptions = self.assumptions.also(relation)
        self.sign = partial(self.assumptions.sign, quickly=True)
        self._stated += _as_monomials(relation)
        self._own_facts = {}

    def _follows(self, relation: sp.Rel, fact: Powers) -> bool:
        """Whether the relation is the fact with a weaker number."""
        own = _as_monomials(relation)
        ratio = quotient(fact, own[0]) if len(own) == 1 else fact
        return all(base.is_number for base in ratio) and self._side(ratio) == 1

    def holds(self, relation: sp.Rel) -> bool:
        """Whether the relation is known to hold."""
        if relation in self.assumptions.relations or self.sign(relation.gts - relation.lts) == 1:
            return True
        small, large = relation.lts, relation.gts
        return bool(small.is_positive and large.is_positive) and self.at_most(
            powers(small), powers(large), is_strict(relation)
        )

    def fails(self, relation: sp.Rel) -> bool:
        """Whether the relation is known to fail."""
        opposite = sp.Le if is_strict(relation) else sp.Lt
        return self.holds(opposite(relation.gts, relation.lts, evaluate=False))

    def at_most(self, small: Powers, large: Powers, with_room: bool = False) -> bool:
        """Whether small <= large; `with_room`, whether small <= c large for a constant c < 1."""
        floors = self._floors([quotient(large, small)], exact=True)
        return any(self._side(floor) in ((1,) if with_room else (0, 1)) for floor in floors)

    def dominated(self, small: Powers, larger: Sequence[Powers]) -> bool:
        """Whether small <= C max(larger), for a constant C that depends only on the exponents."""
        return bool(self._floors([without_numbers(quotient(large, small)) for large in larger], exact=False))

    def largest(self, terms: Sequence[Powers]) -> list[int]:
        """The places of the terms that the sum needs, up to a constant factor."""
        kept = [place for place, term in enumerate(terms) if term not in terms[:place]]
        for place in kept[::-1] if len(kept) <= _MOST_COMPARED else ():
            if self.dominated(terms[place], [terms[other] for other in kept if other != place]):
                kept.remove(place)
        return kept

    def inequality(self, monomial: Powers, strict: bool = False) -> sp.Rel:
        """`monomial <= 1` as one would write it: with positive powers, and whole ones if possible."""
        monomial = self.in_lowest_terms(monomial)
        below = {base: -a for base, a in monomial.items() if self.sign(a) == -1 and not base.is_number}
        small, large = combine((monomial, ONE), (below, ONE)), below
        if all(base.is_number for base in small):
            return (sp.Gt if strict else sp.Ge)(product(large), product(small), evaluate=False)
        if not large:
            large = {base: -a for base, a in small.items() if base.is_number}
            small = combine((small, ONE), (large, ONE))
        return (sp.Lt if strict else sp.Le)(product(small), product(large), evaluate=False)

    def positive_powers(self, positive: sp.Expr) -> Powers:
        """A positive product as a monomial. sympy may have written 1/(2 - a) as -1/(a - 2)."""
        signed = (
            (base, self.assumptions.require_sign(base, "A factor"), a) for base, a in powers(positive).items()
        )
        return combine(*((powers(base if sign > 0 else negated(base)), a) for base, sign, a in signed))

    def in_lowest_terms(self, monomial: Powers) -> Powers:
        """The positive power of the monomial that has the plainest exponents."""
        exponents = [a for base, a in monomial.items() if not base.is_number]
        scales = [a * sign for a in exponents if (sign := self.sign(a))]

        def length(scale: sp.Expr) -> tuple[int, int, str]:
            scaled = [tidy(a / scale) for a in exponents]
            return sum(len(str(a).lstrip("-")) for a in scaled), len(str(scale)), str(scale)

        if not scales:
            return monomial
        plainest = scales[0] if len(set(scales)) == 1 else min(scales, key=length)
        return combine((monomial, 1 / plainest))

    def _side(self, number: Powers) -> int | None:
        """The sign of the logarithm of a product of powers of numbers."""
        logs = {base: _log(base) for base in number}
        plain = sum(float(a) * logs[base] for base, a in number.items() if a.is_number)
        signs: set[int | None] = {0 if abs(plain) < 1e-12 else 1 if plain > 0 else -1}
        signs |= {self.sign(a if logs[base] > 0 else -a) for base, a in number.items() if not a.is_number}
        decided = signs - {0} or {0}
        return decided.pop() if len(decided) == 1 else None

    def _floors(self, terms: Sequence[Powers], exact: bool) -> list[Powers]:
        """Numbers that the largest of the terms is at least. Unless `exact`, they are all given as 1."""
        rows = numbered(terms, self._facts(terms, exact))
        while any(row.is_term for row in rows):
            bases = {base for row in rows for base in row.monomial if not (exact and base.is_number)}
            if not bases or not (exact or all(row.monomial for row in rows if row.is_term)):
                return [row.monomial for row in rows if row.is_term]
            if self.assumptions.effort.is_spent:
                break
            base = min(sp.ordered(bases), key=partial(self._pairs, rows))
            is_symbolic = not all(
                a.is_Rational for row in rows if base in row.monomial for a in row.monomial.values()
            )
            self.assumptions.effort.steps += (
                len(rows) // 4 + self._pairs(rows, base) * (_SYMBOLIC_STEP if is_symbolic else 1) * 4
            )
            try:
                rows = eliminate(rows, base, self.sign, weighted=False)
            except TooManyPairs:
                break
        return []

    def _pairs(self, rows: Sequence[Row], base: sp.Expr) -> int:
        signs = [self.sign(row.monomial[base]) for row in rows if base in row.monomial]
        return signs.count(1) * signs.count(-1)

    def _facts(self, terms: Sequence[Powers], exact: bool) -> list[Powers]:
        """Monomials that are at most 1, or unless `exact` at most a constant, and bear on the terms."""
        bases = list(dict.fromkeys(base for term in terms for base in term if not base.is_number))
        facts: list[Powers] = []
        for base in bases:
            for fact in (*(fact for fact in self._stated if base in fact), *self._facts_of(base)):
                if fact not in facts:
                    facts.append(fact)
                    bases += [other for other in fact if other not in bases and not other.is_number]
        if exact:
            return facts
        logs = [base for base in bases if isinstance(base, sp.log)]
        for log in logs:
            inside = powers(log.args[0])
            facts.append(combine(({log: ONE}, ONE), (inside, -1 / _MANY)))
            for other in logs:
                if other != log and self.at_most(inside, combine((powers(other.args[0]), _MANY))):
                    facts.append({log: ONE, other: -ONE})
        numbers = {base for term in terms for base in term if base.is_number}
        facts = [{base: a for base, a in fact.items() if not base.is_number} for fact in facts]
        return facts + [{base: -ONE if _log(base) > 0 else ONE} for base in sp.ordered(numbers)]

    def _facts_of(self, base: sp.Expr) -> list[Powers]:
        if base not in self._own_facts:
            self._own_facts[base] = []  # Working them out may lead back to this base.
            self._own_facts[base] = self._worked_out(base)
        return self._own_facts[base]

    def _worked_out(self, base: sp.Expr) -> list[Powers]:
        whole = {base: ONE}
        if isinstance(base, sp.log):
            floors = self._floors([powers(base.args[0])], exact=True)
            numbers = [product(floor) for floor in floors if self._side(floor) == 1]
            return [{sp.log(number): ONE, base: -ONE} for number in numbers if number.is_number][:1]
        if isinstance(base, sp.exp) and (sign := self.sign(base.args[0])):
            return [{base: -sign * ONE}]
        added, subtracted = signed_parts(base) if base.is_Add else (list(base.args), [])
        if not all(self.sign(part) == 1 for part in (*added, *subtracted) if isinstance(part, sp.Expr)):
            return []
        if isinstance(base, sp.Min) or (subtracted and len(added) == 1):
            return [quotient(whole, powers(part)) for part in added]
        if isinstance(base, sp.Max | sp.Add | sp.ceiling) and not subtracted:
            return [quotient(powers(part), whole) for part in added]
        return []


def _log(number: sp.Expr) -> float:
    return math.log(number.p) - math.log(number.q) if number.is_Rational else float(sp.log(digits(number)))


def _as_monomials(relation: sp.Rel) -> list[Powers]:
    """Monomials that are at most 1 where the relation holds."""
    added, subtracted = signed_parts(relation.gts - relation.lts)
    if not added or not subtracted:
        return []
    smaller = subtracted if all(part.is_positive for part in subtracted) else [sp.Add(*subtracted)]
    facts = [quotient(powers(part), powers(sp.Add(*added))) for part in smaller]
    return [fact for fact in facts if not any(base.is_negative for base in fact)]
