"""Logs as named arrays: flat, as D4RL, d3rlpy and SCOPE-RL keep them, or padded to one length."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import Coding, Observations, listed, match, middle_value, observation_array
from qdepth.data.logs import Layout, Logs, Steps, read_actions, stages_of
from qdepth.data.propensities import PROPENSITY_NAMES, Choices, read_propensities
from qdepth.data.stages import Label
from qdepth.data.tables import column

NAMES = {
    "observations": ("observations", "observation", "obs", "states", "state"),
    "next_observations": ("next_observations", "next_observation", "next_obs", "next_states", "next_state"),
    "actions": ("actions", "action"),
    "rewards": ("rewards", "reward", "costs", "cost"),
    "terminals": ("terminals", "terminations", "terminated"),
    "dones": ("dones", "done"),
    "timeouts": ("timeouts", "truncations", "truncated"),
    "ends": ("episode_terminals", "terminal"),
    "lengths": ("lengths",),
}
"""The names that each array may have. `dones` and `ends` are set at either kind of end."""

_FLAGS = ("terminals", "dones", "timeouts", "ends")

Named = dict[str, NDArray]


def read_arrays(
    source: Mapping[str, Observations],
    *,
    horizon: int | None,
    censored: bool,
    categorical: Collection[str],
    propensity: Sequence[str],
    labels: tuple[Label, ...] | None = None,
) -> Logs:
    """Read arrays by their usual names. `labels` are the actions on offer, if more are than were logged."""
    arrays = _by_role(source)
    rewards = arrays["rewards"]
    padded = rewards.ndim == 2 and (rewards.shape[1] > 1 or arrays.keys().isdisjoint([*_FLAGS, "lengths"]))
    if "lengths" in arrays and (arrays["lengths"] == 1).all() and arrays["observations"].ndim > 2:
        padded |= rewards.shape == arrays["observations"].shape[:2] == arrays["actions"].shape[:2]
    usual = [name for name in source if name.lower() in PROPENSITY_NAMES]
    chances = list(propensity) or usual[:1]
    wanted = {part.rpartition(":")[2] for part in chances}
    extras = {
        name: np.asarray(values)
        for name, values in source.items()
        if isinstance(values, np.ndarray) or name in wanted
    }
    if padded:
        extras = {
            name: _unroll(values) for name, values in extras.items() if values.shape[:2] == rewards.shape
        }
        arrays = _flatten(arrays)
    _check_shapes(arrays)
    slots, lengths, timed_out, notes = _episodes(arrays, rewards.shape[1] if padded else None, censored)
    starts = np.cumsum(slots) - slots
    rows = np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    states, final_states = _states(arrays, rows, starts, lengths)
    short = lengths < min(lengths.max(), horizon or np.inf)
    coding, states, final_states = _code_states(states, final_states, timed_out & short, rows, categorical)
    actions, labels = _actions(arrays["actions"], rows, labels)
    earned = _numbers(arrays["rewards"].reshape(-1)[rows], rows, "rewards", gaps=True)
    propensities = None
    if chances:
        named = {name: extras[name] for name in wanted & extras.keys()}
        table, chances = _chance_table(named, chances, rows, labels)
        choices = Choices(table, states, actions, labels, stages_of(lengths))
        propensities, reading = read_propensities(chances, choices, named=bool(propensity))
        notes += reading
    steps = Steps(lengths, states, actions, labels, earned, rows, timed_out, final_states, None, propensities)
    trajectories, stage_rows, remarks = steps.arrange(horizon, "The array of rewards")
    layout = Layout((coding,) * trajectories.horizon, ("action",) * trajectories.horizon)
    costs = not any(name.lower().startswith("reward") for name in source)
    marked = censored or not arrays.keys().isdisjoint(["terminals", "dones", "timeouts"])
    unmarked = 0 if marked else int(short.sum())
    return Logs(trajectories, layout, extras, stage_rows, (*notes, *remarks), costs, unmarked)


def _by_role(source: Mapping[str, Observations]) -> Named:
    """The arrays under our names. The parts `observations_0`, `observations/speed`, ... are joined."""
    given, arrays = {name.lower(): values for name, values in source.items()}, {}
    for role, names in NAMES.items():
        parts = {key: values for key, values in given.items() if re.match(rf"{names[0]}[/._]", key)}
        if found := [given[name] for name in names if name in given]:
            arrays[role] = observation_array(found[0]) if "observations" in role else np.asarray(found[0])
        elif parts and "observations" in role:
            arrays[role] = observation_array(parts)
    if lacking := [role for role in ("observations", "actions", "rewards") if role not in arrays]:
        raise ValueError(f"The logs have no array {lacking[0]!r}. They have: {listed(list(source))}.")
    if empty := [role for role, values in arrays.items() if not values.ndim or not len(values)]:
        raise ValueError(f"The array {empty[0]!r} has no rows.")
    return arrays


def _unroll(values: NDArray) -> NDArray:
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _flatten(arrays: Named) -> Named:
    """Arrays of shape (m, T, ...) as (m T, ...)."""
    m, T = arrays["rewards"].shape
    for role, values in arrays.items():
        if role != "lengths" and values.shape[:2] not in ((m, T), (m, T + (role == "observations"))):
            raise ValueError(
                f"The rewards hold {m} episodes of {T} steps, but {role!r} has the shape {values.shape}. "
                "If a row is a step, add an array of `terminals`, `timeouts` or episode `lengths`."
            )
    return {role: values if role == "lengths" else _unroll(values) for role, values in arrays.items()}


def _check_shapes(arrays: Named) -> None:
    n = len(arrays["rewards"])
    for role, values in arrays.items():
        if role not in ("observations", "lengths") and len(values) != n:
            raise ValueError(f"There are {n:,} rewards, but {role!r} has {len(values):,} rows.")
        if role in (*_FLAGS, "rewards") and values.size != n:
            raise ValueError(f"{role!r} needs one number a step; got the shape {values.shape}.")
        if role in _FLAGS and (bad := ~np.isin(values.ravel(), (0, 1))).any():
            raise ValueError(f"{role}[{bad.argmax()}] is {values.ravel()[bad.argmax()]}, not 0 or 1.")


def _episodes(
    arrays: Named, width: int | None, censored: bool
) -> tuple[NDArray, NDArray, NDArray, list[str]]:
    """For each episode, the rows it takes up, how many are steps and whether it timed out; and notes."""
    n = len(arrays["rewards"])
    flags = {role: arrays.get(role, np.zeros(n)).reshape(n).astype(bool) for role in _FLAGS}
    terminated = flags["terminals"] | (flags["dones"] & ~flags["timeouts"])
    stops = terminated | flags["timeouts"] | flags["ends"]
    slots = _slots(arrays, flags["ends"] if "ends" in arrays and "dones" in arrays else stops, width)
    starts = np.cumsum(slots) - slots
    stop_rows = np.append(np.flatnonzero(stops), n)
    flagged = np.minimum(stop_rows[np.searchsorted(stop_rows, starts)] - starts + 1, slots)
    lengths = flagged
    if width and "lengths" in arrays:
        if (
            arrays["lengths"].shape != slots.shape
            or not np.isin(arrays["lengths"], range(1, width + 1)).all()
        ):
            raise ValueError(
                f"`lengths` needs a whole number from 1 to {width} for each of {len(slots)} episodes."
            )
        lengths = np.minimum(flagged, arrays["lengths"].astype(int))
    last = starts + lengths - 1
    notes = [f"{n - lengths.sum():,} rows past the end of their episode are padding."] * int(
        lengths.sum() < n
    )
    if "terminals" in arrays or "dones" in arrays:
        return slots, lengths, ~terminated[last], notes
    return slots, lengths, flags["timeouts"][last] | censored, notes


def _slots(arrays: Named, ends: NDArray, width: int | None) -> NDArray:
    n = len(ends)
    if width:
        return np.full(n // width, width)
    if "lengths" in arrays:
        lengths = arrays["lengths"].ravel()
        if lengths.dtype.kind not in "iu" or lengths.min() < 1 or lengths.sum() != n:
            raise ValueError(f"`lengths` must be positive whole numbers that add up to the {n:,} rewards.")
        return lengths.astype(int)
    if arrays.keys().isdisjoint(_FLAGS):
        raise ValueError(
            "Nothing tells where episodes end. Add an array of `terminals`, `timeouts` or `lengths`."
        )
    return np.diff(np.append(np.flatnonzero(ends[:-1]), n - 1), prepend=-1)


def _states(
    arrays: Named, rows: NDArray, starts: NDArray, lengths: NDArray
) -> tuple[NDArray, NDArray | None]:
    """The state at each step and, if it was logged, the state after each episode's last."""
    observations, n, m = arrays["observations"], len(arrays["rewards"]), len(lengths)
    if len(observations) == n + m:
        shift = np.arange(m)
        return observations[rows + np.repeat(shift, lengths)], observations[starts + shift + lengths]
    if len(observations) != n:
        raise ValueError(
            f"{n:,} steps in {m:,} episodes need {n:,} observations, or {n + m:,} with their final ones; "
            f"got {len(observations):,}."
        )
    following = arrays.get("next_observations")
    if following is not None and following.shape != observations.shape:
        raise ValueError(f"Next observations have the shape {following.shape}, not {observations.shape}.")
    states = observations if len(rows) == n else observations[rows]
    return states, None if following is None else following[starts + lengths - 1]


