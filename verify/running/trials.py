"""The trials of a sweep: each is frozen in a snapshot, looked up in the store, and run if it is not there."""

import inspect
import pkgutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from _qdepth_base.files import StrPath
from verify.running.cluster import on_cluster
from verify.running.fingerprint import installation
from verify.running.global_generators import seeded
from verify.running.inputs import Digests, listen_to_h5py, named_files, recording
from verify.running.local_code import local_names
from verify.running.progress import with_bar
from verify.running.snapshot import MissingModule, Snapshot, Trial, take_snapshot
from verify.running.store import Rows, Store, open_store
from verify.running.workers import as_finished

Case = dict[str, Any]
PLAIN_TYPES = {type(None), bool, int, float, str, np.int64, np.float64}


@dataclass(frozen=True)
class Outcome:
    """A trial's rows, inputs and duration, or else the module without which it could not go on."""

    rows: Rows = field(default_factory=list)
    inputs: Digests = field(default_factory=dict)
    seconds: float = 0.0
    missing: str | None = None


@dataclass(frozen=True)
class Job:
    """One trial, ready to be sent to a worker.

    Attributes:
        snapshot: The function, and the settings that are not plain.
        plain: The other settings, so that one snapshot serves every size and seed.
        store: The store's absolute path, if the result will be kept.
        extra: The argument `checkpoint`, if the trial takes one.
    """

    snapshot: Snapshot
    plain: Case
    store: str | None
    extra: Mapping[str, Path | None] = field(default_factory=dict)

    def __call__(self) -> Outcome:
        inputs: Digests = {}
        start = time.perf_counter()
        try:
            with ExitStack() as stack:
                if self.store:
                    if self.snapshot.uses_h5py:
                        listen_to_h5py()
                    given = [*self.snapshot.paths, *named_files(self.plain.values())]
                    inputs = stack.enter_context(recording(given, self.store, self.snapshot.spelt_out))
                trial, settings = stack.enter_context(self.snapshot.restored())
                rows = _rows(trial, deepcopy(self.plain) | settings, self.extra)
        except MissingModule as missing:
            return Outcome(missing=missing.args[0])
        return Outcome(rows, inputs, time.perf_counter() - start)


def run_trials(
    trial: Trial,
    cases: Sequence[Case],
    name: str,
    *,
    jobs: int,
    scheduler: str | None,
    store: StrPath | None,
    progress: bool,
) -> list[Rows]:
    """The rows of `trial` for each case. The arguments are those of `verify.sweep`."""
    results: dict[int, Rows] = {}
    wanted: set[str] = set()
    place = None if store is None else str(Path(store).absolute())
    with nullcontext() if store is None else open_store(store) as kept:
        # A second round is needed only if a trial imports a module whose name it computes.
        while len(results) < len(cases):
            pending = [index for index in range(len(cases)) if index not in results]
            planned = _plan(trial, {index: cases[index] for index in pending}, wanted, place)
            keys = _keys(planned) if kept else {}
            results |= _stored(kept, keys)
            waiting = [index for index in pending if index not in results]
            if _takes_checkpoint(trial, cases[0]):
                for index in waiting:
                    path = None if scheduler or not kept else _checkpoint(f"{place}.checkpoints", keys[index])
                    planned[index] = replace(planned[index], extra={"checkpoint": path})
            calls = [_call(trial, cases[i], planned[i], here=jobs == 1 and not scheduler) for i in waiting]
            outcomes = _outcomes(calls, jobs, scheduler)
            missing = set()
            for done, outcome in with_bar(outcomes, len(calls), name) if progress and calls else outcomes:
                index = waiting[done]
                if outcome.missing:
                    missing.add(outcome.missing)
                    continue
                results[index] = outcome.rows
                checkpoint = planned[index].extra.get("checkpoint")
                if kept:
                    # A trial that resumed from a checkpoint may hold far more work than it took just now.
                    worth = inf if checkpoint else outcome.seconds
                    kept.put(keys[index], name, cases[index], outcome.rows, outcome.inputs, worth)
                if checkpoint:
                    checkpoint.unlink(missing_ok=True)
            if lost := missing & wanted:
                raise ImportError(f"The trial imports {min(lost)}, which has no Python source to send along.")
            wanted |= missing
    return [results[index] for index in range(len(cases))]


