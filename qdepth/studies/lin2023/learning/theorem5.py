"""Theorem 5 and Corollary 3: Q-learning when Q* is piecewise smooth."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.envs.sampling import tally
from qdepth.envs.smooth import SmoothMDP, bumps, hardest_sample_size, midpoints, weierstrass
from qdepth.studies.lin2023.learning import _hard_problems as hard
from qdepth.studies.lin2023.learning._lines import (
    AXES,
    QUANTITIES,
    USUAL,
    Line,
    claim,
    draw_panels,
    one_constant,
    slope_table,
    zero_control,
)
from qdepth.studies.lin2023.learning._scores import UNIT, learned, score, share_of_random

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from qdepth.data.trajectories import Trajectories

HISTOGRAM = "least squares with one value for each action and piece of an even grid"
BEST_PIECES = "least squares with polynomial pieces on an even grid, as many as give the least true error"
COMPILED = "least squares with straight pieces on an even grid, then written as Theorem 3's network"

WEIERSTRASS = {"theorem5": ((0.5, 1), (0.5, 2)), "corollary3": ((1.5, 1),)}
"""The smoothness and dimension of each statement's fixed problems."""

LADDER = sorted({first * 2**k for first in (2, 6) for k in range(10)})
"""Pieces along an axis. They are even, so that the jump of Q* at s₁ = 1/2 lies on a face."""


def pieces_in_a_cube(name: str, symbols: Mapping[str, float]) -> int:
    """The size of network that Theorem 5 or Corollary 3 prescribes."""
    size = bounds.get(f"{name}_n")
    return round(size.evaluate(**size.takes({**USUAL, "dnext": symbols["d"], **symbols})))


def two_halves(r: float, d: int, T: int = 2) -> dict[str, float]:
    """The symbols of a Q* that is smooth but for a jump in the middle of one axis."""
    return {"r": r, "d": d, "T": T, "N": 2, "s": 2**d}


def bump_trial(r: float, d: int, side: int, T: int, seed: int) -> dict[str, float]:
    """A histogram on the bumps' own grid, at the m for which they are hardest."""
    from qdepth.learn.table import Histogram

    m, rng = hardest_sample_size(r, d, side), np.random.default_rng([seed, side, T])
    mdp, centres = bumps(r, d, side, rng, horizon=T), midpoints(side, d)
    logs = tally(mdp.coarsened(side), m, rng).map_states(lambda cubes: centres[cubes])
    return {"m": m} | two_halves(r, d, T) | score(mdp, learned(mdp, logs, Histogram(side, UNIT, empty=0.0)))


def prescribed_trial(name: str, d: int, m: int, N: int, mu: int, seed: int) -> dict[str, float]:
    """A Q* that is constant on each of N^d cubes, and as many pieces as the statement prescribes for r = 1.

    The noise in those n N^d pieces is the bound itself, but for its logarithm. Q* is nowhere 0, so s = N^d:
    at a fixed N, s has no room to grow, and its power cannot be told from a constant.
    """
    symbols = {"r": 1, "d": d, "T": 1, "m": m, "N": N, "s": N**d, "mu": mu}
    return symbols | hard.pieces_trial(m, N**d, pieces_in_a_cube(name, symbols), mu, seed)


def weierstrass_trial(
    r: float, d: int, m: int, seed: int, N: int = 2, s: int | None = None
) -> list[dict[str, float]]:
    """Theorem 3's pieces, of degree ⌈r⌉ - 1, on one sample at each size of the ladder that could be best."""
    from qdepth.learn.piecewise import PiecewisePolynomial
    from qdepth.learn.table import Histogram

    mdp = weierstrass(r, d, n_cells=N, support=s)
    logs, scale = mdp.sample(m, np.random.default_rng([seed, m, N, s or 0])), m ** (1 / (2 * r + d))
    symbols, rows = {"T": mdp.horizon, "N": N, "s": s or N**d}, []
    for pieces in (n for n in LADDER if n % N == 0 and n <= max(scale, N)):
        model = PiecewisePolynomial(pieces, ceil(r) - 1, UNIT, 0.0) if r > 1 else Histogram(pieces, UNIT, 0.0)
        rows.append(symbols | {"pieces": pieces} | score(mdp, learned(mdp, logs, model)))
    return rows


def on_the_interval(m: int, seed: int) -> tuple[SmoothMDP, Trajectories, dict[str, float]]:
    """A fixed problem of smoothness 1.5, its logs, and its symbols."""
    mdp = weierstrass(1.5, 1)
    return mdp, mdp.sample(m, np.random.default_rng([seed, m])), two_halves(1.5, 1)


