"""The numbers that are read off learning curves. Checkpoints and segments are chosen on validation games."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import verify
from qdepth.studies.lin2023.experiments._section6.arms import RECOMMENDER, Arm
from verify.intervals import half_width

Array = NDArray[np.float64]

NEAR_BASE_STOCK = 1.15
ABOVE_MYOPIC = 1.10
"""A run has learned once its cost over base stock's, or its watch time over Myopic's, passes these."""

STEADY = 3
"""It must do so on average over this many evaluations, so that one lucky one does not count."""


class Results:
    """The tables of `training.measure`. Each array has a row for each seed, and NaN for one that diverged."""

    def __init__(self, measured: verify.Measurements) -> None:
        self.pilots = measured["pilots"]
        self._runs = {name: rows.sort_values("seed") for name, rows in measured["runs"].groupby("arm")}
        self._curves = dict(iter(measured["curves"].groupby("arm")))
        self._pivoted: dict[tuple[str, str], tuple[Array, Array]] = {}
        self.scale, self.seeds = str(measured["runs"]["scale"].iloc[0]), measured["runs"]["seed"].nunique()

    def runs(self, arm: Arm) -> pd.DataFrame:
        """Its rate, parameters, updates and baselines."""
        if arm.name not in self._runs or arm.name not in self._curves:
            raise ValueError(f"These results lack the runs of {arm.name}.")
        return self._runs[arm.name]

    def baseline(self, arm: Arm, name: str) -> Array:
        """A fixed rule's score on the arm's test games."""
        return self.runs(arm)[name].to_numpy(float)

    def curve(self, arm: Arm, games: str = "test") -> tuple[Array, Array]:
        """The samples played by each evaluation, and the scores, shape (seeds, evaluations)."""
        if (arm.name, games) not in self._pivoted:
            self._pivoted[arm.name, games] = self._pivot(arm, games)
        return self._pivoted[arm.name, games]

    def _pivot(self, arm: Arm, games: str) -> tuple[Array, Array]:
        seeds = len(self.runs(arm))
        samples, scores = verify.by_seed(self._curves[arm.name], "transitions", games)
        if len(scores) != seeds:
            raise ValueError(f"These results have {len(scores)} curves of {arm.name} for {seeds} runs.")
        return samples, np.where(np.isnan(scores).any(axis=1, keepdims=True), np.nan, scores)

    def diverged(self, arm: Arm) -> NDArray[np.bool_]:
        """Which seeds did."""
        return np.isnan(self.curve(arm)[1][:, 0])

    def best(self, arm: Arm) -> Array:
        """The test score of the checkpoint that did best on validation."""
        return self.segment(arm, 0)

    def segment(self, arm: Arm, share: float = 1 / 3) -> Array:
        """The geometric mean test score over the best stretch of that share of the training."""
        validation, test = (np.log(self.curve(arm, games)[1]) for games in ("validation", "test"))
        length = max(round(share * (test.shape[1] - 1)), 1)
        validation, test = _running(validation, length), _running(test, length)
        chosen = np.argmin(-validation if arm.problem == RECOMMENDER else validation, axis=1)
        return np.exp(test[np.arange(len(test)), chosen])

    def late(self, arm: Arm) -> Array:
        """The geometric mean test score over the last third of the training. Nothing is chosen."""
        test = self.curve(arm)[1]
        return np.exp(np.log(test[:, -max((test.shape[1] - 1) // 3, 1) :]).mean(axis=1))

    def shortfall(self, arm: Arm) -> Array:
        """The logarithm of how far the last three evaluations are from the level of having learned."""
        test = np.pad(np.log(self.curve(arm)[1]), ((0, 0), (STEADY - 1, 0)), mode="edge")
        if arm.problem == RECOMMENDER:
            return np.log(ABOVE_MYOPIC * self.baseline(arm, "myopic"))[:, None] - _running(test, STEADY)
        return _running(test, STEADY) - np.log(NEAR_BASE_STOCK * self.baseline(arm, "base_stock"))[:, None]

    def samples(self, arm: Arm) -> Array:
        """The samples played until that first vanishes, interpolated, or all of them if it never does."""
        played, found = self.curve(arm)[0], []
        for short in self.shortfall(arm):
            k = next((k for k in range(1, len(short)) if short[k] <= 0), None)
            if k is None or short[k - 1] <= 0:  # The latter if it starts at the level.
                found.append(played[-1 if k is None else k])
            else:
                found.append(np.interp(0, short[[k, k - 1]], played[[k, k - 1]]))
        return np.where(self.diverged(arm), np.nan, found)


def _running(values: Array, length: int) -> Array:
    """The mean of each `length` neighbouring columns."""
    return np.lib.stride_tricks.sliding_window_view(values, length, axis=1).mean(axis=2)


def geometric_mean(values: Array) -> verify.Interval | None:
    """With its 95% t interval, over the seeds that did not diverge. None if fewer than two are left."""
    logs = np.log(values[~np.isnan(values)])
    if len(logs) < 2:
        return None
    half = half_width(logs)
    return verify.Interval(*np.exp(logs.mean() + np.array([-half, half, 0])).tolist())
