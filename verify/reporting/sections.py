"""Running studies, and turning what each found into its record and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

from bounds import Bound
from verify.judging.mutation import sharpen
from verify.judging.verdict import Verdict
from verify.output.figure import Figure
from verify.output.table import Table
from verify.reporting.provenance import Provenance, is_built_in, provenance
from verify.reporting.quotation import as_judged, quote, symbol_latex
from verify.reporting.record import Check, Exhibit, Judgement, Power, Record, verdict_fields
from verify.running.progress import with_bar
from verify.running.study import Claim, Findings, Run, Study
from verify.running.workers import as_finished

Files = Mapping[str, bytes]
"""The contents of one exhibit's files, by their ending."""


@dataclass(frozen=True)
class Section:
    """One study's part of a report. `files` has an entry for each of the record's exhibits."""

    study: Study
    findings: Findings
    record: Record
    files: Sequence[Files]


def examine_all(studies: Sequence[Study], run: Run) -> list[Section]:
    """A section for each study."""
    # Our short studies spend much of their time outside sweeps, so each takes a core. The others share out
    # their trials. A user's study stays in this process, where its code and its statements are.
    side_by_side = run.scale == "quick" and not run.scheduler
    short = [study for study in studies if side_by_side and not study.long and is_built_in(study)]
    short = short if len(short) > 1 else []
    alone = replace(run, jobs=1, progress=False)
    calls = [partial(_examine, study, alone, provenance(study, run)) for study in short]
    finished = as_finished(calls, run.jobs)
    shown = with_bar(finished, len(calls), "studies") if run.progress and calls else finished
    done = {section.study.name: section for _, section in shown}
    return [done.get(study.name) or _examine(study, run, provenance(study, run)) for study in studies]


def _numbered(exhibits: Sequence[Figure | Table]) -> list[str]:
    """Their names, with a number after one that is taken: `judge` calls every figure "rate"."""
    names: list[str] = []
    for exhibit in exhibits:
        candidates = chain([exhibit.name], (f"{exhibit.name}-{number}" for number in count(2)))
        names.append(next(name for name in candidates if name not in names))
    return names


def _examine(study: Study, run: Run, made: Provenance) -> Section:
    measurements, findings = study.examine(run)
    seeded = [frame for frame in measurements.values() if "seed" in frame]
    seeds = sorted({int(seed) for frame in seeded for seed in frame["seed"].dropna()})

    parts: list[tuple[Exhibit, Files]] = []
    for name, frame in measurements.items():
        parts.append((Exhibit("data", name, ["csv"]), {"csv": Table.from_frame(name, frame).render("csv")}))
    for figure, name in zip(findings.figures, _numbered(findings.figures), strict=True):
        drawn = figure.render()
        svg, width = drawn["svg"].decode(), figure.size[0]
        parts.append((Exhibit("figures", name, list(drawn), figure.caption, svg, width), drawn))
    for table, name in zip(findings.tables, _numbered(findings.tables), strict=True):
        written = {ending: table.render(ending) for ending in ("tex", "csv", "md")}
        parts.append((Exhibit("tables", name, list(written), inline=table.html()), written))

    record = Record(
        name=study.name,
        title=study.title,
        summary=findings.summary,
        claims=[_check(claim, _controlled(claim.verdict, findings)) for claim in findings.claims],
        controls=[
            Judgement(control.about, **verdict_fields(control.verdict)) for control in findings.controls
        ],
        exhibits=[exhibit for exhibit, _ in parts],
        made=replace(made, seeds=seeds),
    )
    return Section(study, findings, record, [files for _, files in parts])


def _controlled(verdict: Verdict, findings: Findings) -> Verdict:
    """A study whose control passes could not have failed, so nothing in it is shown to hold."""
    blind = [control.about for control in findings.controls if control.verdict != "violated"]
    if not blind or verdict != "holds":
        return verdict
    return Verdict(
        "inconclusive", f"{verdict.reason} But a control did not fail: {blind[0]}.", verdict.p_value
    )


def _check(claim: Claim, verdict: Verdict) -> Check:
    bound = claim.bound
    return Check(
        about=claim.about,
        **verdict_fields(verdict),
        statement=quote(bound),
        form=bound.form,
        superseded=bound.superseded,
        kind=claim.kind,
        as_judged="" if bound.empirical else as_judged(bound),
        powers=[] if bound.empirical else _powers(bound, verdict),
        case=claim.case,
        finding=claim.finding,
        learner=claim.learner,
        proviso=claim.proviso,
        supporting=claim.supporting,
    )


def _powers(bound: Bound, verdict: Verdict) -> list[Power]:
    """What became of each sharper power."""
    return [
        Power(name, symbol_latex(name), found.tested, found.caught_at, found.slack, found.moved_with)
        for name, found in sharpen(bound, verdict).items()
    ]