def compiled_trial(m: int, seed: int) -> dict[str, float]:
    """Theorem 3's network, with n_t pieces in each of two cubes and coefficients from least squares."""
    from qdepth.learn.structures import Deep

    mdp, logs, symbols = on_the_interval(m, seed)
    n = pieces_in_a_cube("theorem5", symbols | {"m": m})
    return symbols | score(mdp, learned(mdp, logs, Deep(2, symbols["r"], n, UNIT)))


def huge_sweep(run: verify.Run) -> pd.DataFrame:
    """Bumps that are hardest at m from 7e12 to 7e15.

    The bound's logarithm adds 1 / log m to its slope. Only at such m is that less than a tenth of the power,
    so only here can a power that is wrong by a tenth be told from the right one.
    """
    return run.sweep(bump_trial, seeds=run.pick(128, 384, 3840), r=2.0, d=1, side=[240, 480, 960], T=1)


def hardest_sweeps(run: verify.Run) -> verify.Measurements:
    """For each statement, the sweeps in m, N, μ and T on which regret is as large as it can be."""
    seeds, few = run.pick(32, 96, 960), run.pick(8, 24, 96)
    on_bumps = partial(run.sweep, bump_trial)
    theorem = partial(run.sweep, prescribed_trial, seeds=seeds, name="theorem5", d=1)
    corollary = partial(run.sweep, prescribed_trial, seeds=few, name="corollary3", d=2)
    return {
        "theorem5_m_huge": huge_sweep(run),
        "theorem5_m": on_bumps(seeds=seeds, r=0.5, d=1, side=[8, 16, 32, 64], T=2),
        "theorem5_N": theorem(m=2**21, N=[4, 8, 16, 32], mu=2),
        "theorem5_mu": theorem(m=2**30, N=2, mu=[8, 32, 128, 512]),
        "theorem5_T": on_bumps(seeds=few, r=1.0, d=1, side=32, T=[1, 2, 4, 8]),
        "corollary3_m": on_bumps(seeds=seeds, r=1.0, d=2, side=[4, 8, 16, 32], T=1),
        "corollary3_N": corollary(m=2**20, N=[2, 3, 4], mu=2),
        "corollary3_mu": corollary(m=2**24, N=2, mu=[4, 8, 16]),
        "corollary3_T": on_bumps(seeds=few, r=1.0, d=2, side=6, T=[1, 2, 4, 8]),
    }


def measure(run: verify.Run) -> verify.Measurements:
    few, sizes = run.pick(8, 12, 96), [2**k for k in run.pick(range(9, 18, 2), range(11, 20, 2))]
    sparse = partial(
        run.sweep, weierstrass_trial, seeds=run.pick(4, 8, 96), r=0.5, d=1, m=run.pick(2**15, 2**18)
    )
    return {
        **hardest_sweeps(run),
        **{
            f"weierstrass_{r}_{d}": run.sweep(weierstrass_trial, seeds=few, r=r, d=d, m=sizes)
            for problems in WEIERSTRASS.values()
            for r, d in problems
        },
        "compiled": run.sweep(
            compiled_trial, seeds=few, m=[n**4 for n in run.pick([6, 9, 13, 18], [6, 9, 13, 18, 23])]
        ),
        "weierstrass_s": sparse(N=8, s=[1, 2, 4, 8]),
        "weierstrass_N": sparse(N=[2, 4, 8], s=2),
    }


def best_size(frame: pd.DataFrame, against: str) -> pd.DataFrame:
    """At each setting, the rows of the number of pieces whose mean Q-error is least."""
    means = frame.groupby([against, "pieces"])["q_error"].mean().unstack()
    return frame[frame["pieces"] == frame[against].map(means.idxmin(axis=1))]


def hardest_lines(name: str, measured: verify.Measurements) -> dict[str, Line]:
    """A statement's lines from `hardest_sweeps`, by the rest of the sweep's name."""
    lines = {}
    for key, runs in measured.items():
        if key.startswith(f"{name}_"):
            sweep = key.removeprefix(f"{name}_")
            family = "random bumps" if "side" in runs else "a nonzero constant on each cube"
            problem = f"{family}, $r = {runs['r'].iloc[0]:g}$, $d = {runs['d'].iloc[0]}$; histogram"
            lines[sweep] = Line(problem, runs, sweep.removesuffix("_huge"), bounds.get(name))
    return lines


def fixed_lines(name: str, measured: verify.Measurements) -> list[Line]:
    lines = []
    for r, d in WEIERSTRASS[name]:
        runs = best_size(measured[f"weierstrass_{r}_{d}"], "m")
        problem = f"a sum of waves, $r = {r:g}$, $d = {d}$; best number of pieces"
        lines.append(Line(problem, runs, "m", bounds.get(name), "q_error"))
    return lines


