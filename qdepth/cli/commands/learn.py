from pathlib import Path
from typing import Annotated

import typer

from qdepth.cli import log_options as options
from qdepth.cli.output import Device, Json, Seed


def command(
    logs: options.LogFile,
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
    minimise: Annotated[
        bool, typer.Option("--minimise", "--minimize", help="The rewards are costs.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the policy as .npz.")] = None,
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
    """Learn a policy from logged episodes, and estimate its value.

    Example: qdepth learn trial.csv --stage "action=A1" --stage "state=A1,O2 action=A2 reward=Y"
    """
    from _qdepth_base.files import file_format, refuse_overwriting
    from qdepth.offline.analysis import learn_policy

    options.check_outputs([logs], q_table, plot)
    if out is not None:
        file_format(out, ["npz"], "a policy")
        refuse_overwriting([logs], out)
    estimate = learn_policy(
        logs,
        minimise=minimise,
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
        extrapolate=extrapolate,
        level=level,
        splits=splits,
        device=device,
        seed=seed,
    )
    if out is not None and estimate.policy is not None:
        estimate.policy.save(out)
    options.report(estimate, q_table, plot, as_json)
