"""What a report keeps of one study: plain data, from which its page is set again on a later run."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from verify.judging.verdict import Verdict, Word, share_budget
from verify.output.cells import number_text
from verify.reporting.provenance import Provenance
from verify.reporting.quotation import Quotation, symbol_latex


@dataclass(frozen=True)
class Judgement:
    """A verdict, and what it is about."""

    about: str
    word: Word
    reason: str
    p_value: float | None
    attained: bool | None

    @property
    def verdict(self) -> Verdict:
        """The verdict itself."""
        return Verdict(self.word, self.reason, self.p_value, self.attained)

    def to_dict(self) -> dict[str, object]:
        """Its part of what `--json` prints."""
        figures = {"reason": self.reason, "p_value": self.p_value, "attained": self.attained}
        return {"about": self.about, "verdict": self.word, **figures}


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    """The attributes of a `Judgement` that a verdict gives."""
    return {
        "word": str(verdict),
        "reason": verdict.reason,
        "p_value": None if verdict.p_value is None else float(verdict.p_value),
        "attained": None if verdict.attained is None else bool(verdict.attained),
    }


@dataclass(frozen=True)
class Power:
    """What became of a sharper power of one symbol. The attributes are those of `verify.Sharpening`."""

    symbol: str
    latex: str
    tested: bool
    caught_at: float | None
    slack: float | None
    moved_with: Sequence[str] = ()

    @property
    def phrase(self) -> str:
        """The symbol in prose, with those that it could not be told from."""
        others = listed(f"${symbol_latex(name)}$" for name in self.moved_with)
        return f"${self.latex}$ (only combined with {others})" if others else f"${self.latex}$"


def sharpest(powers: Iterable[Power]) -> list[Power]:
    """The best test of each symbol: one in which it moved alone if there is one, and then the finest."""
    best: dict[str, Power] = {}
    for power in sorted(powers, key=lambda power: (bool(power.moved_with), power.caught_at or math.inf)):
        best.setdefault(power.symbol, power)
    return [best[symbol] for symbol in sorted(best, key=str.lower)]


def each_once(powers: Iterable[Power]) -> list[Power]:
    """The `sharpest`, with one power for symbols that only ever moved together."""
    groups: dict[frozenset[str], Power] = {}
    for power in sharpest(powers):
        groups.setdefault(frozenset((power.symbol, *power.moved_with)), power)
    return list(groups.values())


def sharper_by(powers: Sequence[Power]) -> str:
    """The least sharpening that was caught for each symbol, as "sharper by 0.1 in $m$ or $n$"."""
    symbols: dict[float, list[str]] = {}
    for power in each_once(powers):
        if power.caught_at is not None:
            symbols.setdefault(power.caught_at, []).append(power.phrase)
    phrases = [f"by {amount:g} in {listed(symbols[amount], 'or')}" for amount in sorted(symbols)]
    return f"sharper {', or '.join(phrases)}"


def listed(items: Iterable[str], joint: str = "and") -> str:
    """Items as a sentence lists them."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


