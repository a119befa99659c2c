"""Which of two bounds is the smaller in the end, and from which sample size."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp

from bounds.arithmetic.balls import in_turn
from bounds.asymptotics.growth import CONSTANT, Growth, Term
from bounds.asymptotics.limits import Limit, find_limit, read_limit
from bounds.asymptotics.orders import true_constants, uniform
from bounds.asymptotics.sizes import complexity
from bounds.asymptotics.sizes.crossing import NoCrossing
from bounds.asymptotics.sizes.sample_sizes import least_valid
from bounds.asymptotics.terms.cases import in_cases
from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.monomials import combine, powers, product, without_numbers
from bounds.asymptotics.terms.signs import Assumptions
from bounds.bound import Bound, accepting, by_cases
from bounds.language import printing
from bounds.language.symbols import find_name, names, symbol
from bounds.statements.catalogue import find
from bounds.values.assignment import inequalities
from bounds.values.formula import Given

_EQUALS = re.compile(r"(?<![<>=])==?(?![<>=])")
_USUAL_SIZES = ("m", "n", "T")


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `compare`.

    Attributes:
        size: The symbol that grows, or that tends to an end of its range.
        winner: The bound that is smaller in the end. None if they tie, if unknown constants decide, or if
            there are `cases`.
        loser: The other bound.
        ratio: The leading term of the winner over the loser; without a winner, of the first over the second.
        reason: Why, in a sentence.
        start: The least whole size from which the winner stays at or below the loser.
            None until all other symbols are set, or if it cannot be proved.
        threshold: While other symbols are unset, a formula for the size from which it does.
        exact: Whether the threshold is exact, or only right up to a constant factor.
        limit: The limit in words, such as "for large m".
        cases: A comparison for each case, if the winner depends on the other symbols.
        conditions: In such a case, the inequalities that make it.

    Examples:
        >>> found = compare("10/m", "1/sqrt(m)")
        >>> print(found.winner, found.start)
        10/m 100
    """

    size: str
    winner: Bound | None
    loser: Bound | None
    ratio: Bound
    reason: str
    start: int | None = None
    threshold: Bound | None = None
    exact: bool = False
    limit: str = ""
    cases: tuple["Comparison", ...] = ()
    conditions: tuple[sp.Rel, ...] = ()

    def __repr__(self) -> str:
        if self.cases:
            return "\n".join(map(repr, self.cases))
        where = " and ".join(map(printing.text, self.conditions))
        case = f"If {where}: " * bool(where)
        if self.winner is None or self.loser is None:
            return f"{case}Neither wins {self.limit}: {self.reason}."
        verdict = f"{case}{self.winner.label} beats {self.loser.label} {self.limit}: {self.reason}."
        if self.start is not None:
            return (
                f"{verdict}\nIt is at or below the other from {self.size} = {printing.count(self.start)} on."
            )
        if self.threshold is None:
            return verdict
        relation = "=" if self.exact else "of order"
        return f"{verdict}\nIt is at or below the other from {self.size} {relation} {self.threshold} on."

    def latex(self) -> str:
        """The outcome in LaTeX, without dollar signs."""
        if self.cases:
            lines = r"\\".join(f"&{case.latex()}" for case in self.cases)
            return rf"\begin{{aligned}}{lines}\end{{aligned}}"
        size = printing.latex(sp.Symbol(self.size))
        case = "".join(rf"\text{{if }} {printing.latex(condition)},\quad " for condition in self.conditions)
        if self.winner is None or self.loser is None:
            return rf"{case}\text{{no winner; the ratio tends to }} {self.ratio.latex()}"
        if self.start is not None:
            sizes = rf"\text{{for }} {size} \ge {self.start}"
        elif self.threshold is not None:
            sizes = (
                rf"\text{{for }} {size} \ge {'' if self.exact else 'C '}\left({self.threshold.latex()}\right)"
            )
        else:
            sizes = rf"\text{{in the limit of }} {size}"
        return rf"{case}{self.winner.latex()} \le {self.loser.latex()} \quad{sizes}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


