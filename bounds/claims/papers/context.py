"""What the paper has said where a step stands: the facts in force, and the sentences that were not read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bounds.claims.opaque import StandIns
from bounds.claims.papers import prose
from bounds.claims.papers.displays import Chain
from bounds.claims.papers.document import Sentence
from bounds.claims.papers.facts import Fact, facts_in, stated_facts, with_its_words
from bounds.claims.papers.prose import Role
from bounds.claims.papers.scopes import Scope, Told

_QUANTIFIER = re.compile(r"\\forall|\b(for|whenever|when|if|provided)\b")
_IMPLICATION = re.compile(r"\\implies|\\iff|(?i:rightarrow)")
_EXPLAINS = re.compile(r"(?i)\W*(here|(in )?the (first|second|third|last|final) (step|line|(in)?equality))\b")
_CASE_LINES = 3
_CHOICE_LINES = 10
_ADJACENT_SENTENCES = 3
_MOST_FACTS = 400


@dataclass(frozen=True)
class Knowledge:
    """What is known where a step stands.

    Attributes:
        told: The hypotheses of options and comments.
        near: What the paper states and is in force, the nearest first.
        far: What it has stated elsewhere, or without showing that it holds.
        unread: The facts in scope that were not read, or whose sentence was not, each with that sentence.
        unplain: The sentences around the step that have words which may put a condition on any symbol.
        universal: The symbols that its sentence introduces by "for all".
        may_be_absurd: Whether the words suggest that it is meant to fail for positive values.
    """

    told: Told
    near: Sequence[Fact] = ()
    far: Sequence[Fact] = ()
    unread: Sequence[tuple[Fact, Sentence]] = ()
    unplain: Sequence[Sentence] = ()
    universal: frozenset[str] = frozenset()
    may_be_absurd: bool = False


class Context:
    """All that a paper states. Its displays are added as they turn out to be hypotheses, or go unchecked."""

    def __init__(self, parts: Sequence[tuple[Sentence | Chain, Scope]], stand_ins: StandIns) -> None:
        self.stand_ins = stand_ins
        self.sentences = [part for part, _ in parts if isinstance(part, Sentence)]
        self.scopes = [scope for part, scope in parts if isinstance(part, Sentence)]
        self.is_plain = [prose.is_plain(f"{each.words} {each.asides}") for each in self.sentences]
        self.turns = [each.number for each in self.sentences if prose.turns_to_another_case(each.words)]
        self.fresh_starts = {each.number for each in self.sentences if prose.starts_afresh(each.words)}
        self.scenes = [
            each.number
            for each, scope in zip(self.sentences, self.scopes, strict=True)
            if scope.is_premise or prose.sets_the_scene(each.words)
        ]
        self.stated: list[Fact] = []
        self.gaps: dict[int, list[Chain]] = defaultdict(list)
        """By sentence, the chains that have a step which was not checked."""
        # A paper repeats most of its inline maths, so each text is read once.
        self._facts_in = cache(lambda text: facts_in(text, self.sentences[0].place, stand_ins))
        inline = {
            (part.source, part.lead, part.sentence): (part, scope)
            for part, scope in parts
            if isinstance(part, Chain) and not part.is_displayed
        }
        for chain, scope in inline.values():
            found = (replace(fact, place=chain.places[0]) for fact in self._facts_in(chain.source))
            self._add(found, chain, scope, chain.source)

    def add_hypothesis(self, chain: Chain, scope: Scope, number: int) -> None:
        """Take one link of a display as given."""
        self._add(stated_facts(chain, number, self.stand_ins), chain, scope, chain.text(number, number + 1))

    def add_gap(self, chain: Chain, number: int | None) -> None:
        """Note a link that was not checked. No proof uses it, but it may excuse a later step."""
        self.gaps[chain.sentence].append(chain)
        for fact in [] if number is None else stated_facts(chain, number, self.stand_ins):
            if fact.link is not None:
                self.stated.append(Fact(fact.link, fact.place, sentence=chain.sentence, role=Role.UNSURE))

    def _add(self, facts: Iterable[Fact], chain: Chain, scope: Scope, text: str) -> None:
        stems = prose.stems(text)
        for fact in facts:
            # A declaration restricts nothing that a proof could lean on, so it holds whatever the words.
            role = Role.GIVEN
            if fact.link is not None or fact.whole:
                role = prose.role(
                    chain.lead,
                    chain.afterword,
                    is_in_a_statement=scope.is_in_a_statement and not fact.named,
                    is_a_value=fact.is_a_value and not chain.is_displayed and not scope.is_premise,
                    is_set_off=chain.is_displayed or scope.is_premise,
                )
            self.stated.append(
                replace(with_its_words(fact, chain), stems=stems, sentence=chain.sentence, role=role)
            )

    def knowledge(self, chain: Chain, scope: Scope, number: int) -> Knowledge:
        """What bears on one link of a displayed chain."""
        here = chain.sentence
        around = self._around(here)
        # What comes later is in force only if it explains the step, as "Here we used x < 1" does.
        last = here + (here + 1 in around and bool(_EXPLAINS.match(self.sentences[here + 1].words)))
        by_distance = sorted(self.stated, key=lambda fact: (abs(fact.sentence - here), fact.sentence > here))
        in_scope = [
            fact
            for fact in by_distance
            if fact.sentence <= around[-1] and self._is_visible(fact.sentence, scope)
        ]
        beside = self._beside(chain, number)
        in_force = self._in_force([fact for fact in in_scope if fact.sentence <= last], chain, scope, last)
        is_in_force = set(in_force)
        far = [
            fact
            for fact in by_distance
            if fact.link and fact not in is_in_force
            if fact.sentence <= around[-1] or self.scopes[fact.sentence].is_premise
            if fact.role != Role.CASE or _is_within(fact, chain, _CASE_LINES)
        ]
        unread = [
            (fact, self.sentences[fact.sentence])
            for fact in (*beside, *in_scope)
            if fact.stems and not (fact.is_read and self.is_plain[fact.sentence])
        ]
        quantified = in_force if here in self.fresh_starts else []
        universal = [fact.letters | fact.named for fact in (*beside, *quantified) if fact.sentence == here]
        return Knowledge(
            scope.told,
            [*beside, *in_force],
            far[:_MOST_FACTS],
            unread,
            self._unplain(chain, scope, number, around),
            frozenset().union(*universal),
            prose.allows_absurdity(f"{chain.lead} {chain.remarks[-1]} {chain.afterword}"),
        )

    def _is_visible(self, sentence: int, scope: Scope) -> bool:
        """Whether a sentence is an assumption, or stands in this lemma or outside all lemmas."""
        return self.scopes[sentence].is_premise or self.scopes[sentence].block in (None, scope.block)

    def _around(self, here: int) -> range:
        """A sentence with those next to it, as far as the displays before and after or the lemma's end."""

        def reach(direction: int) -> int:
            for distance in range(1, _ADJACENT_SENTENCES + 1):
                other = here + direction * distance
                is_alike = (
                    0 <= other < len(self.sentences) and self.scopes[other].block == self.scopes[here].block
                )
                if not is_alike or self.sentences[other].has_a_display:
                    return distance - 1
            return _ADJACENT_SENTENCES

        return range(here - reach(-1), here + reach(1) + 1)

    def _in_force(self, facts: Sequence[Fact], chain: Chain, scope: Scope, last: int) -> list[Fact]:
        """Those of the facts in scope, the nearest first, that nothing has ended."""
        turns = (turn for turn in self.turns if turn <= last and self.scopes[turn].block == scope.block)
        turn = max(turns, default=-1)
        renewed: dict[frozenset[str], int] = {}  # For a symbol, the sentence that last gave it a new range.
        kept = []
        for fact in facts:
            if fact.link is None and not (fact.whole or fact.real or fact.arrays or fact.named):
                continue
            where = self.scopes[fact.sentence]
            is_lasting = where.is_premise or where.is_in_a_statement or where.block != scope.block
            is_ended = fact.sentence < max(renewed.get(fact.letters, 0), 0 if is_lasting else turn)
            if _reaches(fact, where, chain) and not (is_ended and fact.link):
                kept.append(fact)
                if fact.sentence in self.fresh_starts and len(subject := fact.letters or fact.real) == 1:
                    renewed.setdefault(subject, fact.sentence)
        return kept

    def _unplain(self, chain: Chain, scope: Scope, number: int, around: range) -> list[Sentence]:
        """The unread sentences that may bear on a step without naming its symbols, the nearest first."""
        here = chain.sentence
        earlier = {each for each in self.scenes if each < here and self._is_visible(each, scope)}
        if scope.block is not None:
            earlier |= {each for each in range(here) if self.scopes[each].block == scope.block}
        # A sentence with maths in it speaks of that maths, and counts only where that shares a symbol.
        wordy = {each for each in earlier if not re.search(r"\b[MD]\b", self.sentences[each].words)}
        found = {each for each in (*around, *wordy) if not self.is_plain[each]}
        if number == 0:
            # The first link may be the display before it, rearranged.
            stems = prose.stems(chain.text(0, 1))
            for each in (here, around[0] - 1):
                if any(gap is not chain and stems <= prose.stems(gap.source) for gap in self.gaps[each]):
                    found.add(each)
        return [self.sentences[each] for each in sorted(found, key=lambda each: abs(each - here))]

    def _beside(self, chain: Chain, number: int) -> list[Fact]:
        """The conditions and the reasons that stand in the display, beside a step."""
        remarks = [chain.remarks[number]]
        # A quantifier at the end of a chain covers all of it.
        if number + 1 < len(chain.signs) and _QUANTIFIER.search(chain.remarks[-1]):
            remarks.append(chain.remarks[-1])
        found: list[Fact] = []
        for remark in filter(str.strip, remarks):
            enclosed = ["".join(texts) for texts in re.findall(r"\$([^$]+)\$|\(([^()$]+)\)", remark)]
            facts = [fact for text in enclosed for fact in self._facts_in(text)]
            if not _IMPLICATION.search(remark):
                # Without a quantifier, a relation in the same row may be a claim of its own.
                is_quantified = _QUANTIFIER.search(remark) is not None
                facts += [fact for fact in self._facts_in(remark) if is_quantified or fact.is_a_range]
            # What stands beside a step bears on it, even if it names no symbol.
            stems = prose.stems(f"{remark} {chain.text(number, number + 1)}")
            found += [
                replace(fact, place=chain.places[number], sentence=chain.sentence, stems=stems)
                for fact in facts
                if fact.link is None or fact.letters
            ]
        return found


def _reaches(fact: Fact, where: Scope, chain: Chain) -> bool:
    """Whether the words that introduce a fact grant it as far as the chain."""
    if fact.role is Role.CONDITIONAL:
        return fact.sentence >= chain.sentence
    if fact.role is Role.CHOSEN:
        return where.block is not None or _is_within(fact, chain, _CHOICE_LINES)
    return fact.role is Role.GIVEN


def _is_within(fact: Fact, chain: Chain, lines: int) -> bool:
    """Whether the fact stands at most so many lines before the chain, or just after it."""
    assert fact.place is not None
    first, last = chain.places[0], chain.places[-1]
    return fact.place.file == first.file and first.line - lines <= fact.place.line <= last.line + _CASE_LINES