def summarise(measured: verify.Measurements) -> verify.Findings:
    theorem, corollary = (hardest_lines(name, measured) for name in WEIERSTRASS)
    rough, smoother = (fixed_lines(name, measured) for name in WEIERSTRASS)
    problem = "a sum of waves, $r = 1.5$, $d = 1$; straight pieces as Theorem 3's network"
    compiled = Line(problem, measured["compiled"], "m", bounds.get("theorem5"), "q_error")
    two_pieces = measured["weierstrass_1.5_1"].query("pieces == 2")
    stuck = Line("", two_pieces, "m", bounds.get("corollary3"), "q_error")
    problem, sharp = (
        "a sum of waves on a few cubes, $r = 0.5$, $d = 1$; best number of pieces",
        bounds.get("corollary3_sharp"),
    )
    by_s, by_N = (
        Line(problem, best_size(measured[f"weierstrass_{x}"], x), x, sharp, "q_error") for x in "sN"
    )
    huge, cubes, rare = theorem["m_huge"], theorem["N"], theorem["mu"]
    fixed = [*rough, *smoother]
    summary = (
        "Bumps of random sign, as small as the noise, are the hardest smooth problems. A histogram's regret "
        f"on them has the slope {huge.fit.slope:.3f} in $m$ at $r = 2$ and $d = 1$. The bound, with its "
        f"logarithm, has {huge.bound_slope:.3f}. The histogram's regret is "
        f"{share_of_random(huge.runs):.0%} of a random policy's. With as many pieces as the theorem "
        f"prescribes, regret has the slopes {cubes.fit.slope:.2f} in $N$ and {rare.fit.slope:.2f} in $\\mu$. "
        f"The bound has {cubes.bound_slope:.2f} and {rare.bound_slope:.2f}. Since $s = N^d$ throughout, only "
        "the combined power of $N$ and $s$ is tested. In $T$ regret has the slope "
        f"{theorem['T'].fit.slope:.2f}, while the bound is exponential.\n\n"
        "Those problems shrink with the noise, so any policy has their slopes. A sum of ever finer waves (a "
        "Weierstrass function) has an exact smoothness and stays fixed as $m$ grows, so a learner that "
        "ignores the data fails on it. The Q-error's slopes on three such sums "
        f"are {', '.join(f'{line.fit.slope:.2f}' for line in fixed)}, and the bound's are "
        f"{', '.join(f'{line.bound_slope:.2f}' for line in fixed)}.\n\n"
        "No network is trained here: every learner is linear least squares on an even grid. The "
        "study named 'trained' has networks that are told no grid.\n\n"
        "With a sparse $Q^*$ and the best number of pieces, not the prescribed one, the Q-error has the "
        f"slopes {by_s.fit.slope:.2f} in $s$ and {by_N.fit.slope:.2f} in $N$. "
        "Our sharper form of Corollary 3 has "
        f"{by_s.bound_slope:.2f} and {by_N.bound_slope:.2f}. They can agree only once each cube has several "
        f"pieces, and here the fewest in a cube is {(by_N.runs['pieces'] // by_N.runs['N']).min()}."
    )
    dashes = "Dashes are the bound, with the constant that fits the first point."
    shown = [theorem[key] for key in ("m", "N", "mu", "T")]
    return verify.Findings(
        summary,
        [
            claim(list(theorem.values()), HISTOGRAM),
            claim(rough, BEST_PIECES),
            claim([compiled], COMPILED),
            claim(list(corollary.values()), HISTOGRAM),
            claim(smoother, BEST_PIECES),
        ],
        [
            zero_control(rough[0]),
            verify.Control("Two pieces at every $m$, whose Q-error stops falling", one_constant([stuck])),
        ],
        [
            verify.Figure(
                "regret", f"A histogram's regret. {dashes}", partial(draw_panels, shown), size=(5.5, 4.2)
            ),
            verify.Figure("rates", f"Q-error on sums of waves. {dashes}", partial(draw, fixed)),
        ],
        [slope_table([*theorem.values(), *corollary.values(), *fixed, compiled, by_s, by_N])],
    )


def draw(fixed: list[Line], figure: Figure) -> None:
    ax = figure.subplots()
    for line in fixed:
        line.draw(ax, f"$r = {line.runs['r'].iloc[0]:g}$, $d = {line.runs['d'].iloc[0]}$")
    verify.plots.loglog(ax, AXES["m"], QUANTITIES["q_error"])


STUDY = verify.Study(
    "theorem5", "Theorem 5 and Corollary 3: a piecewise-smooth Q-function", measure, summarise
)
