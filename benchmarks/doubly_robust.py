"""The effect of a treatment in five observational designs, beside DoubleML's interactive regression model.

DoubleML is no dependency, so `make bench-doubly_robust` gives it an environment of its own. It gets additive
splines with a cross-validated ridge for the outcome, and with a logistic link for the propensity.

Times are CPU seconds on one thread, without imports or the making of the logs.
"""

import argparse
import time

import numpy as np
from doubleml import DoubleMLData, DoubleMLIRM
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

import qdepth
import verify
from qdepth.studies.calibration._known_values import PROBLEMS

DESIGNS = ["curved confounder", "Kang-Schafer", "targeted selection", "exponential surface", "Friedman"]


def ours(logs):
    estimate = qdepth.evaluate_policy(logs, 1, against=0)
    return estimate.value, *estimate.interval


def theirs(logs):
    stage = logs.trajectories.stages[0]
    outcome = make_pipeline(SplineTransformer(4, 2), RidgeCV(np.logspace(-3, 3, 13)))
    propensity = make_pipeline(SplineTransformer(4, 2), LogisticRegression())
    fit = DoubleMLIRM(
        DoubleMLData.from_arrays(stage.states, stage.rewards, stage.actions), outcome, propensity
    ).fit()
    return fit.coef[0], *fit.confint().iloc[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = parser.parse_args().seeds
    threadpool_limits(1)
    np.random.seed(0)  # noqa: NPY002, as DoubleML draws its folds from the global generator.
    rows = []
    for design in DESIGNS:
        problems = [PROBLEMS[design](1000, np.random.default_rng(seed)) for seed in range(seeds)]
        truth = problems[0].truth if problems[0].against else 0  # In the other designs the treatment is idle.
        for name, method in (("qdepth", ours), ("DoubleML", theirs)):
            method(problems[0].logs)
            start = time.process_time()
            value, low, high = np.transpose([method(problem.logs) for problem in problems])
            seconds = (time.process_time() - start) / seeds
            error, covered = np.sqrt(np.mean((value - truth) ** 2)), np.sum((low < truth) & (truth < high))
            rows.append([design, name, f"{covered} of {seeds}", error, np.median(high - low), seconds])
    print(
        verify.Table(
            "doubly_robust", ["design", "method", "covers", "error", "width", "CPU s"], rows
        ).markdown()
    )


if __name__ == "__main__":
    main()
