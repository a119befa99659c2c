"""What `learn` and `evaluate` share: the options that describe logs, and the printing of an estimate."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qdepth.cli.output import print_json

if TYPE_CHECKING:
    from qdepth.offline.estimate import Estimate

LogFile = Annotated[
    Path,
    typer.Argument(
        metavar="LOGS",
        help="A table (.csv .xlsx .parquet .jsonl .dta .gz), an .npz or HDF5 file, or a Minari folder.",
    ),
]
Sheet = Annotated[
    str | None, typer.Option(metavar="TITLE", help="The sheet to read, if a workbook has several.")
]
Stages = Annotated[
    list[str] | None,
    typer.Option(
        "--stage",
        metavar="ROLES",
        help='If a row is an episode, give one for each stage: "state=A1,O2 action=A2 reward=Y", and '
        "propensity=P if the action's chance is known.",
    ),
]
Columns = Annotated[
    str,
    typer.Option(
        metavar="ROLES",
        help='If a row is a step, the columns without their usual names: "episode=id step=week state=x,y '
        'action=arm reward=y propensity=p terminated=died truncated=left".',
    ),
]
Categorical = Annotated[str, typer.Option(metavar="A,B", help="Columns whose numbers are labels.")]
History = Annotated[bool, typer.Option("--history", help="Each stage also sees all that came before it.")]
Horizon = Annotated[
    int | None, typer.Option(min=1, help="Steps to count. By default, the longest episode's.")
]
Censored = Annotated[bool, typer.Option("--censored", help="Episodes that stop early were cut short.")]
Finished = Annotated[bool, typer.Option("--finished", help="Episodes that stop early had finished.")]
Propensity = Annotated[
    str | None,
    typer.Option(
        metavar="CHANCE",
        help='The known chance of the logged action: a column, a number, or by action, "drug:0.3". '
        "By default it is fitted.",
    ),
]
EarlyExit = Annotated[
    bool, typer.Option("--early-exit", help="A row with no action at a --stage keeps that stage's reward.")
]
ModelName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="table, histogram:N, linear, splines, mlp, cnn, forest, ... By default, one that suits.",
    ),
]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Trust a smooth model where the logs never take an action.")
]
Discount = Annotated[float, typer.Option(min=0, max=1, help="A reward k steps later counts discount^k.")]
Level = Annotated[float, typer.Option(help="The level of the interval.")]
Splits = Annotated[
    int | None, typer.Option(min=0, help="Folds for cross-fitting; 0 for the fitted value alone.")
]
QTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the Q-values: .csv .tex .md .html .json.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the Q-values: .pdf .png .svg.")]


def names(text: str) -> list[str]:
    """The names in a list with commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def check_outputs(inputs: list[Path], table: Path | None, plot: Path | None = None) -> None:
    """Refuse, before any work, an output that could not be written or that is one of the inputs."""
    from _qdepth_base.files import file_format, refuse_overwriting
    from verify.output.figure import FORMATS as FIGURES
    from verify.output.table import FORMATS as TABLES

    for path, formats, what in ((table, TABLES, "a table"), (plot, FIGURES, "a figure")):
        if path is not None:
            file_format(path, formats, what)
            refuse_overwriting(inputs, path)


def report(estimate: Estimate, q_table: Path | None, plot: Path | None, as_json: bool) -> None:
    """Print an estimate, and save its Q-values."""
    import verify

    if q_table is not None:
        verify.Table.from_frame("q", estimate.q_table()).save(q_table)
    if plot is not None:
        estimate.q_figure().save(plot)
    if as_json:
        print_json(estimate.to_dict())
    else:
        print(estimate)
