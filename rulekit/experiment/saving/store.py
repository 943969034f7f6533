"""Finished cells, each committed at once under a key made from all that decides its result."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from rulekit.errors import InputError
from rulekit.experiment.cells.cell import Outcome

FILE_NAME = "store.sqlite"
FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE cells (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, predictions TEXT, model TEXT);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_SMALL_FIELDS = [f.name for f in fields(Outcome) if f.name not in ("predictions", "model")]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        rows = [
            (
                key,
                json.dumps({name: getattr(outcome, name) for name in _SMALL_FIELDS}, default=float),
                outcome.predictions and json.dumps(outcome.predictions),
                outcome.model,
            )
            for key, outcome in outcomes
        ]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?)", rows)

    def forget(self, keys: Iterable[str]) -> None:
        with self._connection:
            self._connection.executemany("DELETE FROM cells WHERE key = ?", zip(keys))

    def outcomes(self, keys: set[str], *, predictions: bool, models: bool) -> dict[str, Outcome]:
        """The cells among `keys` that have what is asked for. Those parts stay in the store."""
        rows = self._connection.execute(
            "SELECT key, outcome FROM cells"
            " WHERE (predictions IS NOT NULL OR NOT ?) AND (model IS NOT NULL OR NOT ?)",
            (predictions, models),
        )
        return {key: Outcome(**json.loads(outcome)) for key, outcome in rows if key in keys}

    def predictions(self, key: str) -> dict[str, Any]:
        return json.loads(self._one("SELECT predictions FROM cells WHERE key = ?", key))

    def model(self, key: str) -> str:
        return self._one("SELECT model FROM cells WHERE key = ?", key)

    def note(self, name: str) -> Any:
        return json.loads(self._one("SELECT value FROM notes WHERE name = ?", name) or "null")

    def set_note(self, name: str, value: Any) -> None:
        with self._connection:
            row = (name, json.dumps(value))
            self._connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", row)

    def _one(self, query: str, key: str) -> Any:
        row = self._connection.execute(query, (key,)).fetchone()
        return row and row[0]


@contextmanager
def open_store(folder: Path, *, create: bool = True) -> Iterator[Store]:
    """The folder's store; without `create`, an empty one in memory if there is none yet."""
    path = folder / FILE_NAME
    connection = None
    try:
        connection = sqlite3.connect(path if create or path.exists() else ":memory:")
        # Exclusive locking lets the write-ahead log do without shared memory, as on NFS.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer rulekit; upgrade rulekit.")
        if not version:
            connection.executescript(_SCHEMA)
        yield Store(connection)
    except sqlite3.OperationalError as error:
        remedy = "check the disk's space and rights, then run again: finished cells are kept"
        raise InputError(f"{path}: {error}; {remedy}.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}; delete it, and the cells are computed anew.") from None
    finally:
        if connection:
            connection.close()
