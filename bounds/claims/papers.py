"""Checking the displayed steps of a LaTeX file: `prove_file`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from bounds.claims import paper_words
from bounds.claims.basis import solver
from bounds.claims.opaque import StandIns, is_stand_in
from bounds.claims.paper_facts import (
    Fact,
    defined_by,
    facts_in,
    read_step,
    stated_facts,
    worded_facts,
)
from bounds.claims.paper_steps import Knowledge, not_checked, verdict
from bounds.claims.paper_words import Role
from bounds.claims.reading import Names, as_latex, listed
from bounds.claims.results import Proof, Status
from bounds.language import printing
from bounds.language.parsing import LONGEST_TEXT, read_claim
from bounds.language.symbols import canonical
from bounds.language.syntax.displays import Chain, Directive, Edge, Paper, Place
from bounds.language.syntax.tokens import Unreadable
from bounds.language.syntax.verbatim import RELATIONS

_RESULTS = re.compile(r"(?i)theorem|thm|lem|prop|cor|claim|fact|example|exercise|remark")
_PREMISES = re.compile(r"(?i)assum|asm|hypoth|condition|def")
_COMMAND = re.compile(
    r"(assume|integers?|reals?|constant[- ]may[- ]depend[- ]on|for[- ]large|skip|reset)\b:?(.*)"
)
_QUANTIFIER = re.compile(r"\\forall|\b(for|whenever|when|if|provided)\b")
_IMPLICATION = re.compile(r"\\implies|\\iff|(?i:rightarrow)")
_AFTERWORD_LINES = 3
_CHOICE_LINES = 10


@dataclass(frozen=True)
class _Told:
    """What options and comments say, from some place on."""

    facts: tuple[Fact, ...] = ()
    fixed: frozenset[str] = frozenset()
    large: frozenset[str] = frozenset()

    def plus(self, command: str, rest: Names, stand_ins: StandIns) -> "_Told":
        texts = [rest] if isinstance(rest, str) else list(rest)
        if command == "assume":
            given = [stand_ins.put_into(link) for text in texts for link in read_claim(text)]
            return replace(self, facts=(*self.facts, *map(Fact, given)))
        names = frozenset(canonical(name.strip("$").lstrip("\\")) for name in listed(texts))
        if command.startswith("constant"):
            return replace(self, fixed=self.fixed | names)
        if command.startswith("for"):
            return replace(self, large=self.large | names)
        return replace(
            self, facts=(*self.facts, Fact(whole=names) if command[0] == "i" else Fact(real=names))
        )


@dataclass(frozen=True)
class _Located:
    """A chain, with what surrounds it."""

    chain: Chain
    block: int | None
    told: _Told
    is_premise: bool
    is_in_a_statement: bool
    is_skipped: bool


def prove_file(
    path: str | PathLike[str],
    assume: Names = (),
    integers: Names = (),
    constant_may_depend_on: Names = (),
    *,
    reals: Names = (),
    for_large: Names = (),
    strict: bool = False,
) -> Proof:
    r"""Check each step of the displayed chains of a LaTeX file.

    Args:
        path: The file. Its macros are written out, and the files of its folder that it inputs are read too.
        assume: Hypotheses for every step. A comment such as `% qdepth: assume n >= 2` adds one from there on.
        integers: The symbols that are whole numbers.
        constant_may_depend_on: The symbols on which a hidden constant or a threshold may depend.
        reals: The symbols that may be zero or negative. All others are positive.
        for_large: The symbols that need only be large enough.
        strict: Whether those are all that a step may rest on. Otherwise the paper's own statements count,
            and a false step that may rest on something unread is `not checked`.

    Returns:
        An answer whose `steps` each have a `line` and a `status`. It is refuted if one of them is.

    Examples:
        >>> _ = Path("slip.tex").write_text(r"\[ (a + b)^2 \le a^2 + b^2 \]")
        >>> [(step.line, str(step.status)) for step in prove_file("slip.tex").steps]
        [(1, 'refuted')]
    """
    solver.warm_up()
    stand_ins, told = StandIns(), _Told()
    options = {
        "assume": assume,
        "integer": integers,
        "real": reals,
        "constant": constant_may_depend_on,
        "for": for_large,
    }
    for command, value in options.items():
        told = told.plus(command, value, stand_ins)
    chains = list(_located(Paper(Path(path)).parts(), told, stand_ins))
    checker = _Checker(chains, stand_ins, strict)
    steps = tuple(
        replace(step, line=place.line, file=None if place.file == Path(path) else str(place.file))
        for located in chains
        if located.chain.is_displayed
        for place, step in checker.steps(located)
    )
    if not steps:
        raise ValueError(f"{path} has no displayed equation or inequality, so there is nothing to check.")
    counts = Counter(step.status for step in steps)
    tally = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    whole = Proof.of_steps(steps, str(path))
    first = f" {whole.reason}" if whole.status == Status.REFUTED else ""
    return replace(whole, reason=f"Of {len(steps)} step{'s' * (len(steps) > 1)}: {tally}.{first}")


def _located(
    parts: Iterable[Chain | Directive | Edge], options: _Told, stand_ins: StandIns
) -> Iterator[_Located]:
    """Each chain with its lemma, and with the comments in force. One within a lemma ends with its proof."""
    outside = told = options
    block: int | None = None
    latest, inner = 0, options
    is_premise = is_in_a_statement = skips = False
    skipped: object = None
    for part in parts:
        if isinstance(part, Edge) and (part.name == "proof" or _RESULTS.match(part.name)):
            is_in_a_statement = part.opens and part.name != "proof"
        if isinstance(part, Chain):
            if skips and part.is_displayed:
                skips, skipped = False, part.source
            yield _Located(part, block, told, is_premise, is_in_a_statement, part.source is skipped)
        elif isinstance(part, Directive):
            skips = skips or part.text == "skip"
            told = options if part.text == "reset" else _obeyed(part, told, stand_ins)
            outside = told if block is None else outside
        elif _PREMISES.match(part.name):
            is_premise = part.opens
        elif part.opens and _RESULTS.match(part.name) and block is None:
            block = latest = latest + 1
        elif part.opens and part.name == "proof":
            block, told = (
                latest,
                inner if told is outside and inner.facts[: len(told.facts)] == told.facts else told,
            )
        elif part.name in ("proof", "section") or (_RESULTS.match(part.name) and not part.opens):
            inner = told if _RESULTS.match(part.name) else options
            latest += not _RESULTS.match(part.name)
            block, told = None, outside


def _obeyed(directive: Directive, told: _Told, stand_ins: StandIns) -> _Told:
    place = f"{directive.place.file}, line {directive.place.line}"
    if (found := _COMMAND.fullmatch(directive.text)) is None:
        known = "assume, integer, real, constant-may-depend-on, for-large, skip or reset"
        raise ValueError(f"{place}: a qdepth comment starts with {known}; got {directive.text!r}.")
    # Commas separate hypotheses, except within brackets.
    texts = re.split(r"[,;](?![^({]*[)}])", found[2])
    try:
        return told if found[1] == "skip" else told.plus(found[1], texts, stand_ins)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


class _Checker:
    """Goes through the displays. A step that it cannot check becomes a fact that later ones may rest on."""

    def __init__(self, chains: list[_Located], stand_ins: StandIns, is_strict: bool) -> None:
        self.stand_ins, self.is_strict = stand_ins, is_strict
        # A piece of maths in a sentence is read whole, however many relations it holds.
        inline: dict[tuple[str, str, Place], _Located] = {}
        for located in chains:
            if not located.chain.is_displayed:
                chain = located.chain
                inline.setdefault((chain.source, chain.lead, chain.places[0]), located)
        self.stated = [fact for located in inline.values() for fact in self.facts(located)]
        self.unchecked: list[Fact] = []

    def facts(self, located: _Located, number: int | None = None) -> list[Fact]:
        """What one link of a display says, or all that a piece of maths in a sentence does."""
        chain, block = located.chain, None if located.is_premise else located.block
        if not chain.signs:
            return worded_facts(chain, block)
        if number is None:
            found = facts_in(chain.source, chain.places[0], block, self.stand_ins)
        else:
            found = list(stated_facts(chain, number, block, self.stand_ins))
        roles = (
            paper_words.role(
                chain.lead,
                chain.afterword,
                is_in_a_statement=located.is_in_a_statement and fact.link is not None and not fact.unread,
                is_a_value=fact.is_a_value and number is None and not located.is_premise,
            )
            for fact in found
        )
        return [replace(fact, role=role) for fact, role in zip(found, roles, strict=True)]

    def steps(self, located: _Located) -> Iterator[tuple[Place, Proof]]:
        chain = located.chain
        if chain.problem:
            yield (
                chain.places[0],
                replace(not_checked(f"It cannot be read: {chain.problem}"), claim="a display"),
            )
        follows_a_gap = False
        for number, sign in enumerate(chain.signs):
            if sign.text in (r"\in", r"\subset", r"\subseteq", r"\to", r"\rightarrow"):
                self.stated += self.facts(located, number)
            else:
                answer = self.step(located, number, follows_a_gap)
                follows_a_gap = follows_a_gap or answer.status == Status.NOT_CHECKED
                yield chain.places[number], replace(answer, claim=chain.text(number, number + 1))

    def step(self, located: _Located, number: int, follows_a_gap: bool) -> Proof:
        chain, sign = located.chain, located.chain.signs[number]
        if located.is_skipped:
            return not_checked("A comment says to skip it.")
        if ":" in sign.text:
            return self.taken_as_given(located, number, "It is a definition.")
        if sign.text not in RELATIONS:
            return not_checked(f"{chain.source[sign.start : sign.end]} has no exact meaning here.")
        if len(chain.text(number, number + 1)) > 2 * LONGEST_TEXT:
            return not_checked(f"It has over {2 * LONGEST_TEXT:,} characters.")
        try:
            typed = read_step(chain, number)
        except Unreadable as error:
            self.stated += self.facts(located, number)
            return not_checked(f"It cannot be read: {error.reason}")
        link = self.stand_ins.put_into(typed)
        known = self.knowledge(located, number, follows_a_gap)
        name = defined_by(link)
        if name and number == 0 and not is_stand_in(name) and not self.is_known(name, known):
            spelt = printing.text(link.left if link.left.is_Symbol else link.right)
            return self.taken_as_given(located, number, f"It defines {spelt}, or states its value.")
        answer = verdict(link, known)
        if not answer and (
            located.is_premise or (paper_words.supposes(chain.lead) and len(chain.signs) == 1)
        ):
            return self.taken_as_given(located, number, "It is stated as a hypothesis or a condition.")
        if answer.status == Status.NOT_CHECKED:
            self.unchecked += self.facts(located, number)
        return replace(answer, latex=as_latex(typed))

    def is_known(self, name: str, known: Knowledge) -> bool:
        """Whether a hypothesis has defined the name, so that an equation for it is a claim."""
        return any(fact.link and defined_by(fact.link) == name for fact in known.given)

    def taken_as_given(self, located: _Located, number: int, reason: str) -> Proof:
        self.stated += self.facts(located, number)
        return not_checked(reason)

    def knowledge(self, located: _Located, number: int, follows_a_gap: bool) -> Knowledge:
        chain, told = located.chain, located.told
        here, end = chain.places[number], chain.places[-1]

        def distance(fact: Fact) -> tuple[bool, int]:
            assert fact.place is not None
            return fact.place.file != here.file, abs(fact.place.line - here.line)

        def is_within(fact: Fact, lines: int) -> bool:
            assert fact.place is not None
            first, last = chain.places[0].line - lines, end.line + _AFTERWORD_LINES
            return fact.place.file == here.file and first <= fact.place.line <= last

        def is_near(fact: Fact) -> bool:
            assert fact.place is not None
            is_in_time = fact.place.file != here.file or fact.place.line <= end.line + _AFTERWORD_LINES
            is_in_force = fact.role == Role.GIVEN or (
                fact.role == Role.CHOSEN and (fact.block is not None or is_within(fact, _CHOICE_LINES))
            )
            return fact.block in (None, located.block) and is_in_time and is_in_force

        beside = self.in_remark(chain.remarks[number], here)
        # A quantifier at the end of a chain covers all of it.
        if number + 1 < len(chain.signs) and _QUANTIFIER.search(chain.remarks[-1]):
            beside += self.in_remark(chain.remarks[-1], end)
        stated = [fact for fact in self.stated if fact.role != Role.CASE or is_within(fact, _AFTERWORD_LINES)]
        near = [*beside, *sorted(filter(is_near, stated), key=distance)]
        far = sorted([*(fact for fact in stated if not is_near(fact)), *self.unchecked], key=distance)
        remark = "" if beside else chain.remarks[number]
        is_cited = paper_words.cites(
            chain.lead, f"{remark} {chain.afterword}", is_first=number == 0, follows_a_gap=follows_a_gap
        )
        is_absurd = paper_words.allows_absurdity(f"{chain.lead} {chain.remarks[-1]} {chain.afterword}")
        return Knowledge(told.facts, told.fixed, told.large, near, far, is_cited, is_absurd, self.is_strict)

    def in_remark(self, remark: str, place: Place) -> list[Fact]:
        """The conditions and the reasons that stand beside a step."""
        enclosed = ["".join(texts) for texts in re.findall(r"\$([^$]+)\$|\(([^()$]+)\)", remark)]
        found = [fact for text in enclosed for fact in facts_in(text, place, None, self.stand_ins)]
        if not _IMPLICATION.search(remark):
            # Without a quantifier, a relation in the same row may be a claim of its own.
            bare = facts_in(remark, place, None, self.stand_ins)
            found += [fact for fact in bare if fact.is_a_range or _QUANTIFIER.search(remark)]
        return [fact for fact in found if fact.link is None or fact.letters]
