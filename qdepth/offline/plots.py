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

    return verify.Figure("q", "Fitted Q-values in the logged states.", draw, (3.1 * across, 2.7 * down))


def _panel(ax: Any, states: pd.DataFrame, q: pd.DataFrame) -> None:
    if len(states) <= NAMED_STATES:
        x, size, name = np.arange(len(states)), 6, ", ".join(states.columns) or "all episodes"
        ticks = [_literal(", ".join(map(str, state))) for state in states.to_numpy(dtype=object)]
        ax.set_xticks(x, ticks, **({"rotation": 45, "ha": "right"} if len("".join(ticks)) > 30 else {}))
        ax.set_xlim(-0.5, len(x) - 0.5)
    else:
        stride = -(-len(states) // MOST_POINTS)
        states, q, size = states.iloc[::stride], q.iloc[::stride], 2
        name = max(states.columns, key=lambda name: _explained(states[name], q))
        cells = states[name]
        x = cells.to_numpy(float) if pd.api.types.is_numeric_dtype(cells) else cells.astype(str).map(_literal)
    for (action, values), marker in zip(q.items(), "os^vD" * q.shape[1], strict=False):
        ax.plot(x, values, marker, markersize=size, alpha=0.75, label=_literal(action))
    ax.set_xlabel(_literal(name))
    if q.shape[1] <= 10:
        ax.legend(markerscale=5 / size)


def _explained(cells: pd.Series, q: pd.DataFrame) -> float:
    """How much the Q-values vary between the deciles of a column."""
    deciles = np.ceil(cells.rank(pct=True).to_numpy(float) * 10)
    return float(q.groupby(deciles).transform("mean").var().sum())


def _literal(text: Any) -> str:
    """A user's dollar signs are not maths."""
    return str(text).replace("$", r"\$")
