"""The two kinds of panel in Figures 6 to 18: learning curves, and best segments against depth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import verify
from qdepth.studies._section6.arms import RECOMMENDER, Arm
from qdepth.studies._section6.comparisons import BASELINES
from qdepth.studies._section6.protocol import GAME
from qdepth.studies._section6.results import Array, Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SEGMENTS = {"a twelfth": 1 / 12, "a sixth": 1 / 6, "a third": 1 / 3}
"""The paper's segments are 5,000, 10,000 and 20,000 of about 60,000 games."""

LINES = {"base_stock": "--", "random": ":", "myopic": "-.", "far_sighted": "--"}
COST_TICKS = (0.2, 0.3, 0.5, 0.7, 1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, 300)
CEILING = 2.5
"""Untrained networks cost over ten times base stock. The axis stops here, unless a curve ends higher."""


@dataclass(frozen=True)
class Curves:
    """Test scores against training, with the baselines on the same games."""

    title: str
    arms: Sequence[Arm]
    baselines: Sequence[str] = ()

    def draw(self, ax: Axes, results: Results) -> None:
        first, ends = self.arms[0], [0.0]
        recommends = first.problem == RECOMMENDER
        unit, xlabel = _x_axis(first)
        for arm in self.arms:
            samples, scores = results.curve(arm)
            lost = results.diverged(arm)
            label = (
                arm.layers if len({a.agent for a in self.arms}) == 1 else f"{arm.agent_name}, {arm.layers}"
            )
            shown = scores if recommends else np.log(scores / results.baseline(arm, "base_stock")[:, None])
            _band(
                ax,
                samples / unit,
                shown,
                label + f" ({lost.sum()} diverged)" * bool(lost.any()),
                marker="None",
            )
            ends += list(shown[~lost, -1])
        for name in self.baselines if recommends else ["base_stock"]:
            level = results.baseline(first, name).mean() if recommends else 0
            ax.axhline(level, color="0.25", linestyle=LINES[name], linewidth=0.9, label=BASELINES[name])
        ax.set(title=self.title, xlabel=xlabel)
        ax.margins(x=0)
        if recommends:
            ax.set(ylabel="watch time of an episode")
        else:
            _cost_axis(ax, min(ends) - 0.04, max(np.log(CEILING), max(ends) + 0.2))


@dataclass(frozen=True)
class Segments:
    """The cost over each run's best segments, against depth."""

    title: str
    arms: Sequence[Arm]

    def draw(self, ax: Axes, results: Results) -> None:
        depths = [arm.depth for arm in self.arms]
        for name, share in SEGMENTS.items():
            costs = [results.segment(arm, share) / results.baseline(arm, "base_stock") for arm in self.arms]
            lost = np.isnan(costs).any(axis=0).sum()
            label = f"{name} of the training" + f" ({lost} diverged)" * bool(lost)
            _band(ax, np.array(depths, float), np.log(costs).T, label)
        ax.axhline(0, color="0.25", linestyle="--", linewidth=0.9, label=BASELINES["base_stock"])
        ax.set(title=self.title, xlabel="hidden layers", xticks=depths)
        _cost_axis(ax, *ax.get_ylim())


def _band(ax: Axes, x: Array, values: Array, label: str, **style: str) -> None:
    """Seeds that diverged are left out. If all did, only the label is drawn."""
    kept = values[~np.isnan(values).any(axis=1)]
    verify.plots.band(ax, x, kept if len(kept) else values[:1], label, **style)


def _x_axis(arm: Arm) -> tuple[float, str]:
    if arm.problem == RECOMMENDER:
        return 1e3, "samples, thousands"
    return (1e6, "samples, millions") if arm.once else (1e3 * GAME, "games, thousands")


def _cost_axis(ax: Axes, low: float, high: float) -> None:
    """The values drawn are logarithms of ratios, so that means and bands are geometric."""
    span = high - low
    ticks = np.arange(0.9, 1.6, 0.05) if span < 0.4 else np.array(COST_TICKS)
    if span > 1.5:
        ticks = np.setdiff1d(ticks, (1.1, 1.25))
    ax.set_yticks(np.log(ticks), [f"{tick:g}" for tick in ticks.round(2)])
    ax.set(ylim=(low, high), ylabel="cost / base stock's")
