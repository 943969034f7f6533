"""A typed table, ready to learn from."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.spec import Reading, Task
from rulekit.errors import InputError
from rulekit.presentation.wording import counted, listed

# The columns whose cells together name a row's group, such as a given and a family name.
GroupKey = tuple[str, ...]


class Unavailable(InputError):
    """The data set can't be had here, so an optional one is left out."""


class Split(NamedTuple):
    """Row positions of one split that came with the data. `repeat` and `fold` count from 0."""

    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, a target and what came with them.

    Attributes
    ----------
    X
        Each column is float64 or a Categorical of str, with NaN for missing. A Categorical is
        ordered only if the user or the source says so.
    y
        A Categorical of str (classification) or float64 (regression). It is never missing.
    weights, weight_unit
        Whole weights are counts of identical rows. Relative ones are divided by `weight_unit`,
        which leaves them fractions.
    groups
        Each row's group, numbered from 0. A group stays on one side of every split.
    grouping
        Says which rows `groups` keeps together, if they were found and not given by the user.
    group_keys
        The columns that tell which rows of another table belong together.
    times
        Folds follow their order. A row without a time is in none.
    splits
        Those that came with the data, which take the place of cross-validation.
    protocol
        Says how an experiment split the rows, such as "stratified 10-fold".
    overlap
        Says how many test rows belong with a training row.
    row_numbers
        Each row's number in its file, from 1 and without the header and blank rows. None where
        they are simply 1 to n.
    reading
        How the file was read.
    notes
        One-line notices for the user.
    cautions
        Those notes that a model should remember. They name columns, and quote no cell.
    set_aside
        Each unused column, with the reason.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    splits: tuple[Split, ...] | None = None
    source: str = ""
    notes: tuple[str, ...] = ()
    set_aside: tuple[tuple[str, str], ...] = ()
    row_numbers: np.ndarray | None = None
    reading: Reading = field(default_factory=Reading)
    cautions: tuple[str, ...] = ()
    grouping: str | None = None
    weights_column: str | None = None
    times: np.ndarray | None = None
    weight_unit: float = 1.0
    group_keys: tuple[GroupKey, ...] = ()
    overlap: str | None = None
    protocol: str | None = None

    @property
    def given_weights(self) -> np.ndarray | None:
        """The weights as the table has them, before any division by `weight_unit`."""
        return None if self.weights is None else self.weights * self.weight_unit

    @property
    def task(self) -> Task:
        return "classification" if is_nominal(self.y) else "regression"

    def class_weights(self) -> dict[str, float]:
        """The summed weight of each class's rows. Empty for a regression."""
        if not is_nominal(self.y):
            return {}
        classes = self.y.cat.categories
        sums = np.bincount(self.y.array.codes, self.weights, len(classes))
        return dict(zip(classes, sums.tolist(), strict=True))

    def numbers_of(self, positions: np.ndarray) -> np.ndarray:
        """The numbers by which a user knows these rows."""
        return positions + 1 if self.row_numbers is None else self.row_numbers[positions]

    @cached_property
    def content_hash(self) -> str:
        """SHA-256 of the names, types and values in `X`, `y`, `weights`, `groups` and `times`."""
        digest = hashlib.sha256()

        def add(header: object, values: object) -> None:
            # Adding zero folds -0.0 into 0.0, and NaN has many bit patterns.
            numbers = np.asarray(values, dtype="<f8") + 0.0
            numbers[np.isnan(numbers)] = np.nan
            digest.update(json.dumps([header, len(numbers)]).encode())
            digest.update(numbers.tobytes())

        for name, column in [*self.X.items(), (self.y.name, self.y)]:
            if is_nominal(column):
                ordered = ["ordered"] if column.cat.ordered else []
                add([str(name), list(map(str, column.cat.categories)), *ordered], column.cat.codes)
            else:
                add([str(name)], column)
        for role in ("weights", "groups", "times"):
            if (values := getattr(self, role)) is not None:
                add(role, values)
        return digest.hexdigest()

    def summary(self) -> str:
        """Two lines: the rows and the target, then how each column was taken."""
        kind = counted(self.y.nunique(), "class", "classes") if is_nominal(self.y) else "numeric"
        nominal = [str(name) for name, column in self.X.items() if is_nominal(column)]
        numeric = [str(name) for name, column in self.X.items() if not is_nominal(column)]
        aside = [f"{name} ({reason})" for name, reason in self.set_aside]
        parts = [
            f"{len(names):,} {role}: {listed(names)}"
            for role, names in (("numeric", numeric), ("nominal", nominal), ("set aside", aside))
            if names
        ]
        return (
            f"{self.name}: {counted(len(self.y), 'row')}, target {self.y.name!r} ({kind}).\n"
            f"{'; '.join(parts)}."
        )


def is_nominal(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def row_hashes(columns: Iterable[pd.Series]) -> np.ndarray:
    """A hash of each row, to recognise it and to order rows whatever their order in the file.

    Numbers count in single precision, since CSV readers differ in the last bit of a double.
    """
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        if is_nominal(column):
            labels = pd.util.hash_array(column.cat.categories.to_numpy(object))
            cell_hashes = np.append(labels, np.uint64(0))[column.array.codes]
        else:
            with np.errstate(over="ignore"):
                # Adding zero folds -0.0 into 0.0.
                cell_hashes = pd.util.hash_array(column.fillna(-np.inf).to_numpy(np.float32) + 0)
        hashes = pd.util.hash_array(hashes + cell_hashes)
    return hashes
