import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qdepth.cli.output import Json, Seed, print_json

if TYPE_CHECKING:
    import approx

TARGET = (
    'A formula with --on, such as "sin(40 x)". Or a file: a square grid of values (.csv, .xlsx), an array '
    "(.npy), a formula for each cell (.toml), or with --x and --y a table of points."
)


def command(
    given: Annotated[str, typer.Argument(metavar="FORMULA|FILE", help=TARGET)],
    on: Annotated[
        list[str] | None,
        typer.Option(metavar="x=LOW:HIGH", help="The range of a variable. Repeat it for each."),
    ] = None,
    x: Annotated[str | None, typer.Option("--x", metavar="COLUMN", help="A table's arguments.")] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="COLUMN", help="A table's values.")] = None,
    ramp: Annotated[
        float | None, typer.Option(help="Build Theorem 2's network with this ramp width.")
    ] = None,
    tol: Annotated[float | None, typer.Option(help="Find the smallest network with this error.")] = None,
    smoothness: Annotated[
        float | None, typer.Option(metavar="R", help="With --n: build Theorem 3's network.")
    ] = None,
    n: Annotated[int | None, typer.Option("--n", help="Theorem 3's number of cells in each cube.")] = None,
    p: Annotated[float, typer.Option("--p", help="The norm: any number from 1, or inf.")] = 2,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the network: .npz or .onnx.")] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the network: .pdf, .png or .svg.")
    ] = None,
    dtype: Annotated[str, typer.Option(help="The precision of --out: float64 or float32.")] = "float64",
    plain: Annotated[
        bool, typer.Option("--plain", help="Only Gemm and Relu nodes in the .onnx file, for verifiers.")
    ] = False,
    labels: Annotated[
        str | None,
        typer.Option(metavar="EDGES", help="Which of a grid's edges are labels: none, row, column or both."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Build a ReLU network for a function, and show its measured error beside its bound.

    The status is 1 if the error breaks a bound other than a superseded printed one.
    """
    if (smoothness is None) != (n is None):
        raise ValueError("Theorem 3's network needs both --smoothness and --n.")
    if (on or x or y) and (tol is None or ramp is not None or n is not None):
        raise ValueError(
            "A formula or a table of points takes a tolerance, as in --tol 1e-3, and no --ramp or --n."
        )
    if plain and not (out and out.suffix.lower() == ".onnx"):
        raise ValueError("--plain is a kind of ONNX file. Add --out network.onnx.")
    if (tol is None) == (ramp is None and n is None):
        raise ValueError("Choose one network: --ramp 0.01, or --tol 1e-3, or --smoothness 3 --n 256.")
    _check_outputs(out, draw)
    import approx
    from approx.measuring.exponent import norm_exponent
    from verify.judging.networks.guarantees import examine

    p, target = norm_exponent(p), _target(given, on, x, y, labels)
    if not isinstance(target, approx.GridTarget):
        assert tol is not None
        net = approx.fit(target, tol, p, dtype=dtype)
    elif tol is not None:
        net = approx.fit(target, tol, p)
    elif smoothness is not None and n is not None:
        net = approx.deep(target, smoothness, n, p, ramp=ramp)
    elif ramp is not None and isinstance(target, approx.PiecewiseConstant):
        net = replace(approx.two_layer(target, ramp), p=p)
    else:
        raise ValueError(
            f"{Path(given).name} has formulas, and --ramp alone serves constant cells. "
            "Use --tol, or --smoothness with --n."
        )
    result = examine(net, p, seed)
    if out:
        net.save(out, dtype, plain=plain)
    if draw:
        net.draw(draw)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result, *(f"saved    {path}" for path in (out, draw) if path), sep="\n")
    raise typer.Exit(1 if result.violated else 0)


def _target(
    given: str, on: list[str] | None, x: str | None, y: str | None, labels: str | None
) -> "approx.Target":
    if on:
        from qdepth.data.typed_targets import typed_target

        return typed_target(given, on)
    from qdepth.data.target_files import read_points, read_target

    if not (re.search(r"\.[a-zA-Z]+$", given) or (len(given) < 250 and Path(given).exists())):
        raise ValueError(
            f"There is no file {given!r}. For a formula, give each variable a range: --on x=0:1."
        )
    if x and y:
        return read_points(given, x, y)
    if x or y:
        raise ValueError("A table of points needs both --x and --y.")
    return read_target(given, labels)


def _check_outputs(out: Path | None, draw: Path | None) -> None:
    """Refuse a name before the work, which may be long."""
    from _qdepth_base.files import file_format

    if out:
        from approx.building.network import FORMATS

        file_format(out, FORMATS, "a network")
    if draw:
        from approx.export import drawing

        file_format(draw, drawing.FORMATS, "a drawing")