def _code_states(
    states: NDArray, finals: NDArray | None, needed: NDArray, rows: NDArray, categorical: Collection[str]
) -> tuple[Coding, NDArray, NDArray | None]:
    """The coding, the steps' states, and the final states, of which only the `needed` ones are read."""
    coding, text = Coding(states.shape[1:]), states.dtype.kind in "US"
    if not text:
        _numbers(states, rows, "observations", gaps=states.ndim <= 2)
    if not (text or categorical or (states.dtype.kind == "f" and np.isnan(states).any())):
        return coding, states, finals
    if states.ndim > 2:
        raise ValueError(f"Categories must be a row of labels a step; got the shape {states.shape}.")
    every = states if finals is None else np.concatenate([states, finals[needed]])
    cells = every.reshape(len(every), -1)
    if text or categorical:
        names = [f"state{j}" for j in range(cells.shape[1])] if text else coding.names
        table = pd.DataFrame(cells.astype(str) if text else cells, columns=names)
        table.attrs["source"] = "The observations"
        coding = Coding.of(table, names, names if text else [str(column(table, c).name) for c in categorical])
    else:
        gaps = np.isnan(cells[: len(states)])
        if (empty := gaps.all(axis=0)).any():
            raise ValueError(f"The observations' entry {coding.names[empty.argmax()]} is always missing.")
        fills = tuple((int(j), middle_value(cells[:, j])) for j in np.flatnonzero(gaps.any(axis=0)))
        coding = Coding(coding.shape, fills=fills)
    coded, rest = np.split(coding.encode(table if text or categorical else every), [len(states)])
    if finals is None:
        return coding, coded, None
    final_states = np.zeros((len(needed), coded.shape[1]), coded.dtype)
    final_states[needed] = rest
    return coding, coded, final_states


