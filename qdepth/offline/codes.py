"""Whole numbers that are labels, as hospitals 1 to 20 are, and not amounts, as ages are."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from qdepth.data.logs import Logs
from qdepth.data.trajectories import flat
from qdepth.learn.automatic import spread_returns
from qdepth.learn.selection import MOST_TERMS
from qdepth.learn.span import Span

FALSE_ALARMS = 0.002
"""How often an amount that acts along a straight line is taken for a label."""


def find_codes(logs: Logs) -> list[str]:
    """The columns whose neighbouring values differ in outcome or in treatment as much as distant ones do."""
    chances: dict[str, list[float]] = {name: [] for name in logs.possible_codes}
    for t, problem in spread_returns(logs.trajectories) if chances else ():
        points, names = flat(problem.states), logs.layout.codings[t].names
        commonest = 1.0 * (problem.actions == np.bincount(problem.actions).argmax())
        lines = Span.of(np.zeros(len(points), np.intp), 1)
        lines = lines.with_terms(points.T[: min(MOST_TERMS, len(points) // 2)])
        treated, outcomes = (
            lines.residuals(commonest),
            lines.with_terms(commonest[None]).residuals(problem.targets),
        )
        for j, name in enumerate(names):
            if name in chances:
                levels = pd.factorize(points[:, j], sort=True)[0]
                chances[name] += [
                    _chance_if_smooth(levels, y) for y in (treated, outcomes, treated * outcomes)
                ]
    return [name for name, found in chances.items() if found and min(found) * len(found) < FALSE_ALARMS]


def _chance_if_smooth(levels: NDArray, residuals: NDArray) -> float:
    """The p-value of the spread between the levels' means, or 1 if a curve through them would explain it."""
    counts, noise = np.bincount(levels), residuals.var()
    if len(counts) < 3 or noise < 1e-20:
        return 1.0
    means = np.bincount(levels, residuals) / counts
    # A level's own variance counts if it is the larger, so that one rare event is no sign of a label.
    variances = np.maximum(noise, np.bincount(levels, residuals**2) / counts) / counts
    spread, roughness = (
        np.mean(means**2 / variances),
        np.mean(np.diff(means) ** 2 / (variances[1:] + variances[:-1])),
    )
    rough = roughness - 1 > max((spread - 1) / 3, 3 / np.sqrt(len(counts)))
    return float(chdtrc(len(counts) - 1, spread * len(counts))) if rough else 1.0
