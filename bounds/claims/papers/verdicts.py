"""The verdict on one step of a paper, by the rules in this package's docstring."""

import re
import textwrap
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import cached_property

import sympy as sp

from bounds.claims.basis.terms import renamed
from bounds.claims.opaque import UNCHECKED, StandIns, is_stand_in
from bounds.claims.papers import prose
from bounds.claims.papers.context import Knowledge
from bounds.claims.papers.document import Sentence
from bounds.claims.papers.facts import Fact, letters, letters_in_bars
from bounds.claims.papers.prose import Role
from bounds.claims.reading import prove_link
from bounds.claims.relations import holds
from bounds.claims.results import Proof, Status
from bounds.language import printing
from bounds.language.building import BigO, SoftO
from bounds.language.parsing import Link, read_claim
from bounds.language.symbols import canonical, free_symbols
from bounds.language.syntax.verbatim import quoted

MOST_FACTS = 8
_EFFORT, _QUICK = 2500, 250
_COUNTS = frozenset("dkmntAHKNST")
_SMALL = frozenset(["alpha", "delta", "epsilon", "eta", "gamma", "p"])
_POSITIVE = _COUNTS | _SMALL | {"L", "sigma"}
_OPPOSITE = {"<": ">", "<=": ">", ">": "<", ">=": "<", "==": "!="}


def not_checked(reason: str) -> Proof:
    """The answer for a step that is neither proved nor refuted, for a reason that lies in the paper."""
    return Proof(Status.NOT_CHECKED, reason)


def suspect(refuted: Proof, doubt: str) -> Proof:
    """The answer for a step whose counterexample may be beside the point."""
    reason = f"{refuted.explanation} But {doubt}."
    return replace(refuted, status=Status.NOT_CHECKED, reason=reason, repair=None, is_suspect=True)


def verdict(link: Link, known: Knowledge, stand_ins: StandIns, is_strict: bool) -> Proof:
    """The answer for one step, whose opaque parts have stand-ins. If strict, the prose is left out."""
    step = _Step(link, Knowledge(known.told) if is_strict else known, stand_ins, is_strict)
    if step.arrays:
        return not_checked(f"It is about vectors, matrices or complex numbers: {step.spelt(step.arrays)}.")
    answer = step.ask([])
    stated = [] if answer else _relevant(step.known.near, step.names)
    if stated:
        answer = step.ask(stated)
        if answer.problem == "contradictory":
            return not_checked(f"It needs a hypothesis, and those nearby conflict: {_cited(stated)}.")
    if answer:
        return step.confirmed_proof(answer, stated)
    if step.opaque and not (answer.status == Status.REFUTED and step.is_algebra_in_its_parts):
        return not_checked(UNCHECKED)
    if answer.status == Status.REFUTED:
        is_final = is_strict and not step.opaque
        answer = step.ask(stated, extras=True) if is_final else step.confirmed_refutation(answer, stated)
    return stand_ins.written_out(answer)


def is_impossible(link: Link, known: Knowledge, stand_ins: StandIns) -> bool:
    """Whether no values meet a relation, so that it can be neither a result nor a useful condition."""
    step = _Step(link, known, stand_ins, is_strict=False)
    return not (step.opaque or step.arrays) and step.fails_everywhere([])


