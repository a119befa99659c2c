"""The verdicts of some studies under one false-alarm budget, as a table, as JSON and as a page."""

import json
import os
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from _qdepth_base.files import StrPath
from verify.judging.mutation import TESTED_WITHIN
from verify.judging.verdict import REPORT_BUDGET
from verify.output.cells import plain
from verify.output.pages import render
from verify.output.table import Table, terminal_width
from verify.output.terminal_maths import terminal_text
from verify.reporting import folder as folders
from verify.reporting.overview import overview
from verify.reporting.record import Record, under_one_budget
from verify.reporting.sections import Section, examine_all
from verify.running.study import Claim, Run, Study


@dataclass(frozen=True)
class Report:
    """The findings of some studies, with their final verdicts. `run_studies` makes one.

    Attributes:
        sections: What each study found.
        run: How the studies were run.
        others: The studies of earlier runs that share its page, and so its false-alarm budget.

    Examples:
        >>> claim = Claim(bounds.parse("1/m"), "One case", verify.check(False, "It is 2/m."))
        >>> study = Study("one", "One case", lambda run: {}, lambda _: verify.Findings("It fails.", [claim]))
        >>> [failure.about for failure in run_studies([study]).failures]
        ['One case']
    """

    sections: Sequence[Section]
    run: Run
    others: Sequence[Record] = ()

    @property
    def claims(self) -> list[tuple[Study, Claim]]:
        """Every claim, with its study."""
        return [
            (section.study, replace(claim, verdict=check.verdict))
            for section, record in zip(self.sections, self._records(), strict=True)
            for claim, check in zip(section.findings.claims, record.claims, strict=True)
        ]

    @property
    def failures(self) -> list[Claim]:
        """The violated claims, but for readings, superseded printed forms and experiments' findings."""
        violated = [claim for _, claim in self.claims if claim.verdict == "violated"]
        violated = [claim for claim in violated if (claim.bound.form, claim.kind) != ("printed", "reading")]
        return [claim for claim in violated if not claim.bound.empirical and not claim.bound.superseded]

    def table(self) -> Table:
        """A row for each verdict."""
        rows = [
            [record.name, c.statement.name, c.form_in_words, terminal_text(c.about), c.verdict_in_words]
            for record in self._records()
            for c in record.claims
        ]
        return Table("verdicts", ["study", "statement", "form", "what was judged", "verdict"], rows)

    def text(self) -> str:
        """What the page opens with, for a terminal: each source, and a row for each of its statements."""
        gathered, blocks = overview(self._records()), []
        for chapter in gathered.chapters:
            paper = chapter.paper
            rows = [[terminal_text(e.name), e.outcome, terminal_text(e.sentence)] for e in chapter.entries]
            heading = f"{paper.short}: {paper.title}" if paper.title else paper.short
            table = Table("statements", ["statement", "outcome", "what we found"], rows)
            opening = map(_wrapped, filter(None, [heading, chapter.summary, paper.caveat]))
            blocks += ["\n".join(opening), table.text(), _wrapped(chapter.key)]
        return "\n\n".join(filter(None, [*blocks, gathered.controls])) or gathered.summary

    def summary(self) -> str:
        """The statements counted, in a line for each source."""
        return terminal_text(overview(self._records()).summary)

    def to_dict(self) -> dict[str, Any]:
        """The verdicts and controls, with what is needed to repeat them."""
        return _to_dict(self._records())

    def command(self, study: Study) -> str | None:
        """The command that repeats one study, or None if it was typed into a notebook or at a prompt."""
        return next(s.record.made.command for s in self.sections if s.study.name == study.name)

    def html(self) -> str:
        """One page of these studies, which needs no other file and no network."""
        return _page([_seen_from(Path.cwd(), record) for record in self._records()], linked=())

    def save(self, folder: StrPath) -> Path:
        """Add these studies to the report in a folder, or start one there.

        A study that is there already is replaced, and the others are kept. A file that qdepth did not
        write, or that has been edited since, is never replaced. The files are moved into place at the end,
        so a failure leaves the earlier report whole.

        Args:
            folder: It gets `index.html`, with the figures, tables and numbers beside it.

        Returns:
            The path of the page.
        """
        folder = Path(folder)
        with folders.sole_writer(folder) as aside:
            folders.set_aside_unlisted_report(folder)
            before = folders.read_contents(folder)
            others = self._without_ours(before.records)
            paths = [e.path(ending) for record in others for e in record.exhibits for ending in e.endings]
            kept = [path for path in paths if before.is_ours(folder, path)]

            ours, files = list[Record](), dict[str, bytes]()
            for section in self.sections:
                record = folders.with_stems(_seen_from(folder, section.record), [*others, *ours])
                ours.append(record)
                for exhibit, contents in zip(record.exhibits, section.files, strict=True):
                    files |= {exhibit.path(ending): content for ending, content in contents.items()}

            records = _merged(before.records, ours)
            final = under_one_budget(records)
            earlier = [name for name in [f"{folders.EARLIER}/{folders.PAGE}"] if (folder / name).is_file()]
            page = _page(final, linked={*kept, *files, *earlier})
            files[folders.VERDICTS] = json.dumps(_to_dict(final), ensure_ascii=False, indent=1).encode()
            files[folders.PAGE] = page.encode()
            folders.replace_files(folder, aside, before, records, files, kept)
        return folder / folders.PAGE

    def beside(self, folder: StrPath) -> Self:
        """This report with its verdicts as they stand on a folder's page, among the other studies there."""
        return replace(self, others=self._without_ours(folders.read_contents(Path(folder)).records))

    def _without_ours(self, records: Sequence[Record]) -> list[Record]:
        names = {section.study.name for section in self.sections}
        return [record for record in records if record.name not in names]

    def _records(self) -> list[Record]:
        ours = [section.record for section in self.sections]
        return under_one_budget([*ours, *self.others])[: len(ours)]


