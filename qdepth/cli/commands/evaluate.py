from typing import Annotated

import typer

from qdepth.cli import log_options as options
from qdepth.cli.output import Device, Json, Seed

POLICY = (
    'Fixed actions, "A1=1 A2=0"; cases, "A2[O2=1,age>60]=1 A2=0"; a column of actions, "A2=advised"; '
    'probabilities as numbers or columns, "A2=0:0.3,1:0.7"; or a file from qdepth learn --out.'
)


def command(
    logs: options.LogFile,
    policy: Annotated[str, typer.Option(help=POLICY)],
    against: Annotated[
        str | None,
        typer.Option(metavar="POLICY", help='Give the difference from this policy, or from "logged".'),
    ] = None,
    sheet: options.Sheet = None,
    stage: options.Stages = None,
    columns: options.Columns = "",
    categorical: options.Categorical = "",
    history: options.History = False,
    horizon: options.Horizon = None,
    censored: options.Censored = False,
    finished: options.Finished = False,
    propensity: options.Propensity = None,
    early_exit: options.EarlyExit = False,
    model: options.ModelName = None,
    extrapolate: options.Extrapolate = False,
    discount: options.Discount = 1.0,
    level: options.Level = 0.95,
    splits: options.Splits = None,
    q_table: options.QTable = None,
    plot: options.Plot = None,
    device: Device = "cpu",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Estimate a policy's value from logged episodes, or its difference from another's.

    Example: qdepth evaluate logs.csv --policy "action=1" --against logged
    """
    from qdepth.offline.analysis import evaluate_policy

    options.check_outputs([logs], q_table, plot)
    estimate = evaluate_policy(
        logs,
        policy,
        against=against,
        extrapolate=extrapolate,
        sheet=sheet,
        stages=stage or (),
        columns=columns,
        categorical=options.names(categorical),
        history=history,
        horizon=horizon,
        censored=censored,
        finished=finished,
        propensity=propensity,
        early_exit=early_exit,
        model=model,
        discount=discount,
        level=level,
        splits=splits,
        device=device,
        seed=seed,
    )
    options.report(estimate, q_table, plot, as_json)
