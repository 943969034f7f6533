"""OpenML's data sets, its tasks with their official splits, and its suites of tasks."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from rulekit.data.columns.batches import Batch, whole_batch
from rulekit.data.columns.categories import match_labels
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.dataset import Split, Unavailable
from rulekit.data.formats.files import open_table
from rulekit.data.sources.download import (
    About,
    FetchError,
    TransientError,
    discard,
    download,
    obtain,
    with_retries,
)
from rulekit.data.sources.openml_process import describe
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Table
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

_SERVER = "https://www.openml.org"
_API = "/api/v1/xml"
_SUITES = {"cc18": 99, "openml-cc18": 99}
_ARFF, _PARQUET, _SPLITS = "data.arff", "data.parquet", "splits.arff"
_CUT_SHORT = "its splits are cut short"
_INACTIVE = {
    "deactivated": "OpenML has deactivated it, as is done with faulty or replaced data sets.",
    "in_preparation": "OpenML lists it as still in preparation.",
}


def server() -> str:
    address = (os.environ.get("RULEKIT_OPENML_URL") or _SERVER).rstrip("/")
    return address if address.endswith(_API) else address + _API


def dataset_table(identifier: int, encoding: str | None, target: str | None = None) -> Table:
    """An OpenML data set. With a task's `target`, its default target is a plain feature."""
    label = f"openml:{identifier}"

    def fetch(folder: Path) -> About:
        about = describe("dataset", identifier, server())
        url, parquet_url = str(about.pop("url")), about.pop("parquet_url")
        # ARFF goes first, since only that has a checksum.
        try:
            download(url, folder / _ARFF, md5=about["md5"])
        except FetchError as arff_error:
            if not parquet_url:
                raise
            (folder / _ARFF).unlink(missing_ok=True)
            try:
                download(parquet_url, folder / _PARQUET)
                about["types"] = _column_types(identifier, folder / _PARQUET)
            except (FetchError, InputError):
                raise arff_error from None
        return about

    folder, about = obtain(label, server(), fetch)
    file = folder / (_PARQUET if "types" in about else _ARFF)
    table = open_table(file, ReadOptions(encoding=encoding), f"{label} ({about['name']})")
    for name, kind in about.get("types", {}).items():
        table.declared[name] = tuple(kind) if isinstance(kind, list) else kind
    if caution := _INACTIVE.get(about.get("status", "")):
        table.note(caution)
    targets, ignored = _names([about["target"]], table), _names(about["ignore"], table)
    table.unused = {
        **dict.fromkeys(ignored, "OpenML ignores it"),
        **dict.fromkeys(_names([about["row_id"]], table), "an id"),
    }
    table.declare_targets([target] if target else targets)
    return table


def _column_types(identifier: int, file: Path) -> dict[str, str | list[str]]:
    """What the ARFF's header would say of each column: its type, or its categories in order.

    Parquet may hold those as numbers or truth values, so OpenML's list of features goes first.
    """
    from pyarrow import parquet

    batch = whole_batch(open_table(file, ReadOptions()), ReadOptions())
    listed: dict[str, str | list[str]] = {}
    with suppress(FetchError):
        listed = describe("features", identifier, server())["types"]
    stored = parquet.read_table(file).unify_dictionaries()
    types: dict[str, str | list[str]] = {}
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        if name in listed:
            kind = listed[name]
        elif pa.types.is_dictionary(cells.type):
            kind = [str(value) for value in cells.chunks[0].dictionary.to_pylist()]
        elif pa.types.is_boolean(cells.type):
            kind = "nominal"
        else:
            continue
        if isinstance(kind, list):
            known = list(dict.fromkeys(value.strip() for value in kind))
            kind = match_labels(batch.column(name), known, ()).categories.tolist()
        types[name] = kind
    return types


