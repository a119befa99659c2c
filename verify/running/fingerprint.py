"""A digest of a trial's snapshot, and of the installed code that it runs on.

It is the hash of what is sent to the workers, less what differs between two processes by accident.
"""

import hashlib
import pickle
import sys
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

from verify.running.by_value import ByValue, Reduction
from verify.running.local_code import OWN_FOLDERS

MADE_BY_PYDANTIC = ("__pydantic_core_schema__", "__pydantic_serializer__", "__pydantic_validator__")


def fingerprint(value: object) -> str:
    """A hexadecimal digest that is the same in every process that runs the same code on the same values."""
    hasher = _Hasher()
    hasher.dump(value)
    return hasher.digest.hexdigest()


def installation() -> str:
    """A digest of Python, the libraries and qdepth."""
    # A file edited since this process started may be loaded in either version, so both count.
    return fingerprint([_libraries(), OWN_CODE, _own_code()])


class _Hasher(ByValue, pickle._Pickler):
    """Python's own pickler, unlike the one in C, lets us see sets and text."""

    def __init__(self) -> None:
        ByValue.__init__(self, renew_locks=False)
        self.digest = hashlib.sha256()
        pickle._Pickler.__init__(self, SimpleNamespace(write=self.digest.update), pickle.HIGHEST_PROTOCOL)

    def memoize(self, value: object) -> None:
        # Whether two equal values that cannot change are one object is an accident of the process.
        if not isinstance(value, str | bytes | tuple | frozenset):
            super().memoize(value)  # type: ignore[misc]

    def save(self, value: object, save_persistent_id: bool = True) -> None:
        if type(value) in (set, frozenset):
            value = [type(value), sorted(value, key=repr)]  # type: ignore[call-overload]
        super().save(value)  # type: ignore[misc]

    def reducer_override(self, value: Any) -> Reduction:
        if type(value) in self.dispatch and not callable(value):
            return NotImplemented  # The pickler in C does not ask about these.
        if isinstance(value, CodeType):
            # Without its file and line numbers, which change as cells are run again or lines are added above.
            names = (value.co_names, value.co_varnames, value.co_freevars)
            signature = (value.co_argcount, value.co_kwonlyargcount, value.co_flags)
            return tuple, ((value.co_code, value.co_consts, value.co_exceptiontable, names, signature),)
        if type(value).__module__.startswith("numba") and hasattr(value, "py_func"):
            # numba gives each compiled function a random identity.
            return tuple, ((value._reduce_states() | {"uuid": None},),)
        if type(value).__module__ == "torch.storage" and hasattr(value, "_untyped_storage"):
            # torch writes the address of a tensor's memory beside its contents.
            torch = sys.modules["torch"]
            contents = torch.empty(0, dtype=torch.uint8).set_(value._untyped_storage.cpu())
            return tuple, ((str(value.dtype), str(value._untyped_storage.device), contents.numpy()),)
        reduction = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduction, tuple) and len(reduction) > 2:
            # These only repeat the class's fields, with addresses and the order of sets among them.
            attributes, _ = reduction[2]
            for name in ["__doc__"] if is_dataclass(value) else MADE_BY_PYDANTIC:
                attributes.pop(name, None)
        return reduction


OWN_FILES = sorted(path for folder in OWN_FOLDERS for path in folder.rglob("*.py"))


def _own_code() -> str:
    """A digest of qdepth's files. They are read again only if one has been touched."""
    stamps = []
    for path in OWN_FILES:
        with suppress(FileNotFoundError):
            status = path.stat()
            stamps.append((path, status.st_ctime_ns, status.st_mtime_ns))
    return _contents(tuple(stamps))


@lru_cache(maxsize=1)
def _contents(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path, *_ in stamps)).hexdigest()


OWN_CODE = _own_code()


@cache
def _libraries() -> tuple[str, ...]:
    """Python's version, and the name and version of everything installed on its path."""
    folders = sorted({path for entry in sys.path for path in Path(entry).glob("*.dist-info")})
    # What pip installs from a folder or from git may change and keep its version, so its files count too.
    records = [folder / "RECORD" for folder in folders if (folder / "direct_url.json").exists()]
    files = [record.read_text(encoding="utf-8") for record in records if record.exists()]
    return (sys.version, *(folder.name for folder in folders), *files)
