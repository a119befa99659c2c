"""One trial over a grid of settings and seeds: parallel, resumable, and returned as a tidy table."""

import sys
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _qdepth_base.files import StrPath, write_whole
from verify.output.table import Table
from verify.running.trials import run_trials

MAX_TRIALS = 1_000_000


def sweep(
    trial: Callable[..., object],
    /,
    *,
    seeds: int | Sequence[int] | None = None,
    base_seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    store: StrPath | None = None,
    csv: StrPath | None = None,
    progress: bool | None = None,
    **settings: object,
) -> pd.DataFrame:
    """Call `trial(**setting, seed=seed)` for every setting and seed.

    The sweep first takes a snapshot of the trial, its settings, and your own modules and globals that it can
    reach, as they are in memory. Every trial runs from a fresh copy of the snapshot, on one thread.

    - The global generators of `random`, `np.random` and torch start in a state that `seed` alone fixes.
    - The environment variables that your code names go along, and so does `sys.argv` if it reads that.
      Registered statements go too. Your `numba.jit` functions are compiled anew, once in each process.
    - An open file or a connection cannot be copied. A trial that uses one needs `jobs=1` and no store.
    - A library that a trial is the first to import stays on one thread afterwards.
    - The sweep stops if its Dask scheduler is lost, or if the cluster has no worker for 15 seconds.

    A stored trial is reused only while its snapshot and its inputs are unchanged.

    - Of a script or a notebook, the snapshot holds what the trial uses. Of a module it holds everything, so
      a time stamp that the module makes on import runs every trial again.
    - A file is an input if the trial did not write to it, and opened it through Python, h5py or sqlite3 or
      was given it or its folder as a `Path`. So is a file whose whole path is a text in the code or settings
      and ends in .nc, .parquet or the like. So are the names in a folder that the trial lists, and the
      environment variables that your code reads. A mere test of whether a file exists is not seen.
    - Very quick trials are committed together, so a kill loses at most 0.02 seconds of finished work.
    - Two runs can share a store. One that was cut short is rebuilt, and the old file is kept as NAME.damaged.
    - On a file system without locks, a folder NAME.lock is the lock. Delete it if a kill leaves it.

    Args:
        trial: Returns a number, a dict of numbers or text, or a list of such dicts for several rows.
        seeds: How many, or which. Every setting gets the same ones. None calls `trial` without `seed`.
        base_seed: Chooses the seeds when only their number is given.
        jobs: How many processes; -1 for one on each core. The numbers do not depend on it.
        scheduler: The address of a Dask scheduler, to run on its cluster instead.
        store: A file that keeps each trial as it ends. A rerun takes from it the trials whose code,
            settings and input files are unchanged. A long trial may take a parameter `checkpoint`: it
            gets the path of a file beside the store to resume from, or None. The file goes when it ends.
        csv: A file to write the result to.
        progress: Show a bar with the time left. By default, when standard error is a terminal.
        settings: A list, range or 1-D array is an axis of the grid. Any other value goes to every trial.
            Each trial gets its own copy of them, and of the globals that it can reach.

    Returns:
        A row for each result, in the grid's order, with the settings, `seed` and the trial's outputs.
        A bare number is in the column `value`.

    Examples:
        >>> sweep(lambda m, power: m**power, m=[2, 3], power=2)["value"].tolist()
        [4, 9]
    """
    cases = _cases(settings, seeds, base_seed)
    name = getattr(trial, "__name__", type(trial).__name__)
    shown = sys.stderr.isatty() if progress is None else progress
    results = run_trials(trial, cases, name, jobs=jobs, scheduler=scheduler, store=store, progress=shown)
    frame = pd.DataFrame([case | row for case, rows in zip(cases, results, strict=True) for row in rows])
    if csv is not None:
        write_whole(csv, Table.from_frame(name, frame).render("csv"))
    return frame


def by_seed(frame: pd.DataFrame, x: str, y: str = "value", seed: str = "seed") -> tuple[NDArray, NDArray]:
    """Arrange a table of runs as `fit_rate` takes it.

    Args:
        frame: A row for each seed at each size.
        x: The column of sizes.
        y: The column of errors.
        seed: The column of seeds. If the table lacks it, the k-th row at each size is the k-th seed.

    Returns:
        The sizes in rising order, and the errors of shape (seeds, sizes).

    Examples:
        >>> sizes, errors = by_seed(sweep(lambda m, seed: seed / m, m=[4, 2], seeds=[1, 2]), "m")
        >>> sizes.tolist(), errors.tolist()
        ([2, 4], [[0.5, 0.25], [1.0, 0.5]])
    """
    runs = frame[seed] if seed in frame else frame.groupby(x).cumcount() + 1
    run, names = pd.factorize(runs, sort=True, use_na_sentinel=False)
    size, sizes = pd.factorize(frame[x], sort=True, use_na_sentinel=False)
    # No grid is made before the check: with a wrong seed column it would take rows × sizes cells.
    sizes_of_run = np.bincount(pd.unique(run * len(sizes) + size) // len(sizes))
    faulty = [*np.flatnonzero(sizes_of_run < len(sizes)), *np.flatnonzero(np.bincount(run) > len(sizes))]
    if faulty:
        counts = np.bincount(size[run == faulty[0]], minlength=len(sizes))
        at, word = np.argmax(counts != 1), seed if seed in frame else "repeat"
        remedy = (
            "Select one setting of the other columns." if counts[at] else f"Every {word} needs every size."
        )
        raise ValueError(
            f"There are {counts[at]} rows for {word} {names[faulty[0]]} at {x} = {sizes[at]:g}. {remedy}"
        )
    errors = np.empty((len(names), len(sizes)))
    errors[run, size] = frame[y].to_numpy(dtype=float, na_value=np.nan)
    return sizes.to_numpy(), errors


def draw_seeds(count: int, base_seed: int = 0) -> list[int]:
    """The seeds that a sweep uses when it is given their number.

    Args:
        count: How many. Asking for more keeps the first ones.
        base_seed: Chooses them.

    Returns:
        Whole numbers below 2^31.

    Examples:
        >>> draw_seeds(2) == draw_seeds(5)[:2]
        True
    """
    return (np.random.SeedSequence(base_seed).generate_state(count) >> 1).tolist()


def _is_axis(value: object) -> bool:
    return isinstance(value, list | range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _cases(
    settings: dict[str, object], seeds: int | Sequence[int] | None, base_seed: int
) -> list[dict[str, Any]]:
    axes: dict[str, Any] = {key: value if _is_axis(value) else [value] for key, value in settings.items()}
    if seeds is not None:
        if "seed" in settings:
            raise ValueError("Give either seeds or seed, not both.")
        axes["seed"] = range(seeds) if isinstance(seeds, int | np.integer) else list(seeds)
    if empty := [key for key, axis in axes.items() if not len(axis)]:
        raise ValueError(f"There is nothing to run: {empty[0]} has no values.")
    if (count := prod(map(len, axes.values()))) > MAX_TRIALS:
        raise ValueError(f"The grid has {count:,} trials; the limit is {MAX_TRIALS:,}.")
    if isinstance(seeds, int | np.integer):
        axes["seed"] = draw_seeds(int(seeds), base_seed)
    lists = [axis.tolist() if isinstance(axis, np.ndarray) else axis for axis in axes.values()]
    return [dict(zip(axes, values, strict=True)) for values in product(*lists)]
