"""qdepth bound"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qdepth.cli.output import Json, print_json
from qdepth.cli.settings import MoreSettings, Settings, read_settings


def command(
    statement: Annotated[
        str | None, Argument(metavar="NAME_OR_FORMULA", help="Without it, the catalogue is listed.")
    ] = None,
    more: MoreSettings = None,
    printed: Annotated[bool, Option("--printed", help="The paper's form, not the corrected one.")] = False,
    settings: Settings = None,
    balance: Annotated[
        str | None, Option(metavar="SYMBOL", help="Choose this symbol to minimise the bound.")
    ] = None,
    solve: Annotated[
        str | None, Option(metavar="SYMBOL", help="The least value that reaches --epsilon.")
    ] = None,
    epsilon: Annotated[str | None, Option(metavar="NUMBER", help="The accuracy for --solve.")] = None,
    order: Annotated[
        str | None, Option(metavar="SYMBOL", help="The leading term as this symbol grows.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="OTHER", help="Compare with another bound, in m or --order.")
    ] = None,
    assume: Annotated[list[str] | None, Option(metavar="INEQUALITY", help="Such as 'r > d/2'.")] = None,
    entropy: Annotated[
        str | None,
        Option(metavar="FORMULA", help="For theorem1 and G: the log covering number at radius eps."),
    ] = None,
    plot: Annotated[
        tuple[str, float, float] | None, Option(metavar="SYMBOL LOW HIGH", help="Draw the bound, into --out.")
    ] = None,
    out: Annotated[Path | None, Option(help="The plot's file: .pdf, .svg or .png.")] = None,
    json: Json = False,
) -> None:
    """Show, evaluate, balance, solve, compare or plot a bound."""
    from qdepth.cli.bound_answers import Question, answer, listing

    if (solve is None) != (epsilon is None):
        raise ValueError("--solve and --epsilon go together, as in --solve m --epsilon 0.01.")
    if (plot is None) != (out is None):
        raise ValueError("--plot and --out go together, as in --plot m 1e2 1e8 --out bound.pdf.")
    if settings and more and "=" in (statement or "") and "=" not in more[-1]:
        statement, more = more[-1], [str(statement), *more[:-1]]  # --set came before the statement.
    values = read_settings(settings, more)
    question = Question(values, assume or [], balance, solve, epsilon, order, against, entropy, plot, out)
    if statement is None and (printed or question != Question({}, [])):
        raise ValueError("Name a statement or type a formula, as in: qdepth bound corollary3 --set d=2")
    reply = listing() if statement is None else answer(statement, "printed" if printed else None, question)
    if json:
        print_json(reply.fields)
    else:
        print("\n".join(reply.lines))
