from pathlib import Path
from typing import Annotated

import typer

from qdepth.cli.output import Device, Json, Seed, print_json
from qdepth.cli.running import Jobs, Scale, ScaleOption, Scheduler, make_run

OUT = "A .pdf, .svg or .png file.  [default: figureN.pdf]"


def command(
    number: Annotated[int, typer.Argument(help="The figure's number in Lin et al.")],
    scale: ScaleOption = Scale.quick,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=OUT)] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Draw one figure of Lin et al. from fresh measurements."""
    from approx.files import file_format
    from qdepth import studies
    from verify.figure import FORMATS

    name = f"figure{number}"
    if name not in studies.names():
        drawn = ", ".join(n.removeprefix("figure") for n in studies.names() if n.startswith("figure"))
        why = "is a diagram without data" if number in (1, 2) else "is not available"
        raise ValueError(f"Figure {number} {why}. These can be drawn: {drawn}.")
    path = out or Path(f"{name}.pdf")
    file_format(path, FORMATS, "a figure")
    _, findings = studies.get(name).examine(make_run(scale, seed, jobs, scheduler, device, None))
    figure = findings.figures[0]
    figure.save(path)
    if as_json:
        print_json({"figure": number, "file": str(path), "caption": figure.caption, "scale": scale.value})
    else:
        print(f"Wrote {path}")