class _Step:
    def __init__(self, link: Link, known: Knowledge, stand_ins: StandIns, is_strict: bool) -> None:
        self.link, self.known, self.stand_ins, self.is_strict = link, known, stand_ins, is_strict
        self.left, self.right = letters(link.left), letters(link.right)
        self.names = self.left | self.right
        self.opaque = frozenset(filter(is_stand_in, self.names))
        self.given = _connected(known.told.facts, self.names)
        self.told = frozenset().union(*(fact.letters for fact in self.given))
        declared = [*known.told.facts, *known.near]
        self.whole = frozenset().union(*(fact.whole for fact in declared))
        self.real = frozenset().union(*(fact.real for fact in declared))
        self.real |= frozenset() if is_strict else letters_in_bars(link)

    def ask(
        self,
        facts: Sequence[Fact],
        *,
        sign: str | None = None,
        whole: Set[str] = frozenset(),
        real: Set[str] = frozenset(),
        nonzero: Set[str] = frozenset(),
        rate_in: str | None = None,
        extras: bool = False,
    ) -> Proof:
        """The checker's answer, given these facts besides the options and comments.

        Args:
            facts: The further hypotheses.
            sign: A sign in place of the step's own.
            whole: Further symbols that are whole numbers.
            real: Further symbols that may be negative.
            nonzero: Stand-ins for norms, which are then taken as positive.
            rate_in: A symbol that alone varies, so that a hidden constant may depend on all others.
            extras: Whether to seek a constant or a repair, which costs more than the verdict itself.
        """
        used = [*self.given, *facts]
        names = self.names.union(*(fact.letters for fact in used))
        fixed, large = self.known.told.fixed, self.known.told.large
        if rate_in is not None:
            fixed, large = self.names - {rate_in}, frozenset([rate_in]) - _SMALL
        try:
            return prove_link(
                self.link._replace(sign=sign or self.link.sign),
                [fact.link for fact in used if fact.link is not None],
                integers=names & (self.whole | whole),
                reals=names & self.real.union(real, filter(is_stand_in, names)) - nonzero,
                fixed=names & fixed - large,
                large=names & large,
                effort=_QUICK if sign or real or not self.is_algebra_in_its_parts else _EFFORT,
                extras=extras,
            )
        except ValueError as error:
            return not_checked(str(error))

    @property
    def is_algebra_in_its_parts(self) -> bool:
        """Whether both sides hold the same opaque parts. Then the step seldom rests on what those mean."""
        return self.opaque <= self.left & self.right

    @property
    def has_constant(self) -> bool:
        return "~" in self.link.sign or self.link.left.has(BigO, SoftO) or self.link.right.has(BigO, SoftO)

    @cached_property
    def arrays(self) -> frozenset[str]:
        """The letters that are no real numbers, so that the checker's algebra does not hold for them."""
        declared = frozenset().union(*(fact.arrays for fact in self.known.near))
        # A letter that is compared with a number has been used again, for a number.
        declared = declared.difference(*(fact.letters for fact in self.known.near if len(fact.letters) == 1))
        bold = frozenset(filter(self.stand_ins.is_bold, self.opaque))
        return self.names & declared | (bold if len(bold) > 1 else frozenset())

    @cached_property
    def maybe_signed(self) -> dict[str, str]:
        """The symbols that need not be positive, each with the definition or sentence that introduces it."""
        stated = (*self.given, *self.known.near)
        doubtful = self.names - self.opaque - self.real - self.whole - _POSITIVE - _under_a_root(self.link)
        doubtful = doubtful.difference(*(fact.letters for fact in stated if fact.is_a_lower_bound))
        found: dict[str, str] = {}
        for fact, sentence in self.known.unread:
            for name in (fact.letters if len(fact.letters) == 1 else fact.named) & doubtful:
                found.setdefault(name, _quoted(sentence))
        for fact in self.known.near:
            if fact.defined in doubtful:
                found.setdefault(fact.defined, _cited([fact]))
        return found

    def spelt(self, names: Set[str]) -> str:
        found = free_symbols(sp.Tuple(self.link.left, self.link.right))
        texts = (
            printing.text(self.stand_ins.original(each)) for each in found if canonical(each.name) in names
        )
        return ", ".join(sorted(texts))

    def confirmed_proof(self, proof: Proof, facts: list[Fact]) -> Proof:
        """The proof, with all that it takes on trust named."""
        for fact in reversed(facts):
            fewer = [other for other in facts if other is not fact]
            if fewer and (shorter := self.ask(fewer)):
                facts, proof = fewer, shorter
        if self.has_constant:
            proof = self.ask(facts, extras=True)
        reason = proof.reason + (f" It uses {_cited(facts)}." if facts else "")
        signed = set(self.maybe_signed)
        if signed and not self.ask(facts, real=signed):
            if self.ask(_relevant(self.known.near, self.names), real=signed).status == Status.REFUTED:
                source = next(iter(self.maybe_signed.values()))
                return not_checked(
                    f"It holds for positive {self.spelt(signed)}, which {source} may not give."
                )
            reason += f" It takes {self.spelt(signed)} to be positive."
        return replace(proof, reason=reason)

    def fails_everywhere(self, stated: list[Fact]) -> bool:
        """Whether its opposite is proved. Then no condition that was left unread can make it true."""
        if self.has_constant or self.link.sign not in _OPPOSITE or self.known.may_be_absurd:
            return False
        facts = [*stated, *_customs(self.names & {"delta"})]
        norms = set(filter(self.stand_ins.is_a_size, self.opaque))
        return bool(
            self.ask(facts, sign=_OPPOSITE[self.link.sign], real=set(self.maybe_signed), nonzero=norms)
        )

    def confirmed_refutation(self, refuted: Proof, stated: list[Fact]) -> Proof:
        """The refutation, if nothing that the paper says or may take for granted can exclude it."""
        if excuse := self.excuse(stated):
            return not_checked(excuse)
        unsaid = self.names - self.told - self.real
        customs, whole = _customs(unsaid), unsaid & _COUNTS
        facts = [*stated, *customs]
        answer = self.ask(facts, whole=whole) if customs else refuted
        if not self.unexplained(stated) and self.fails_everywhere(stated):
            is_customary = answer.status == Status.REFUTED
            return self.ask(facts, whole=whole, extras=True) if is_customary else refuted
        if answer.status != Status.REFUTED:
            return not_checked(f"It may take {_cited(customs)} for granted. Without that: {refuted.reason}")
        facts, rescue = self.with_other_facts(answer, facts, whole)
        if rescue:
            return not_checked(f"It may {rescue}. Without that: {answer.reason}")
        answer = self.ask(facts, whole=whole, extras=True)
        if doubt := self.doubt(stated):
            return suspect(answer, doubt)
        return answer

    def excuse(self, stated: list[Fact]) -> str:
        """Why a counterexample would be beside the point; empty if it is not."""
        unexplained = self.unexplained(stated)
        # Bounding a formula by one with fewer symbols may be algebra. Any other such step states a fact.
        drops_symbols = self.right < self.left and not self.link.left.is_Symbol
        if unexplained and not drops_symbols:
            names = self.spelt(unexplained & self.left or unexplained)
            return f"It needs a fact about {names}, which the other side does not mention."
        if self.names and self.names <= self.told:
            return ""
        # Beside a and b, c is just a third number.
        generic = self.left & self.right & ({"C"} if "b" in self.names else {"C", "c"})
        if generic := generic - {fact.defined for fact in stated}:
            return f"The constant {self.spelt(generic)} may change from one side to the other."
        if self.names and self.known.may_be_absurd:
            return "It may be part of a contradiction or an implication, or speak of negative numbers."
        numbers = sp.Tuple(self.link.left, self.link.right).atoms(sp.Rational)
        if self.link.sign == "==" and any(number.q % 10 == 0 or number.q > 20 for number in numbers):
            return "Its decimals may be rounded."
        return ""

    def unexplained(self, stated: list[Fact]) -> frozenset[str]:
        """The symbols that stand on one side only, and that are neither defined nor meant for all values."""
        sums = self.link.left.atoms(sp.Sum)
        counts = letters(*(last for total in sums for _, _, last in total.limits))
        explained = self.told.union(counts, self.known.universal, *(x.letters for x in stated if x.defined))
        is_one_formula = len(self.names) == 1 and not (self.link.left.is_Symbol or self.link.right.is_Symbol)
        # A new parameter with a stated range is meant for every value in it, as in Young's inequality.
        if is_one_formula or (self.left and self.left < self.right):
            explained = explained.union(*(fact.letters for fact in stated))
        return (self.left ^ self.right) - explained

    def with_other_facts(self, refuted: Proof, facts: list[Fact], whole: Set[str]) -> tuple[list[Fact], str]:
        """The facts, with the more distant ones that a counterexample meets too, and what may leave none."""
        if further := [fact for fact in _through_others(self.known.near, self.names) if fact not in facts]:
            again = self.ask([*facts, *further], whole=whole)
            if again.status != Status.REFUTED and again.problem != "contradictory":
                return facts, f"rest on {_cited(further)}"
            if again.status == Status.REFUTED and not any(fact.defined for fact in further):
                refuted, facts = again, [*facts, *further]
        # That a lemma announces this very step is no reason for it.
        far = [
            fact
            for fact in self.known.far
            if not (fact.role == Role.CLAIMED and fact.link and fact.link[:3] == self.link[:3])
        ]
        for fact in _relevant(far, self.names, most=4 * MOST_FACTS):
            if not _is_met(fact, refuted):
                again = self.ask([*facts, fact], whole=whole)
                if again.status == Status.REFUTED:
                    refuted, facts = again, [*facts, fact]
                elif again.problem != "contradictory":
                    return facts, f"rest on {_cited([fact])}"
        if self.has_constant and not (self.told or self.known.told.fixed or self.known.told.large):
            # Papers seldom say which symbols grow, and on which their constants depend.
            for name in sorted(self.names - self.opaque):
                if self.ask(facts, whole=whole, rate_in=name).status != Status.REFUTED:
                    return facts, f"be meant as a rate in {name} alone"
        return facts, ""

    def doubt(self, stated: list[Fact]) -> str:
        """What was not read, and may exclude the counterexample; empty if there is nothing."""
        if uncancelled := self.opaque & letters(sp.expand_mul(self.link.left - self.link.right)):
            return f"it may rest on the meaning of {self.spelt(uncancelled)}"
        if self.names <= self.told:
            return ""  # The author has given the hypotheses on all its symbols.
        if unexplained := self.unexplained(stated):
            return (
                f"it may need a fact about {self.spelt(unexplained)}, which the other side does not mention"
            )
        if _has_a_sequence(self.link):
            return "it may rest on how the terms of a sequence are related"
        if len(stated) == MOST_FACTS:
            return f"only the nearest {MOST_FACTS} of the relations that the paper states were used"
        kin = (fact for fact in self.known.near if fact.link and _differ_in_index(fact.link, self.link))
        if fact := next(kin, None):
            return f"{_cited([fact])} may be meant for every index"
        stems = prose.stems(self.link.text).union(*(fact.stems for fact in stated))
        naming = (sentence for fact, sentence in self.known.unread if fact.stems & stems)
        if sentence := next(naming, None) or next(iter(self.known.unplain), None):
            return f"{_quoted(sentence)} may put a condition that was not read"
        return ""