def _chance_table(
    named: Named, parts: list[str], rows: NDArray, labels: tuple[Label, ...] | None
) -> tuple[pd.DataFrame, list[str]]:
    """The steps' rows of these arrays, and their names. An array may have a column for each action."""
    columns = {}
    for name, values in named.items():
        if not values.ndim or len(values) <= rows.max():
            raise ValueError(f"{name!r} needs a row for each step; got the shape {values.shape}.")
        block = values[rows].reshape(len(rows), -1)
        if block.shape[1] == 1:
            columns[name] = block[:, 0]
        elif labels is not None and block.shape[1] == len(labels):
            columns |= {f"{name}[{j}]": block[:, j] for j in range(len(labels))}
            parts = [f"{label}:{name}[{j}]" for j, label in enumerate(labels)]
    table = pd.DataFrame(columns, index=rows)
    table.attrs["source"] = "The arrays"
    return table, parts


def _actions(
    logged: NDArray, rows: NDArray, offered: tuple[Label, ...] | None
) -> tuple[NDArray, tuple | None]:
    values = logged[rows].reshape(len(rows), -1)
    if offered is not None:
        return match(values[:, 0], offered), offered
    table = pd.DataFrame(values.astype(str) if values.dtype.kind == "S" else values, index=rows)
    table = table.rename(columns=lambda j: f"actions[{j}]")
    table.attrs["source"] = "The arrays"
    return read_actions(table, list(table), list(table) if values.dtype.kind in "US" else ())


def _numbers(values: NDArray, rows: NDArray, name: str, *, gaps: bool) -> NDArray:
    """Numbers that are finite or, if they may have `gaps`, NaN."""
    if values.dtype.kind not in "biuf":
        raise ValueError(f"The {name} must be numbers; got {values.dtype}.")
    if values.dtype.kind == "f" and (bad := np.isinf(values) if gaps else ~np.isfinite(values)).any():
        step = rows[bad.reshape(len(values), -1).any(axis=1).argmax()]
        fault = "infinite" if gaps else "missing or infinite"
        raise ValueError(f"The {name} are {fault} at step {step}, counted from 0.")
    return values
