"""Loading a Dataset: `load_dataset` for a file or a name, and `from_frame` for a DataFrame."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rulekit.data.columns import held_out
from rulekit.data.columns.batches import whole_batch
from rulekit.data.columns.building import Builder
from rulekit.data.dataset import Dataset, is_nominal
from rulekit.data.formats.arff import PARTITION
from rulekit.data.formats.files import open_table
from rulekit.data.formats.typed_tables import frame_table
from rulekit.data.sources import openml_source, uci
from rulekit.data.sources.catalogue import GENERATED, catalogue, catalogue_table, locate
from rulekit.data.spec import DatasetSpec, ReadOptions, Task
from rulekit.data.table import UNKNOWN, Expected, Table
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import listed

_REMOTE = ("openml", "uci", "openml-task", "openml-suite")


def expand(spec: DatasetSpec) -> list[DatasetSpec]:
    """A spec for each task of an OpenML suite. Any other spec is returned alone."""
    kind, identifier = _remote(spec)
    if kind != "openml-suite":
        return [spec]
    tasks = openml_source.suite_tasks(identifier)
    named = spec.dataset and spec.name
    return [
        spec.model_copy(update={"dataset": f"openml-task:{n}", "name": f"{named} {n}"})
        if named
        else spec.model_copy(update={"dataset": None, "name": f"openml-task:{n}"})
        for n in tasks
    ]


def load_dataset(
    spec: DatasetSpec | str, *, task: Task | None = None, base: Path = Path(), seed: int = 0
) -> Dataset:
    """Read a file or a named data set into typed features and a target.

    Parameters
    ----------
    spec : str or DatasetSpec
        A file's path, a name from `rulekit datasets`, or a name such as "openml:61" or "uci:53".
        A `DatasetSpec` has the keys of a data set in a config.
    task : {"classification", "regression"}, optional
        By default regression for a target of many numbers, and else classification.
    base : Path, optional
        The folder that paths are relative to. By default the working directory.
    seed : int, default=0
        Draws the rows of `train_rows`, and those of the generated sets.

    Returns
    -------
    Dataset
        `X` is a DataFrame of numeric and categorical columns, and `y` a Series.

    Examples
    --------
    >>> from rulekit.data import load_dataset
    >>> load_dataset("iris").X.shape
    (150, 4)
    """
    spec = _with_folder_as_path(DatasetSpec.model_validate(spec), base)
    table = source_table(spec, task=task, base=base, seed=seed)
    if PARTITION.fullmatch(Path(spec.path or "").name) and not spec.test:
        table.note("it is one of KEEL's partitions; their folder is one data set with its folds.")
    return _built(table, spec, task, base, seed, curated=not spec.path)


def source_table(
    spec: DatasetSpec, *, task: Task | None = None, base: Path = Path(), seed: int = 0
) -> Table:
    """The cells that `load_dataset` starts from, with every column and before any is typed."""
    spec = _with_folder_as_path(spec, base)
    return _file(base, spec.path, spec) if spec.path else _named(spec, seed, task)


def _with_folder_as_path(spec: DatasetSpec, base: Path) -> DatasetSpec:
    """A bare word is a data set's name, unless it is none and there is a folder of that name."""
    name = spec.source_name
    unlisted = not (spec.path or spec.dataset or name in GENERATED or name in catalogue())
    if unlisted and os.path.isdir(base / str(spec.name)):  # noqa: PTH112 (it raises no OSError)
        return spec.model_copy(update={"path": spec.name, "name": None})
    return spec


def from_frame(frame: pd.DataFrame, *, task: Task | None = None, **choices: Any) -> Dataset:
    """Type a DataFrame's columns. `choices` are the fields of a DatasetSpec, such as `target`."""
    spec = DatasetSpec(**{"name": "table", **choices})
    table = frame_table(frame, spec.label)
    table.ordered |= {str(n) for n, c in frame.items() if is_nominal(c) and c.cat.ordered}
    return _built(table, spec, task, Path(), 0, curated=False)