def run_studies(studies: Sequence[Study], run: Run | None = None) -> Report:
    """Measure, judge and draw each study.

    Args:
        studies: Each needs a name of its own.
        run: The scale, seed, workers and store. By default, quick scale and seed 0 in this process.

    Returns:
        The report, which `save` writes to a folder.

    Examples:
        >>> from verify import Findings
        >>> study = Study("empty", "A study of nothing", lambda run: {}, lambda _: Findings("Nothing."))
        >>> run_studies([study]).summary()
        'These studies make no claim.'
    """
    run = run or Run()
    names = [study.name for study in studies]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two studies are named {repeated[0]!r}; each needs a name of its own.")
    return Report(examine_all(studies, run), run)


def _wrapped(prose: str) -> str:
    """A paragraph for a terminal, as wide as the tables beside it."""
    return textwrap.fill(terminal_text(prose), terminal_width(), break_on_hyphens=False)


def _merged(earlier: Sequence[Record], fresh: Sequence[Record]) -> list[Record]:
    """A study that is run again keeps its place, unless all are: then they take the new order."""
    if {record.name for record in earlier} <= {record.name for record in fresh}:
        return list(fresh)
    return list({record.name: record for record in [*earlier, *fresh]}.values())


def _seen_from(folder: Path, record: Record) -> Record:
    made = replace(record.made, folder=os.path.relpath(record.made.folder, folder.resolve()))
    return replace(record, made=made)


def _page(records: Sequence[Record], linked: Collection[str]) -> str:
    anchors = {record.name: f"study-{number}" for number, record in enumerate(records, start=1)}
    limits = {"budget": REPORT_BUDGET, "tested_within": TESTED_WITHIN}
    return render("report.html", overview=overview(records), anchors=anchors, linked=linked, **limits)


def _to_dict(records: Sequence[Record]) -> dict[str, Any]:
    verdicts = [{"study": record.name, **check.to_dict()} for record in records for check in record.claims]
    controls = [
        {"study": record.name, **judged.to_dict()} for record in records for judged in record.controls
    ]
    settings = ("scale", "seed", "versions")
    studies = [
        {"study": record.name, **{key: getattr(record.made, key) for key in ("command", *settings)}}
        for record in records
    ]
    # A setting stands for the whole report only if every study has it.
    shared = {
        key: studies[0][key] if studies and all(study[key] == studies[0][key] for study in studies) else None
        for key in settings
    }
    return plain({"verdicts": verdicts, "controls": controls, "studies": studies, **shared})