@dataclass(frozen=True)
class Check(Judgement):
    """The verdict on one form of one statement. The last five attributes are those of `verify.Claim`.

    Attributes:
        superseded: Whether that is a printed form which has a corrected one.
        kind: What it means if the verdict is `violated`.
        as_judged: The values that were put in, and the formula that they gave.
    """

    statement: Quotation
    form: str
    superseded: bool
    kind: str | None
    as_judged: str
    powers: Sequence[Power]
    case: str = ""
    finding: str = ""
    learner: str = ""
    proviso: str = ""
    supporting: bool = False

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        nested: dict[str, Any] = {
            "statement": Quotation.from_dict(fields["statement"]),
            "powers": [Power(**power) for power in fields["powers"]],
        }
        return cls(**(fields | nested))

    @property
    def tested(self) -> list[str]:
        """The symbols whose power it could have refuted."""
        return [power.symbol for power in self.powers if power.tested]

    @property
    def is_finding(self) -> bool:
        """Whether it shows a printed form to fail, in a way that has a kind."""
        return self.form == "printed" and self.word == "violated" and self.kind is not None

    @property
    def outcome(self) -> str:
        """The verdict, or its kind where a printed form fails."""
        return self.kind if self.kind and self.is_finding else self.word

    @property
    def is_reading(self) -> bool:
        """Whether what it refutes is only our own reading of a printed form."""
        return self.outcome == "reading"

    @property
    def counts(self) -> bool:
        """Whether it is counted among its statement's checks. Nothing that did not hold is left out."""
        return not self.supporting or self.word != "holds"

    @property
    def form_in_words(self) -> str:
        """The form that was judged. A reading is not what is printed, and our form corrects nothing in it."""
        if self.is_reading:
            return "our reading"
        return "ours" if (self.form, self.statement.kind) == ("corrected", "reading") else self.form

    @property
    def verdict_in_words(self) -> str:
        """The verdict with its kind. A reading leaves the printed form standing, and is no violation."""
        if self.is_reading:
            return "reading: stands as printed"
        return f"{self.word}: {self.kind}" if self.is_finding else self.word

    @property
    def worth(self) -> str:
        """What a `holds` is worth: which sharper powers were refuted, and how slack the bound was."""
        if self.word != "holds":
            return ""
        slack = next((power.slack for power in self.powers if power.slack is not None), None)
        sentences = []
        if slack is not None:
            sentences.append(f"At its closest the bound is {number_text(slack, 3)} times the measurement.")
        if tested := [power for power in self.powers if power.tested]:
            start = "These measurements" if slack is None else "With the same constants, these measurements"
            sentences.append(f"{start} refute a power that is {sharper_by(tested)}.")
        if loose := [f"${p.latex}$" for p in self.powers if p.caught_at is not None and not p.tested]:
            sentences.append(f"The bound is too slack here to test its dependence on {listed(loose)}.")
        if self.powers and not (tested or loose or self.supporting):
            sentences.append("This check tests no power.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, object]:
        """Its part of what `--json` prints."""
        powers = {
            power.symbol: {"caught_at": power.caught_at, "slack": power.slack, "moved_with": power.moved_with}
            for power in self.powers
        }
        return {
            "statement": self.statement.name,
            "form": self.form,
            **super().to_dict(),
            "kind": self.kind if self.word == "violated" else None,
            "tested": self.tested,
            "powers": powers,
            "supporting": self.supporting,
        }


@dataclass(frozen=True)
class Exhibit:
    """A figure, a table or a file of measurements, in the folder of that name.

    Attributes:
        inline: What the page embeds: a figure's SVG or a table's HTML.
        width: A figure's width in inches.
        stem: The name of its files, which the report's folder gives it.
    """

    folder: str
    name: str
    endings: Sequence[str]
    caption: str = ""
    inline: str = ""
    width: float = 0.0
    stem: str = ""

    def path(self, ending: str) -> str:
        """Where one of its files lies, from the report's folder."""
        return f"{self.folder}/{self.stem}.{ending}"


@dataclass(frozen=True)
class Record:
    """One study's part of a report. Its verdicts stand alone until `under_one_budget` joins them."""

    name: str
    title: str
    summary: str
    claims: Sequence[Check]
    controls: Sequence[Judgement]
    exhibits: Sequence[Exhibit]
    made: Provenance

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        nested: dict[str, Any] = {
            "claims": [Check.from_dict(check) for check in fields["claims"]],
            "controls": [Judgement(**judged) for judged in fields["controls"]],
            "exhibits": [Exhibit(**exhibit) for exhibit in fields["exhibits"]],
            "made": Provenance(**fields["made"]),
        }
        return cls(**(fields | nested))


def under_one_budget(records: Sequence[Record]) -> list[Record]:
    """The records with their final verdicts, which share one false-alarm budget."""
    final = iter(share_budget([check.verdict for record in records for check in record.claims]))
    return [
        replace(record, claims=[replace(check, **verdict_fields(next(final))) for check in record.claims])
        for record in records
    ]
