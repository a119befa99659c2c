"""Read logged episodes from a file, a table or arrays."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _qdepth_base.files import StrPath
from qdepth.data.array_logs import read_arrays
from qdepth.data.coding import Coding, Observations, listed
from qdepth.data.episode_files import hdf5_arrays, minari_arrays, open_minari
from qdepth.data.history import add_history
from qdepth.data.limits import MAX_ARRAY_BYTES, require_bytes, unpacked_size
from qdepth.data.logs import NO_ROW, Layout, Logs, Roles
from qdepth.data.long_logs import read_long
from qdepth.data.tables import column, read_table
from qdepth.data.trajectories import Trajectories
from qdepth.data.wide_logs import read_wide

if TYPE_CHECKING:
    from minari import MinariDataset


def read_logs(
    source: StrPath | pd.DataFrame | Mapping[str, Observations] | MinariDataset | Trajectories | Logs,
    *,
    sheet: str | None = None,
    stages: Sequence[Roles] = (),
    columns: Roles = "",
    categorical: Collection[str] = (),
    ignore: Collection[str] = (),
    history: bool = False,
    horizon: int | None = None,
    censored: bool = False,
    finished: bool = False,
    early_exit: bool = False,
    propensity: str | float | None = None,
) -> Logs:
    """Read logged episodes from a file, a table or arrays.

    A bad cell is refused by row and column, and no row is dropped without a note.

    **The state of a long table.** If the state is not named, it leaves out what follows the action: `next_*`,
    propensities, other rewards, returns, end flags and `died`. It also leaves out empty columns, `id`,
    `name`, dates and, in ten rows or more, a running number. You are asked to name the state if a column of
    whole numbers rises in every row, or if a column is filled only at the episodes' last steps.

    **Steps.** Numbered steps must be counted alike in all episodes, with none repeated or missing. Dates only
    order an episode's rows, so a missed visit goes unnoticed, and a policy learned from them must be told the
    stage of new rows. A year of two digits must come last. Dates are refused if their order depends on
    whether the day or the month is first.

    **Ends.** Rows after an end flag are padding, and must earn nothing. If both flags are set the termination
    wins, except that Gym's `done` yields to `truncated`. The state after a time-out is read from `next_x`
    columns, from a last row with no action and no reward, or from `next_observations`.

    **Empty rewards.** In a long table or arrays, they count as 0 at a stage where no episode has a reward,
    and before the last step if only last steps have one. Other empty rewards are missing outcomes. They are
    refused as unclear if no reward is 0, and either all others are equal or over three quarters are empty.

    **Labels.** Letter case, spacing and a final full stop do not matter in actions and categories. Dates and
    amounts such as `70 kg` are categories only if a column has at most 12 different ones. Several action
    columns, or fractions with over 30 values, are a continuous action.

    **Arrays.** Observations may include each episode's final one. Images keep their shape, and have neither
    gaps nor a history. The parts of a tuple or a dict are laid side by side, and in a file they are called
    `observations_0`, `observations_1` and so on. An array of propensities may have a column for each action.
    Pickled arrays, and Minari data sets that do not record their spaces, are refused as they could run code.

    Args:
        source: A table's file, an npz or HDF5 file, a Minari data set or its folder, a DataFrame, a dict
            of arrays, or `Trajectories`.
        sheet: The title of a workbook's sheet, if several hold numbers.
        stages: For a table with a row for each episode, the columns of each stage, such as
            `["action=A1", "state=A1,O2 action=A2 reward=Y"]`.
        columns: For a table with a row for each step, the columns that lack their usual names. The
            roles are episode, step, state, action, reward, terminated, truncated and propensity.
        categorical: Columns whose numbers are labels. Text always is.
        ignore: Columns to keep out of a long table's state, when the state is not named.
        history: Whether each stage also sees the earlier states, actions and rewards.
        horizon: Later steps are left out. By default it is the longest episode.
        censored: Whether episodes that stop early with no flag were cut short, rather than finished.
        finished: Whether such episodes had finished, so that nothing more was earned.
        early_exit: Whether a row that has no action at one of `stages` keeps that stage's reward.
        propensity: The known chance of the logged action, at each stage that has no such role. It is a
            column, an array's name or a number. `"1:P"` says that P is the chance of the action 1, and
            `"logged:P"` that it is the chance of whichever was taken. Otherwise the actions decide which.

    Returns:
        The episodes, with notes on whatever was assumed or left out.

    Examples:
        >>> trial = pd.DataFrame({"age": [61, None, 47], "arm": ["drug", "none", "drug"], "score": [3, 1, 2]})
        >>> logs = read_logs(trial, stages=["state=age action=arm reward=score propensity=drug:2/3"])
        >>> stage = logs.trajectories.stages[0]
        >>> stage.states.tolist()
        [[61, 0], [47, 1], [47, 0]]
        >>> stage.propensities.round(2).tolist()
        [0.67, 0.33, 0.67]
    """
    stages = [stages] if isinstance(stages, str) else stages
    categorical, ignore = ([names] if isinstance(names, str) else names for names in (categorical, ignore))
    _check_options(stages, columns, horizon, censored, finished, early_exit)
    if isinstance(source, str | PathLike):
        source = open_source(Path(source)) if sheet is None else read_table(source, sheet)
    elif sheet is not None:
        raise ValueError("A sheet is part of a workbook, and these logs are no file.")
    if not isinstance(source, pd.DataFrame) and (stages or columns):
        raise ValueError("Stages and columns describe a table, and these logs are none.")
    if isinstance(source, Logs | Trajectories) and (horizon or censored or categorical or propensity):
        raise ValueError(
            "These logs have been read already. Give the horizon, censoring, categories and propensities "
            "when reading them."
        )
    if isinstance(source, Logs):
        if history:
            raise ValueError("These logs have been read already. Ask for the history when reading them.")
        return source.reread(finished=True) if finished and source.unmarked else source
    chances = [] if propensity is None else [part.strip() for part in str(propensity).split(",")]
    read_steps: dict = {
        "horizon": horizon,
        "censored": censored,
        "categorical": categorical,
        "propensity": chances,
    }
    if isinstance(source, pd.DataFrame):
        source = _checked_table(source, categorical)
        if stages:
            logs = read_wide(
                source,
                stages,
                categorical=categorical,
                history=history,
                censored=censored,
                early_exit=early_exit,
                propensity=chances,
            )
        else:
            logs = read_long(source, columns, ignore=ignore, **read_steps)
    elif isinstance(source, Mapping):
        logs = read_arrays(source, **read_steps)
    elif isinstance(source, Trajectories):
        logs = _wrap(source)
    elif hasattr(source, "iterate_episodes"):
        arrays, offered = minari_arrays(source)
        logs = read_arrays(arrays, labels=offered, **read_steps)
    else:
        raise ValueError(
            f"Logs are a file, a DataFrame, a dict of arrays or a Minari data set; got {type(source)}."
        )
    reader = partial(
        read_logs,
        source,
        stages=stages,
        columns=columns,
        categorical=categorical,
        ignore=ignore,
        history=history,
        horizon=horizon,
        censored=censored,
        finished=finished,
        early_exit=early_exit,
        propensity=propensity,
    )
    logs = replace(logs, reader=reader, unmarked=0 if finished else logs.unmarked)
    logs = replace(logs, notes=(*logs.notes, *_assumptions(logs)))
    return add_history(logs) if history and not stages else logs


def _checked_table(table: pd.DataFrame, categorical: Collection[str]) -> pd.DataFrame:
    if table.empty:
        raise ValueError("The table has no rows.")
    frame = table.rename(columns=str)
    for name in categorical:
        column(frame, name)
    return frame


def _assumptions(logs: Logs) -> list[str]:
    """Notes on the gaps in the states, and on the episodes that stop with nothing to tell why."""
    notes = []
    codings = {id(coding): coding for coding in logs.layout.codings if coding.fills or any(coding.levels)}
    if gapped := list(dict.fromkeys(name for coding in codings.values() for name in coding.gapped)):
        notes.append(
            f"The state has missing values in {listed(gapped)}. Being missing is taken as part of the state, "
            "which is right if the actions were chosen without those values."
        )
    if logs.unmarked:
        notes.append(
            f"{logs.unmarked:,} episodes stop early and are taken as finished, with no later reward. "
            "If they were lost to follow-up or cut short, declare the logs censored."
        )
    return notes


def open_source(path: Path) -> pd.DataFrame | dict[str, NDArray] | MinariDataset:
    """What a file or folder holds: a table, named arrays or a Minari data set."""
    if path.is_dir():
        return open_minari(path)
    if path.name in ("main_data.hdf5", "metadata.json"):
        return open_minari(path.parent)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    return hdf5_arrays(path) if path.suffix.lower() in (".h5", ".hdf5") else read_table(path)


def read_npz(path: Path) -> dict[str, NDArray]:
    """The arrays of an .npz file. Pickled objects are refused, since loading them could run code."""
    with path.open("rb") as file:
        try:
            require_bytes(f"{path.name}, unpacked,", unpacked_size(file), MAX_ARRAY_BYTES)
            return _plain_arrays(np.lib.npyio.NpzFile(file, allow_pickle=False), path.name)
        except (BadZipFile, EOFError, ZlibError):
            raise ValueError(f"{path.name} is damaged, or is not an .npz file.") from None


def _plain_arrays(archive: Mapping[str, NDArray], name: str) -> dict[str, NDArray]:
    try:
        return dict(archive)
    except (ValueError, MemoryError) as error:
        raise ValueError(f"{name} must hold plain arrays of numbers or text. {error}.") from None


def _check_options(
    stages: Sequence[Roles],
    columns: Roles,
    horizon: int | None,
    censored: bool,
    finished: bool,
    early_exit: bool,
) -> None:
    if stages and (columns or horizon):
        raise ValueError("Stages describe a wide table, but columns and a horizon a long one. Give one kind.")
    if early_exit and not stages:
        raise ValueError("An early exit is for a table with a row for each episode. Give its stages.")
    if censored and (early_exit or finished):
        other = "exited" if early_exit else "finished"
        raise ValueError(f"An episode that stops early is either censored or has {other}, not both.")
    if horizon is not None and horizon < 1:
        raise ValueError(f"The horizon must be at least 1; got {horizon}.")


def _wrap(trajectories: Trajectories) -> Logs:
    stages = trajectories.stages
    # Weights that make up for time-outs leave the total as it was. Counts and tallies do not.
    if any(s.weights is not None and not np.isclose(s.weights.mean(), 1) for s in stages):
        raise ValueError("An interval needs the episodes one by one, but these trajectories are weighted.")
    layout = Layout(tuple(Coding(stage.states.shape[1:]) for stage in stages), ("action",) * len(stages))
    return Logs(trajectories, layout, {}, [np.broadcast_to(NO_ROW, len(stage)) for stage in stages])
