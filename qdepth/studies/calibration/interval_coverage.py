"""How often the intervals of `qdepth learn` and `qdepth evaluate` hold the true value."""

from __future__ import annotations

import numpy as np
import pandas as pd

import bounds
import verify
from qdepth.studies._diverged import reporting_divergence

FLOOR = 0.9
"""The coverage that a nominal 95% interval must reach."""

# Each case is "problem, episodes" or "problem, episodes, model".
QUICK = {
    "evaluate": [
        *("gaps, 100", "lopsided, 108", "linear, 60", "boxes, 400"),
        *("curved confounder, 500", "rare event, 300", "ModelFail, 500"),
    ],
    "learn": ["ties, 400", "gaps, 100", "non-regular, 300"],
}
FURTHER = {
    "evaluate": [
        *("gaps, 2000", "ties, 400", "lake, 1000", "linear, 1000", "boxes, 1000", "delayed harm, 400"),
        *("ten stages, 500", "dropout, 300", "informed dropout, 800", "hospitals, 800", "Kang-Schafer, 500"),
        *("non-regular, 300", "cell counts, 500", "targeted selection, 500", "exponential surface, 750"),
        *("ModelWin, 500", "feedback, 500", "Friedman, 500", "ring, 500"),
        *("drifting state, 500", "chronic, 500", "chronic trial, 500"),
    ],
    "learn": [
        *("gaps, 2000", "lopsided, 108", "lake, 1000", "linear, 60", "linear, 1000", "boxes, 400"),
        *("delayed harm, 400", "no effect, 500"),
    ],
}
COSTLY = {"CartPole, 800, splines": (10, 100), "CartPole, 800": (3, 100), "boxes, 1000, mlp": (0, 100)}
"""The data sets of the slowest cases, at the standard scale and at the paper's."""


def trial(case: str, command: str, seed: int, level: float = 0.95) -> dict[str, float]:
    """One data set, analysed with the default settings and by the two rivals. A refusal gives no interval."""
    from qdepth.offline.analysis import evaluate_policy, learn_policy
    from qdepth.studies.calibration._known_values import PROBLEMS
    from qdepth.studies.calibration._rivals import errors

    name, episodes, model = (*case.split(", "), None)[:3]
    problem = PROBLEMS[str(name)](int(str(episodes)), np.random.default_rng(seed))
    if command == "learn":
        estimate = learn_policy(problem.logs, model=model, level=level, seed=seed)
        assert estimate.policy is not None
        truth = problem.value_of(estimate.policy.choose)
    else:
        try:
            estimate = evaluate_policy(
                problem.logs, problem.target, against=problem.against, model=model, level=level, seed=seed
            )
        except ValueError as refusal:
            if "never show" not in str(refusal):
                raise
            return {"refused": 1}
        truth = problem.truth
    assert estimate.interval is not None
    (low, high), (least_squares, plain) = estimate.interval, errors(problem, command == "learn")
    ours = {"covered": int(low <= truth <= high), "error": estimate.value - truth, "width": high - low}
    return {"refused": 0, **ours, "least_squares": least_squares, "plain": plain}


def measure(run: verify.Run) -> verify.Measurements:
    sweeps = [
        run.sweep(
            trial, seeds=run.pick(25, 100, 1000), case=cases + run.pick([], FURTHER[name]), command=[name]
        )
        for name, cases in QUICK.items()
    ]
    for case, sizes in COSTLY.items():
        if seeds := run.pick(0, *sizes):
            sweeps.append(run.sweep(trial, seeds=seeds, case=[case], command=["evaluate"]))
    control = run.sweep(trial, seeds=40, case=["gaps, 100"], command=["evaluate"], level=0.5)
    return {"trials": pd.concat(sweeps, ignore_index=True), "control": control}


def coverage(trials: pd.DataFrame) -> pd.DataFrame:
    """By command and case. Errors are root mean squares, and the rivals' are those on the same data sets."""

    def size(errors: pd.Series) -> float:
        return float(np.sqrt(np.mean(errors**2)))

    table = trials.groupby(["command", "case"], sort=False).agg(
        intervals=("error", "count"),
        refused=("refused", "sum"),
        covered=("covered", "sum"),
        error=("error", size),
        least_squares=("least_squares", size),
        plain_robust=("plain", size),
        width=("width", "median"),
    )
    return table.assign(
        error_ratio=table["error"] / table[["least_squares", "plain_robust"]].min(axis=1),
        width_ratio=table["width"] / (2 * 1.96 * table["error"]),
    )


def judge(covered: int, intervals: int) -> verify.Verdict:
    """Whether the coverage is at least `FLOOR`, by the exact binomial interval."""
    from scipy.stats import binomtest

    low, high = binomtest(covered, intervals).proportion_ci()
    reason = f"{covered:,} of {intervals:,} intervals cover: between {low:.1%} and {high:.1%}."
    p_value = binomtest(covered, intervals, FLOOR, alternative="less").pvalue
    return verify.Verdict(
        "violated" if high < FLOOR else "holds" if low >= FLOOR else "inconclusive", reason, p_value
    )


def summarise(measurements: verify.Measurements) -> verify.Findings:
    table, misses = coverage(measurements["trials"]), bounds.parse("1/10", name="interval_misses")
    pooled = table[["covered", "intervals"]].sum()
    control = coverage(measurements["control"])[["covered", "intervals"]].iloc[0]
    percent = 100 * table["covered"] / table["intervals"]
    caption = (
        "A case is a problem and its episodes. The error ratio is to the better rival. The width ratio is "
        "the median width over that of a normal interval for the error."
    )
    shown = table.round(3).rename(columns=lambda name: name.replace("_", " "))
    return verify.Findings(
        f"Nominal 95% intervals covered between {percent.min():.0f}% and {percent.max():.0f}% of the time, "
        f"least for {' on '.join(percent.idxmin())}. The error was at most {table['error_ratio'].max():.2f} "
        "times that of the better of least squares and a plain doubly robust estimate. The control, a "
        f"nominal 50% interval, covered {control['covered']:.0f} times in {control['intervals']:.0f}.",
        claims=[verify.Claim(misses, "misses of learn and evaluate", judge(*map(int, pooled)))],
        controls=[verify.Control("a nominal 50% interval covers 90% of the time", judge(*map(int, control)))],
        tables=[verify.Table.from_frame("coverage", shown, caption)],
    )


STUDY = reporting_divergence(
    verify.Study("interval_coverage", "How often the intervals hold the truth", measure, summarise, long=True)
)
