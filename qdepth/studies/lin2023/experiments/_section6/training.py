"""Pilots choose each arm's step size, and then the final seeds run. Figures share these trials."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import verify
from qdepth import agents
from qdepth.studies.lin2023.experiments._section6 import protocol
from qdepth.studies.lin2023.experiments._section6.arms import BY_NAME, Arm


def pilot(
    job: tuple[str, float], scale: str, group: tuple[int, ...], device: str, checkpoint: Path | None
) -> float:
    """The geometric mean of the validation scores in the last third of a run. NaN if it diverged."""
    curve = _train(job, scale, group, device, checkpoint, pilot=True).curve
    late = curve.loc[curve["transitions"] > curve["transitions"].max() * 2 / 3, "validation"]
    with np.errstate(divide="ignore"):
        return float(np.exp(np.log(late.to_numpy()).mean()))


def final(
    job: tuple[str, float], scale: str, group: tuple[int, ...], device: str, checkpoint: Path | None
) -> list[dict[str, Any]]:
    """A row for each seed and evaluation, with the baselines' scores on that seed's test games."""
    learned = _train(job, scale, group, device, checkpoint)
    baselines = learned.scores().drop(columns=[*learned.curve.columns[1:], "diverged"])
    return learned.curve.merge(baselines, on="seed").to_dict("records")


def measure(arms: Sequence[Arm], run: verify.Run) -> dict[str, pd.DataFrame]:
    """Train arms of one simulator. Their rows are by rate in `pilots`, and by seed in `runs` and `curves`."""
    pilot_seeds, final_seeds = protocol.seeds_of(arms[0], run)
    shared: dict[str, Any] = {"scale": run.scale, "device": run.device}
    # The deepest go first, so that no core waits long at the end.
    arms = sorted(arms, key=lambda arm: -arm.depth)
    tuned = list(dict.fromkeys(arm.tuned_on for arm in arms))
    jobs = [(arm.name, rate) for arm in tuned for rate in protocol.first_rates_of(arm, run.scale)]
    rounds = []
    while jobs:
        rounds.append(_by_arm(run.sweep(pilot, job=jobs, group=pilot_seeds, **shared)))
        pilots = pd.concat(rounds, ignore_index=True)
        jobs = [(arm.name, rate) for arm in tuned for rate in _untried_neighbours(arm, pilots, run.scale)]

    jobs = [(arm.name, _best_rate(arm.tuned_on, pilots, run.scale)) for arm in arms]
    rows = _by_arm(run.sweep(final, job=jobs, group=final_seeds, **shared))
    rows["parameters"] = rows["arm"].map({arm.name: protocol.parameters_of(arm, run.scale) for arm in arms})
    rows["updates"] = rows.groupby("arm")["updates"].transform("max")
    scores = ["transitions", "validation", "test"]
    return {
        "pilots": pilots.rename(columns={"value": "validation"}),
        "runs": rows.drop(columns=scores).drop_duplicates(["arm", "seed"]),
        "curves": rows[["arm", "seed", *scores]],
    }


def _train(
    job: tuple[str, float],
    scale: str,
    seeds: Sequence[int],
    device: str,
    checkpoint: Path | None,
    pilot: bool = False,
) -> "agents.Learned":
    arm, rate = BY_NAME[job[0]], job[1]
    task, settings = protocol.task_of(arm, scale), protocol.settings_of(arm, scale, rate, pilot)
    return agents.train(task, settings, seeds=seeds, checkpoint=checkpoint, device=device)


def _by_arm(trials: pd.DataFrame) -> pd.DataFrame:
    jobs = pd.DataFrame(trials["job"].tolist(), columns=["arm", "rate"])
    return jobs.join(trials.drop(columns=["job", "group", "device"]))


def _untried_neighbours(arm: Arm, pilots: pd.DataFrame, scale: str) -> list[float]:
    """The rates beside the best so far that no pilot has tried: none once it lies between two worse ones."""
    rates = protocol.rates_of(scale)
    best = rates.index(_best_rate(arm, pilots, scale))
    tried = set(pilots.loc[pilots["arm"] == arm.name, "rate"])
    return [rate for rate in rates[max(best - 1, 0) : best + 2] if rate not in tried]


def _best_rate(arm: Arm, pilots: pd.DataFrame, scale: str) -> float:
    """A rate that diverged is never preferred. If all did, the least is taken."""
    own = pilots[pilots["arm"] == arm.name].sort_values("rate")
    sign = 1 if protocol.task_of(arm, scale).is_cost else -1
    return float(own["rate"].iloc[np.argmin((sign * own["value"]).fillna(math.inf))])
