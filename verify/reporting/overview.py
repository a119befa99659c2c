"""A report's statements gathered by paper, with the few sentences that each paper opens with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from verify.reporting.entry import OUR_FORM_HOLDS, Entry
from verify.reporting.quotation import Paper
from verify.reporting.record import Record, listed
from verify.reporting.tally import IMMATERIAL as IMMATERIAL
from verify.reporting.tally import comparisons, counted

OUTCOMES = {
    "violated": ("is violated", "are violated"),
    "error": ("has an error", "have an error"),
    "misprint": ("has a misprint", "have a misprint"),
    "edge": ("fails only at the edge of its range", "fail only at the edge of their range"),
    "reading": (
        "stands as printed (with a note on our reading)",
        "stand as printed (with a note on our reading)",
    ),
    "holds": ("held in every decisive check", "held in every decisive check"),
    OUR_FORM_HOLDS: (
        "held in our form (with no verdict on the printed one)",
        "held in our form (with no verdict on the printed ones)",
    ),
    "inconclusive": ("was not decided", "were not decided"),
}
"""How statements are counted, in the singular and the plural. Each counts under the first that applies."""


RATES = {
    "survives": "the rate in the sample size survives our tests: {}",
    "held": "the bound held, in tests too coarse to confirm its rate: {}",
    "undecided": "our tests are undecided: {}",
}
"""What each of `Entry.rate_outcomes` says of some statements."""


@dataclass
class Chapter:
    """The statements of one paper."""

    paper: Paper
    entries: list[Entry] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """Its `paragraphs` as one."""
        return " ".join(self.paragraphs)

    @property
    def paragraphs(self) -> list[str]:
        """Whether its rates survive; and its statements counted, each once."""
        stated = [entry for entry in self.entries if not entry.main.empirical]
        counts = Counter(entry.outcome for entry in stated)
        clauses = [
            f"{counts[key]} {verbs[counts[key] > 1]}" for key, verbs in OUTCOMES.items() if counts[key]
        ]
        rates = [] if counts["violated"] else _rates(stated)
        sentences = []
        if stated:
            sentences.append(f"Of {counted(len(stated), 'statement')} checked, {listed(clauses)}.")
        sentences += _errors([entry for entry in stated if entry.outcome == "error"])
        if claimed := [entry for entry in self.entries if entry.main.empirical]:
            compared = comparisons([check for entry in claimed for check in entry.checks])
            sentences.append(f"We tested {counted(len(claimed), 'claim')} about experiments. {compared}")
        return [" ".join(paragraph) for paragraph in (rates, sentences) if paragraph]

    @property
    def key(self) -> str:
        """What the symbols mean whose powers its rows call tested or not."""
        meanings: dict[str, list[str]] = {}
        for entry in (entry for entry in self.entries if entry.tested):
            named = {power.latex for check in entry.standing for power in check.powers}
            for latex, meaning in (pair for part in entry.ordered_parts for pair in part.notation):
                if latex in named and meaning and meaning not in meanings.setdefault(latex, []):
                    meanings[latex].append(meaning)
        ordered = sorted(meanings, key=lambda latex: latex.removeprefix(r"\mathit{").lstrip("\\").lower())
        items = [f"${latex}$ is {', or '.join(meanings[latex])}" for latex in ordered]
        return f"In this table, {'; '.join(items)}." if items else ""


def _rates(entries: Sequence[Entry]) -> list[str]:
    """Sentences for each learner apart, since a rate that one learner keeps says nothing of another."""
    names: dict[str, dict[str, list[str]]] = {}
    for entry in entries:
        for learner, outcome in entry.rate_outcomes.items():
            names.setdefault(learner, {}).setdefault(outcome, []).append(entry.name)
    sentences = []
    for learner, found in names.items():
        for said in (text.format(listed(found[key])) for key, text in RATES.items() if key in found):
            sentences.append(f"With {learner}, {said}." if learner else f"{said[0].upper()}{said[1:]}.")
    return sentences


def _errors(entries: Sequence[Entry]) -> list[str]:
    """What keeps a count of errors in proportion: the causes that they share, and their repairs."""
    errors = [entry.findings[0] for entry in entries]
    causes = len({error.cause for error in errors})
    is_repaired = bool(errors) and all(error.repair for error in errors)
    if causes < len(errors):
        repairs = ", and each has a repair" if is_repaired else ""
        return [f"The errors come from {counted(causes, 'cause')}{repairs}."]
    return [f"{'Each' if len(errors) > 1 else 'The'} error has a repair."] if is_repaired else []


@dataclass
class Overview:
    """The chapters of a report, and the studies that belong to no one statement."""

    chapters: list[Chapter]
    other_studies: list[Record]
    controls: str

    @property
    def summary(self) -> str:
        """The whole report, in a few sentences."""
        sentences = [f"{chapter.paper.short}: {chapter.summary}" for chapter in self.chapters]
        return "\n".join(filter(None, [*sentences, self.controls])) or "These studies make no claim."


def overview(records: Sequence[Record]) -> Overview:
    """Gather the checks of some studies by paper and statement."""
    chapters: dict[Paper, Chapter] = {}
    entries: dict[object, Entry] = {}
    other_studies: list[Record] = []
    for record in records:
        touched: Counter[object] = Counter()
        for check in record.claims:
            part = check.statement
            key = (part.paper, part.cited_as) if part.cited_as and not part.empirical else part
            if key not in entries:
                entries[key] = Entry(f"statement-{len(entries) + 1}")
                chapters.setdefault(part.paper, Chapter(part.paper)).entries.append(entries[key])
            entries[key].parts.setdefault(part, []).append((record, check))
            touched[key] += 1
        mainly = [key for key, count in touched.items() if 2 * count > len(record.claims)]
        (entries[mainly[0]].studies if mainly else other_studies).append(record)
    for chapter in chapters.values():
        chapter.entries.sort(key=lambda entry: entry.rank)
    ordered = sorted(chapters.values(), key=lambda chapter: min(e.main.place for e in chapter.entries))
    return Overview(ordered, other_studies, _controls(records))


def _controls(records: Sequence[Record]) -> str:
    words = [control.word for record in records for control in record.controls]
    if not words:
        return ""
    return f"Controls, which are false on purpose: we caught {words.count('violated')} of {len(words)}."