def _plan(trial: Trial, cases: Mapping[int, Case], wanted: set[str], store: str | None) -> dict[int, Job]:
    """A job for each case. Cases that differ in plain settings alone share a snapshot."""
    names = local_names()
    snapshots: dict[tuple[tuple[str, int], ...], Snapshot] = {}
    planned = {}
    for index, case in cases.items():
        plain = {key: value for key, value in case.items() if _is_plain(value)}
        others = {key: case[key] for key in sorted(case.keys() - plain.keys())}
        identity = tuple((key, id(value)) for key, value in others.items())
        if identity not in snapshots:
            snapshots[identity] = take_snapshot(trial, others, names, wanted, keyed=store is not None)
        planned[index] = Job(snapshots[identity], plain, store)
    return planned


def _is_plain(value: object) -> bool:
    """Whether a setting holds no code, and is told from every other by its repr."""
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    if type(value) is list or type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in PLAIN_TYPES


def _keys(planned: Mapping[int, Job]) -> dict[int, str]:
    """No key depends on the other cases, so adding sizes or seeds to a grid keeps the finished trials."""
    installed = installation()
    return {
        index: sha256(repr((installed, job.snapshot.key, sorted(job.plain.items()))).encode()).hexdigest()
        for index, job in planned.items()
    }


def _stored(store: Store | None, keys: Mapping[int, str]) -> dict[int, Rows]:
    found = {index: store.get(key) for index, key in keys.items()} if store else {}
    return {index: rows for index, rows in found.items() if rows is not None}


def _takes_checkpoint(trial: Trial, case: Case) -> bool:
    try:
        return "checkpoint" not in case and "checkpoint" in inspect.signature(trial).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _checkpoint(folder: str, key: str) -> Path:
    Path(folder).mkdir(exist_ok=True)
    return Path(folder, key)


def _call(trial: Trial, case: Case, job: Job, *, here: bool) -> Callable[[], Outcome]:
    if here and job.store is None and not job.snapshot.is_whole:
        # With no worker and no store, a trial that uses an open file or the like can run as it is.
        return lambda: Outcome(_rows(trial, deepcopy(case), job.extra))
    return job


def _outcomes(
    calls: Sequence[Callable[[], Outcome]], jobs: int, scheduler: str | None
) -> Iterator[tuple[int, Outcome]]:
    try:
        yield from on_cluster(calls, scheduler) if scheduler and calls else as_finished(calls, jobs)
    except Exception as error:
        # An exception of the user's own class was raised by a copy of it, which their `except` would miss.
        with suppress(ValueError, ImportError, AttributeError, TypeError):
            error.__class__ = pkgutil.resolve_name(f"{type(error).__module__}:{type(error).__qualname__}")
        raise


def _rows(trial: Trial, case: Case, extra: Mapping[str, Path | None]) -> Rows:
    """The trial's result, as rows of plain outputs."""
    try:
        with seeded(case.get("seed")):
            result = trial(**case, **extra)
    except Exception as error:
        error.add_note(f"In the trial with {', '.join(f'{key}={value!r}' for key, value in case.items())}.")
        raise
    listed = result if isinstance(result, list) else [result]
    rows = [row if isinstance(row, Mapping) else {"value": row} for row in listed]
    return [{str(key): _output(key, value, case) for key, value in row.items()} for row in rows]


def _output(key: str, value: Any, case: Case) -> object:
    """An output as it would come back from the store, so that a resumed sweep equals a fresh one."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if not (value is None or isinstance(value, int | float | str)):
        raise ValueError(
            f"A trial's outputs are numbers or text, but {key!r} is of type {type(value).__name__}. "
            "Return a list of dicts for several rows."
        )
    if key in case and value != case[key]:
        raise ValueError(f"The trial's output {key!r} would replace the setting of that name; rename it.")
    # An instance of a subclass, such as a member of an enumeration, would carry the user's class along.
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), None)
