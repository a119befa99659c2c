from pathlib import Path
from typing import Annotated, Any

import typer

from qdepth.cli.log_options import Sheet, check_outputs
from qdepth.cli.output import Json, Seed, print_json

SCENARIO = "A JSON file of settings, or a case such as basic, classic or forecast34."
POLICY = "base_stock, sterman or random: one for all stages, or four with commas, the retailer's first."
DEMAND = "A table with the demand of each period, in place of the scenario's."
RESAMPLE = "Draw each period's demand independently from the values of --demand."


def command(
    game: Annotated[str, typer.Argument(help="The game: beer.")],
    scenario: Annotated[Path, typer.Argument(help=SCENARIO)],
    policy: Annotated[str | None, typer.Option(help=POLICY)] = None,
    demand: Annotated[Path | None, typer.Option(metavar="FILE", help=DEMAND)] = None,
    column: Annotated[str | None, typer.Option(help="The column of --demand. By default: demand.")] = None,
    sheet: Sheet = None,
    resample: Annotated[bool, typer.Option("--resample", help=RESAMPLE)] = False,
    games: Annotated[int, typer.Option(min=1, help="How many games to average.")] = 1,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the first game as .pdf .svg .png.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Play a scenario of the beer game, and report its costs by stage.

    Example: qdepth play beer classic --policy sterman --plot bullwhip.png
    """
    from qdepth.envs import beer
    from qdepth.envs.beer import files, report
    from qdepth.envs.beer.checks import choice

    choice("game", game, ["beer"])
    check_outputs([scenario], None, plot)
    changes: dict[str, Any] = {}
    if policy is not None:
        changes["policy"] = policy.split(",") if "," in policy else policy
    if demand is not None:
        series = beer.read_demand(demand, column, sheet)
        # The whole series is played, whatever length the scenario gave its own demand.
        changes |= {"demand": series.resampled()} if resample else {"demand": series, "periods": None}
    elif resample or column is not None or sheet is not None:
        raise ValueError("--column, --sheet and --resample need --demand FILE.")
    if str(scenario).lower() in beer.CASES or not (scenario.suffix or scenario.exists()):
        file = files.build_scenario({"case": str(scenario), **changes})
    else:
        file = files.read_scenario(scenario, **changes)
    played = beer.play(file.scenario, games, seed=seed, learner_x=file.learner_x)
    if file.learner_orders not in (None, played.order[0, :, file.scenario.learner].tolist()):
        typer.echo("qdepth: learner_orders is not played, and differs from what learner_x gave.", err=True)
    if plot is not None:
        report.stock_figure(played).save(plot)
    if as_json:
        print_json(report.outputs(played))
    else:
        print(report.cost_table(played))
