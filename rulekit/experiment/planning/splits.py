"""The splits that a config asks for, and checks on them."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit.data import Dataset, Split, read_cells, safe_cell
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError, suggest
from rulekit.evaluation.folds import folds_of, k_folds, most_folds, rows_of
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, CrossValidation
from rulekit.presentation.wording import counted, listed

# Each fold lists its training rows, so memory grows with the square of this.
MAX_LEFT_OUT_ROWS = 5000


def make_splits(dataset: Dataset, cv: CrossValidation) -> list[Split]:
    """Folds in time order, leave-one-out, or repeated stratified folds that keep groups whole."""
    rows = _sample(dataset.y, cv)
    y, groups = dataset.y.take(rows), None if dataset.groups is None else dataset.groups[rows]
    if dataset.times is not None:
        if cv.folds == LEAVE_ONE_OUT:
            raise InputError(f"{LEAVE_ONE_OUT} has no order in time; set `folds` to a number.")
        parts = enumerate(folds_of(rows_of(dataset, rows), cv.folds, cv.seed))
        return [Split(0, fold, rows[train], rows[test]) for fold, (train, test) in parts]
    if cv.folds == LEAVE_ONE_OUT:
        return _each_left_out(dataset.name, rows, groups)
    most, limit = most_folds(y, groups)
    allowed = most
    if dataset.grouping and most > 1:
        # Groups that rulekit found by itself are no reason to refuse: each then makes a fold.
        allowed, _ = most_folds(y, None)
    if cv.folds > allowed:
        remedy = f"set `folds` to {most} or fewer" if most > 1 else "cross-validation needs more"
        raise InputError(f"{dataset.name} has {limit}, too few for {cv.folds} folds; {remedy}.")
    folds = min(cv.folds, most)
    return [
        Split(repeat, fold, rows[train], rows[test])
        for repeat in range(cv.repeats)
        for fold, (train, test) in enumerate(k_folds(y, groups, folds, cv.seed + repeat))
    ]


def _each_left_out(name: str, rows: np.ndarray, groups: np.ndarray | None) -> list[Split]:
    """A fold for each row or, with groups, for each group."""
    if len(rows) > MAX_LEFT_OUT_ROWS:
        problem = f"{name} has {len(rows):,} rows, and {LEAVE_ONE_OUT} takes {MAX_LEFT_OUT_ROWS:,}"
        raise InputError(f"{problem}; set `folds` to a number, or lower `max_rows`.")
    units = rows if groups is None else groups
    if len(distinct := np.unique(units)) < 2:
        raise InputError(f"{name} has one row or group; cross-validation needs more.")
    return [Split(0, n, rows[units != out], rows[units == out]) for n, out in enumerate(distinct)]


def thinned(split: Split, y: pd.Series, cv: CrossValidation) -> Split:
    """A split that came with the data, with at most `max_rows` rows to train on."""
    return split._replace(train=split.train[_sample(y.take(split.train), cv)])


def _sample(y: pd.Series, cv: CrossValidation) -> np.ndarray:
    """The positions of at most `max_rows` rows, in which each class keeps its share."""
    if not cv.max_rows or len(y) <= cv.max_rows:
        return np.arange(len(y), dtype=np.int32)
    order = np.random.default_rng(cv.seed).permutation(len(y))
    if is_nominal(y):
        order = order[np.argsort(y.array.codes[order], kind="stable")]
    return np.sort(order[np.arange(cv.max_rows) * len(y) // cv.max_rows]).astype(np.int32)


def without_recurrences(splits: Iterable[Split]) -> list[Split]:
    """Each distinct split once. A repeated one would count as new evidence in the tests."""
    first: dict[str, Split] = {}
    for split in splits:
        first.setdefault(splits_digest([split._replace(repeat=0, fold=0)]), split)
    return list(first.values())


def ratio_of_test_to_training(splits: Sequence[Split]) -> float:
    """The corrected t-test's n_test / n_train, which is 1 / (k - 1) for k folds."""
    return sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)


