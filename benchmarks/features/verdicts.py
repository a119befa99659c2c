"""Judging runs, fitting laws to them, and writing a report."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bounds
import qdepth
import verify

LAW = "E + A N^(-a) + B D^(-b)"
TAIL = "sqrt(log(2/delta)/n)"
STUDY = """
import bounds, verify

CLAIM = bounds.parse("C/m")

def summarise(measured):
    checks = [verify.judge(CLAIM, runs, deterministic=True) for runs in measured.values()]
    claims = [verify.Claim(CLAIM, f"Problem {{k}}", check.verdict) for k, check in enumerate(checks)]
    figures = [verify.Figure(f"f{{k}}", "Errors.", check.figure().draw) for k, check in enumerate(checks)]
    return verify.Findings("Errors fall as $1/m$.", claims, figures=figures)

def measure(run):
    trial = lambda m: {{"error": 1 / m}}
    return {{f"runs{{k}}": run.sweep(trial, m=[10, 100, 1000, 10000]) for k in range({count})}}

STUDY = verify.Study("own", "A study", measure, summarise)
"""


def grid(**axes):
    """Runs whose error is sqrt(d/n), with noise."""
    runs = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    noise = np.random.default_rng(0).lognormal(0, 0.1, len(runs))
    runs["error"] = np.sqrt(runs.get("d", 1) / runs["n"]) * noise
    runs.to_csv("runs.csv", index=False)
    return runs


def judged(claim, **options):
    return str(verify.judge(claim, qdepth.read_table("runs.csv"), **options))


def two_symbols(n_runs):
    grid(n=4 ** np.arange(3, 8), d=[1, 2, 4, 8], seed=range(n_runs // 20))
    return partial(judged, "C sqrt(d/n) + d/n"), "rate runs.csv --expect 'C sqrt(d/n) + d/n'"


def methods(count):
    grid(method=[f"method {k}" for k in range(count)], n=4 ** np.arange(3, 8), seed=range(10))
    return partial(judged, "C/sqrt(n)", by="method"), "rate runs.csv --expect 'C/sqrt(n)' --by method"


def high_probability(n_trials):
    grid(n=4 ** np.arange(3, 8), seed=range(n_trials // 5))
    return partial(judged, TAIL, delta=0.05), f"rate runs.csv --expect '{TAIL}' --delta 0.05"


def sharpening(n_runs):
    claim = bounds.parse("C sqrt(d/n)")
    runs = grid(n=4 ** np.arange(3, 8), d=[1, 2, 4, 8], seed=range(n_runs // 20))
    work = lambda: verify.sharpen(claim, verify.judge(claim, runs).verdict)  # noqa: E731
    return work, f"rate runs.csv --expect '{claim}' --json"


def fitting(n_runs):
    rng = np.random.default_rng(0)
    N, D = 10 ** rng.uniform(7, 11, (2, n_runs))
    loss = (1.8 + 480 * N**-0.35 + 2100 * D**-0.37) * rng.lognormal(0, 0.01, n_runs)
    pd.DataFrame({"N": N, "D": D, "loss": loss}).to_csv("runs.csv", index=False)
    work = lambda: verify.fit_law(LAW, qdepth.read_table("runs.csv"), "loss").summary()  # noqa: E731
    return work, f"rate runs.csv --y loss --model '{LAW}'"


def reporting(n_claims):
    Path("own.py").write_text(source := STUDY.format(count=n_claims))
    exec(source, names := {"__name__": "__main__"})
    return lambda: verify.run_studies([names["STUDY"]]).save("python"), "verify own.py --jobs 1"


FEATURES = {
    "judge a formula in two symbols on so many runs": (two_symbols, (200, 10**5, 10**6)),
    "judge so many methods at once": (methods, (3, 50, 500)),
    "judge a claim of high probability on so many trials": (high_probability, (1000, 10**5, 10**6)),
    "judge and sharpen on so many runs": (sharpening, (200, 10**5, 10**6)),
    "fit a law of five parameters, with intervals, to so many runs": (fitting, (100, 10**4, 10**5)),
    "write a report of so many claims, each with a figure": (reporting, (1, 2, 20)),
}
