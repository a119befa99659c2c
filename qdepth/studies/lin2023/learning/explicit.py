"""Regret bounds with explicit constants: whether any is violated, and how loose each is."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.envs.coverage import concentrability, mu
from qdepth.envs.families import least_favourable_gap, lock, needle, outvoted
from qdepth.envs.finite import Array, FiniteMDP, greedy
from qdepth.envs.sampling import sample, tally
from qdepth.studies.lin2023.learning import _hard_problems as hard
from qdepth.studies.lin2023.learning._scores import learned
from verify.judging.levels.level import Enclosures, Level, Means

if TYPE_CHECKING:
    import pandas as pd

Settings = dict[str, float | list[float]]

CELLS, RARITY, COARSE_LEAD = 16, 1024, 0.25
ONE_STAGE = ("rare action", "leads of every size", "coarse class")
HORIZONS = {"needle, T = 1": 1, "needle, T = 3": 3, "needle, T = 6": 6, "lock, T = 6": 6}
PROBLEMS = [*ONE_STAGE, *HORIZONS]
PATHWISE = ("R1", "R2", "R3", "R4")
IN_MEAN = ("S_regret", "H_regret", "G_markov", "G")

JUDGED_ON = {"R2": ["needle, T = 3", "needle, T = 6"], "G_markov": []}
"""The problems of the bounds that are not judged on all. Elsewhere R2 is R1, and G_markov is G.