def task_table(identifier: int, task: str | None, encoding: str | None) -> Table:
    """An OpenML task's data set, with the task's target and its official splits."""
    label = f"openml-task:{identifier}"

    def fetch(folder: Path) -> About:
        about = describe("task", identifier, server())
        url = str(about.pop("splits_url"))

        def fetch_splits() -> None:
            download(url, folder / _SPLITS)
            if fault := _fault_of(_splits(folder / _SPLITS), about):
                raise TransientError(f"{fault}; try again later")

        with_retries(fetch_splits)
        return about

    folder, about = obtain(label, server(), fetch)
    if task not in (None, found := about["task"]):
        raise InputError(
            f"{label}: it is a {found} task; give --task {found} (`task: {found}` in a config)."
        )
    table = dataset_table(about["dataset"], encoding, about["target"])
    table.source = f"{label}, on {table.source}"
    if about["target"] not in table.names:
        raise InputError(f"{table.source}: it lacks the task's target, {about['target']!r}.")
    table.splits = _splits(folder / _SPLITS)
    fault = _fault_of(table.splits, about)
    # Only the table itself shows that the one split of a holdout is cut short.
    if len(table.splits) == 1 and about.get("procedure") == "holdout":
        rows = sum(map(len, table.chunks()))
        fault = fault or (_CUT_SHORT if _size(table.splits[0]) < rows else None)
    if fault:
        discard(label)
        raise Unavailable(f"{label}: {fault}; try again, to fetch them anew.")
    return table


def suite_tasks(name: str) -> list[int]:
    """The ids of a suite's tasks. `name` is the suite's id or alias."""
    identifier = int(name) if name.isdecimal() else _SUITES.get(name.lower(), name)

    def fetch(folder: Path) -> About:
        about = describe("suite", identifier, server())
        if not about["tasks"]:
            raise FetchError("the suite has no tasks")
        return about

    return obtain(f"openml-suite:{str(identifier).lower()}", server(), fetch).about["tasks"]


def _names(given: list[str | None], table: Table) -> list[str]:
    """OpenML gives several names in one string, with commas and perhaps quotes."""
    words = [
        w for text in given if text for w in ([text] if text in table.names else text.split(","))
    ]
    return [name for word in words if (name := word.strip("\"' ")) in table.names]


def _splits(path: Path) -> tuple[Split, ...]:
    """A task's splits. The file has a line for each row in each fold, and so may pass a table's
    limit: it is read in pieces.
    """
    table = open_table(path, ReadOptions(), "its splits")
    reader = NumberReader(table, ReadOptions())
    # By repeat, fold, and 0 for the training rows or 1 for the test rows.
    parts: dict[tuple[int, ...], list[np.ndarray]] = defaultdict(list)
    for chunk in table.chunks():
        columns = Batch(table, reader, chunk).columns(["type", "rowid", "repeat", "fold"])
        part = match_labels(columns.pop("type"), ["TRAIN", "TEST"], ()).codes
        numbers = np.column_stack([reader.require(column) for column in columns.values()])
        if not (numbers >= 0).all() or not np.isin(part, [0, 1]).all():
            raise InputError("its splits are damaged; try again later.")
        rows, repeats, folds = numbers.astype(np.int64).T
        keys = np.column_stack([repeats, folds, part])
        order = np.lexsort(keys.T)
        starts = np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1
        for lines in np.split(order, starts):
            parts[tuple(keys[lines[0]].tolist())].append(rows[lines])

    def rows_of(*key: int) -> np.ndarray:
        return np.concatenate(parts.pop(key, [np.empty(0, np.int64)]))

    return tuple(
        Split(repeat, fold, rows_of(repeat, fold, 0), rows_of(repeat, fold, 1))
        for repeat, fold in sorted({key[:2] for key in parts})
    )


def _fault_of(splits: tuple[Split, ...], task: About) -> str | None:
    """How the splits fall short of the task. Entries of earlier releases lack its counts."""
    if not splits or not all(len(split.train) and len(split.test) for split in splits):
        return _CUT_SHORT
    procedure = task.get("procedure")
    folds = task["folds"] if procedure == "crossvalidation" else 1
    if len(splits) < (wanted := (task.get("repeats") or 1) * folds):
        return f"{_CUT_SHORT}, at {counted(len(splits), 'fold')} of {wanted:,}"
    if procedure == "leaveoneout" and len(splits) < _size(splits[0]):
        return _CUT_SHORT
    lists_every_row = procedure in (None, "crossvalidation", "holdout", "leaveoneout")
    if lists_every_row and len(set(map(_size, splits))) > 1:
        return "its folds differ in size, as when their file is cut short"
    return None


def _size(split: Split) -> int:
    return len(split.train) + len(split.test)
