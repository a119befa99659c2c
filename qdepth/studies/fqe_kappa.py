"""Ji et al.'s κ is a supremum over a class that is dense, so it restricts nothing: κ² = 1 + χ²."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import bounds
import verify
from qdepth.envs.torus import Torus
from qdepth.envs.waves import weierstrass
from verify import plots
from verify.study import Measurements
from verify.verdict import at_most, check

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CLOSE = 0.01
"""A supremum has reached its limit when it is within this share of it."""


def supremum(degree: int, target: float, logged: float) -> float:
    """The largest (E_target f)² / E_logs f² over trigonometric polynomials f of that degree.

    Both laws are uniform on arcs of the circle with one centre, and of these lengths. For a linear
    space the supremum is b' G⁻¹ b, where b holds the basis's means and G its second moments.
    """
    waves = np.arange(-degree, degree + 1)
    means = np.sinc(waves * target)
    return float(means @ np.linalg.solve(np.sinc((waves[:, None] - waves) * logged), means))


def on_the_torus(rare: float, rollouts: int, seed: int) -> dict[str, float]:
    """κ from its definition, on simulated occupancies, beside the closed forms."""
    torus = Torus(weierstrass(1, 0.5, octaves=1), ambient=2, behaviour=(1 - rare, rare))
    rng, grid = np.random.default_rng(seed), (np.arange(4096)[:, None] + 0.5) / 4096
    points, suprema = rng.choice(grid, rollouts, p=torus.start_density(grid) / len(grid)), []
    for _ in range(torus.horizon):
        actions = rng.choice(2, rollouts, p=torus.target)
        # Under the logs the waves of each action are orthogonal, so b' G⁻¹ b is a sum of squares.
        waves: NDArray = np.exp(2j * np.pi * points * np.arange(-3, 4))
        suprema.append(
            sum(np.sum(np.abs((actions == a) @ waves / rollouts) ** 2) / torus.behaviour[a] for a in range(2))
        )
        points = torus.step(points, actions, rng)[1]
    return {"supremum": np.sqrt(suprema).mean(), "kappa": torus.kappa, "ratio": torus.density_ratios.mean()}


def measure(run: verify.Run) -> Measurements:
    return {
        "covered": run.sweep(supremum, degree=[1, 2, 4, 8, 16, 32, 64, 128, 256], target=0.25, logged=1.0),
        "uncovered": run.sweep(supremum, degree=[1, 2, 4, 8, 16, 32], target=1.0, logged=0.9),
        "torus": run.sweep(
            on_the_torus, seeds=4, rare=[0.8, 0.5, 0.2, 0.05], rollouts=run.pick(50_000, 400_000)
        ),
    }


def _draw(measured: Measurements, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    covered, uncovered = measured["covered"], measured["uncovered"]
    plots.band(left, covered.degree, covered.value)
    left.axhline(4, linestyle="--", linewidth=1, color="0.3", label=r"$1 + \chi^2$")
    left.set(xscale="log", xlabel="degree", ylabel=r"supremum, $\kappa^2$", title="target covered")
    left.legend()
    plots.band(right, uncovered.degree, uncovered.value)
    plots.loglog(right, "degree", "")
    right.set_title("a tenth uncovered")


def _reaches(found: float | pd.Series, limit: float | pd.Series) -> verify.Verdict:
    gap = float(np.max(np.abs(np.divide(found, limit) - 1)))
    return check(gap <= CLOSE, f"The supremum is within {gap:.2%} of it; {CLOSE:.0%} counts as equal.")


def summarise(measured: Measurements) -> verify.Findings:
    covered, uncovered = (measured[name].set_index("degree").value for name in ("covered", "uncovered"))
    torus = measured["torus"].groupby("rare", sort=False)[["supremum", "kappa", "ratio"]].mean().reset_index()
    printed, corrected = bounds.get("kappa", form="printed"), bounds.get("kappa")
    headers = {
        "rare": "logs' chance of action 1",
        "supremum": "κ by its definition",
        "kappa": "κ from 1 + χ²",
        "ratio": "largest density ratio",
    }
    return verify.Findings(
        "The class in the definition of $\\kappa$ holds every smooth function, and the ratio ignores scale. So the "
        "supremum is that over all functions: $\\kappa_h^2 = 1 + \\chi^2$. For a target on a quarter of the circle "
        f"and uniform logs, $1 + \\chi^2 = 4$; trigonometric polynomials reach {covered.iloc[0]:.2f} at degree 1 and "
        f"{covered.iloc[-1]:.3f} at degree {covered.index[-1]}. If the logs miss a tenth of the target the supremum is "
        f"{uncovered.iloc[-1]:.2g} by degree {uncovered.index[-1]}, so $\\kappa$ needs absolute continuity just as the "
        f"density ratio does.\n\nOn the torus MDP, $\\kappa$ runs from {torus.kappa.min():.2f} to {torus.kappa.max():.2f} "
        f"while the largest density ratio runs from {torus.ratio.min():.2f} to {torus.ratio.max():.1f}.",
        [
            verify.Claim(
                corrected, "κ² reaches 1 + χ² on a quarter of the circle", _reaches(covered.iloc[-1], 4)
            ),
            verify.Claim(
                corrected, "κ by its definition on the torus MDP", _reaches(torus.supremum, torus.kappa)
            ),
            verify.Claim(
                printed,
                "κ² is at most the largest density ratio",
                at_most(torus.supremum**2, torus.supremum**2, torus.ratio),
            ),
        ],
        [
            verify.Control(
                "κ² reaches 1 + χ² at degree 1, a class that does restrict", _reaches(covered.iloc[0], 4)
            ),
            verify.Control("κ² is the largest density ratio", _reaches(torus.supremum**2, torus.ratio)),
        ],
        [
            verify.Figure(
                "fqe_kappa",
                "The supremum in $\\kappa$ over trigonometric polynomials.",
                partial(_draw, measured),
                (5.5, 2.8),
            )
        ],
        [
            verify.Table.from_frame(
                "fqe_kappa", torus.rename(columns=headers), "Means over the $H = 3$ steps of the torus MDP."
            )
        ],
    )


STUDY = verify.Study("fqe_kappa", "What κ measures", measure, summarise)
