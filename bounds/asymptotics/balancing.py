"""Balancing: the best values of some symbols, the rate that results, and its regimes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic

import sympy as sp

from bounds.asymptotics.minima.chernoff import chernoff_choice
from bounds.asymptotics.minima.programme import Choices, NothingToBalance, Programme, RateTerm
from bounds.asymptotics.minima.tuning import Tuning, tune
from bounds.asymptotics.orders import listed_names, uniform_in
from bounds.asymptotics.terms.brackets import opened
from bounds.asymptotics.terms.cases import Case, Join, in_cases
from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.logarithms import positive_logs
from bounds.asymptotics.terms.monomials import product, quotient, total
from bounds.asymptotics.terms.signs import Assume, Assumptions, UndecidedSign, one_sided
from bounds.asymptotics.terms.split import Split
from bounds.language import printing
from bounds.language.algebra import apply, substitute
from bounds.language.operators import Infimum, Minimum
from bounds.language.symbols import find_name, names, symbol
from bounds.values.assignment import AnyFormula, BrokenCondition, subs

_MOST_SIMPLIFIED = 8


@dataclass(frozen=True)
class Step:
    """One line of a derivation: what is done, and the formulas that it gives."""

    words: str
    formulas: tuple[sp.Basic, ...] = ()
    depth: int = 0
    is_a_rate: bool = False

    def __str__(self) -> str:
        return "  " * self.depth + f"{self.words} {';  '.join(map(printing.text, self.formulas))}".strip()

    def latex(self) -> str:
        """The step as maths."""
        formulas = r",\quad ".join(map(printing.latex, self.formulas))
        words = "".join(
            rf"\char{ord(letter)}{{}}" if letter in "\\{}$&#^_%~<>|" else letter for letter in self.words
        )
        return r"\quad" * self.depth + rf"\text{{{words}}}\quad {formulas}"


@dataclass(frozen=True, repr=False)
class Regime(Generic[AnyFormula]):
    """A range of the parameters in which one term of the rate is the largest.

    Attributes:
        conditions: The inequalities that bound the range. There are none if this is the only regime.
        rate: That term.
        choices: The value of each tuned symbol there.

    Examples:
        >>> best = bounds.parse("1/(eta T) + eta").balance("eta", assume="eta <= 1/L")
        >>> for regime in best.regimes:
        ...     print(regime)
        If L^2 <= T: T^(-1/2), at eta = T^(-1/2)
        If T <= L^2: L/T, at eta = 1/L
    """

    conditions: tuple[sp.Rel, ...]
    rate: AnyFormula
    choices: Mapping[str, AnyFormula]

    def __repr__(self) -> str:
        where = " and ".join(map(printing.text, self.conditions))
        choices = ", ".join(f"{name} = {choice}" for name, choice in self.choices.items())
        return f"{f'If {where}: ' * bool(where)}{self.rate}, at {choices}"


@dataclass(frozen=True, repr=False)
class Balance(Generic[AnyFormula]):
    """The best values of some symbols, and the bound there. Both are right up to constant factors.

    Such a factor depends only on the numbers in the formula and on the symbols in its exponents.

    Attributes:
        choices: For each tuned symbol, the value at which the largest term is least.
        rate: The order of the bound there, with the values that were set but no other numerical factor.
        regimes: Where each term of the rate is the largest, with the choices there. If there are more than 8,
            each has the general choices, and the condition that its term is the largest.
        steps: The derivation.
        minimisers: The exact minimisers where one weighted mean balances all the terms; else `choices`.
        attained: The bound itself at `minimisers`, with its constants. Ask this one for values and samples.

    Examples:
        >>> best = bounds.parse("4/h + h/n").balance("h")
        >>> print(best.minimiser, best.rate, best.attained, sep=";  ")
        2 sqrt(n);  n^(-1/2);  4 n^(-1/2)
    """

    choices: Mapping[str, AnyFormula]
    rate: AnyFormula
    regimes: tuple[Regime[AnyFormula], ...]
    steps: tuple[Step, ...]
    minimisers: Mapping[str, AnyFormula]
    attained: AnyFormula

    @property
    def tuned(self) -> str:
        """The names of the tuned symbols."""
        return ", ".join(self.choices)

    @property
    def choice(self) -> AnyFormula:
        """The choice, where one symbol is tuned."""
        return self._only(self.choices, "choices")

    @property
    def minimiser(self) -> AnyFormula:
        """The minimiser, where one symbol is tuned."""
        return self._only(self.minimisers, "minimisers")

    @property
    def conditions(self) -> tuple[sp.Rel, ...]:
        """The inequalities under which the result holds."""
        return self.attained.conditions

    def _only(self, values: Mapping[str, AnyFormula], attribute: str) -> AnyFormula:
        if len(values) > 1:
            raise ValueError(f"{self.tuned} are all tuned. Take one of them from `{attribute}`, by its name.")
        return next(iter(values.values()))

    def __repr__(self) -> str:
        return "\n".join(map(str, self.steps))

    def _repr_latex_(self) -> str:
        lines = r"\\".join(f"&{step.latex()}" for step in self.steps)
        return rf"$\displaystyle\begin{{aligned}}{lines}\end{{aligned}}$"


def balance(
    bound: AnyFormula, tuned: Iterable[str] | str, assume: Assume, join: Join[AnyFormula]
) -> Balance[AnyFormula]:
    """See `Bound.balance`."""
    bound, symbols = uniform_in(_opened(bound, listed_names(tuned)), tuned)
    cases = in_cases(partial(_balanced, symbols=symbols, join=join), [bound], assume)
    return _joined(cases, join)


def _opened(bound: AnyFormula, tuned: Sequence[str]) -> AnyFormula:
    """The bound without an infimum over a tuned symbol. The range of that becomes its conditions."""
    for least in sp.ordered(bound.expr.atoms(Infimum, Minimum)):
        ((index, low, high),) = least.limits
        x, outer = symbol(index.name), sp.Dummy(positive=True)
        is_tuned = any(find_name(name, [x.name]) for name in tuned) and x.name not in bound.free
        if is_tuned and bound.expr.xreplace({least: outer}).diff(outer).is_positive:
            ends = [sp.Le(a, b, evaluate=False) for a, b in ((low, x), (x, high)) if a != 0 and b != sp.oo]
            expr = bound.expr.xreplace({least: least.function.xreplace({index: x})})
            return _opened(replace(bound, expr=expr, conditions=(*bound.conditions, *ends)), tuned)
    return bound


def _balanced(
    about: Sequence[AnyFormula], assumptions: Assumptions, symbols: list[sp.Symbol], join: Join[AnyFormula]
) -> Balance[AnyFormula]:
    (bound,) = about
    if len(symbols) == 1 and (choice := chernoff_choice(bound.expr, symbols[0], assumptions)) is not None:
        return _at_minimiser(bound, symbols[0], choice, assumptions)
    try:
        tuning = tune(bound.expr, symbols, assumptions)
    except (UndecidedSign, NothingToBalance):
        raise
    except ValueError as error:
        reason = str(error).rstrip(".")
        raise ValueError(f"Cannot balance {', '.join(map(str, symbols))}: {reason}.") from None
    found = [_Writer(bound, assumptions, tuning, *pair).balance() for pair in tuning.solved]
    if len(found) == 1:
        return found[0]
    cases = []
    for best in found:
        others = [
            sp.Le(best.rate.expr, other.rate.expr, evaluate=False) for other in found if other is not best
        ]
        cases.append(Case(tuple(others), best))

    def smallest(parts: list[AnyFormula]) -> AnyFormula:
        conditions = tuple(dict.fromkeys(condition for part in parts for condition in part.conditions))
        return replace(parts[0], expr=apply(sp.Min, *(part.expr for part in parts)), conditions=conditions)

    rate, attained = smallest([best.rate for best in found]), smallest([best.attained for best in found])
    return replace(_joined(cases, join), rate=rate, attained=attained)


def _at_minimiser(
    bound: AnyFormula, x: sp.Symbol, value: sp.Expr, assumptions: Assumptions
) -> Balance[AnyFormula]:
    """The answer where the exact minimiser is known, and meets all the constraints."""
    conditions = tuple(relation for relation in assumptions.relations if not relation.has(x))
    tuned = replace(bound, conditions=conditions, given={**bound.given, x.name: value}, left="")
    attained = replace(tuned, expr=substitute(bound.expr, {x: value}))
    rate = replace(attained, expr=attained.expr.as_coeff_Mul()[1]) if attained.free else attained
    choices = {x.name: replace(tuned, expr=value, quantity=x.name, constants=())}
    steps = (
        Step("The exponent is least at:", _equations(choices)),
        Step("There the bound is:", (attained.expr,)),
    )
    return Balance(choices, rate, (Regime((), rate, choices),), steps, choices, attained)


def _joined(cases: Sequence[Case[Balance[AnyFormula]]], join: Join[AnyFormula]) -> Balance[AnyFormula]:
    """One answer that holds those of all the cases."""
    answered = [(case.conditions, case.answer) for case in cases if case.answer is not None]
    first = answered[0][1]
    if not cases[0].conditions:
        return first

    def part(pick: Callable[[Balance[AnyFormula]], AnyFormula]) -> AnyFormula:
        return join([(conditions, pick(best)) for conditions, best in answered])

    def by_name(pick: Callable[[Balance[AnyFormula]], Mapping[str, AnyFormula]]) -> dict[str, AnyFormula]:
        return {name: part(lambda best, name=name: pick(best)[name]) for name in first.choices}  # type: ignore[misc]

    steps = []
    for case in cases:
        inner = [Step(case.reason)] if case.answer is None else case.answer.steps
        steps += [Step("If", case.conditions), *(replace(step, depth=step.depth + 1) for step in inner)]
    regimes = [
        replace(regime, conditions=(*conditions, *regime.conditions))
        for conditions, best in answered
        for regime in best.regimes
    ]
    return Balance(
        choices=by_name(lambda best: best.choices),
        rate=part(lambda best: best.rate),
        regimes=tuple(regimes),
        steps=tuple(steps),
        minimisers=by_name(lambda best: best.minimisers),
        attained=part(lambda best: best.attained),
    )


@dataclass(frozen=True)
class _Writer(Generic[AnyFormula]):
    """Turns a solved alternative into bounds and steps."""

    bound: AnyFormula
    assumptions: Assumptions
    tuning: Tuning
    split: Split
    programme: Programme

    def result(self, expr: sp.Expr, at: Choices, quantity: str, needed: Iterable[sp.Rel]) -> AnyFormula:
        kept = [relation for relation in self.assumptions.relations if relation not in self.tuning.met]
        inherited = [substitute(relation, dict(at)) for relation in kept]
        conditions = tuple(dict.fromkeys(part for c in (*inherited, *needed) for part in one_sided(c)))
        given = {**self.bound.given, **{x.name: value for x, value in at.items()}}
        constants = tuple(name for name in self.bound.constants if name in names(expr))
        found = replace(self.bound, expr=expr, conditions=conditions, given=given, constants=constants)
        # `subs` refuses a condition that is plainly broken, and drops one that plainly holds.
        return subs(replace(found, quantity=quantity, left=""), {})

    def results(self, at: Choices, where: Iterable[sp.Rel] = ()) -> dict[str, AnyFormula]:
        needed = [*self.programme.known.needed, *where]
        return {x.name: self.result(value, at, x.name, needed) for x, value in at.items()}

    def balance(self) -> Balance[AnyFormula]:
        bound, programme = self.bound, self.programme
        choices = best = self.tuning.in_own_symbols(programme.choices)
        exact = programme.exact_minimum() if self.split.exact else None
        if exact is not None:
            best = self.tuning.in_own_symbols(exact[0])
        if exact is not None and exact[1] is not None:
            value = bound.expr.as_independent(*choices, as_Add=True)[0] + product(exact[1])
        else:
            value = substitute(bound.expr, dict(best))
        needed = [*programme.known.needed, *positive_logs(bound.expr, best, programme.known)]
        attained = self.result(value, best, bound.quantity, needed)
        # With every symbol set there is no order, only a value.
        known = Dominance(self.assumptions.also(*programme.rate_conditions))
        order = total(opened([term.order for term in programme.rate], known)) if names(value) else value
        rate = self.result(order, choices, bound.quantity, programme.rate_conditions)
        found = Balance(self.results(choices), rate, (), (), self.results(best), attained)
        found = replace(found, regimes=self.regimes(found))
        return replace(found, steps=self.steps(found))

    def regimes(self, found: Balance[AnyFormula]) -> tuple[Regime[AnyFormula], ...]:
        known, terms = self.programme.known, self.programme.rate
        if len(terms) == 1 or not found.attained.free:
            return (Regime((), found.rate, found.choices),)
        if len(terms) > _MOST_SIMPLIFIED:
            # Simplifying compares every term with every other. Left as they are, the terms are built once.
            values = [product(term.exact) for term in terms]
            largest = sp.Max(*values, evaluate=False)
            wheres = [sp.Le(largest, value, evaluate=False) for value in values]
            return tuple(
                _unsimplified(found, term, [where]) for term, where in zip(terms, wheres, strict=True)
            )
        regimes = []
        for term in terms:
            ratios = (quotient(other.exact, term.exact) for other in terms if other is not term)
            where = list(map(known.inequality, ratios))
            for relation in where[::-1]:
                others = [other for other in where if other is not relation]
                where = others if known.given(*others).holds(relation) else where
            if known.assumptions.effort.is_spent:
                regimes.append(_unsimplified(found, term, where))
                continue
            at = self.tuning.in_own_symbols(self.programme.choices_under(known.given(*where)))
            try:
                rate = self.result(product(term.order), at, self.bound.quantity, [*known.needed, *where])
            except BrokenCondition:
                continue
            regimes.append(Regime(tuple(where), rate, self.results(at, where)))
        return tuple(regimes)

    def steps(self, found: Balance[AnyFormula]) -> tuple[Step, ...]:
        programme, steps = self.programme, []
        own = all(x == form for x, form in self.tuning.back.items())
        if own and not self.split.exact:
            steps.append(
                Step("Up to a constant factor, the terms are:", tuple(map(product, self.split.terms)))
            )
        if own and len(found.choices) == 1:
            for words, terms in zip(("Falling:", "Rising:"), programme.directions(), strict=True):
                steps += [Step(words, tuple(map(product, terms)))] if terms else []
        steps += [Step("Subject to:", tuple(self.tuning.met))] if self.tuning.met else []
        if own and self.split.constraints:
            within = tuple(map(programme.known.inequality, self.split.constraints))
            steps.append(Step("Its brackets and integrals are taken where:", within))
        steps.append(Step("The largest term is least at:", _equations(found.choices)))
        steps.append(Step("There the bound is of order:", (found.rate.expr,), is_a_rate=True))
        if _equations(found.minimisers) != _equations(found.choices):
            steps.append(Step("The exact minimiser is:", _equations(found.minimisers)))
        for regime in found.regimes if 1 < len(found.regimes) <= _MOST_SIMPLIFIED else ():
            steps.append(Step("Where", regime.conditions))
            steps.append(Step("the order is", (regime.rate.expr,), depth=1, is_a_rate=True))
            steps.append(Step("at", _equations(regime.choices), depth=1))
        if conditions := tuple(c for c in found.conditions if c not in self.assumptions.stated):
            steps.append(Step("Provided that:", conditions))
        return tuple(steps)


def _unsimplified(found: Balance[AnyFormula], term: RateTerm, where: Sequence[sp.Rel]) -> Regime[AnyFormula]:
    """The regime of one term, with the choices that serve everywhere."""
    rate = replace(found.rate, expr=product(term.order), conditions=(*found.conditions, *where))
    return Regime(tuple(where), rate, found.choices)


def _equations(values: Mapping[str, AnyFormula]) -> tuple[sp.Basic, ...]:
    return tuple(sp.Eq(symbol(name), value.expr, evaluate=False) for name, value in values.items())
