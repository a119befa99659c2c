"""One statement of a report: its checks, and what they add up to in plain sentences."""

import re
from dataclasses import dataclass, field, replace

from verify.reporting.quotation import Quotation
from verify.reporting.record import Check, Power, Record, each_once, listed, sharper_by, sharpest
from verify.reporting.tally import comparisons, tally

KINDS = {
    "error": "has an error",
    "misprint": "has a misprint",
    "edge": "fails only at the edge of its range",
    "reading": "fails only as we read it",
}
"""What each kind of finding says of a statement, the gravest first."""

OUR_FORM_HOLDS = "our form holds"
"""The outcome where a run speaks for the corrected form alone."""

LEADING = ("Theorem", "Main theorem", "Proposition", "Corollary", "Lemma")
"""Statements with these names come first in their paper's table, in this order and then by number."""

RATE_TESTED_WITHIN = 1
"""A check that would pass a bound smaller by a whole factor of the sample size says nothing of its rate."""


@dataclass(frozen=True)
class Finding:
    """What is the matter with a printed form: its kind, what was found, the repair, and whose fault it is."""

    kind: str
    sentence: str
    repair: str
    cause: str

    @property
    def remedy(self) -> str:
        """The repair, or for a reading the remark that there is nothing to repair."""
        return f"No repair is needed. {self.repair}".strip() if self.kind == "reading" else self.repair


