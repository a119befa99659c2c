"""qdepth table"""

from pathlib import Path
from typing import Annotated

import typer

from qdepth.cli.output import Json, print_json


def command(
    file: Annotated[
        Path | None, typer.Argument(help="A TOML file of bounds and grids. Without it, the papers' rates.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Also write a .tex, .md, .csv, .html or .json file.")
    ] = None,
    json: Json = False,
) -> None:
    """Tabulate rates, values, sample sizes and measured slopes.

    The status is 1 if a measured slope violates a rate, unless that is a superseded printed one.
    """
    from qdepth.data.rate_files import read_rate_table
    from verify import paper_rates

    table = paper_rates() if file is None else read_rate_table(file, out)
    if out is not None:
        table.save(out)
    if json:
        print_json(table.to_dict())
    else:
        print(table.text() + ("" if out is None else f"\n\nWrote {out}"))
    raise typer.Exit(int(table.violated))
