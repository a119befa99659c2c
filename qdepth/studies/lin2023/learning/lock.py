"""The combination lock: growth with the horizon is exponential, though slower than Corollary 2 allows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.envs.families import lock
from qdepth.envs.finite import Array, greedy
from qdepth.envs.sampling import tally
from qdepth.studies.lin2023.learning._hard_problems import TABLE
from qdepth.studies.lin2023.learning._lines import LINEAR, Line, claim, one_constant
from qdepth.studies.lin2023.learning._scores import learned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPEATS, AMPLE, SCORE = 24, 10**9, 1.2

SHARE_LIMIT = 0.7
"""A learner must fail on at most this share of the locks on which guessing fails."""


def failure_rate(K: int, T: int, m: int, noisy: bool, seed: int, blind: bool = False) -> float:
    """How often the table learner, or one `blind` to the data, fails to open a lock with a fresh key."""
    from qdepth.learn.table import Table

    rng, failures = np.random.default_rng([seed, K, T, noisy]), 0.0
    for _ in range(REPEATS):
        mdp = lock(T, K, rng, gap=SCORE * (K**T / m) ** 0.5 if noisy else 1.0, noisy=noisy)
        q = np.zeros((T, 2, K)) if blind else learned(mdp, tally(mdp, m, rng), Table(empty=0.0))
        failures += mdp.regret(greedy(q)) / mdp.optimal_value
    return failures / REPEATS


def trial(K: int, T: int, seed: int) -> dict[str, float]:
    m = round(np.log(2) * K**T)
    # Without noise each episode, and the final guess, is one more independent try at the key.
    with np.errstate(divide="ignore"):  # A learner that opens no lock needs infinitely many.
        tries = (m + 1) * np.log(2) / np.log(1 / failure_rate(K, T, m, False, seed))
    failures = failure_rate(K, T, AMPLE, True, seed)
    return {
        "keys": K**T,
        "tries": tries,
        "failures": failures,
        "blind_failures": failure_rate(K, T, AMPLE, True, seed, blind=True),
        "scaled_regret": failures * SCORE * K ** (T / 2),
    }


def measure(run: verify.Run) -> verify.Measurements:
    return {
        "lock": run.sweep(trial, seeds=run.pick(4, 32, 128), K=[2, 3, 4], T=run.pick([3, 5, 7], [3, 5, 7, 9]))
    }


def summarise(measured: verify.Measurements) -> verify.Findings:
    import pandas as pd

    runs = measured["lock"]
    runs = runs.assign(regret=runs["scaled_regret"] / AMPLE**0.5, mu=runs["K"], m=AMPLE, N=2, d=1)
    lines, rows, growths, curves = [], [], [], {}
    for K, frame in runs.groupby("K"):
        lines.append(Line("", frame, "T", bounds.get("corollary2")))
        # The bound's growth with one more stage has settled by the longest horizon.
        per_stage = float(np.exp(np.diff(np.log(lines[-1].limits)) / np.diff(lines[-1].points[0]))[-1])
        for column, name, predicted, allowed in (
            ("tries", "episodes for regret 1/2, no noise", K, per_stage**2),
            ("scaled_regret", "regret, with noise", K**0.5, per_stage),
        ):
            fit = verify.fit_rate(*verify.by_seed(frame, "keys", column), transient=False)
            factor = verify.Interval(*(K**slope for slope in (*fit.interval, fit.slope)))
            rows.append([name, K, predicted, factor, round(allowed, 1)])
        growths.append(K**fit.slope)
        curves[K] = verify.by_seed(frame, "T", "scaled_regret")
    rows.sort(key=lambda row: str(row[0]))
    shares = pd.pivot_table(measured["lock"], "failures", "seed", ["K", "T"])
    # The prize is scaled to the noise, so any learner that keeps failing has the predicted growth.
    beats_guessing, blind = (
        verify.mean_at_most(measured["lock"][column] / (1 - 1 / measured["lock"]["keys"]), SHARE_LIMIT)
        for column in ("failures", "blind_failures")
    )
    summary = (
        "As in a combination lock, one of $K^T$ sequences of actions pays, and the logs choose uniformly, so "
        f"$\\mu = K$. With noisy rewards and a prize of {SCORE:g} standard errors, regret grew with each "
        f"stage by the factors {', '.join(f'{growth:.2f}' for growth in growths)} at $K$ = 2, 3, 4. Theory "
        f"gives $\\sqrt{{\\mu}}$, and Corollary 2 allows $3\\mu$. The learner failed on "
        f"{shares.min().min():.0%} to {shares.max().max():.0%} of the locks in a batch, so the prize is near "
        "the edge of what the data reveal. A learner that ignores the data has the same growth, so the "
        "learner must also fail clearly less often than guessing does."
    )
    table = verify.Table(
        "growth",
        ["quantity", "actions", "predicted", "measured", "Corollary 2 allows"],
        rows,
        "The factor by which each quantity grows with one more stage, with 95% intervals.",
    )
    about = (
        f"Where only one sequence of actions pays, the learner fails at most {SHARE_LIMIT:.0%} as often as "
        f"guessing. Learner: {TABLE}."
    )
    linear = replace(lines[-1], statement=bounds.parse("C T / sqrt(m)"))
    return verify.Findings(
        summary,
        [
            claim(lines, TABLE),
            verify.Claim(bounds.get("corollary2"), about, beats_guessing, learner=LINEAR, supporting=True),
        ],
        [
            verify.Control("A bound that grows only in proportion to $T$", one_constant([linear])),
            verify.Control("A learner that ignores the data, and so fails as often as guessing", blind),
        ],
        [
            verify.Figure(
                "growth",
                "Regret on noisy locks. Dashed lines grow by $\\sqrt{K}$ a stage.",
                partial(draw, curves),
            )
        ],
        [table],
    )


def draw(curves: dict[int, tuple[Array, Array]], figure: Figure) -> None:
    ax = figure.subplots()
    for K, (horizons, regrets) in curves.items():
        line = verify.plots.band(ax, horizons, regrets, f"{K} actions")
        shape = K ** (horizons / 2)
        ax.plot(horizons, shape * np.mean(regrets / shape), "--", color=line.get_color(), linewidth=1)
    ax.set(yscale="log", xlabel="horizon $T$", ylabel="regret $\\times\\sqrt{m}$", xticks=horizons)
    ax.legend()


STUDY = verify.Study("lock", "The combination lock: regret against the horizon", measure, summarise)
