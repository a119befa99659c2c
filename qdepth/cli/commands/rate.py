from pathlib import Path
from typing import Annotated

import typer

from qdepth.cli.output import Json, print_json
from qdepth.cli.settings import MoreSettings, Settings, read_settings

EXPECT = 'The claim: an exponent such as -0.5, a formula such as "C m^(-1/3) log(m)", or a catalogue name.'
MODEL = 'A law whose free symbols are fitted, such as "E + A m^(-a)". Repeat it to compare rivals.'
Y = 'The errors. Repeat it for methods in columns; "run*" or "a,b,c" names runs in columns.  [default: error]'
LET = 'Name a column, or work one out, as in --let N="Model Size" --let "D=F/(6 N)".'
DELTA = "The claim may fail with this probability: a number, or a formula such as a tail bound."
LEVEL = "Judge the formula's level, or only its order.  [default: as it is written]"
OUT = "Also write a figure (.pdf .svg .png) or a table (.tex .md .csv .html .json). May be repeated."


def _repeated(flag: str, metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar=metavar, help=text)


def command(
    file: Annotated[Path, typer.Argument(help="A table with a row, or a column, for each run.")],
    more: MoreSettings = None,
    x: Annotated[str | None, typer.Option("--x", metavar="COLUMN", help="The sizes.  [default: m]")] = None,
    y: Annotated[list[str] | None, _repeated("--y", "COLUMN", Y)] = None,
    seed: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What tells runs apart.  [default: seed]")
    ] = None,
    expect: Annotated[str | None, typer.Option(metavar="RATE", help=EXPECT)] = None,
    model: Annotated[list[str] | None, _repeated("--model", "FORMULA", MODEL)] = None,
    settings: Settings = None,
    printed: Annotated[
        bool, typer.Option("--printed", help="Judge the printed form of a statement.")
    ] = False,
    delta: Annotated[str | None, typer.Option(metavar="CHANCE", help=DELTA)] = None,
    level: Annotated[bool | None, typer.Option("--level/--order", help=LEVEL, show_default=False)] = None,
    predict: Annotated[
        list[str] | None, _repeated("--predict", "NAME=VALUE", "Where to predict with a law.")
    ] = None,
    by: Annotated[list[str] | None, _repeated("--by", "COLUMN", "Take each method in it by itself.")] = None,
    let: Annotated[list[str] | None, _repeated("--let", "NAME=COLUMN", LET)] = None,
    only: Annotated[list[str] | None, _repeated("--only", "COLUMN=VALUE", "Use only such rows.")] = None,
    ranges: Annotated[
        list[str] | None,
        _repeated("--range", "COLUMN=LOW:HIGH", "Use only such rows. Either end may be left out."),
    ] = None,
    ignore: Annotated[
        list[str] | None, _repeated("--ignore", "COLUMN", "Leave out a column that is no setting.")
    ] = None,
    deterministic: Annotated[bool, typer.Option("--deterministic", help="The errors have no noise.")] = False,
    out: Annotated[list[Path] | None, _repeated("--out", "FILE", OUT)] = None,
    as_json: Json = False,
) -> None:
    """Measure the rate at which errors fall, judge a claim about them, or fit a law.

    The status is 1 if the claim is violated.
    """
    from _qdepth_base.files import refuse_overwriting
    from qdepth.cli import rate_answers

    for path in out or ():
        refuse_overwriting([file], path)
    values = read_settings(settings, more)
    if model and (expect is not None or delta is not None or level is not None):
        raise ValueError(
            "--model fits a law, and --expect, --delta and --level judge a claim. Give one or the other."
        )
    if expect is None and not model and values:
        raise ValueError(
            "--set gives values to the symbols of --expect or --model. To select rows, use --only."
        )
    if expect is None and (delta is not None or level is not None or printed):
        raise ValueError(
            "--delta, --level, --order and --printed say how to read a claim. Give one with --expect."
        )
    if predict and not model:
        raise ValueError("--predict needs a law; give one with --model.")

    table = rate_answers.read(
        file, let or (), only or (), ignore or (), ranges or (), x, y or ["error"], seed, by or ()
    )
    if model:
        answer = rate_answers.fitted(
            table, model, values, [read_settings([point]) for point in predict or ()]
        )
    else:
        answer = rate_answers.judged(table, expect, values, delta, level, deterministic, printed)
    for path in out or ():
        answer.save(path)
    if as_json:
        print_json(answer.values() | {"notes": answer.notes})
    else:
        print(answer.text(), *(f"note     {note}" for note in answer.notes), sep="\n")
    raise typer.Exit(1 if answer.is_violated else 0)