def _quoted(sentence: Sentence) -> str:
    words = quoted(sentence.text).strip(" .,:") or sentence.asides
    if not words:
        return f"the display on line {sentence.place.line}"
    return f'"{textwrap.shorten(words, 70, placeholder=" ...")}" (line {sentence.place.line})'


def _under_a_root(link: Link) -> frozenset[str]:
    """The symbols that are a factor under a root or a logarithm, which shows them to be meant as positive."""
    both = sp.Tuple(link.left, link.right)
    pending = [power.base for power in both.atoms(sp.Pow) if power.exp == sp.S.Half]
    pending += [logarithm.args[0] for logarithm in both.atoms(sp.log)]
    found = []
    while pending:
        part = pending.pop()
        if part.is_Symbol:
            found.append(part)
        elif part.is_Mul or (part.is_Add and len(part.args) == 1):
            pending += part.args
        elif part.is_Pow and part.exp == -1:
            pending.append(part.base)
    return letters(*found)


def _differ_in_index(stated: Link, step: Link) -> bool:
    """Whether the one speaks of x_i, and the other of an x_j that the first does not."""
    first, second = (
        {found.name for found in free_symbols(sp.Tuple(link.left, link.right)) if "_" in found.name}
        for link in (stated, step)
    )
    return bool({name.split("_")[0] for name in first} & {name.split("_")[0] for name in second - first})


