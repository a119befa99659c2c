"""Small changes that make a refuted claim true. A repair is offered only once it is proved."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from bounds.claims import proving, wording
from bounds.claims.basis.facts import Fact, at_most
from bounds.claims.basis.setting import Setting
from bounds.claims.exact.search import Prover
from bounds.claims.question import Question
from bounds.claims.refutation import Refuter

Trial = tuple[str, Question]


def repair(question: Question, prover: Prover) -> str | None:
    """Words that continue "It is true ...". The sides must be known to have values."""
    if question.growing or question.sign in ("!=", "<~~"):
        return None
    for words, changed in _trials(question, prover):
        refuter = Refuter(changed, prover.budget)
        refuter.climber.scatter(40)
        if refuter.climber.found is not None or _pins_a_symbol(refuter):
            continue
        if not changed.is_exact and refuter.climber.best_score > 4:
            continue
        with prover.budget.at_most(150):
            setting = Setting(changed.facts, refuter.climber.samples())
            depths = (0, 1) if changed.is_exact else (0,)
            if any(proving.proof_of(changed, setting, prover, depth) for depth in depths):
                return words
    return None


def _pins_a_symbol(refuter: Refuter) -> bool:
    """A hypothesis that leaves no point, or one value for some symbol, makes a claim true but useless."""
    points = [point for _, _, point in refuter.climber.seen]
    return not points or any(all(point[x] == points[0][x] for point in points) for x in points[0])


def _trials(question: Question, prover: Prover) -> Iterator[Trial]:
    small, large = question.small, question.large
    if question.sign == "<":
        yield "without strictness", replace(question, sign="<=")
    if question.sign == "==":
        yield "with <= in place of =", replace(question, sign="<=")
        yield "with >= in place of =", replace(question, sign="<=", small=large, large=small)
        return
    if question.is_exact:
        yield from _with_constants(question, prover)
    for words, fact in _hypotheses(question):
        yield f"if {words}", replace(question, facts=(*question.facts, fact))
    if question.is_exact:
        yield "the other way round", replace(question, small=large, large=small)


def _with_constants(question: Question, prover: Prover) -> Iterator[Trial]:
    loose = replace(question, sign="<~")
    refuter = Refuter(loose, prover.budget)
    refuter.climber.scatter(50)
    if refuter.climber.best_score < 4:
        refuter.climber.climb(2, 60)
    if 0 < refuter.climber.best_score < 4:
        tight, *looser = proving.trial_constants(loose, Setting(loose.facts, refuter.climber.samples())) or [
            0
        ]
        # The next whole number is often proved where the tight one is not, and is what an author would write.
        for constant in dict.fromkeys([tight, sp.ceiling(tight), *looser[:1]]) if tight else ():
            side = "left" if question.is_turned else "right"
            words = f"with the constant {wording.text(constant)} on the {side}"
            yield words, replace(question, large=constant * question.large)


def _hypotheses(question: Question) -> Iterator[tuple[str, Fact]]:
    symbols = question.symbols[:4]
    for symbol in symbols:
        for least in (2, 3) if symbol.is_integer else (1, 2):
            yield f"{symbol} >= {least}", at_most(least, symbol)
        for most in () if symbol.is_integer else (sp.S.One, sp.S.Half):
            yield f"{symbol} <= {most}", at_most(symbol, most)
    for one in symbols[:3]:
        for other in symbols[:3]:
            if one != other:
                yield f"{one} <= {other}", at_most(one, other)
