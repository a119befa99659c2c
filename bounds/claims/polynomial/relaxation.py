"""Terms as ratios of polynomials, with a new variable for each root, logarithm, exponential and so on.

The one invariant: take any point that meets the facts assumed so far, and give each new variable the true
value of the term that it stands for. Then every formula in `formulas` holds. A formula about a term that
may be undefined is guarded by the condition under which it is defined. So if the formulas cannot all hold,
there is no such point.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mat, fmpq_mpoly

from bounds.arithmetic import balls as arithmetic
from bounds.claims.basis import balls, solver
from bounds.claims.basis.budget import Budget
from bounds.claims.basis.facts import Fact
from bounds.claims.basis.solver import TRUE, Formula, all_of, any_of, implies, negation
from bounds.claims.basis.terms import POWERS, Largest, Smallest, Unsupported, subterms
from bounds.claims.polynomial.ratios import EACH_KIND, Ratio, evident_sign, over_one_bottom

_HIGHEST_ROOT = 12


class Pair(NamedTuple):
    """Where `guard` holds, value = exp(log). `term` is the value as a term, to read at sample points."""

    log: Ratio
    value: Ratio
    guard: Formula
    term: sp.Expr | None


class Relaxation:
    """Translates facts, and gathers what is known about the variables that it makes.

    Attributes:
        formulas: What holds.
        pairs: The logarithms and exponentials. lemmas.py says more about them.
        powers: The base, exponent and value of each power with a symbolic exponent.
        wholes: The terms that are whole numbers.
        is_exact: Whether the formulas say everything about their variables.
    """

    def __init__(self, exprs: Iterable[sp.Expr], budget: Budget) -> None:
        self.budget = budget
        self.formulas: list[Formula] = []
        self.pairs: dict[str, Pair] = {}
        self.powers: list[tuple[Ratio, Ratio, Ratio]] = []
        self.wholes: list[Ratio] = []
        self.is_exact = True
        self.symbols: dict[sp.Symbol, tuple[str, int]] = {}
        self._independent: list[Pair] = []
        self._values: dict[sp.Expr, Ratio] = {}
        self._roots: dict[tuple[sp.Expr, int], Ratio] = {}
        self._logs: dict[str, Ratio] = {}
        self._signs: dict[str, int | None] = {}
        self._counts = {"p": 0, "x": 0}
        self._degrees: dict[sp.Expr, int] = {}
        parts = [part for expr in exprs for part in subterms(expr)]
        # Beside logarithms, a high root is cheaper as an exponential than as a polynomial equation.
        highest = 6 if any(isinstance(part, sp.log) for part in parts) else _HIGHEST_ROOT
        for part in parts:
            if part.is_Pow and part.exp.is_Rational:
                degree = math.lcm(self._degrees.get(part.base, 1), part.exp.q)
                if degree <= highest:
                    self._degrees[part.base] = degree

    def assume(self, fact: Fact) -> None:
        fact = fact.tightened()
        gap = self.value(fact.gap)
        self.formulas.append(self.formula(fact))
        if fact.sign == ">":
            self._signs[str(gap.top)] = 1
            self._signs[str(-gap.top)] = -1

    def formula(self, fact: Fact) -> Formula:
        gap = self.value(fact.gap)
        if fact.is_inequality:
            return gap > 0 if fact.sign == ">" else gap >= 0
        return gap.equals(0) if fact.sign == "==" else negation(gap.equals(0))

    def value(self, expr: sp.Expr) -> Ratio:
        if expr not in self._values:
            self.budget.spend(0.1)
            self._values[expr] = self._translated(expr)
        return self._values[expr]

    def _name(self, positive: bool) -> str:
        kind = "p" if positive else "x"
        if self._counts[kind] == EACH_KIND:
            raise Unsupported("it has too many parts")
        name = f"{kind}{self._counts[kind]}"
        self._counts[kind] += 1
        if positive:
            self.formulas.append(f"(> {name} 0.0)")
        return name

    def _variable(self, positive: bool = False) -> Ratio:
        return Ratio.variable(self._name(positive))

    def _translated(self, expr: sp.Expr) -> Ratio:
        if expr.is_Rational:
            return Ratio.of(fmpq(expr.p, expr.q))
        if expr.is_Symbol:
            return self._symbol(expr)
        if expr.is_Add or expr.is_Mul:
            return reduce(add if expr.is_Add else mul, map(self.value, expr.args))
        if isinstance(expr, POWERS):
            return self._power(expr, *expr.args)
        if isinstance(expr, Largest | Smallest | sp.Abs):
            return self._extreme(expr)
        self.is_exact = False
        if expr is sp.E:
            return self._exp(Ratio.of(1), expr)
        if isinstance(expr, sp.exp):
            return self._exp(self.value(expr.args[0]), expr)
        if isinstance(expr, sp.log):
            return self._log(self.value(expr.args[0]), expr.args[0])
        return self._other(expr)

    def _symbol(self, symbol: sp.Symbol) -> Ratio:
        # A positive symbol is a power of its own root, which saves a variable.
        degree = self._degrees.get(symbol, 1) if symbol.is_positive else 1
        name = self._name(bool(symbol.is_positive))
        self.symbols[symbol] = (name, degree)
        self._roots[symbol, degree] = Ratio.variable(name)
        result = Ratio.variable(name) ** degree
        if symbol.is_nonnegative:
            self.formulas.append(result >= (1 if symbol.is_integer and symbol.is_positive else 0))
        if symbol.is_integer:
            self.wholes.append(result)
        return result

    def _extreme(self, expr: sp.Expr) -> Ratio:
        options = [self.value(part) for part in expr.args]
        if isinstance(expr, sp.Abs):
            options.append(-options[0])
        result = self._variable()
        self.formulas.append(any_of(*(result.equals(option) for option in options)))
        self.formulas += [result <= x if isinstance(expr, Smallest) else result >= x for x in options]
        return result

    def _other(self, expr: sp.Expr) -> Ratio:
        """A rounding, a circular function, or a term about which nothing is known here."""
        result = self._variable()
        self._enclose(result, expr)
        if isinstance(expr, sp.floor | sp.ceiling):
            inside = self.value(expr.args[0])
            error = inside - result if isinstance(expr, sp.floor) else result - inside
            self.formulas += [error >= 0, error < 1]
            self.wholes.append(result)
        elif isinstance(expr, sp.sin | sp.cos | sp.atan):
            x = self.value(expr.args[0])
            self.formulas.append(result**2 <= (fmpq(5, 2) if isinstance(expr, sp.atan) else 1))
            if isinstance(expr, sp.cos):
                self.formulas.append(2 * result >= 2 - x**2)
            else:
                # On the right of 0, both lie between x - x^3/3 and x; and both are odd.
                self.formulas += [result**2 <= x**2, 3 * x * result >= 3 * x**2 - x**4]
        elif expr.is_nonnegative:
            self.formulas.append(result >= 0)
        return result

    def _enclose(self, variable: Ratio, expr: sp.Expr | None) -> None:
        """Pin a constant between two fractions."""
        if expr is not None and not expr.free_symbols:
            try:
                low, high = enclosure(expr)
            except balls.NoValue:
                return
            self.formulas += [variable >= low, variable <= high]

    def _sign(self, polynomial: fmpq_mpoly) -> int | None:
        """1 or -1, if the formulas so far show that the polynomial has that strict sign."""
        if (evident := evident_sign(polynomial)) is not None:
            return evident or None
        key = str(polynomial)
        if key not in self._signs:
            self._signs[key] = None
            for sign in (1, -1):
                otherwise = Ratio(polynomial) * sign <= 0
                if solver.check([*self.formulas, otherwise], "cells", 5, self.budget).impossible:
                    self._signs[key] = sign
                    break
        return self._signs[key]

    def _positive_factors(self, polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]] | None:
        """The polynomial as a number, not 0, times powers of positive polynomials, if it is one."""
        if polynomial.is_zero():
            return None
        number, factors = polynomial.factor()
        positive = []
        for factor, power in factors:
            sign = self._sign(factor)
            if sign is None:
                whole_sign = self._sign(polynomial) if len(factors) > 1 else None
                return None if whole_sign is None else (fmpq(whole_sign), [(polynomial * whole_sign, 1)])
            number *= sign**power
            positive.append((factor * sign, int(power)))
        return number, positive

    def _reciprocal(self, ratio: Ratio) -> Ratio:
        factored = self._positive_factors(ratio.top)
        if factored is None:
            result = self._variable()
            self.formulas.append(any_of(ratio.equals(0), (result * ratio).equals(1)))
            return result
        number, factors = factored
        parts = [Ratio.reciprocal_of_positive(factor) ** power for factor, power in factors]
        return reduce(mul, parts, Ratio(ratio.bottom) * (1 / number))

    def _whole_power(self, ratio: Ratio, power: int) -> Ratio:
        return ratio**power if power >= 0 else self._reciprocal(ratio) ** -power

    def _power(self, expr: sp.Expr, base: sp.Expr, exponent: sp.Expr) -> Ratio:
        inside = self.value(base)
        degree = self._degrees.get(base, 1)
        if exponent.is_Integer and abs(exponent) <= 24:
            return self._whole_power(inside, exponent.p)
        if exponent.is_Rational and degree % exponent.q == 0 and abs(exponent * degree) <= 36:
            return self._whole_power(self._root(base, degree), int(exponent * degree))
        self.is_exact = False
        raised = self.value(exponent)
        log = raised * self._log(inside, base)
        if self._sign(inside.top) == 1:
            result = self._exp(log, expr)
        else:
            result = self._variable()
            self._pair(Pair(log, result, inside > 0, expr))
            self.formulas.append(implies(all_of(inside.equals(0), raised > 0), result.equals(0)))
            self.formulas.append(implies(raised.equals(0), result.equals(1)))
        self.powers.append((inside, raised, result))
        return result

    def _root(self, base: sp.Expr, degree: int) -> Ratio:
        if (base, degree) not in self._roots:
            inside = self.value(base)
            positive = evident_sign(inside.top) == 1
            root = self._variable(positive)
            self.formulas.append(implies(inside >= 0, all_of(root >= 0, (root**degree).equals(inside))))
            self._roots[base, degree] = root
        return self._roots[base, degree]

    def _pair(self, pair: Pair) -> None:
        if pair.log.constant != 0 and pair.value.key not in self.pairs:
            self.pairs[pair.value.key] = pair
            self.formulas.append(implies(pair.guard, pair.value > 0))
            # log(v) has the sign of v - 1.
            self.formulas.append(implies(pair.guard, solver.iff(pair.log > 0, pair.value > 1)))
            self.formulas.append(implies(pair.guard, solver.iff(pair.log < 0, pair.value < 1)))

    def _log(self, ratio: Ratio, term: sp.Expr) -> Ratio:
        """The logarithm of a product of positive factors is the sum of their logarithms."""
        if ratio.key in self.pairs and self.pairs[ratio.key].guard == TRUE:
            return self.pairs[ratio.key].log
        factored = self._positive_factors(ratio.top)
        if factored is None or factored[0] < 0:
            if ratio.key not in self._logs:
                self._logs[ratio.key] = self._variable()
                self._pair(Pair(self._logs[ratio.key], ratio, ratio > 0, term))
            return self._logs[ratio.key]
        number, factors = factored
        parts = [(Ratio(factor), power, None) for factor, power in factors]
        parts += [(Ratio(factor), -power, None) for factor, power in ratio.factors.values()]
        parts += [(Ratio.of(prime), power, sp.Integer(prime)) for prime, power in prime_powers(number)]
        result = Ratio.of(0)
        for factor, power, constant in parts:
            result += self._log_of_factor(factor, term if factor.key == ratio.key else constant) * power
        self._pair(Pair(result, ratio, TRUE, term))
        return result

    def _log_of_factor(self, factor: Ratio, term: sp.Expr | None) -> Ratio:
        known = self.pairs.get(factor.key)
        if known is not None and known.guard == TRUE:
            return known.log
        if factor.key not in self._logs:
            result = self._logs[factor.key] = self._variable()
            self._enclose(result, None if term is None else sp.log(term, evaluate=False))
            self._independent.append(Pair(result, factor, TRUE, term))
            self._pair(self._independent[-1])
        return self._logs[factor.key]

    def _exp(self, log: Ratio, term: sp.Expr) -> Ratio:
        """The exponential of a combination of known logarithms is a product of powers of known values."""
        weights = _combination(log, [pair.log for pair in self._independent]) or []
        degree = math.lcm(*(int(weight.q) for weight in weights))
        powers = [int(weight * degree) for weight in weights]
        product = None
        if weights and degree <= 6 and sum(map(abs, powers)) <= 24:
            values = (pair.value for pair in self._independent)
            product = reduce(mul, map(self._whole_power, values, powers))
        if product is not None and degree == 1:
            self._pair(Pair(log, product, TRUE, term))
            return product
        result = self._variable(positive=True)
        self._enclose(result, term)
        pair = Pair(log, result, TRUE, term)
        if log.constant == 0:
            self.formulas.append(result.equals(1))
        elif product is not None:
            self.formulas.append((result**degree).equals(product))
        elif not weights:
            self._independent.append(pair)
        self._pair(pair)
        return result


def _combination(target: Ratio, known: list[Ratio]) -> list[fmpq] | None:
    """Fractions w with target = sum of w_i known_i, identically."""
    tops, _ = over_one_bottom([*known, target])
    columns = [top.to_dict() for top in tops]
    monomials = list(dict.fromkeys(monomial for column in columns for monomial in column))
    if not known or not monomials:
        return None
    reduced, rank = fmpq_mat([[column.get(row, 0) for column in columns] for row in monomials]).rref()
    weights = [fmpq(0)] * len(known)
    for row in range(rank):
        pivot = next(place for place in range(len(columns)) if reduced[row, place] != 0)
        if pivot == len(known):
            return None
        weights[pivot] = reduced[row, len(known)]
    return weights


def prime_powers(number: fmpq) -> list[tuple[int, int]]:
    """A positive fraction as a product of powers. A large factor may stay unsplit."""
    above = sp.factorint(int(number.p), limit=1000, use_rho=False, use_pm1=False)
    below = sp.factorint(int(number.q), limit=1000, use_rho=False, use_pm1=False)
    return [(int(p), k) for p, k in above.items()] + [(int(p), -k) for p, k in below.items()]


def enclosure(constant: sp.Expr, bits: int = 30) -> tuple[fmpq, fmpq]:
    """Two short fractions between which a constant lies."""
    # The higher precision is for the logarithm of a difference whose terms nearly cancel.
    for working_bits in (128, 4096):
        with suppress(balls.NoValue):
            with arithmetic.precision(working_bits):
                ball = balls.value(constant, {})
            if isinstance(ball, fmpq):
                return ball, ball
            with arithmetic.precision(bits):
                return balls.fraction(ball.lower()), balls.fraction(ball.upper())
    raise Unsupported("a constant in it cannot be worked out")