def _has_a_sequence(link: Link) -> bool:
    """Whether it holds x_t beside t, or beside x_{t+1}."""
    names = {found.name for side in (link.left, link.right) for found in free_symbols(side)}
    lowered = [name.split("_", 1) for name in names if re.search("_.*[a-z]", name)]
    stems = [stem for stem, _ in lowered]
    is_shifted = any(re.search("[-+]", index) and stems.count(stem) > 1 for stem, index in lowered)
    return is_shifted or any(re.split("[-+]", index.strip("{}"))[0] in names for _, index in lowered)


def _customs(names: frozenset[str]) -> list[Fact]:
    """What these letters nearly always mean: n counts, and delta is below 1."""
    texts = [f"{name} >= 1" for name in sorted(names & _COUNTS)] + [
        f"{name} < 1" for name in sorted(names & _SMALL)
    ]
    return [Fact(read_claim(text)[0]) for text in texts]


def _connected(facts: Sequence[Fact], names: frozenset[str]) -> list[Fact]:
    """The facts that a path of shared symbols joins to these names."""
    found: list[Fact] = []
    while more := [fact for fact in facts if fact.letters & names and fact not in found]:
        found += more
        names = names.union(*(fact.letters for fact in more))
    return found


def _relevant(facts: Sequence[Fact], names: frozenset[str], most: int = MOST_FACTS) -> list[Fact]:
    """The nearest definition of each name, and the relations among the names that then occur."""
    definitions: dict[str, Fact] = {}
    for _ in range(2):  # A definition may use another.
        for fact in facts:
            name = fact.defined
            if name in names and name not in definitions and not fact.named and not is_stand_in(name):
                definitions[name] = fact
                names |= fact.letters
    relations = {
        fact.link[:3]: fact
        for fact in reversed(facts)
        if fact.link is not None and fact.letters and fact.letters <= names and not fact.defined
    }
    chosen = set(relations.values())
    ranked = [fact for fact in facts if fact in chosen]
    return [*definitions.values(), *ranked][:most]


def _through_others(facts: Sequence[Fact], names: frozenset[str]) -> list[Fact]:
    """The relations that bear on these names by way of other symbols, as x < y and y < 1 do on x."""
    touching = [fact for fact in facts if fact.letters & names][:MOST_FACTS]
    return _relevant(facts, names.union(*(fact.letters for fact in touching)))


def _is_met(fact: Fact, refuted: Proof) -> bool:
    """Whether the counterexample is seen to meet the fact."""
    point = {canonical(name): value for name, value in (refuted.counterexample or {}).items()}
    if fact.link is None or not fact.letters <= set(point):
        return False
    left, right = (
        renamed(side, {found: point[canonical(found.name)] for found in free_symbols(side)})
        for side in (fact.link.left, fact.link.right)
    )
    return holds(left, fact.link.sign, right, depth=0)


def _cited(facts: Sequence[Fact]) -> str:
    texts = [
        fact.link.text + (f" (line {fact.place.line})" if fact.place else "") for fact in facts if fact.link
    ]
    return " and ".join(texts)
