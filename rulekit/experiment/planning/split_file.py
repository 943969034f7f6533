"""Splits as a CSV file, so that other tools can use the very same folds.

A line puts one `row` of one `dataset`, counted from 1, into one `fold` of one `repeat`. With a
`part` column, a split is just the rows listed as `train` and as `test`. Without, the rows listed
are the test part, and all others are for training.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit.data import Dataset, Split, read_cells, safe_cell
from rulekit.errors import InputError, suggest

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
    def __init__(self, path: Path) -> None:
        self._path = path
        table = read_cells(path).rename(columns=lambda name: str(name).strip().casefold())
        for column in table.columns.difference(_COLUMNS):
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
