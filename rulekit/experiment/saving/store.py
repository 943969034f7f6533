"""store.sqlite: the finished jobs of a results folder.

Each is committed as soon as it ends, under a key made from all that decides its result. The table
of jobs is called `cells`, as in every store that has been written.
"""

import json
import os
import sqlite3
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment.jobs.job import Outcome
from rulekit.experiment.manifest import FileInFolder
from rulekit.experiment.planning.plan import Job, Plan

FILE_NAME = "store.sqlite"
FORMAT_VERSION = 1

_TABLES = (
    "CREATE TABLE cells "
    "(key TEXT PRIMARY KEY, outcome TEXT NOT NULL, predictions TEXT, model TEXT)",
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_SCHEMA = f"BEGIN; {'; '.join(_TABLES)}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
_SMALL_FIELDS = [f.name for f in fields(Outcome) if f.name not in ("predictions", "model")]
_OUTCOME = TypeAdapter(Outcome)
_NOTES: dict[str, TypeAdapter] = {
    "name": TypeAdapter(str),
    "files": TypeAdapter(list[FileInFolder]),
}
# Only a dry run, which is brief, is worth waiting for.
_WAIT_SECONDS = 1
# What reading a damaged row can raise.
_DAMAGED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


class Stored(NamedTuple):
    """The outcomes by key, and the keys of the damaged rows, which count as not stored."""

    outcomes: dict[str, Outcome]
    damaged: list[str]


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        rows = (
            (
                key,
                json.dumps({name: getattr(outcome, name) for name in _SMALL_FIELDS}, default=float),
                outcome.predictions and json.dumps(outcome.predictions),
                outcome.model,
            )
            for key, outcome in outcomes
        )
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?)", rows)

    def forget(self, keys: Iterable[str]) -> None:
        with self._connection:
            self._connection.executemany("DELETE FROM cells WHERE key = ?", zip(keys))

    def find(self, plan: Plan) -> Stored:
        """The plan's jobs that are stored with the predictions and models that it keeps.

        Those two are checked, but not returned, since they are large.
        """
        rows = self._connection.execute(
            """
            SELECT key, outcome,
                CASE WHEN :predictions THEN predictions END, CASE WHEN :models THEN model END
            FROM cells
            WHERE (predictions NOT NULL OR NOT :predictions) AND (model NOT NULL OR NOT :models)
            """,
            {
                "predictions": plan.protocol.keep_predictions,
                "models": plan.protocol.write_model is not None,
            },
        )
        jobs, found = {job.key: job for job in plan.jobs}, Stored({}, [])
        for key, *parts in rows:
            if key in jobs:
                try:
                    found.outcomes[key] = _checked(jobs[key], *parts)
                except _DAMAGED:
                    found.damaged.append(key)
        return found

    def copies(self, jobs: dict[str, Job], with_predictions: bool) -> Iterator[tuple[str, Outcome]]:
        """The outcomes of those of `jobs` that are stored undamaged, for another store."""
        keys = [key for (key,) in self._connection.execute("SELECT key FROM cells") if key in jobs]
        for key in keys:
            text = self._one("SELECT outcome FROM cells WHERE key = ?", key)
            try:
                predictions = self.predictions(key) if with_predictions else None
                as_text = json.dumps(predictions) if predictions else None
                outcome = _checked(jobs[key], text, as_text, None)
            except _DAMAGED:
                continue
            yield key, replace(outcome, predictions=predictions)

    def predictions(self, key: str) -> dict[str, Any]:
        return json.loads(self._one("SELECT predictions FROM cells WHERE key = ?", key))

    def model(self, key: str) -> str:
        return self._one("SELECT model FROM cells WHERE key = ?", key)

    def note(self, name: str) -> Any:
        """The config's "name", or the "files" written. If it is None, ask the manifest."""
        text = self._one("SELECT value FROM notes WHERE name = ?", name)
        try:
            return _NOTES[name].validate_json(text or "")
        except ValueError:
            return None

    def set_note(self, name: str, value: Any) -> None:
        with self._connection:
            row = (name, json.dumps(value))
            self._connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", row)

    def _one(self, query: str, key: str) -> Any:
        row = self._connection.execute(query, (key,)).fetchone()
        return row and row[0]


