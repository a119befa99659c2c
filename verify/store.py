"""Finished trials on disk: one SQLite file, which survives a kill and can serve two runs at once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from approx.files import StrPath

VERSION = 1
Rows = list[dict[str, Any]]


class Store:
    """The rows that each trial returned, as JSON, under the digest of its code and settings."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> Rows | None:
        found = self._database.execute("SELECT result FROM trials WHERE key = ?", (key,)).fetchone()
        return None if found is None else json.loads(found[0])

    def put(self, key: str, trial: str, settings: dict[str, Any], rows: Rows) -> None:
        record = (key, trial, json.dumps(settings, default=repr), json.dumps(rows))
        self._database.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?)", record)


@contextmanager
def open_store(path: StrPath) -> Iterator[Store]:
    """Open or create a store. Each `put` is committed at once."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("BEGIN IMMEDIATE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise ValueError(f"{path} has format version {version}; upgrade qdepth to open it.")
            if not version:
                database.execute(
                    "CREATE TABLE trials (key TEXT PRIMARY KEY, trial TEXT, settings TEXT, result TEXT)"
                )
                database.execute(f"PRAGMA user_version = {VERSION}")
            database.execute("COMMIT")
            yield Store(database)
    except sqlite3.Error as error:
        raise OSError(
            f"The store of trials {path} cannot be used: {error}. If it is damaged, move it away."
        ) from None
