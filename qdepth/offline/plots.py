"""A figure of fitted Q-values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import verify

NAMED_STATES = 12
"""Up to this many states are named on the axis. More are placed by one of their columns."""

MOST_POINTS = 2000


def q_figure(stages: Mapping[int, tuple[pd.DataFrame, pd.DataFrame]]) -> verify.Figure:
    """A panel for each stage, from its distinct states and their columns Q(action)."""
    across = min(3, len(stages))
    down = -(-len(stages) // across)

    def draw(figure: Any) -> None:
        for place, (number, (states, results)) in enumerate(stages.items(), start=1):
            ax = figure.add_subplot(down, across, place)
            _panel(ax, states, results.filter(regex=r"^Q\("))
            ax.set(title=f"Stage {number}", ylabel="Q")

    return verify.Figure("q", "Fitted Q-values in the logged states.", draw, (3.6 * across, 2.7 * down))


def _panel(ax: Any, states: pd.DataFrame, q: pd.DataFrame) -> None:
    if len(states) <= NAMED_STATES:
        name = ", ".join(states.columns) or "all episodes"
        cells = pd.Series([", ".join(map(str, state)) for state in states.to_numpy(dtype=object)])
    else:
        stride = -(-len(states) // MOST_POINTS)
        states, q = states.iloc[::stride], q.iloc[::stride]
        name = max(states.columns, key=lambda name: _explained(states[name], q))
        cells = states[name]
    if pd.api.types.is_numeric_dtype(cells):
        x = cells.to_numpy(float)
    else:
        x, levels = pd.factorize(cells)
        slant = {"rotation": 45, "ha": "right"} if sum(len(str(level)) + 2 for level in levels) > 40 else {}
        ax.set_xticks(range(len(levels)), map(_literal, levels), **slant)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    # Side by side, so that one action does not hide another.
    gap = np.diff(np.unique(x)).min(initial=1) * 0.4 / q.shape[1]
    size = 6 if len(states) <= NAMED_STATES else 2
    for i, (action, values) in enumerate(q.items()):
        place = x + gap * (i - (q.shape[1] - 1) / 2)
        ax.plot(place, values, "os^vD"[i % 5], markersize=size, alpha=0.75, label=_literal(action))
    ax.set_xlabel(_literal(name))
    if q.shape[1] <= 10:
        ax.legend(
            markerscale=5 / size, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, borderaxespad=0
        )


def _explained(cells: pd.Series, q: pd.DataFrame) -> float:
    """How much the Q-values vary between the deciles of a column."""
    deciles = np.ceil(cells.rank(pct=True).to_numpy(float) * 10)
    return float(q.groupby(deciles).transform("mean").var().sum())


def _literal(text: Any) -> str:
    """A user's dollar signs are not maths."""
    return str(text).replace("$", r"\$")