def fetch(spec: DatasetSpec) -> str:
    """Make a named set ready for use offline, and say where it is."""
    _named(spec, 0)
    if spec.label in GENERATED:
        return "built in"
    found = None if _remote(spec)[0] else locate(spec.label)
    return found[0] if found else "cached"


def _remote(spec: DatasetSpec) -> tuple[str, str]:
    """The kind and id of a name such as openml:61, or else two empty strings."""
    if spec.path or ":" not in spec.source_name:
        return "", ""
    kind = spec.source_name.partition(":")[0]
    identifier = str(spec.dataset or spec.name).partition(":")[2].strip()
    if kind not in _REMOTE:
        raise InputError(f"{spec.label}: no source {kind!r}; {suggest(kind, _REMOTE)}")
    if not re.fullmatch(r"[\w-]{1,64}" if kind == "openml-suite" else r"\d{1,9}", identifier, re.A):
        raise InputError(f"{spec.label}: give its number, as in {kind}:61.")
    return kind, identifier


def _file(base: Path, path: str, options: ReadOptions, expected: Expected = UNKNOWN) -> Table:
    if re.match(r"\w{2,}://", path):
        raise InputError(f"{path}: a URL can't be read; download the file and give its path.")
    return open_table(base / Path(path).expanduser(), options, path, expected)


def _named(spec: DatasetSpec, seed: int, task: Task | None = None) -> Table:
    """The table of a data set that is no file: from OpenML, UCI or the catalogue."""
    name, (kind, identifier) = spec.source_name, _remote(spec)
    if kind == "openml-suite":
        raise InputError(f"{name}: a suite is many data sets; list it in a config for `run`.")
    if kind == "openml-task":
        return openml_source.task_table(int(identifier), task, spec.encoding)
    if kind:
        repository = uci if kind == "uci" else openml_source
        return repository.dataset_table(int(identifier), spec.encoding)
    if name in GENERATED:
        return frame_table(GENERATED[name].make(seed), f"catalogue:{name}")
    if name in catalogue():
        return catalogue_table(name, spec.encoding)
    remedy = suggest(name, [*catalogue(), *GENERATED])
    if not remedy.endswith("?"):
        remedy = "give a file's path, or a name from `rulekit datasets`."
    raise InputError(f"no data set {name!r}; {remedy}")


def _built(
    table: Table, spec: DatasetSpec, task: Task | None, base: Path, seed: int, curated: bool
) -> Dataset:
    """Type the table, and attach the held-out split that the source or the spec asks for."""
    if table.splits and (spec.test or spec.train_rows):
        raise InputError(f"{spec.label}: it has its own splits; remove `test` and `train_rows`.")
    builder = Builder(table, spec, task, curated)
    data = builder.dataset()
    if table.splits:
        return held_out.with_given_splits(data, table.splits, len(builder.batch.rows))
    if spec.train_rows:
        return held_out.with_drawn_split(data, spec.train_rows, seed)
    if not spec.test:
        return data
    if spec.test.strip().lower() != "own":
        columns = {n: [*c.cat.categories] if is_nominal(c) else None for n, c in data.X.items()}
        test = whole_batch(_file(base, spec.test, spec, Expected(data.reading, columns)), spec)
        data = held_out.with_test_rows(data, builder, test)
        return replace(data, source=f"{data.source}, tested on {spec.test}")
    sizes = {
        name: entry.training_rows for name, entry in catalogue().items() if entry.training_rows
    }
    if not curated or spec.source_name not in sizes:
        raise InputError(
            f"{spec.label}: only {listed(sizes)} have a split of their own; give `test` a file, "
            "or use `train_rows`."
        )
    size, rows = sizes[spec.source_name], data.row_numbers
    return held_out.split_at(data, size if rows is None else int((rows <= size).sum()))
