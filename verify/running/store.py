"""Finished trials on disk: one SQLite file, which survives a kill and can serve two runs at once."""

import json
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

from _qdepth_base.files import StrPath
from verify.running.inputs import Digests, unchanged

VERSION = 2
Rows = list[dict[str, Any]]
Record = tuple[str, ...]
INSERT = "INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?)"
SET_ASIDE = "UPDATE OR REPLACE trials SET key = key || inputs WHERE key = ? AND inputs != ?"
MOST_UNCOMMITTED_SECONDS = 0.02
"""A commit costs as much as a very quick trial, so such trials share one. A kill loses no more work."""
MIGRATIONS = (
    "CREATE TABLE trials (key TEXT PRIMARY KEY, trial TEXT, settings TEXT, result TEXT)",
    "ALTER TABLE trials ADD COLUMN inputs TEXT DEFAULT '{}'",
)
"""Statement k takes a store from version k to the next."""


class Store:
    """The rows that each trial returned, as JSON, under the digest of its code and settings."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._digests: Digests = {}
        self._waiting: list[Record] = []
        self._seconds_waiting = 0.0

    def get(self, key: str) -> Rows | None:
        """The stored rows, unless anything that the trial read has changed since."""
        found = self._database.execute("SELECT result, inputs FROM trials WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found and unchanged(json.loads(found[1]), self._digests) else None

    def put(
        self,
        key: str,
        trial: str,
        settings: dict[str, object],
        rows: Rows,
        inputs: Digests,
        seconds: float = inf,
    ) -> None:
        """Keep a trial that took so many seconds. It is committed now, unless it was very quick."""
        record = (key, trial, json.dumps(settings, default=repr), json.dumps(rows), json.dumps(inputs))
        self._waiting.append(record)
        self._seconds_waiting += seconds
        if self._seconds_waiting >= MOST_UNCOMMITTED_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Write the trials that wait. A result from other inputs stays readable, under a key of its own."""
        records, self._waiting, self._seconds_waiting = self._waiting, [], 0.0
        if not records:
            return
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.executemany(SET_ASIDE, [(key, inputs) for key, *_, inputs in records])
            self._database.executemany(INSERT, records)


@contextmanager
def open_store(path: StrPath) -> Iterator[Store]:
    """Open or create a store. A file that was cut short is rebuilt."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        rescued = _rescue(path) if _is_cut_short(path) else []
        with _connect(path) as database:
            _prepare(database, path, rescued)
            store = Store(database)
            try:
                yield store
            finally:
                store.commit()
    except sqlite3.OperationalError as error:
        # A full disk, a folder that cannot be written, or a lock held for over a minute.
        raise OSError(f"Cannot write to {path}: {error}. The trials stored so far are kept.") from None
    except sqlite3.DatabaseError as error:
        raise OSError(f"{path} is damaged or is not a store of trials: {error}. Move it away.") from None


def _connect(path: Path) -> closing[sqlite3.Connection]:
    """Where the file system has no locks, as on some clusters, SQLite can lock by making a folder."""
    address = path.absolute().as_uri() + ("" if _has_locks(path) else "?vfs=unix-dotfile")
    return closing(sqlite3.connect(address, uri=True, timeout=60, isolation_level=None))


def _has_locks(path: Path) -> bool:
    with closing(sqlite3.connect(path, timeout=0)) as database:
        try:
            database.execute("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            return "disk I/O error" not in str(error)
    return True


def _prepare(database: sqlite3.Connection, path: Path, records: Sequence[Record]) -> None:
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("BEGIN IMMEDIATE")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade qdepth to open it.")
    for reached, statement in enumerate(MIGRATIONS[version:], start=version + 1):
        database.execute(statement)
        database.execute(f"PRAGMA user_version = {reached}")
    database.executemany(INSERT, records)
    database.execute("COMMIT")


def _is_cut_short(path: Path) -> bool:
    """SQLite notices missing pages, but reads the missing end of a page as zeros."""
    with _connect(path) as database:
        try:
            # The lock keeps other runs from writing, and taking it undoes what a killed one had begun.
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT:
                return True
            raise
        (page,) = database.execute("PRAGMA page_size").fetchone()
        return path.stat().st_size % page != 0


def _rescue(path: Path) -> list[Record]:
    """Move a damaged store aside, and return its trials up to the first that is not whole."""
    records: list[Record] = []
    with _connect(path) as database, suppress(sqlite3.DatabaseError, ValueError, TypeError):
        database.execute("PRAGMA writable_schema = ON")  # Reads a file that is shorter than its header says.
        for record in database.execute("SELECT * FROM trials"):
            key, trial, settings, result, inputs = (*record, "{}")[:5]  # Version 1 has no inputs.
            json.loads(f"[{result}, {inputs}]")
            records.append((key, trial, settings, result, inputs))
    aside = path.replace(f"{path}.damaged")
    message = f"{path} was cut short. {len(records):,} trials were rescued, and the old file is now {aside}."
    warnings.warn(message, stacklevel=1)
    return records
