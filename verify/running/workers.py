"""Running calls on this machine's cores, with the same numbers from any number of them."""

import gc
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from pathlib import Path
from threading import RLock, Thread
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from verify.running import environment
from verify.running.fingerprint import OWN_CODE

T = TypeVar("T")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
"""These limit a library that a call is the first to import, which has no pool to limit beforehand."""

_ONE_AT_A_TIME = RLock()
"""Calls in one process share its modules and global generators, as after `np.random.seed`."""


def as_finished(calls: Sequence[Callable[[], T]], jobs: int) -> Iterator[tuple[int, T]]:
    """The index and result of each call as it ends, from `jobs` processes of this machine."""
    workers = min(joblib.effective_n_jobs(jobs), len(calls))
    if workers <= 1:
        yield from enumerate(map(alone, calls))
        return
    # joblib replaces a worker that grows by 300 MB, as one does on importing torch. No call is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    # One call to a batch, so that no finished result waits in a worker.
    parallel = joblib.Parallel(
        n_jobs=workers,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(os.getpid(), gc.get_threshold()),
    )
    here = (str(Path.cwd()), dict(os.environ), OWN_CODE)
    tasks = (joblib.delayed(_as_parent)(*here, index, call) for index, call in enumerate(calls))
    try:
        yield from parallel(tasks)
    except BrokenExecutor as error:
        if error.__cause__ is not None:  # The worker lives, and could not read its call.
            raise
        raise ChildProcessError(
            "A worker process was killed, perhaps for want of memory. Run again, with fewer jobs if need be. "
            "Trials that were stored are kept."
        ) from None


def alone(call: Callable[[], T]) -> T:
    """Call on one thread. Sums over several round differently, so numbers would depend on the workers."""
    one_thread = environment.applied(dict.fromkeys(THREAD_VARIABLES, "1"))
    with _ONE_AT_A_TIME, one_thread, _pools(len(sys.modules)).limit(limits=1):
        return call()


def _as_parent(
    folder: str, variables: dict[str, str], own_code: str, index: int, call: Callable[[], T]
) -> tuple[int, T]:
    """joblib keeps its workers between sweeps, with the folder and variables that they started with."""
    if own_code != OWN_CODE:
        raise ValueError("qdepth's own files changed while this program was running. Start it again.")
    os.chdir(folder)
    if os.environ != variables:
        os.environ.clear()
        os.environ.update(variables)
    return index, alone(call)


def _start_worker(parent: int, gc_threshold: tuple[int, int, int]) -> None:
    gc.set_threshold(*gc_threshold)  # The command collects less often than Python would, to save time.
    _end_with(parent)


def _end_with(parent: int) -> None:
    """A killed process cannot stop its workers, which would go on computing, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> ThreadpoolController:
    """The thread pools in this process, looked up again only after an import."""
    return ThreadpoolController()