@in_turn
def compare(
    first: Bound | str,
    second: Bound | str,
    size: str | None = None,
    /,
    assume: Iterable[str] | str = (),
    **values: Given,
) -> Comparison:
    """Which of two bounds is the smaller in the end, and from where on.

    The prover decides signs, from the positivity of the symbols, the bounds' conditions and `assume`.

    Args:
        first: A bound, a name from the catalogue or a formula.
        second: Another.
        size: The symbol that grows, or a limit such as "h -> 0". By default the only symbol, or m, n or T.
        assume: Inequalities such as "r > d/2". If they give `size` an upper end, it tends to that end where a
            bracket such as `1 - gamma` has a pole there, and to 0 where the end is at most 1.
        values: Each goes to the bounds that have its symbol. An unknown constant that is left unset may
            differ between the two, even under one name.

    Returns:
        The winner and the condition under which it wins; or such an answer for each case.

    Examples:
        >>> compare("H^2 S^2 A", "sqrt(H S A T)").threshold.text()
        'A H^3 S^3'
    """
    assume = inequalities(assume)
    pair = _with_values(
        [accepting(find(bound) if isinstance(bound, str) else bound, assume) for bound in (first, second)],
        values,
    )
    size, end = read_limit(size or _usual_size(pair))
    growing = [uniform(bound, size) if find_name(size, bound.free) else None for bound in pair]
    if growing == [None, None]:
        raise ValueError(f"Neither bound depends on {size}.")
    for found, bound in zip(growing, pair, strict=True):
        if found is None and bound.free and bound.form != "typed":
            raise ValueError(
                f"{bound.name} does not depend on {size}; its symbols are {', '.join(bound.free)}. "
                f"Set the one that grows to {size}."
            )
    x = next(found[1] for found in growing if found)
    pair = [found[0] if found else bound for found, bound in zip(growing, pair, strict=True)]
    cases = in_cases(partial(_compared, x=x, end=end), pair, assume)
    if failed := [case for case in cases if case.answer is None]:
        raise ValueError(f"If {failed[0].where}: {failed[0].reason}")
    answers = tuple(replace(case.answer, conditions=case.conditions) for case in cases if case.answer)
    if len(answers) == 1:
        return answers[0]
    ratio = Bound(pair[0].expr / pair[1].expr, name="the ratio")
    reason = f"it depends on whether {cases[0].where}"
    return Comparison(x.name, None, None, ratio, reason, limit=answers[0].limit, cases=answers)


def _usual_size(pair: Sequence[Bound]) -> str:
    symbols = list(
        dict.fromkeys(name for bound in pair for name in bound.free if name not in bound.constants)
    )
    usual = [name for name in _USUAL_SIZES if name in symbols]
    if len(symbols) == 1 or usual:
        return (usual or symbols)[0]
    if not symbols:
        raise ValueError("Neither bound has a symbol left that could grow.")
    raise ValueError(f"Name the symbol that grows: one of {', '.join(symbols)}.")


def _compared(
    about: Sequence[Bound], assumptions: Assumptions, x: sp.Symbol, end: sp.Expr | None
) -> Comparison:
    pair, limit = list(about), find_limit(x, end, [bound.expr for bound in about], assumptions)
    growth = Growth(x, assumptions)
    terms = [growth.term(limit.forward(bound.expr)) for bound in pair]
    for bound, term in zip(pair, terms, strict=True):
        if term.coefficient == 0 or assumptions.sign(term.coefficient) == -1:
            raise ValueError(f"{bound.label} is not positive {limit}, so it bounds nothing.")

    constants = [name for bound in pair for name in bound.constants]
    order, reason = _decide(growth, limit, terms, constants)
    hides_logs = any(len(true_constants(bound)) < len(bound.constants) for bound in pair)
    if (
        hides_logs
        and growth.compare(*(replace(t, exponents=(t.exponents[0], *CONSTANT.exponents[1:])) for t in terms))
        == 0
    ):
        order, reason = 0, "they have the same power, so the logarithms that Õ( ) hides decide"
    if order > 0:
        pair, terms = pair[::-1], terms[::-1]
    quotient = terms[0].times(terms[1].raised(sp.S.NegativeOne))
    if unknown := {symbol(name): 1 for bound in pair for name in true_constants(bound)}:
        quotient = replace(quotient, coefficient=symbol("C") * quotient.coefficient.subs(unknown))
    leading = replace(quotient, coefficient=product(powers(quotient.coefficient))).expr(x)
    found = Comparison(
        x.name, None, None, Bound(limit.back(leading), name="the ratio"), reason, limit=str(limit)
    )
    if order == 0:
        return found
    found = replace(found, winner=pair[0], loser=pair[1])
    if limit.end != sp.oo:
        return found
    if names(pair[0].expr) | names(pair[1].expr) != {x.name}:
        # With equal orders and close factors, the threshold would turn on the difference of the two factors.
        has_order = quotient.shape(x) != 1 or Dominance(assumptions).at_most(
            powers(quotient.coefficient), {}, with_room=True
        )
        return _with_threshold(found, pair, x, assumptions) if has_order else found
    try:
        return replace(found, start=_start(pair[0], pair[1], x.name))
    except NoCrossing:
        return replace(found, reason=f"{reason}; from which {x.name} on could not be proved")


