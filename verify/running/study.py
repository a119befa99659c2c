"""A study: measurements, and what they say about one or more statements."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

if TYPE_CHECKING:
    import pandas as pd

    from bounds.bound import Bound, Kind
    from verify.judging.verdict import Verdict
    from verify.output.figure import Figure
    from verify.output.table import Table

T = TypeVar("T")
Scale = Literal["quick", "standard", "paper"]
Measurements = Mapping[str, "pd.DataFrame"]
"""What a study's `measure` returns: tables of numbers, by name."""


@dataclass(frozen=True)
class Run:
    """How to run a study: how long, from which seed, on which workers, and where trials are kept.

    Attributes:
        scale: `quick`, `standard` or `paper`. A study reads it through `pick`.
        seed: Chooses the seeds of every sweep.
        jobs: How many processes; -1 for one on each core.
        scheduler: The address of a Dask scheduler, to run trials on its cluster.
        device: Where torch trains, for the studies that use it.
        store: The file that keeps finished trials, or None.
        progress: Whether to show progress bars.

    Examples:
        >>> Run(scale="standard").pick(quick=10, standard=50)
        50
    """

    scale: Scale = "quick"
    seed: int = 0
    jobs: int = 1
    scheduler: str | None = None
    device: str = "cpu"
    store: Path | None = None
    progress: bool = False

    def pick(self, quick: T, standard: T, paper: T | None = None) -> T:
        """The setting for this run's scale. `paper` is `standard` unless given."""
        return {"quick": quick, "standard": standard, "paper": standard if paper is None else paper}[
            self.scale
        ]

    def sweep(self, trial: Callable[..., Any], *, seeds: int | None = None, **settings: Any) -> pd.DataFrame:
        """`verify.sweep`, with this run's seed, workers and store."""
        from verify.running.sweeps import sweep  # Listing the studies loads no pandas.

        return sweep(
            trial,
            seeds=seeds,
            base_seed=self.seed,
            jobs=self.jobs,
            scheduler=self.scheduler,
            store=self.store,
            progress=self.progress,
            **settings,
        )


@dataclass(frozen=True)
class Claim:
    """The verdict on one form of one statement.

    Attributes:
        bound: The statement, from `bounds.get` or `bounds.parse`.
        about: What was judged, in a few words, such as "L² error against τ".
        verdict: What the measurements say.
        kind: What it means if this claim is violated. An `error` meets all the printed hypotheses. A
            `misprint` is a slip of the pen, and an `edge` lies at the rim of the statement's range. A
            `reading` rests on our reading or construction, and leaves the printed statement standing.
            By default a claim on a printed form has the kind of its statement, and any other has none.
        case: The case that was judged, in enough detail for a reader to check it by hand.
        finding: What a violation shows, in a sentence, if that is not the statement's own finding.
        learner: The kind of learner, such as "linear fits". The report's opening names it.
        proviso: What the verdict leaves open, in a sentence. The statement's row repeats it.
        supporting: Whether it only supports the tests of the statement, as a check on the learner does.
            It is then not counted among them, unless it does not hold.

    Examples:
        >>> import bounds, verify
        >>> printed, failed = bounds.get("theorem4", "printed"), verify.check(False, "It is 0.")
        >>> Claim(printed, "One episode", failed).kind
        'edge'
        >>> Claim(printed, "A rare action", failed, kind="reading").kind
        'reading'
    """

    bound: Bound
    about: str
    verdict: Verdict
    kind: Kind | None = None
    _: KW_ONLY
    case: str = ""
    finding: str = ""
    learner: str = ""
    proviso: str = ""
    supporting: bool = False

    def __post_init__(self) -> None:
        from bounds.bound import Kind  # Listing the studies loads no sympy.

        if self.kind not in (None, *get_args(Kind)):
            raise ValueError(f"A claim's kind is one of {', '.join(get_args(Kind))}; got {self.kind!r}.")
        if self.kind is None and self.bound.form == "printed":
            object.__setattr__(self, "kind", self.bound.kind)


@dataclass(frozen=True)
class Control:
    """A case that is wrong on purpose, and so must be called `violated`.

    If it is not, the study lacks the power to tell, and its `holds` verdicts become `inconclusive`.

    Attributes:
        about: What is wrong in it, in a few words.
        verdict: What the measurements say of it.

    Examples:
        >>> print(Control("half the bound", verify.at_most(0.8, 0.8, 0.5)).verdict)
        violated
    """

    about: str
    verdict: Verdict


@dataclass(frozen=True)
class Findings:
    """What a study found.

    Attributes:
        summary: Plain text, in paragraphs, with maths between dollar signs.
        claims: The verdicts on statements.
        controls: The verdicts on cases that are wrong on purpose.
        figures: The figures, each with a name of its own.
        tables: The tables, each with a name of its own.

    Examples:
        >>> claim = Claim(bounds.parse("1/m"), "At m = 2", verify.at_most(0.4, 0.4, 0.5))
        >>> len(Findings("The error is below $1/m$.", claims=[claim]).statements())
        1
    """

    summary: str
    claims: Sequence[Claim] = ()
    controls: Sequence[Control] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()

    def statements(self) -> list[tuple[Bound, list[Claim]]]:
        """Each form of each statement once, with the claims about it."""
        groups: dict[tuple[str, str, str], list[Claim]] = {}
        for claim in self.claims:
            groups.setdefault((claim.bound.name, claim.bound.form, claim.bound.latex()), []).append(claim)
        return [(claims[0].bound, claims) for claims in groups.values()]


@dataclass(frozen=True)
class Study:
    """A named experiment in two halves, so that it can be judged and drawn again from saved numbers.

    Attributes:
        name: What users type after `qdepth verify`.
        title: Its heading in the report.
        measure: Runs the trials and returns tidy tables of numbers, by name.
        summarise: Judges and draws those numbers. It runs nothing random.
        long: Whether it runs only when named, or with `all`.
        file: The user's file that it was loaded from, if any.

    Examples:
        >>> def measure(run):
        ...     return {"runs": run.sweep(lambda m: 1 / m, m=[2, 4])}
        >>> def summarise(measured):
        ...     return Findings(f"The least error is {measured['runs']['value'].min()}.")
        >>> Study("halves", "Halving errors", measure, summarise).examine(Run())[1].summary
        'The least error is 0.25.'
    """

    name: str
    title: str
    measure: Callable[[Run], Measurements] = field(repr=False)
    summarise: Callable[[Measurements], Findings] = field(repr=False)
    long: bool = False
    file: str | None = field(default=None, repr=False)

    def examine(self, run: Run) -> tuple[Measurements, Findings]:
        """Both halves, one after the other."""
        measurements = self.measure(run)
        return measurements, self.summarise(measurements)
