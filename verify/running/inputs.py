"""The files and variables that a trial reads. Its stored result is reused only while they stay the same."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from verify.running import environment
from verify.running.local_code import is_installed

Digests = dict[str, str]
LARGE = 1 << 20
"""A file of more bytes than this is known by its size and times, since every trial would read it again."""
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")
OPENED_UNSEEN = (".h5", ".hdf5", ".hdf", ".nc", ".mat", ".parquet", ".feather", ".arrow", ".db", ".sqlite")
"""The endings of files that compiled libraries open without Python's knowledge."""
WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
"""The mode r+ is none of these: `np.memmap` reads in it by default."""
LISTING = "/*"
"""After a folder's path, this stands for the names in it."""
VARIABLE = "env://"
"""Before a name, this stands for the environment variable."""


@dataclass
class _Watch:
    read: Digests = field(default_factory=dict)
    written: set[str] = field(default_factory=set)


_watches: list[_Watch] = []


@contextmanager
def recording(given: Iterable[str], store: str, spelt_out: Set[str] | None) -> Iterator[Digests]:
    """The digests of what the block reads, filled in when it ends.

    Python reports the files that it opens. A compiled library does not, so each of the paths `given`
    to the trial counts as read too. A file that the trial writes is its output, and does not count.
    A relative path stays relative, since from another folder the same trial would read another file.
    A variable counts unless its name is `spelt_out` in the code, and so is in the snapshot already.
    """
    _listen()
    watch, inputs = _Watch(), Digests()
    for path in given:
        if not Path(store).is_relative_to(Path(path).absolute()):
            watch.read[path] = digest(path)

    def note_variable(name: str) -> None:
        if spelt_out is not None and name not in spelt_out:
            inputs.setdefault(VARIABLE + name, digest(VARIABLE + name))

    _watches.append(watch)
    try:
        with nullcontext() if spelt_out is None else environment.watching(note_variable):
            yield inputs
    finally:
        _watches.remove(watch)
    for path, before in watch.read.items():
        place = str(Path(path).absolute())
        is_output = any(Path(written).is_relative_to(place) for written in watch.written)
        if not is_output and not place.startswith(store):
            inputs[path] = before


def named_files(values: Iterable[object]) -> list[str]:
    """The texts among `values`, or in a setting's containers, that may name a file opened unseen."""
    found = []
    for value in values:
        if isinstance(value, dict | list | tuple):
            found += named_files(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and value.endswith(OPENED_UNSEEN):
            found.append(value)
    return found


def unchanged(inputs: Mapping[str, str], known: Digests) -> bool:
    """Whether each file still has its digest. `known` keeps those computed for earlier trials."""
    known |= {path: digest(path) for path in inputs.keys() - known.keys()}
    return all(known[path] == before for path, before in inputs.items())


def digest(path: str) -> str:
    """What tells this state of a file, a folder or a variable from any other."""
    place = Path(path)
    try:
        if path.startswith(VARIABLE):
            content = repr(environment.value_of(path.removeprefix(VARIABLE))).encode()
        elif path.endswith(LISTING):
            content = repr(sorted(inner.name for inner in place.parent.iterdir())).encode()
        elif place.is_dir():
            content = repr([(inner, _stamp(inner)) for inner in sorted(place.rglob("*"))]).encode()
        elif place.is_file() and place.stat().st_size <= LARGE:
            content = place.read_bytes()
        else:
            content = _stamp(place).encode()
    except (OSError, ValueError):  # A text with a null character is no file's name.
        return "absent"
    return hashlib.sha256(content).hexdigest()


def _stamp(path: Path) -> str:
    status = path.lstat() if path.is_symlink() and not path.exists() else path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@cache
def _listen() -> None:
    """Python cannot remove an audit hook, so there is one for good, which is idle between trials."""
    sys.addaudithook(_note)


@cache
def listen_to_h5py() -> None:
    """h5py opens its files in C, where Python cannot see it, so its `File` is made to report them."""
    with suppress(ImportError):  # The code may only mention it.
        from h5py import File

        unreported = File.__init__

        @wraps(unreported)
        def reported(file: object, name: object, mode: str = "r", *more: object, **options: object) -> None:
            if isinstance(name, str | bytes | os.PathLike):
                _note("open", (name, mode, WRITING if mode in ("w", "w-", "x") else os.O_RDONLY))
            unreported(file, name, mode, *more, **options)

        File.__init__ = reported


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sqlite3.connect":
        event, arguments = "open", (arguments[0], "r", os.O_RDONLY)
    if not _watches or event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    path = Path(os.fsdecode(arguments[0] or "."))
    place = str(path.absolute())
    if place.startswith(SYSTEM_FOLDERS) or is_installed(place):
        return
    watch = _watches[-1]
    if event != "open":
        # An import lists every folder on the path, and the snapshot already says what it finds there.
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("importlib"):
            _note_read(watch, f"{path}{LISTING}")
    elif arguments[2] & WRITING:
        watch.written.add(place)
    elif path.parent.name == "__pycache__":
        if path.suffix == ".pyc":
            _note_read(watch, source_from_cache(place))
    elif not path.is_dir():
        _note_read(watch, str(path))


def _note_read(watch: _Watch, path: str) -> None:
    if path not in watch.read:
        watch.read[path] = ""  # Computing the digest opens the file, which comes back here.
        watch.read[path] = digest(path)