def _with_threshold(
    found: Comparison, pair: Sequence[Bound], x: sp.Symbol, assumptions: Assumptions
) -> Comparison:
    """The comparison with a formula for where the bounds cross, if one is found."""
    constants = tuple(name for bound in pair for name in bound.constants)
    ratio = Bound(pair[0].expr / pair[1].expr, conditions=assumptions.relations, constants=constants)
    monomial = powers(ratio.expr)
    rest = {base: a for base, a in monomial.items() if base != x}
    is_pure = x in monomial and not sp.Tuple(*rest, *monomial.values()).has(x)
    if is_pure and not constants and not any(condition.has(x) for condition in ratio.conditions):
        crossing = product(combine((rest, -1 / monomial[x])))
        return replace(found, threshold=replace(ratio, expr=crossing, quantity=x.name), exact=True)
    try:
        threshold = complexity.critical(ratio, x.name, (), by_cases)
    except ValueError:
        return found
    return replace(found, threshold=threshold) if threshold.free else found


def _with_values(pair: list[Bound], values: Mapping[str, Given]) -> list[Bound]:
    own = [bound.takes(values) for bound in pair]
    if unused := [name for name in values if name not in own[0] and name not in own[1]]:
        raise ValueError(f"Neither bound has a symbol {unused[0]}.")
    return [bound.subs(**mine) for bound, mine in zip(pair, own, strict=True)]


def _decide(growth: Growth, limit: Limit, terms: list[Term], constants: list[str]) -> tuple[int, str]:
    """-1 if the first term is the smaller, 1 if the second is, 0 if neither; and why."""
    order = growth.compare(*terms)
    low, high = terms[::-1] if order > 0 else terms
    if order and low.exponential != high.exponential:
        return order, "their ratio falls exponentially"
    large = printing.text(limit.scale)
    scales = (large, f"log {large}", f"log log {large}")
    for scale, a, b in zip(scales, low.exponents, high.exponents, strict=True):
        if order and growth.assumptions.sign(a - b):
            return order, f"its power of {scale} is {printing.text(a)}, against {printing.text(b)}"
    if constants:
        unknown = sorted(set(constants))
        reason = f"they have the same order, so the unknown {' and '.join(unknown)} decides"
        ratio = (low.coefficient / high.coefficient).subs(dict.fromkeys(map(symbol, unknown), 1))
        if factor := without_numbers(powers(ratio)):
            reason += f". Up to constants, the first is {printing.text(product(factor))} times the second"
        return 0, reason
    order = growth.assumptions.require_sign(low.coefficient - high.coefficient, "Which bound is smaller")
    if not order:
        return 0, "their ratio tends to 1"
    return order, "they have the same order, and it has the smaller factor"


def _start(winner: Bound, loser: Bound, size: str) -> int:
    positive = () if loser.expr.is_positive else (sp.Gt(loser.expr, 0, evaluate=False),)
    ratio = Bound(winner.expr / loser.expr, conditions=positive, name="the ratio of the two bounds")
    crossing = ratio.samples(size, epsilon=1) if ratio.free else 1
    return max(crossing, *(least_valid(bound, size, {}) for bound in (winner, loser)))


@in_turn
def critical(inequality: str, name: str, /, assume: Iterable[str] | str = (), **values: Given) -> Bound:
    """Solve a critical inequality: the order of the least value of a symbol from which it holds.

    Args:
        inequality: An inequality or an equation between two formulas.
        name: The symbol to solve for.
        assume: Inequalities that the other symbols meet.
        values: Numbers or formulas for some of them.

    Returns:
        That order, with every parameter kept.

    Examples:
        >>> critical("delta^2 = delta^(1 - p/2)/sqrt(n)", "delta").text()
        'n^(-1/(p + 2))'
    """
    assume = inequalities(assume)
    texts = dict.fromkeys(_EQUALS.sub(sign, inequality) for sign in (">=", "<="))
    relations = inequalities(list(texts))
    if len(relations) != len(texts):
        raise ValueError(f"Give one inequality or equation, not a chain; got {inequality}.")
    # Either side of an equation may be the one that ends up the larger.
    *first, last = (
        accepting(Bound(r.lts / r.gts, name="the inequality"), assume).subs(**values) for r in relations
    )
    for ratio in first:
        with suppress(ValueError):
            return complexity.critical(ratio, name, assume, by_cases)
    return complexity.critical(last, name, assume, by_cases)