def _checked(job: Job, text: str, answers: str | None, model: str | None) -> Outcome:
    """A row of the store, or an error if any part of it is not what rulekit writes."""
    outcome = _OUTCOME.validate_json(text, strict=True)
    is_sound = outcome.status == "ok" and bool(outcome.scores)
    if answers is not None:
        kept, y, rows = json.loads(answers), job.dataset.y, len(job.split.test)
        is_sound &= np.shape(kept["prediction"]) == (rows,)
        if is_nominal(y):
            is_sound &= set(kept["prediction"]) <= set(y.cat.categories)
        if kept["probabilities"] is not None:
            is_sound &= np.array(kept["probabilities"], float).shape == (
                rows,
                len(y.dtype.categories),
            )
    if model:
        is_sound &= isinstance(model, str) and isinstance(json.loads(model), dict)
    if not is_sound:
        raise ValueError("a damaged job")
    return outcome


@contextmanager
def open_store(folder: Path, *, create: bool = True) -> Iterator[Store]:
    """The folder's store. Without `create` nothing is written: an absent one is in memory."""
    path = folder / FILE_NAME
    try:
        with closing(_connected(path, create)) as connection:
            yield Store(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{folder}: another run is using it; wait, or set --out.") from None
        remedy = "check the disk's space and rights, then run again: finished jobs are kept"
        raise InputError(f"{path}: {error}; {remedy}.") from None
    except sqlite3.DatabaseError as error:
        remedy = "move it away or delete it, and the jobs are computed anew"
        raise InputError(f"{path}: {error}; {remedy}.") from None


def finished_beside(
    folder: Path, plan: Plan, stored: Container[str]
) -> Iterator[tuple[Path, str, Outcome]]:
    """The jobs that `folder` lacks and another config's folder beside it has: where, key, outcome.

    A folder of the same config is passed over, since one runs a config into a second folder to
    check the first. So is any that can't be read.
    """
    # A repeat is a check too, and no key holds the time limit or the code that writes models.
    if plan.source.repeated or plan.protocol.time_limit or plan.protocol.write_model:
        return
    # Nor does a key hold the files that a user's code opens.
    if plan.config.user_metrics:
        return
    users = {method.label for method in plan.methods if method.user_code_hash}
    wanted = {
        job.key: job for job in plan.jobs if job.key not in stored and job.method.label not in users
    }
    folder = folder.resolve()
    for path in sorted(folder.parent.glob(f"*/{FILE_NAME}")):
        if not wanted:
            return
        with suppress(OSError, sqlite3.Error):
            if path.parent == folder or not _may_be_shared(path):
                continue
            # An immutable database takes no lock and gets no journal, so its folder is untouched.
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
                other = Store(connection)
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                if version != FORMAT_VERSION or other.note("name") == plan.config.name:
                    continue
                for key, outcome in other.copies(wanted, plan.protocol.keep_predictions):
                    del wanted[key]
                    yield path.parent, key, outcome


def _may_be_shared(path: Path) -> bool:
    """Whether this store is the user's own, and no run is writing to it."""
    is_users = not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()
    return is_users and path.is_file() and not Path(f"{path}-wal").exists()


def _connected(path: Path, create: bool) -> sqlite3.Connection:
    """A connection to the store, whose tables are made if it is new."""
    exists = path.exists() and _holds_a_store(path)
    connection = _connect(path if create or exists else ":memory:")
    if create:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
    if not exists:
        connection.executescript(_SCHEMA)
    return connection


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS)
    # So that bytes which are no text spoil their own row, and not the is_sound query.
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    # Exclusive locking lets the write-ahead log do without shared memory, as on NFS.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def _holds_a_store(path: Path) -> bool:
    """Whether the database is a store, and not empty. Any other database is refused."""
    with closing(_connect(path)) as connection:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        tables = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master") if sql}
        if version > FORMAT_VERSION and any(sql.startswith("CREATE TABLE cells") for sql in tables):
            raise InputError(f"{path}: written by a newer rulekit; upgrade rulekit.")
    if (version or tables) and not (version == FORMAT_VERSION and set(_TABLES) <= tables):
        raise InputError(f"{path}: not written by rulekit; move it away, or choose another --out.")
    return bool(tables)
