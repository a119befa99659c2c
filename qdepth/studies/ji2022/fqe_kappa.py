"""Ji et al.'s κ is a supremum over a class that is dense, so it restricts nothing: κ² = 1 + χ²."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import bounds
import verify
from qdepth.envs.torus import Torus
from qdepth.envs.waves import weierstrass
from verify import plots
from verify.judging.verdict import check
from verify.running.study import Measurements

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

QUARTER = 4
"""1 + χ² for a target that is uniform on a quarter of what the logs cover uniformly."""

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


def _torus(rare: float) -> Torus:
    return Torus(weierstrass(1, 0.5, octaves=1), ambient=2, behaviour=(1 - rare, rare))


def on_the_torus(rare: float, rollouts: int, seed: int) -> dict[str, float]:
    """κ from its definition, on simulated occupancies, beside the largest density ratio."""
    torus = _torus(rare)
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
    return {"supremum": np.sqrt(suprema).mean(), "ratio": torus.density_ratios.mean()}


def measure(run: verify.Run) -> Measurements:
    return {
        "covered": run.sweep(
            supremum, degree=[1, 2, 4, 8, 16, 32, 64, 128, 256], target=1 / QUARTER, logged=1.0
        ),
        "uncovered": run.sweep(supremum, degree=[1, 2, 4, 8, 16, 32], target=1.0, logged=0.9),
        "torus": run.sweep(
            on_the_torus, seeds=4, rare=[0.8, 0.5, 0.2, 0.05], rollouts=run.pick(50_000, 400_000)
        ),
    }


def _draw(measured: Measurements, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    covered, uncovered = measured["covered"], measured["uncovered"]
    plots.band(left, covered.degree, covered.value)
    left.axhline(QUARTER, linestyle="--", linewidth=1, color="0.3", label=r"$1 + \chi^2$")
    left.set(xscale="log", xlabel="degree", ylabel=r"supremum, $\kappa^2$", title="target covered")
    left.legend()
    plots.band(right, uncovered.degree, uncovered.value)
    plots.loglog(right, "degree", "")
    right.set_title("a tenth uncovered")


def _stated(divergences: Sequence[float]) -> float:
    """The κ that the catalogue gives for these χ² divergences, one for each step."""
    return float(bounds.get("kappa").evaluate(H=len(divergences), chi2=list(divergences)))


def _reaches(found: float | pd.Series, limit: float | pd.Series) -> verify.Verdict:
    gap = float(np.max(np.abs(np.divide(found, limit) - 1)))
    return check(gap <= CLOSE, f"They differ by {gap:.2%}; up to {CLOSE:.0%} counts as equal.")


def _summary(covered: pd.Series, uncovered: pd.Series, torus: pd.DataFrame) -> str:
    return (
        "The class in the definition of κ holds every smooth function, and the ratio ignores scale. So "
        r"the supremum is that over all functions: $\kappa_h^2 = 1 + \chi^2$. For a target on a quarter of "
        rf"the circle and uniform logs, $1 + \chi^2 = {QUARTER}$; trigonometric polynomials reach "
        f"{covered.iloc[0]:.2f} at degree 1 and {covered.iloc[-1]:.3f} at degree {covered.index[-1]}. If the "
        f"logs miss a tenth of the target, the supremum is {uncovered.iloc[-1]:,.0f} by degree "
        f"{uncovered.index[-1]}: κ needs absolute continuity just as the density ratio does.\n\n"
        f"On the torus MDP, κ runs from {torus.kappa.min():.2f} to {torus.kappa.max():.2f} while the "
        f"largest density ratio runs from {torus.ratio.min():.2f} to {torus.ratio.max():.1f}."
    )


def summarise(measured: Measurements) -> verify.Findings:
    covered, uncovered = (measured[name].set_index("degree").value for name in ("covered", "uncovered"))
    torus = measured["torus"].groupby("rare", sort=False)[["supremum", "ratio"]].mean().reset_index()
    torus.insert(2, "kappa", [_stated(_torus(rare).kappas ** 2 - 1) for rare in torus.rare])
    on_the_circle = _stated([QUARTER - 1]) ** 2
    verdicts = {
        r"The closed form equals the supremum, for a target on a quarter of a circle": _reaches(
            covered.iloc[-1], on_the_circle
        ),
        "The closed form equals the supremum, on simulated runs of a policy on the torus": _reaches(
            torus.supremum, torus.kappa
        ),
    }
    false_claims = {
        "Waves of the lowest frequency alone reach the supremum": _reaches(covered.iloc[0], on_the_circle),
        r"$\kappa^2$ is the largest density ratio": _reaches(torus.supremum**2, torus.ratio),
    }
    columns = [
        "logs' chance of action 1",
        *(verify.Latex(rf"$\kappa$ {way}") for way in ("by its definition", "in closed form")),
        "largest density ratio",
    ]
    caption = "The supremum in κ over trigonometric polynomials."
    return verify.Findings(
        _summary(covered, uncovered, torus),
        [verify.Claim(bounds.get("kappa"), about, verdict) for about, verdict in verdicts.items()],
        [verify.Control(about, verdict) for about, verdict in false_claims.items()],
        [verify.Figure("fqe_kappa", caption, partial(_draw, measured), (5.5, 2.8))],
        [
            verify.Table(
                "fqe_kappa", columns, torus.to_numpy().tolist(), "Means over the torus's three steps."
            )
        ],
    )


STUDY = verify.Study("fqe_kappa", "What κ measures", measure, summarise)
