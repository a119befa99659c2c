"""The options of the commands that run studies."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from verify import Run, Study

Scale = StrEnum("Scale", ["quick", "standard", "paper"])
ScaleOption = Annotated[Scale, typer.Option(help="How long to run.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes to use.  [default: one for each core]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run trials on this Dask cluster.")]

REPORT = Path("report")
STORE = "trials.sqlite"


def make_run(
    scale: Scale, seed: int, jobs: int | None, scheduler: str | None, device: str, store: Path | None
) -> "Run":
    """The `verify.Run` that the options describe."""
    from verify import Run

    if device != "cpu" and not scheduler:
        from qdepth.learn.training import require_device

        require_device(device)  # A device that is absent is refused now, not after other studies have run.
    return Run(scale.value, seed, jobs or -1, scheduler, device, store, sys.stderr.isatty())  # type: ignore[arg-type]


def announce(studies: Sequence["Study"], run: "Run") -> None:
    """Say on standard error how long the training of a paper-scale run will take."""
    if run.scale != "paper" or run.scheduler:
        return
    from qdepth.studies.lin2023.experiments._section6.experiment import Experiment

    if arms := [arm for s in studies if isinstance(s.measure, Experiment) for arm in s.measure.arms]:
        from qdepth.studies.lin2023.experiments._section6.timing import estimate

        typer.echo(estimate(arms, run), err=True)
