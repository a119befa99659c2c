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
        list[str] | None,
        Option(metavar="SYMBOLS", help="Choose these, such as eta,b, to minimise the bound."),
    ] = None,
    solve: Annotated[
        list[str] | None,
        Option(
            metavar="SYMBOLS", help="The sample complexity; with --epsilon, the least value that reaches it."
        ),
    ] = None,
    epsilon: Annotated[str | None, Option(metavar="NUMBER", help="The accuracy for --solve.")] = None,
    accuracy: Annotated[
        str | None, Option(metavar="SYMBOL", help="For --solve, a symbol in place of epsilon.")
    ] = None,
    explicit: Annotated[
        bool, Option("--explicit", help="For --solve, also a size with its constants, and a proof.")
    ] = False,
    critical: Annotated[
        str | None, Option(metavar="SYMBOL", help="Take an inequality, and solve it for this symbol.")
    ] = None,
    order: Annotated[
        str | None, Option(metavar="SYMBOL", help="The leading term as this symbol grows, or as 'h -> 0'.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="OTHER", help="Compare with another bound, in the symbol of --order.")
    ] = None,
    assume: Annotated[
        list[str] | None,
        Option(metavar="INEQUALITY", help="Such as 'r > d/2', or a constraint for --balance."),
    ] = None,
    entropy: Annotated[
        str | None,
        Option(metavar="FORMULA", help="For theorem1 and G: the log covering number at radius eps."),
    ] = None,
    plot: Annotated[
        tuple[str, float, float] | None, Option(metavar="SYMBOL LOW HIGH", help="Draw the bound, into --out.")
    ] = None,
    versus: Annotated[
        tuple[str, float, float] | None,
        Option(metavar="SYMBOL LOW HIGH", help="A second axis for --plot: the phase diagram."),
    ] = None,
    out: Annotated[Path | None, Option(help="The plot's file: .pdf, .svg or .png.")] = None,
    json: Json = False,
) -> None:
    """Show, evaluate, balance, solve, compare or plot a bound."""
    from qdepth.cli.bound_answers import Question, answer, listing

    tuned, sizes = (",".join(names) if names else None for names in (balance, solve))
    if sizes is None and (epsilon or accuracy or explicit):
        raise ValueError(
            "--epsilon, --accuracy and --explicit go with --solve, as in --solve m --epsilon 0.01."
        )
    if epsilon is not None and (accuracy or explicit):
        raise ValueError("--epsilon asks for a number, while --accuracy and --explicit ask for a formula.")
    if "," in (sizes or "") and (epsilon or explicit):
        raise ValueError("--epsilon and --explicit solve for one size at a time. Set the others.")
    if versus is not None and plot is None:
        raise ValueError("--versus is the second axis of --plot, as in --plot n 1 1e6 --versus d 1 100.")
    if (plot is None) != (out is None):
        raise ValueError("--plot and --out go together, as in --plot m 1e2 1e8 --out bound.pdf.")
    if settings and more and "=" in (statement or "") and "=" not in more[-1]:
        statement, more = more[-1], [str(statement), *more[:-1]]  # --set came before the statement.
    values = read_settings(settings, more)
    question = Question(
        values,
        assume or [],
        balance=tuned,
        solve=sizes,
        epsilon=epsilon,
        order=order,
        against=against,
        entropy=entropy,
        plot=plot,
        out=out,
        accuracy=accuracy,
        explicit=explicit,
        critical=critical,
        versus=versus,
        as_json=json,
    )
    if statement is None and (printed or question != Question({}, [])):
        raise ValueError("Name a statement or type a formula, as in: qdepth bound corollary3 --set d=2")
    reply = listing() if statement is None else answer(statement, "printed" if printed else None, question)
    if json:
        print_json(reply.fields)
    else:
        print("\n".join(reply.lines))
