import warnings
from pathlib import Path
from typing import Annotated

import typer

from qdepth.cli.log_options import check_outputs
from qdepth.cli.output import Json, print_json

SHOWN = 250
STAGE = "Counted from 1. By default: each stage whose state is filled in, or that of the step column."


def command(
    policy: Annotated[Path, typer.Argument(help="A file from qdepth learn --out.")],
    rows: Annotated[Path, typer.Argument(help="A table with the policy's state columns, or an .npz file.")],
    stage: Annotated[int | None, typer.Option(min=1, help=STAGE)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save as .csv .tex .md .html .json.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Apply a learned policy to new rows."""
    import verify
    from qdepth.offline.policy import load_policy

    check_outputs([policy, rows], out)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        advice = load_policy(policy).recommend(rows, stage)
    for warning in caught:
        typer.echo(f"qdepth: {warning.message}", err=True)
    if out is not None:
        verify.Table.from_frame("recommendations", advice).save(out)
    if as_json:
        print_json({"recommendations": advice.reset_index().to_dict("records")})
    elif out is not None:
        print(f"Wrote {out}")
    else:
        print(verify.Table.from_frame("recommendations", advice.head(SHOWN)))
        if len(advice) > SHOWN:
            print(f"These are {SHOWN} of {len(advice):,}. For all of them, give --out FILE.csv.")