Where G_markov differs from G, it is thousands of times too large, so a verdict on it could not fail.
"""

SHARPENED = ("T", "mu", "m", "k", "E", "e", "eps")
"""The symbols that are stored with each limit, so that their powers can be sharpened."""


@dataclass(frozen=True)
class Fit:
    """Least squares on one problem.

    Attributes:
        q: The fit when all stages share the episodes.
        split: The fit when each stage has episodes of its own, as H needs.
        group: How many states share a value. Above 1, the class does not hold Q*.
    """

    mdp: FiniteMDP
    m: int
    q: Array
    split: Array
    behaviour: Array | None = None
    group: int = 1


def fit_one_stage(problem: str, rng: np.random.Generator) -> Fit:
    """With one stage nothing is split, so counts serve for episodes and m can be huge."""
    from qdepth.learn.table import Table

    m = hard.AMPLE
    if problem == "coarse class":
        mdp = outvoted(CELLS, COARSE_LEAD, rng)
        q = hard.coarse_fit(mdp, m, rng)
        return Fit(mdp, m, q, q, group=3)
    if problem == "rare action":
        mdp, behaviour = (
            needle(CELLS, 1, hard.costliest_lead(m, CELLS, RARITY), rng),
            hard.rare_action(RARITY, CELLS),
        )
    else:
        mdp, behaviour = hard.graded(4 * CELLS, 1, rng), None
    q = learned(mdp, tally(mdp, m, rng, behaviour), Table(empty=0.0))
    return Fit(mdp, m, q, q, behaviour)


def fit_episodes(problem: str, m: int, rng: np.random.Generator) -> Fit:
    from qdepth.learn.table import Table

    T = HORIZONS[problem]
    if problem.startswith("lock"):
        mdp = lock(T, 2, rng, gap=least_favourable_gap(m / 2**T), noisy=True)
    else:
        mdp = needle(CELLS, T, hard.costliest_lead(m, CELLS), rng)
    logs = sample(mdp, m, rng)
    q, split = (learned(mdp, logs, Table(empty=0.0), split=split) for split in (False, True))
    return Fit(mdp, m, q, split)


def trial(problem: str, episodes: int, seed: int) -> list[dict[str, float | str]]:
    """One row for each bound, with the regret that it bounds."""
    rng = np.random.default_rng(seed)
    fit = fit_one_stage(problem, rng) if problem in ONE_STAGE else fit_episodes(problem, episodes, rng)
    values = settings(fit)
    rows = []
    for name in (*PATHWISE, *IN_MEAN):
        bound = bounds.get(name)
        own = bound.takes(values | {"e": largest_errors(fit)} if name == "R4" else values)
        regret = fit.mdp.regret(greedy(fit.split if name == "H_regret" else fit.q))
        row: dict[str, float | str] = {"bound": name, "limit": float(bound.evaluate(**own)), "regret": regret}
        rows.append(row | {symbol: float(np.max(own.get(symbol, np.nan))) for symbol in SHARPENED})
    return rows


def settings(fit: Fit) -> Settings:
    """The value of every symbol of the bounds, for this problem and fit."""
    mdp, behaviour, K = fit.mdp, fit.behaviour, fit.mdp.n_actions
    later = np.vstack([fit.q[1:].max(axis=2), np.zeros(mdp.n_states)])
    residuals = fit.q - np.array([mdp.backup(t, later[t]) for t in range(mdp.horizon)])
    in_groups = (mdp.horizon, -1, fit.group, K)
    visits = mdp.occupancy(behaviour).reshape(in_groups).sum(axis=2)
    k, bias = visits[0].size, hard.distance_from_groups(mdp) if fit.group > 1 else 0.0
    return {
        "T": mdp.horizon,
        "U": mdp.reward_bound,
        "K": K,
        "m": fit.m,
        "mu": mu(mdp, behaviour),
        "c": concentrability(mdp, behaviour).tolist(),
        "pmin": [stage[stage > 0].min() for stage in visits],
        "e": mdp.q_error(fit.q, behaviour).tolist(),
        "eps": mdp.q_error(mdp.q_star + residuals, behaviour).tolist(),
        "k": k,
        # K m values for each of k entries cover [-B, B]^k to within B / (K m).
        "E": k * np.log(K * fit.m),
        "a": bias,
        "b": bias,  # Only one-stage problems have a bias, and there the backup is Q*.
        "osc": float(np.ptp(mdp.q_star.reshape(in_groups), axis=2).max()),
        "eta": 0,
    }


def largest_errors(fit: Fit) -> list[float]:
    """At each stage, the largest error over the states and actions that can be reached."""
    reached = fit.mdp.occupancy(None) > 0
    return np.max(np.abs(fit.q - fit.mdp.q_star) * reached, axis=(1, 2)).tolist()


def measure(run: verify.Run) -> verify.Measurements:
    episodes = run.pick(20_000, 100_000, 10**6)
    return {"bounds": run.sweep(trial, seeds=run.pick(16, 160), problem=PROBLEMS, episodes=episodes)}


def judge(name: str, runs: pd.DataFrame, shrink: float = 1) -> verify.Verdict:
    """The verdict on a bound divided by `shrink`. `verify.judge` takes no symbols that differ by stage."""
    regrets = runs["regret"].to_numpy()
    cases: Enclosures | Means
    if name in PATHWISE:
        cases, settings = Enclosures(regrets, regrets), runs
    else:
        problems = runs.groupby("problem")
        cases, settings = Means.of(regrets, problems.ngroup().to_numpy()), problems.first()
    symbols = {symbol: settings[symbol].to_numpy() for symbol in SHARPENED if settings[symbol].notna().all()}
    return Level(cases, settings["limit"].to_numpy() / shrink, bounds.get(name), symbols).verdict


def _heading(problem: str) -> verify.Latex:
    plain = problem.replace("needle", "near ties").replace(
        "leads of every size", "clear choices to near ties"
    )
    return verify.Latex(re.sub(r"T = \d+", r"$\g<0>$", plain))


def summarise(measured: verify.Measurements) -> verify.Findings:
    frame = measured["bounds"]
    runs = dict(list(frame.groupby("bound", sort=False)))
    means = frame.groupby(["problem", "bound"])[["limit", "regret"]].mean()
    looseness = (means["limit"] / means["regret"]).unstack().loc[PROBLEMS, list(runs)]
    claims = []
    for name, part in runs.items():
        if problems := JUDGED_ON.get(name, PROBLEMS):
            regret = "The regret of every run" if name in PATHWISE else "The mean regret"
            about = (
                f"{regret} is within the bound, on {len(problems)} hard problems. Learner: {hard.GROUPED}."
            )
            verdict = judge(name, part[part["problem"].isin(problems)])
            claims.append(verify.Claim(bounds.get(name), about, verdict))
    noisy = looseness.loc[["rare action", *HORIZONS]]

    def span(names: list[str]) -> str:
        return f"{noisy[names].min().min():.0f} to {noisy[names].max().max():.0f}"

    summary = (
        f"Linear least squares ran {frame['seed'].nunique()} times on each of {len(PROBLEMS)} problems. In "
        f"{len(noisy)} of them the actions differ by as little as the noise. Four bounds turn the "
        f"measured errors into a bound on that run's regret, and there exceed it {span(list(PATHWISE))} "
        f"times. The two for histograms need no measurement, and are {span(['S_regret', 'H_regret'])} times "
        "too large. The oracle inequality, which is Theorem 1 with explicit constants, is at least "
        f"{noisy['G'].min():.0f} times too large, so no simulation tests the constants of its noise terms."
        "\n\n"
        "With a class too coarse to hold $Q^*$, the approximation error is all that counts, and the oracle "
        f"inequality is only {looseness.loc['coarse class', 'G']:.1f} times too large. On a fixed problem "
        "with ample data, it and the bounds for histograms lie below the regret of a learner that ignores "
        "the data. The first four hold for any Q-function, that learner's too.\n\n"
        "With one stage, and on the lock, Markov dynamics change nothing. So the bound from Q-errors with "
        "Markov dynamics is judged on the other two problems. On those, the oracle inequality with Markov "
        f"dynamics is at least {looseness.loc[JUDGED_ON['R2'], 'G_markov'].min():,.0f} times too large, so "
        "it gets no verdict of its own."
    )
    titles = {name: bounds.get(name).title for name in runs}
    rounded = looseness.map(lambda ratio: float(f"{ratio:.2g}")).rename(columns=titles).T
    columns, rows = ["bound", *map(_heading, PROBLEMS)], rounded.reset_index().to_numpy().tolist()
    return verify.Findings(
        summary,
        claims,
        [
            verify.Control(f"{titles[name]}: the bound divided by 10", judge(name, runs[name], 10))
            for name in ("R1", "H_regret", "G")
        ],
        tables=[verify.Table("looseness", columns, rows, "Each bound divided by the mean regret.")],
    )


STUDY = verify.Study(
    "explicit", "Regret bounds with explicit constants, and their looseness", measure, summarise
)
