"""A learned policy in the user's own columns and labels, and its file."""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from _qdepth_base.files import StrPath, file_format, write_whole
from qdepth.data.coding import UNKNOWN, listed, match, require_filled
from qdepth.data.logs import Layout
from qdepth.data.sources import read_npz
from qdepth.data.tables import find_column, read_table, where
from qdepth.data.trajectories import States
from qdepth.learn.backup import NO_ACTION, best
from qdepth.learn.qfunction import QFunction
from qdepth.learn.regression import prefixed, unprefixed
from qdepth.offline.support import Support, counts_at, load_support, on_offer, sketch

VERSION = 2
"""Format 2 added the values that fill missing covariates, and splines. Format 1 is read unchanged."""

_FLAGS = ("indicators", "minimise", "extrapolate")

MARGIN = 0.25
"""A state has no data if a column lies outside its logged range by more than this share of the range."""

NewRows: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike
"""States, as a table or a dict with the columns that the policy learned from, or as an array."""


@dataclass(frozen=True, eq=False)
class Policy:
    """Takes the action with the best Q-value among those that have one.

    Attributes:
        q: The Q-functions. If `minimise`, they are those of the negated costs.
        layout: How the logs' columns were read, so that new rows are read alike.
        supports: For each stage, where the logs had data.
        ranges: For each stage, the `logged_range` of its states.
        indicators: Whether the model saw categories as indicators.
        minimise: Whether the rewards were costs.
        extrapolate: Whether it may take an action that the logs withheld in such a state.

    Examples:
        >>> import qdepth
        >>> trial = {"observations": [[0], [0]], "actions": [["a"], ["b"]], "rewards": [[1], [3]]}
        >>> qdepth.learn_policy(trial).policy.recommend([0])["action"].tolist()
        ['b']
    """

    q: QFunction
    layout: Layout = field(repr=False)
    supports: Sequence[Support] = field(repr=False)
    ranges: Sequence[NDArray] = field(repr=False)
    indicators: bool = field(repr=False)
    minimise: bool = False
    extrapolate: bool = False

    def __call__(self, t: int, states: NewRows) -> NDArray:
        """The action for each state at stage t + 1. It warns of any that has no data behind it."""
        return self.recommend(states, stage=t + 1)["action"].to_numpy()

    def recommend(self, rows: NewRows | StrPath, stage: int | None = None) -> pd.DataFrame:
        """For new rows: the `action`, how many logged rows took it in a like state, and the Q-values.

        Args:
            rows: A table or its file, with the columns that the policy learned from; or an array.
            stage: Counted from 1. By default a wide table is answered at each stage whose state is
                filled in, and a long one at the stage in its step column.
        """
        if isinstance(rows, str | PathLike):
            rows = self._read_rows(Path(rows))
        if stage is None and self.layout.codings[0].columns is not None:
            rows = self.layout.codings[0].table(rows)
        if stage is not None or self.q.horizon == 1:
            advice = self._advise(0 if stage is None else stage - 1, rows)
        else:
            parts = {t: np.flatnonzero(mask) for t, mask in self._stages_of(rows).items() if mask.any()}
            table = cast(pd.DataFrame, rows)  # Only a table has stages to find.
            advice = pd.concat([self._advise(t, table.iloc[positions]) for t, positions in parts.items()])
            advice = advice.iloc[np.concatenate(list(parts.values())).argsort(kind="stable")]
        if unsupported := int((advice["logged"] == 0).sum()):
            message = (
                f"{unsupported:,} of {len(advice):,} recommendations have no data behind them (logged = 0)."
            )
            warnings.warn(message, stacklevel=2)
        return advice

    def choose(self, t: int, states: NewRows) -> NDArray[np.intp]:
        """The index of each state's action, or `NO_ACTION` where the logs say nothing of the state."""
        coded = self.layout.codings[t].encode(states, strict=False)
        new = np.zeros(len(coded), bool)
        for j, levels in enumerate(self.layout.codings[t].levels):
            new |= (coded[:, j] == UNKNOWN) & (levels is not None)
        return np.where(new, NO_ACTION, best(self._values(t, self._inputs(t, coded))))

    def save(self, path: StrPath) -> None:
        """Write an .npz file of plain arrays, with no pickle in it."""
        file_format(path, ["npz"], "a policy")
        facts = {"layout": asdict(self.layout)} | {name: getattr(self, name) for name in _FLAGS}
        arrays = self.q.to_arrays() | {"policy": np.array(json.dumps({"version": VERSION, **facts}))}
        for t, support in enumerate(self.supports):
            arrays |= prefixed(f"support{t}", support.to_arrays()) | {f"range{t}": self.ranges[t]}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
        write_whole(path, content.getvalue())

    def _read_rows(self, path: Path) -> Any:
        """An array of observations, or a table."""
        if path.suffix.lower() != ".npz":
            return read_table(path)
        if "observations" not in (arrays := read_npz(path)):
            raise ValueError(f"{path.name} has no array 'observations'. It has: {listed(list(arrays))}.")
        return arrays["observations"]

    def _inputs(self, t: int, coded: NDArray) -> NDArray:
        return self.layout.codings[t].indicators(coded) if self.indicators else coded

    def _values(self, t: int, states: NDArray) -> NDArray:
        values = self.q.values(t, states)
        return values if self.extrapolate else on_offer(values, self.supports[t], states)

    def _advise(self, t: int, rows: Any) -> pd.DataFrame:
        if not 0 <= t < self.q.horizon:
            raise ValueError(f"The policy has stages 1 to {self.q.horizon}; got {t + 1}.")
        states = self._inputs(t, self.layout.codings[t].encode(rows))
        values, labels = self._values(t, states), self.q.labels[t] or ()
        chosen, (cells, counts) = best(values), counts_at(self.supports[t], states)
        points, (low, high) = sketch(states), self.ranges[t]
        near = ((low <= points) & (points <= high)).all(axis=1)
        advice = {
            "stage": t + 1,
            "action": np.array([*labels, None], dtype=object)[chosen],
            "logged": counts[cells, chosen].astype(int) * near,
        }
        advice |= q_columns(labels, -values if self.minimise else values)
        index = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(states))
        return pd.DataFrame(advice, index=index.set_names("row") if index.names == [None] else index)

    def _stages_of(self, rows: Any) -> dict[int, NDArray[np.bool_]]:
        """Which rows belong to each stage."""
        layout = self.layout
        if isinstance(rows, pd.DataFrame) and layout.wide:
            masks = {0: np.ones(len(rows), bool)}
            for t, coding in enumerate(layout.codings[1:], start=1):
                if all(find_column(rows, name) is not None for name in coding.columns or ()):
                    masks[t] = coding.complete(rows)
            return masks
        if not (
            isinstance(rows, pd.DataFrame) and layout.step and find_column(rows, layout.step) is not None
        ):
            column = f", or the column {layout.step!r}" if layout.step else ""
            raise ValueError(
                f"The policy differs by stage. Give the stage, from 1 to {self.q.horizon}{column}."
            )
        stages = match(require_filled(rows, layout.step), layout.steps)
        if stages.min() == UNKNOWN:
            place = where(rows, int(stages.argmin()), layout.step)
            raise ValueError(f"{place}: the policy knows only the steps {listed(layout.steps)}.")
        return {t: stages == t for t in np.unique(stages).tolist()}


