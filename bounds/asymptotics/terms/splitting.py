"""A formula as a sum of monomials in some symbols, up to a constant factor.

A root of a sum and a maximum split into terms. A minimum, or a sum below the line, splits into alternatives,
of which the least counts. What holds none of the symbols stays whole, and so does a logarithm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import sympy as sp

from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.integrals import integrated
from bounds.asymptotics.terms.monomials import (
    Powers,
    combine,
    negated,
    powers,
    product,
    quotient,
    signed_parts,
    tidy,
)
from bounds.asymptotics.terms.split import Split, Unsplittable, edge, loose
from bounds.language import printing
from bounds.language.algebra import MOST_UNROLLED_STAGES, apply, power, unroll
from bounds.language.symbols import free_symbols

MOST_ALTERNATIVES = 16
ONE, TWO = sp.S.One, sp.Integer(2)


@dataclass
class Splitter:
    """Splits formulas in the `symbols`. It tells `known` which brackets and logarithms must be positive.

    Attributes:
        whole: The formula of which the others are parts.
        stand_in: Gives a simpler formula of the same order for a part of no known kind, or None.
        geometric: For each (1 - x)^T that was taken as exp(-x T), the T of that x T.
        losses: Where constraints were tightened by a constant factor: in a "sum", or in a "difference".
    """

    symbols: Sequence[sp.Symbol]
    known: Dominance
    whole: sp.Expr
    stand_in: Callable[[sp.Expr], sp.Expr | None] = lambda _: None
    geometric: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    losses: set[str] = field(default_factory=set)

    @cached_property
    def exponents(self) -> set[sp.Symbol]:
        """The symbols in the exponents of powers. Constant factors may depend on them."""
        powered = [part for part in self.whole.atoms(sp.Pow) if not self.holds(part.exp)]
        return {x for part in powered for x in free_symbols(part.exp)}

    @cached_property
    def bases(self) -> set[sp.Symbol]:
        """The symbols that stand outside exponents."""
        return _outside_exponents(self.whole)

    def holds(self, expr: sp.Expr) -> bool:
        """Whether the formula has one of the symbols."""
        return not free_symbols(expr).isdisjoint(self.symbols)

    def split(self, expr: sp.Expr, by: sp.Expr = ONE) -> list[Split]:
        """The alternatives for expr^by."""
        try:
            found = self._split(expr, by)
        except Unsplittable:
            if isinstance(expr, sp.Sum) or (simpler := self.stand_in(expr)) is None:
                raise
            found = [replace(split, exact=False, slack=sp.oo) for split in self._split(simpler, by)]
        if len(found) > MOST_ALTERNATIVES:
            raise ValueError(f"its minima and brackets make more than {MOST_ALTERNATIVES} alternatives")
        return found

    def _split(self, expr: sp.Expr, by: sp.Expr) -> list[Split]:
        if not self.holds(expr) or expr.is_Symbol:
            return [Split((combine((self.positive(expr), by)),))]
        if isinstance(expr, sp.log):
            apart = self._apart(expr)
            return [Split(({expr: by},))] if apart == expr else self.split(apart, by)
        if isinstance(expr, sp.exp):
            return [Split(({sp.E: expr.args[0] * by},))]
        if expr.is_Mul:
            return self._product(expr, by)
        if expr.is_Pow and not self.holds(expr.exp):
            return self.split(expr.base, tidy(expr.exp * by))
        if expr.is_Pow and not self.holds(expr.base):
            return [Split(({base: a * expr.exp * by for base, a in self.positive(expr.base).items()},))]
        if expr.is_Pow and (decay := self._decay(expr.base, expr.exp * by)):
            return decay
        if isinstance(expr, sp.Sum):
            return [self._raised(split, by, expr) for split in self._over_indices(expr)]
        if isinstance(expr, sp.Integral) and len(expr.limits) == 1:
            return [
                self._raised(split, by, expr)
                for split in self._integral(expr, expr.function, *expr.limits[0])
            ]
        if isinstance(expr, sp.ceiling):
            return [replace(split, exact=False) for split in self.split(expr.args[0] + 1, by)]
        if isinstance(expr, sp.floor):
            return self._floor(expr, by)
        if isinstance(expr, sp.Min | sp.Max):
            return self._extreme(expr, by)
        if expr.is_Add:
            return self._sum(expr, by)
        raise Unsplittable(expr)

    def positive(self, expr: sp.Expr) -> Powers:
        """A product that is free of the symbols, with bases that are positive or now needed to be."""
        sign, monomial = self._signed(expr)
        if sign < 0:
            raise Unsplittable(expr, "is negative, and only positive terms have an order")
        return monomial

    def _signed(self, expr: sp.Expr) -> tuple[int, Powers]:
        sign, factors = 1, []
        for factor in sp.Mul.make_args(expr):
            base, a = factor.args if factor.is_Pow else (factor, ONE)
            if base.is_Mul or base.is_Pow:
                found, inner = self._signed(base)
            else:
                found = self._sign(base, may_assume=not a.is_even or a < 0)
                inner = powers(negated(base) if found < 0 else base if found else apply(sp.Abs, base))
            if found < 0 and not a.is_Integer:
                raise Unsplittable(factor, "is a root of something negative")
            sign *= -1 if found < 0 and a.is_odd else 1
            factors.append((inner, a))
        return sign, combine(*factors)

    def _sign(self, base: sp.Expr, may_assume: bool) -> int:
        """1 or -1; or 0 if it is unknown, and does not matter."""
        if isinstance(base, sp.Abs | sp.Sum | sp.Max | sp.Min) or base.has(sp.Indexed):
            return 1
        if sign := self.known.sign(base):
            return sign
        if base.is_Add and free_symbols(base) <= self.exponents:
            return self.known.assumptions.require_sign(base, f"The sign of {printing.text(base)}")
        if not may_assume:
            return 0
        if isinstance(base, sp.log):
            self.known.need(self.known.inequality(quotient({}, self.positive(base.args[0])), strict=True))
        elif logs := self._added_logs(base):
            for log in logs:
                self.known.need(self.known.inequality(quotient({}, self.positive(log.args[0]))))
        else:
            added, subtracted = signed_parts(base)
            sides = (sp.Add(*subtracted), sp.Add(*added))
            self.known.need(sp.Lt(*sides, evaluate=False))
        return 1

    def _added_logs(self, total: sp.Expr) -> list[sp.Expr]:
        """The logarithms of a sum such as d + b log(1/delta), which is positive if none is negative."""
        terms = sp.Add.make_args(total)
        doubtful = [factor for term in terms for factor in sp.Mul.make_args(term) if not factor.is_positive]
        are_plain = all(isinstance(log, sp.log) and log.args[0].is_positive for log in doubtful)
        if not (are_plain and any(term.is_positive for term in terms)):
            return []
        may_be_small = any(self.known.at_most(powers(log.args[0]), {}) for log in doubtful)
        return [] if may_be_small else doubtful

    def _floor(self, expr: sp.Expr, by: sp.Expr) -> list[Split]:
        """From 1 on, a number is at most twice its floor. Below that the floor is 0, and cannot divide."""
        inside = self._monomial(expr.args[0], expr)
        if self._direction(by, expr) < 0:
            return [loose(combine((inside, by)), constraints=(quotient({}, inside),), slack=power(TWO, -by))]
        if not self.known.at_most({}, inside):
            raise Unsplittable(expr, "may be 0")
        return [loose(combine((inside, by)))]

    def _apart(self, log: sp.Expr) -> sp.Expr:
        """log(x^d y) as d log(x) + log(y), so that the factor d is not taken for a constant."""
        factors = powers(log.args[0])
        raised = {base: a for base, a in factors.items() if not a.is_number}
        signs = [self.known.sign(a) for a in raised.values()]
        if not raised or not all(signs) or any(map(self.holds, raised.values())):
            return log
        terms = [s * a * apply(sp.log, base**s) for (base, a), s in zip(raised.items(), signs, strict=True)]
        return sp.Add(*terms, apply(sp.log, product(quotient(factors, raised))))

    def _product(self, expr: sp.Expr, by: sp.Expr) -> list[Split]:
        varying = [factor for factor in expr.args if self.holds(factor)]
        sign, coefficient = self._signed(sp.Mul(*(f for f in expr.args if f not in varying)))
        if sign < 0:
            brackets = [f for f in varying if isinstance(f, sp.log) or (f.is_Add and signed_parts(f)[1])]
            if not brackets:
                raise Unsplittable(expr, "is negative, and only positive terms have an order")
            varying[varying.index(brackets[0])] = negated(brackets[0])
        found = [Split((combine((coefficient, by)),))]
        for factor in varying:
            found = [first.times(second) for second in self.split(factor, by) for first in found]
        return found

    def _direction(self, by: sp.Expr, expr: sp.Expr) -> int:
        return self.known.assumptions.require_sign(by, f"The order of a power of {printing.text(expr)}")

    def _added(self, parts: Sequence[sp.Expr], by: sp.Expr) -> list[Split]:
        """The alternatives for the sum of the powers of the parts."""
        splits = (self.split(part, by) for part in parts)
        return reduce(lambda firsts, seconds: [a.plus(b) for a in firsts for b in seconds], splits)

    def _extreme(self, expr: sp.Expr, by: sp.Expr) -> list[Split]:
        parts = [part for part in expr.args if part != 0]
        if isinstance(expr, sp.Max) == (self._direction(by, expr) > 0):
            found = self._added(parts, by)
        else:
            found = [split for part in parts for split in self.split(part, by)]
        return [replace(split, exact=False) for split in found]

    def _sum(self, expr: sp.Expr, by: sp.Expr) -> list[Split]:
        added, subtracted = self.signed_terms(expr)
        if subtracted:
            return self._difference(expr, added, subtracted, by)
        if by == 1:
            return self._added(added, by)
        if by.is_polynomial() and by.is_positive and by.free_symbols & self.bases:
            raise Unsplittable(
                power(expr, by), "is a power of a sum that grows exponentially with its exponent"
            )
        found = self._extreme(sp.Max(*added, evaluate=False), by)
        # (a + b)^p is at most a^p + b^p for p up to 1, and 2^p times that beyond.
        is_small = self._direction(by, expr) < 0 or self.known.sign(1 - by) == 1
        slack = ONE if is_small else power(sp.Integer(len(added)), by - 1 if by.is_number else by)
        return [replace(split, slack=split.slack * slack) for split in found]

    def signed_terms(self, expr: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """The terms that a sum adds and subtracts. One with a bracket or a logarithm can take either sign."""
        added, subtracted = signed_parts(expr)
        for term in list(subtracted):
            factors = sp.Mul.make_args(term)
            if any(self._turns(f) for f in factors if self.holds(f)):
                subtracted.remove(term)
                added.append(-term)
        return added, subtracted

    def _turns(self, factor: sp.Expr) -> bool:
        if isinstance(factor, sp.log):
            return self.known.at_most(powers(factor.args[0]), {})
        return bool(factor.is_Add and signed_parts(factor)[1])

    def constraints(self, relation: sp.Rel) -> list[Powers]:
        """Monomials that make the relation hold when each is at most 1, and lose only a constant factor."""
        added, subtracted = signed_parts(relation.gts - relation.lts)
        small, large = sp.Add(*subtracted), sp.Add(*added)
        if not subtracted and large.is_positive:
            return []
        if not added or not subtracted:
            raise Unsplittable(relation)
        smalls = small.args if isinstance(small, sp.Max) else [small]
        larges = large.args if isinstance(large, sp.Min) else [large]
        found = []
        for ratio in (a / b for a in smalls for b in larges):
            first, *others = self.split(ratio)
            if others or first.constraints or first.slack == sp.oo:
                raise Unsplittable(relation)
            shares = powers(len(first.terms) * first.slack)
            self.losses |= {"sum"} if shares else set()
            found += [combine((term, ONE), (shares, ONE)) for term in first.terms]
        return found

    def _monomial(self, expr: sp.Expr, whole: sp.Expr) -> Powers:
        first, *others = self.split(expr)
        if others or len(first.terms) != 1 or not first.exact:
            raise Unsplittable(whole, "has a negative term that may cancel the others")
        return first.terms[0]

    def _decay(self, base: sp.Expr, by: sp.Expr) -> list[Split]:
        """(1 - x)^T is at most exp(-x T), and at least exp(-2 x T) for x up to 1/2."""
        added, subtracted = signed_parts(base)
        if added != [1] or len(subtracted) != 1 or by.is_number or self._direction(by, base) < 0:
            return []
        (x,) = subtracted
        self.geometric[x * by] = by
        return [loose({sp.E: -x * by}, constraints=(self._monomial(x, base),))]

    def _difference(
        self, expr: sp.Expr, added: list[sp.Expr], subtracted: list[sp.Expr], by: sp.Expr
    ) -> list[Split]:
        """P - Q is of the order of P, but for the edge where they are nearly equal."""
        if decay := self._decay(expr, by):
            return decay
        if len(subtracted) > 1 or not added or (by.free_symbols & self.bases):
            raise Unsplittable(expr, "has negative terms that may cancel the others")
        if len(added) > 1:
            # A term with a partner that is known to be larger makes a difference of its own.
            for partner in added if by == 1 else ():
                if self.known.at_most(self._monomial(subtracted[0], expr), powers(partner)):
                    others = self._added([part for part in added if part != partner], by)
                    pair = self._difference(partner - subtracted[0], [partner], subtracted, by)
                    return [first.plus(second) for first in others for second in pair]
            raise Unsplittable(expr, "has a negative term that may cancel the others")
        large, small = self._monomial(added[0], expr), self._monomial(subtracted[0], expr)
        share, term = quotient(small, large), combine((large, by))
        if self._direction(by, expr) < 0:
            half = combine((share, ONE), ({TWO: ONE}, ONE))
            if self.known.at_most(share, {}, with_room=True):
                return [loose(term, slack=power(TWO, -by) if self.known.at_most(half, {}) else sp.oo)]
            self.losses.add("difference")
            return [loose(term, constraints=(half,), slack=power(TWO, -by))]
        if self.known.at_most(share, {}, with_room=True):
            return [loose(term)]
        return [loose(term, constraints=(share,)), edge(share)]

    def _raised(self, split: Split, by: sp.Expr, expr: sp.Expr) -> Split:
        if by == 1:
            return split
        if self._direction(by, expr) < 0 and (len(split.terms) != 1 or isinstance(expr, sp.Integral)):
            raise Unsplittable(expr, "stands below the line")
        slack = split.slack if self.known.sign(1 - by) == self.known.sign(by) else sp.oo
        return replace(
            split, terms=tuple(combine((term, by)) for term in split.terms), exact=False, slack=slack
        )

    def _integral(
        self, integral: sp.Expr, function: sp.Expr, u: sp.Symbol, low: sp.Expr, high: sp.Expr
    ) -> list[Split]:
        inner, *others = replace(self, symbols=[u, *self.symbols]).split(function)
        if others or inner.constraints or high.is_infinite:
            raise Unsplittable(integral)
        ends = (None if low == 0 else self._monomial(low, integral), self._monomial(high, integral))
        terms = [integrated(term, u, *ends, self.known) for term in inner.terms]
        if ends[0] is None:
            return [loose(*terms, slack=sp.oo)]
        share = quotient(ends[0], ends[1])
        return [loose(*terms, constraints=(share,), slack=sp.oo), edge(share)]

    def _over_indices(self, total: sp.Sum) -> list[Split]:
        (index, first, last), *outer = total.limits
        if self.holds(sp.Tuple(*total.limits)):
            if outer or first != 1 or total.has(sp.Indexed):
                raise Unsplittable(total, "is a sum whose length varies, and that has no closed form here")
            # A sum of powers up to T has the order of their integral up to 2 T.
            u = sp.Dummy(positive=True)
            found = self._integral(total, total.function.xreplace({index: u}), u, ONE, 2 * last)[0]
            return [replace(found, constraints=(quotient({}, self._monomial(last, total)),))]
        if (written_out := unroll(total)) is not None:
            return self.split(written_out)
        inner, *others = self.split(total.function)
        if others or any(product(constraint).has(*total.variables) for constraint in inner.constraints):
            raise Unsplittable(total)
        return [replace(inner, terms=tuple(self._summed(term, total) for term in inner.terms))]

    def _summed(self, term: Powers, total: sp.Sum) -> Powers:
        """The sum of one term over the indices, whose factor in the symbols must be the same for all."""
        varying = {base: a for base, a in term.items() if self.holds(base) or self.holds(a)}
        if not product(varying).has(*total.variables):
            return varying | {sp.Sum(product(quotient(term, varying)), *total.limits): ONE}
        if (leading := self.stand_in(sp.Sum(product(term), *total.limits))) is None:
            raise Unsplittable(
                total, f"has stages that differ, so set how many, up to {MOST_UNROLLED_STAGES}"
            )
        return powers(leading)


def _outside_exponents(expr: sp.Basic) -> set[sp.Symbol]:
    parts = expr.args[:1] if expr.is_Pow else expr.args
    return {expr} if expr.is_Symbol else set().union(*map(_outside_exponents, parts))


def exponential_part(term: Powers, splitter: Splitter) -> tuple[Powers, Powers | None]:
    """(A, E) such that the term is A exp(-E), for a positive monomial E; None without an exponential."""
    rest, parts = {}, []
    for base, a in term.items():
        pieces = sp.Add.make_args(sp.expand_mul(a)) if splitter.holds(a) else (a,)
        varying = sp.Add(*filter(splitter.holds, pieces))
        rest[base] = a if varying == 0 else sp.Add(*pieces) - varying
        parts += [] if varying == 0 else [-tidy(varying) * apply(sp.log, base)]
    if not parts:
        return term, None
    exponent = parts[0] if len(parts) == 1 else sp.factor_terms(sp.Add(*parts))
    for log in exponent.atoms(sp.log):
        if not splitter.holds(log):
            splitter.known.assumptions.require_sign(log, f"Whether {printing.text(product(term))} falls")
    try:
        first, *others = splitter.split(exponent)
    except Unsplittable:
        raise Unsplittable(product(term), "is not an exponential that falls") from None
    if (
        others
        or len(first.terms) != 1
        or not first.exact
        or any(map(splitter.holds, first.terms[0].values()))
    ):
        raise Unsplittable(product(term), "has an exponent that is not a product of powers")
    return combine((rest, ONE)), first.terms[0]
