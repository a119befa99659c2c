"""qdepth prove"""

from functools import partial
from typing import Annotated

import typer

from qdepth.cli.output import Json, print_json


def command(
    claim: Annotated[
        str, typer.Argument(help="An inequality or a chain, such as 'a b <= (a^2 + b^2)/2'; or a .tex file.")
    ],
    assume: Annotated[
        list[str] | None, typer.Option(metavar="RELATION", help="A hypothesis, such as 'delta < 1'.")
    ] = None,
    integer: Annotated[
        list[str] | None, typer.Option(metavar="SYMBOL", help="A symbol that is a whole number.")
    ] = None,
    real: Annotated[
        list[str] | None, typer.Option(metavar="SYMBOL", help="A symbol that may be zero or negative.")
    ] = None,
    constant_may_depend_on: Annotated[
        list[str] | None,
        typer.Option(metavar="SYMBOL", help="A symbol on which a hidden constant or threshold may depend."),
    ] = None,
    for_large: Annotated[
        list[str] | None, typer.Option(metavar="SYMBOL", help="A symbol that need only be large.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="In a file, let steps rest on options and comments alone.")
    ] = False,
    json: Json = False,
) -> None:
    """Prove an inequality, or find where it fails.

    Symbols are positive, and <~ means up to a constant. Each option may be repeated. The status is 0 if the
    claim is proved, 1 if it is refuted, and 2 if it is undecided. For a file it is 1 if a step is refuted,
    and otherwise 0. Read the steps that are marked as suspect too.
    """
    import bounds

    is_a_file = claim.lower().endswith(".tex")
    if strict and not is_a_file:
        raise ValueError("--strict is for a .tex file. A single claim rests on its options alone anyway.")
    check = partial(bounds.prove_file, strict=strict) if is_a_file else bounds.prove
    result = check(
        claim,
        assume or (),
        integer or (),
        constant_may_depend_on or (),
        reals=real or (),
        for_large=for_large or (),
    )
    if json:
        print_json(result.to_dict())
    else:
        print(result)
    raise typer.Exit({"proved": 0, "refuted": 1}.get(result.status, 0 if is_a_file else 2))