def load_policy(path: StrPath) -> Policy:
    """Read a file written by `Policy.save` or `qdepth learn --out`. Nothing in it can run code.

    Args:
        path: The .npz file.

    Returns:
        The policy, which gives the advice that it gave when it was saved.

    Examples:
        >>> import qdepth
        >>> trial = {"observations": [[0], [0]], "actions": [["a"], ["b"]], "rewards": [[1], [3]]}
        >>> qdepth.learn_policy(trial).policy.save("policy.npz")
        >>> load_policy("policy.npz")(0, [0]).tolist()
        ['b']
    """
    arrays = read_npz(Path(path))
    try:
        facts = json.loads(str(arrays["policy"]))
        if (version := facts["version"]) not in (1, VERSION):
            raise ValueError(f"{path} is a policy in format {version}; this qdepth reads up to {VERSION}.")
        q = QFunction.from_arrays(arrays)
        supports = [load_support(unprefixed(f"support{t}", arrays)) for t in range(q.horizon)]
        ranges = [arrays[f"range{t}"] for t in range(q.horizon)]
        return Policy(
            q, Layout.from_json(facts["layout"]), supports, ranges, *(facts[name] for name in _FLAGS)
        )
    except (KeyError, TypeError, json.JSONDecodeError):
        raise ValueError(f"{path} is not a policy saved by qdepth learn.") from None


def logged_range(states: States) -> NDArray:
    """The corners, shape (2, d), of the box outside which the logs say nothing."""
    points = sketch(states)
    low, high = points.min(axis=0), points.max(axis=0)
    slack = MARGIN * (high - low) + 1e-6 * np.abs(low)  # A column that never varies may be rounded anew.
    return np.array([low - slack, high + slack])


def q_columns(labels: Sequence[Any], values: NDArray) -> dict[str, NDArray]:
    """Q-values of shape (n, n_actions) as named columns."""
    return {f"Q({label})": column + 0.0 for label, column in zip(labels, values.T, strict=True)}
