"""Which lemma each chain and sentence belongs to, and which options and comments are in force there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bounds.claims.opaque import StandIns
from bounds.claims.papers.displays import Chain
from bounds.claims.papers.document import Directive, Edge, Sentence
from bounds.claims.papers.facts import Fact
from bounds.claims.reading import Names, listed
from bounds.language.parsing import read_claim
from bounds.language.symbols import canonical

_RESULTS = re.compile(r"(?i)theorem|thm|lem|prop|cor|claim|fact|example|exercise|remark")
_PREMISES = re.compile(r"(?i)assum|asm|hypoth|condition|def")
_COMMAND = re.compile(
    r"(assume|integers?|reals?|constant[- ]may[- ]depend[- ]on|for[- ]large|skip|reset)\b:?(.*)"
)


@dataclass(frozen=True)
class Told:
    """What options and comments say, from some place on."""

    facts: tuple[Fact, ...] = ()
    fixed: frozenset[str] = frozenset()
    large: frozenset[str] = frozenset()

    def plus(self, command: str, rest: Names, stand_ins: StandIns) -> "Told":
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
class Scope:
    """What surrounds a chain or a sentence.

    Attributes:
        block: The number of its lemma, which includes the proof; None outside all lemmas.
        told: The options and comments in force.
        is_premise: Whether it stands in an assumption or a definition.
        is_in_a_statement: Whether it stands in the statement of a lemma.
        is_skipped: Whether a comment says to skip it.
    """

    block: int | None
    told: Told
    is_premise: bool
    is_in_a_statement: bool
    is_skipped: bool = False


def scoped(
    parts: Iterable[Sentence | Chain | Directive | Edge], options: Told, stand_ins: StandIns
) -> Iterator[tuple[Sentence | Chain, Scope]]:
    """Each chain and sentence with its scope. A comment within a lemma ends with its proof."""
    told = outside = in_last_statement = options
    block: int | None = None
    latest = 0  # The block that a proof would join.
    is_premise = is_in_a_statement = skips = False
    skipped: object = None
    for part in parts:
        if isinstance(part, Sentence):
            yield part, Scope(block, told, is_premise, is_in_a_statement)
        elif isinstance(part, Chain):
            if skips and part.is_displayed:
                skips, skipped = False, part.source
            yield part, Scope(block, told, is_premise, is_in_a_statement, part.source is skipped)
        elif isinstance(part, Directive):
            skips = skips or part.text == "skip"
            told = options if part.text == "reset" else _obeyed(part, told, stand_ins)
            outside = told if block is None else outside
        elif _PREMISES.match(part.name):
            is_premise = part.opens
        elif _RESULTS.match(part.name):
            is_in_a_statement = part.opens
            if not part.opens:
                block, told, in_last_statement = None, outside, told
            elif block is None:
                block = latest = latest + 1
        elif part.name == "proof" and part.opens:
            block, is_in_a_statement = latest, False
            # The statement's comments carry over, unless others have come between it and its proof.
            if told is outside and in_last_statement.facts[: len(told.facts)] == told.facts:
                told = in_last_statement
        elif part.name in ("proof", "section"):
            block, told, in_last_statement = None, outside, options
            latest += 1


def _obeyed(directive: Directive, told: Told, stand_ins: StandIns) -> Told:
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
