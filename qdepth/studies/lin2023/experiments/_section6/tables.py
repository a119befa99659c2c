"""What each arm reached, and what its pilots measured."""

from collections.abc import Sequence
from typing import Any

import verify
from qdepth.studies.lin2023.experiments._section6.arms import PROBLEMS, RECOMMENDER, Arm
from qdepth.studies.lin2023.experiments._section6.comparisons import BASELINES
from qdepth.studies.lin2023.experiments._section6.results import Results, geometric_mean


def baselines(arm: Arm) -> tuple[str, ...]:
    """The fixed rules that play its test games."""
    return ("random", "myopic", "far_sighted") if arm.problem == RECOMMENDER else ("base_stock",)


def levels(arms: Sequence[Arm], results: Results) -> verify.Table:
    """The test score of each arm's chosen checkpoints, beside the baselines."""
    recommends, rules, rows = arms[0].problem == RECOMMENDER, baselines(arms[0]), []
    for arm in arms:
        runs, best = results.runs(arm).iloc[0], results.best(arm)
        fixed = [geometric_mean(results.baseline(arm, name)) for name in rules]
        mean = geometric_mean(best)
        row: list[Any] = [arm.label, int(runs["parameters"]), f"{runs['rate']:g}"]
        if recommends:
            row += [mean, geometric_mean(results.late(arm)), *(level and level.centre for level in fixed)]
        else:
            ratios = [
                geometric_mean(c / results.baseline(arm, "base_stock")) for c in (best, results.late(arm))
            ]
            row = [PROBLEMS[arm.problem], *row, mean and mean.centre, *ratios]
        rows.append([*row, int(results.diverged(arm).sum())])
    columns = ["agent", "parameters", "rate"]
    if recommends:
        columns += ["best watch time", "last third", *(BASELINES[name] for name in rules)]
    else:
        columns = ["case", *columns, "best cost per period", "over base stock's", "last third"]
    caption = "Test scores of the checkpoints that did best on validation, and of the last third of training."
    return verify.Table("levels", [*columns, "diverged"], rows, caption, keys=1 if recommends else 2)


def pilots(arms: Sequence[Arm], results: Results) -> verify.Table:
    """The validation score that each step size gave."""
    validation = results.pilots["validation"]
    tried = results.pilots.assign(score=validation.astype(object).where(validation.notna(), "diverged"))
    scores = tried.pivot(index="arm", columns="rate", values="score")
    scores = scores.astype(object).where(scores.notna(), "")
    rows = [[PROBLEMS[arm.problem], arm.label, *scores.loc[arm.name]] for arm in arms if arm == arm.tuned_on]
    caption = "The pilots: validation score in the last third of training, at each step size that was tried."
    return verify.Table("pilots", ["case", "agent", *(f"{rate:g}" for rate in scores)], rows, caption, keys=2)