def splits_digest(splits: Iterable[Split]) -> str:
    """Equal for the same folds, however they were made or listed."""
    digest = hashlib.sha256()
    for repeat, fold, *parts in sorted(splits, key=lambda split: split[:2]):
        for rows in parts:
            digest.update(np.r_[repeat, fold, len(rows), np.sort(rows)].astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def rare_classes(dataset: Dataset, folds: int) -> str | None:
    """A notice of the classes that can't reach every test fold."""
    if not is_nominal(dataset.y):
        return None
    counts = dataset.y.value_counts(sort=False)
    rare = counts[(counts > 0) & (counts < folds)]
    if rare.empty:
        return None
    classes = listed(f"{label!r} ({counted(rows, 'row')})" for label, rows in rare.items())
    lone = " A class of one row is never learned, so its row counts as an error."
    return f"too rare for all {folds} folds: {classes}.{lone if rare.min() == 1 else ''}"


def parted_group(dataset: Dataset, splits: list[Split]) -> str | None:
    """Where a split first has rows of one group on both sides."""
    if dataset.groups is None:
        return None
    for repeat, fold, train, test in splits:
        if (leaked := np.isin(dataset.groups[test], dataset.groups[train])).any():
            row = dataset.numbers_of(test[leaked])[0]
            return f"the group of row {row} is on both sides of repeat {repeat}, fold {fold}"
    return None


# Splits as a CSV file, so that other tools can use the very same folds.


_NUMBERS = ["repeat", "fold", "row"]
_COLUMNS = ["dataset", *_NUMBERS, "part"]


def splits_table(datasets: Iterable[Dataset]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"row": data.numbers_of(rows)}).assign(
            dataset=data.name, repeat=split.repeat, fold=split.fold, part=part
        )
        for data in datasets
        for split in data.splits or ()
        for part, rows in (("train", split.train), ("test", split.test))
    ]
    return pd.concat(parts, ignore_index=True)[_COLUMNS]


class SplitFile:
    """The file that `cv.splits` names.

    A line puts one `row` of one `dataset`, counted from 1, into one `fold` of one `repeat`. With a
    `part` column, a split is just the rows listed as `train` and as `test`. Without, the rows
    listed are the test part, and all others are for training.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        table = read_cells(path).rename(columns=lambda name: str(name).strip().casefold())
        if unknown := list(table.columns.difference(_COLUMNS)):
            column = unknown[0]
            raise InputError(f"{path}: unknown column {column!r}; {suggest(column, _COLUMNS)}")
        if table.columns.has_duplicates or not {"fold", "row"} <= set(table.columns):
            raise InputError(f"{path}: needs one column `fold` and one column `row`.")
        table = table.assign(repeat=table.get("repeat", "0"))
        for column in _NUMBERS:
            numbers = pd.to_numeric(table[column], errors="coerce")
            whole = numbers.between(0, 2**31) & (numbers % 1 == 0)
            self._require(whole, table[column], "write a whole number")
            table[column] = numbers.astype(int)
        self._require(table["row"] > 0, table["row"], "rows count from 1, so add 1 to all")
        if "part" in table:
            table["part"] = table["part"].str.casefold()
            self._require(table["part"].isin(["train", "test"]), table["part"], "use train or test")
        names = table["dataset"].str.casefold() if "dataset" in table else None
        self._tables = {None: table} if names is None else dict(list(table.groupby(names)))

    def splits_for(self, dataset: Dataset) -> list[Split]:
        spellings = (None, dataset.name.casefold(), safe_cell(dataset.name).casefold())
        table = next((self._tables[name] for name in spellings if name in self._tables), None)
        if table is None or table.empty:
            names = ", ".join(map(str, list(self._tables)[:12]))
            raise InputError(f"{self._path}: no splits for {dataset.name!r}, only for {names}.")
        size = len(dataset.y)
        numbers = pd.Index(dataset.numbers_of(np.arange(size)))
        last = numbers.max()
        self._require(table["row"] <= last, table["row"], f"{dataset.name} ends at row {last:,}")
        once = ~table.duplicated(_NUMBERS)
        self._require(once, table["row"], "it is in that fold already, so list it only once")
        # A row without a target was dropped when the data was read.
        table = table[table["row"].isin(numbers)]
        splits = []
        for (repeat, fold), lines in table.groupby(["repeat", "fold"]):
            rows = numbers.get_indexer(lines["row"]).astype(np.int32)
            if "part" in lines:
                tested = (lines["part"] == "test").to_numpy(bool)
                train, test = rows[~tested], rows[tested]
            else:
                train, test = np.setdiff1d(np.arange(size, dtype=np.int32), rows), rows
            if not len(train) or not len(test):
                place = f"repeat {repeat}, fold {fold} of {dataset.name}"
                raise InputError(f"{self._path}: {place} needs rows to train and rows to test on.")
            splits.append(Split(int(repeat), int(fold), train, test))
        return splits

    def _require(self, good: pd.Series, column: pd.Series, remedy: str) -> None:
        if not (good := good.fillna(False).astype(bool)).all():
            line = good.idxmin()
            place = f"{self._path}, data row {line}"
            raise InputError(f"{place}: `{column.name}` can't be {str(column[line])!r}; {remedy}.")