@dataclass
class Entry:
    """One statement, under its paper's own name, with every check of it.

    Attributes:
        parts: The catalogue's entries that it is made of, as a theorem and its choice of a parameter.
        studies: The studies that are mainly about it.
    """

    anchor: str
    parts: dict[Quotation, list[tuple[Record, Check]]] = field(default_factory=dict)
    studies: list[Record] = field(default_factory=list)

    @property
    def ordered_parts(self) -> list[Quotation]:
        """Its parts, as the catalogue lists them."""
        return sorted(self.parts, key=lambda part: part.place)

    @property
    def main(self) -> Quotation:
        """The part that names it."""
        return self.ordered_parts[0]

    @property
    def name(self) -> str:
        """What its paper calls it, or else its title. A formula that has neither stands for itself."""
        main = self.main
        if main.cited_as and not main.empirical:
            return _capitalised(main.cited_as)
        return main.title or (f"${main.forms[0].inequality}$" if main.name == "formula" else main.name)

    @property
    def rank(self) -> tuple[int, list[int], int]:
        """Its place in its paper's table."""
        for index, word in enumerate(LEADING):
            if self.main.cited_as and self.name.startswith(word):
                return index, [int(number) for number in re.findall(r"\d+", self.name)], self.main.place
        return len(LEADING), [], self.main.place

    @property
    def subtitle(self) -> str:
        """What it says, and what any violated part says; or for a finding of experiments, where it is."""
        if self.main.empirical:
            return self.main.cited_as
        shown = [self.main, *(check.statement for check in self.standing if check.word == "violated")]
        return "; ".join(dict.fromkeys(p.title for p in shown if p.title)) if self.main.cited_as else ""

    @property
    def checks(self) -> list[Check]:
        """Those of all its parts."""
        return [check for checks in self.parts.values() for _, check in checks]

    @property
    def standing(self) -> list[Check]:
        """The checks of the form that we hold to be right."""
        return [check for check in self.checks if not check.superseded and not check.is_finding]

    def _printed(self, part: Quotation) -> list[Check]:
        return [check for _, check in self.parts[part] if check.form == "printed"]

    def _findings_on(self, part: Quotation) -> list[Finding]:
        """What this report shows of a part's printed form, each thing once."""
        found = []
        for check in self._printed(part):
            if check.is_finding and check.kind:
                # The statement's own sentence is about its own kind, which this check may not have.
                own = part.finding if check.kind == part.kind else ""
                sentence = check.finding or own or f"The printed form {KINDS[check.kind]}."
                found.append(_finding(part, check.kind, sentence))
        if part.kind and part.seen_in_text and not self._printed(part):
            sentence = f"{part.finding} This is plain from the text, and no run can check it."
            found.append(_finding(part, part.kind, sentence.strip()))
        return list(dict.fromkeys(found))

    @property
    def findings(self) -> list[Finding]:
        """All that this report shows of its printed forms, the gravest first."""
        found = [finding for part in self.ordered_parts for finding in self._findings_on(part)]
        return sorted(found, key=lambda finding: list(KINDS).index(finding.kind))

    @property
    def on_record(self) -> list[Finding]:
        """What the catalogue says of each printed form, where this report does not show it."""
        recorded = []
        for part in self.ordered_parts:
            shown, checks = {finding.kind for finding in self._findings_on(part)}, self._printed(part)
            if part.kind is None or part.kind in shown or part.forms[0].name != "printed":
                continue
            outcome = tally(checks) if checks else "was not checked in this run"
            sentences = [
                "" if shown else f"The printed form {outcome}.",
                f"On record, it {KINDS[part.kind]}.",
                part.finding,
            ]
            recorded.append(_finding(part, part.kind, " ".join(filter(None, sentences))))
        return recorded

    @property
    def headline(self) -> Finding | None:
        """The one finding that its row has room for. One on record is added if it is graver."""
        shown, recorded = (next(iter(found), None) for found in (self.findings, self.on_record))
        if shown and recorded and list(KINDS).index(recorded.kind) < list(KINDS).index(shown.kind):
            return replace(recorded, sentence=f"{shown.sentence} {recorded.sentence}")
        return shown or recorded

    @property
    def word(self) -> str:
        """The verdict on the statement as it stands, or on its printed form if only that was checked."""
        words = {check.word for check in self.standing or self.checks}
        if self.main.empirical and len(words) > 1:
            return "mixed"
        return next(word for word in ("violated", "holds", "inconclusive") if word in words)

    @property
    def outcome(self) -> str:
        """The word on its badge: a verdict, a kind or `OUR_FORM_HOLDS`."""
        if self.standing and self.word == "violated":
            return "violated"
        if self.findings:
            return self.findings[0].kind
        held = {check.form for check in self.checks if check.word == "holds"}
        return OUR_FORM_HOLDS if held == {"corrected"} else self.word

    @property
    def tested(self) -> list[Power]:
        """The sharper powers that the checks which hold would have caught."""
        held = [check for check in self._counted if check.word == "holds"]
        return [power for check in held for power in check.powers if power.tested]

    @property
    def untested(self) -> list[Power]:
        """One power for each symbol that no check could test, alone or combined with another."""
        covered = {name for power in sharpest(self.tested) for name in (power.symbol, *power.moved_with)}
        return sharpest(p for check in self.standing for p in check.powers if p.symbol not in covered)

    @property
    def brief(self) -> str:
        """What its row says of the standing form: how it fared, and which powers were tested and not."""
        if self.main.empirical:
            return comparisons(self.checks)
        sentences = self._tallies(brief=True)
        if self.tested:
            tested = each_once(self.tested)
            symbols = listed(power.phrase for power in tested)
            gap = f", but not of {self._gaps('or')}" if self.untested else ""
            sentences.append(f"We tested the power{'s' * (len(tested) > 1)} of {symbols}{gap}.")
        elif self.untested and self.word == "holds":
            sentences.append("No power was tested.")
        return " ".join([*sentences, *self._provisos])

    @property
    def conclusion(self) -> str:
        """The same in full: with the checks counted, and with how much sharper a power they would catch."""
        if self.main.empirical:
            return self.brief
        sentences = self._tallies(brief=False)
        held = [check for check in self._counted if check.word == "holds"]
        if 0 < (testing := sum(bool(check.tested) for check in held)) < len(held):
            sentences.append(f"Of those that held, {testing} test{'s' * (testing == 1)} a power.")
        # Against known constants, a larger constant might rescue the sharper power.
        rates = [power for power in self.tested if power.slack is None]
        levels = [power for power in self.tested if power.symbol not in {rate.symbol for rate in rates}]
        if rates:
            sentences.append(f"We would have caught a power that is {sharper_by(rates)}.")
        if levels:
            caught = sharper_by(levels)
            sentences.append(f"With the same constants, we would have caught a power that is {caught}.")
        if self.untested:
            sentences.append(f"Its dependence on {self._gaps('and')} is not tested.")
        return " ".join([*sentences, *self._provisos])

    @property
    def sentence(self) -> str:
        """Its whole row as a paragraph."""
        found = [self.headline.sentence, self.headline.remedy] if self.headline else []
        return " ".join(filter(None, [*found, self.brief]))

    @property
    def rate_outcomes(self) -> dict[str, str]:
        """For each learner, what became of the printed rate in the sample size.

        It `survives` a check that held and tested it. Otherwise the checks `held`, or leave it `undecided`.
        """
        checks = [check for check in self.standing if check.statement.keeps_rate]
        outcomes = {}
        for learner in dict.fromkeys(check.learner for check in checks):
            own = [check for check in checks if check.learner == learner]
            if any(map(_tests_the_rate, own)):
                outcomes[learner] = "survives"
            elif learner:
                outcomes[learner] = "held" if all(check.word == "holds" for check in own) else "undecided"
        return outcomes

    @property
    def _counted(self) -> list[Check]:
        return [check for check in self.standing if check.counts] or self.standing

    @property
    def _provisos(self) -> list[str]:
        return list(dict.fromkeys(check.proviso for check in self.standing if check.proviso))

    def _gaps(self, joint: str) -> str:
        return listed((f"${power.latex}$" for power in self.untested), joint)

    def _tallies(self, brief: bool) -> list[str]:
        """A sentence for each form. Unless every check held, each part is named and has its own."""
        checks = self._counted
        by_part = len({c.statement for c in checks}) > 1 and any(c.word != "holds" for c in checks)
        has_ours = any(check.form == "corrected" for check in checks)
        groups: dict[str, list[Check]] = {}
        for check in sorted(checks, key=lambda check: (check.statement.place, check.form == "corrected")):
            is_ours = check.form == "corrected"
            if by_part:
                subject = f"{'Our form of ' * is_ours}{_part_name(check.statement)}"
            else:
                subject = "Our form" if is_ours else "As printed, it" if has_ours else "It"
            groups.setdefault(_capitalised(subject), []).append(check)
        return [f"{subject} {tally(group, brief)}." for subject, group in groups.items()]


def _finding(part: Quotation, kind: str, sentence: str) -> Finding:
    return Finding(kind, sentence, part.difference, part.caused_by or part.name)


def _tests_the_rate(check: Check) -> bool:
    size = check.statement.paper.sample_size
    catches = [power.caught_at for power in check.powers if power.symbol == size and power.tested]
    return check.word == "holds" and any(at is not None and at <= RATE_TESTED_WITHIN for at in catches)


def _part_name(part: Quotation) -> str:
    """As its author named it: "part (b), “Fast rate”,"."""
    title = f"“{part.title or part.name}”"
    return f"{part.detail}, {title}," if part.detail else title


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
