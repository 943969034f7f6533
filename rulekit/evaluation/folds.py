"""Cross-validation folds: at random, or in time order.

Random folds are scikit-learn's, so that anyone can check a figure by hand.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from rulekit.data import Dataset
from rulekit.data.columns.grouping import of_new_groups, require_enough_new_rows
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

# scikit-learn balances the classes group by group, which takes minutes for many more than this.
MAX_BALANCED_GROUPS = 10_000


def rows_of(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The data set with only the rows at these positions."""
    return replace(
        dataset,
        X=dataset.X.take(rows),
        y=dataset.y.take(rows),
        weights=None if dataset.weights is None else dataset.weights[rows],
        groups=None if dataset.groups is None else dataset.groups[rows],
        times=None if dataset.times is None else dataset.times[rows],
        splits=None,
        row_numbers=dataset.numbers_of(rows),
    )


def most_folds(y: pd.Series, groups: np.ndarray | None) -> tuple[int, str]:
    """How many folds the rows allow, and what sets that limit."""
    limits = [(len(y), counted(len(y), "row"))]
    if is_nominal(y):
        largest = int(y.value_counts().max())
        limits.append((largest, f"{counted(largest, 'row')} in its largest class"))
    if groups is not None:
        count = len(np.unique(groups))
        limits.append((count, counted(count, "group")))
    return min(limits, key=lambda limit: limit[0])


def folds_of(
    dataset: Dataset, folds: int, seed: int, *, for_tuning: bool = False
) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Each fold's positions to train and to test on: in time order if the rows have times.

    In time order, no row is tested whose group was learnt from, and it is an error if too few rows
    are left. `for_tuning` accepts however few, since tuning reports no score.
    """
    if dataset.times is None:
        return k_folds(dataset.y, dataset.groups, folds, seed)
    periods = list(_in_time_order(dataset.times, folds))
    if not periods:
        raise InputError(f"{dataset.name}: all its rows to learn from have one time; drop `time`.")
    splits = [(train, of_new_groups(dataset, train, later)) for train, later in periods]
    tested = sum(len(test) for _, test in splits)
    if not (for_tuning and tested):
        require_enough_new_rows(dataset, tested, sum(len(later) for _, later in periods))
    return [(train, test) for train, test in splits if len(test)]


def _in_time_order(times: np.ndarray, folds: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cuts time into `folds` + 1 periods with about equally many rows.

    Each period but the first is tested, after training on all before it. Rows of one time stay
    together.
    """
    distinct, rows = np.unique(times[~np.isnan(times)], return_counts=True)
    earlier = rows.cumsum()[:-1]
    wanted = np.arange(1, folds + 1) * rows.sum() / (folds + 1)
    nearest = np.searchsorted((earlier[:-1] + earlier[1:]) / 2, wanted)
    starts = np.unique(distinct[1:][nearest]) if len(earlier) else ()
    for start, stop in pairwise([*starts, np.inf]):
        train, test = times < start, (times >= start) & (times < stop)
        yield np.flatnonzero(train).astype(np.int32), np.flatnonzero(test).astype(np.int32)


def k_folds(
    y: pd.Series, groups: np.ndarray | None, folds: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shuffled folds, which are stratified for classes and keep each group together."""
    if groups is not None and is_nominal(y) and len(pd.unique(groups)) > MAX_BALANCED_GROUPS:
        # With so many groups, it is enough to stratify them by the class of their first rows.
        _, first, places = np.unique(groups, return_index=True, return_inverse=True)
        tested = (np.isin(places, test) for _, test in k_folds(y.take(first), None, folds, seed))
        return ((np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in tested)
    if groups is None:
        splitter = StratifiedKFold if is_nominal(y) else KFold
    else:
        splitter = StratifiedGroupKFold if is_nominal(y) else GroupKFold
    # Codes in the labels' sorted order split as the labels would, and far more quickly.
    labels = pd.factorize(np.asarray(y), sort=True)[0] if is_nominal(y) else None
    fold_of_row = np.zeros(len(y), np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        parts = splitter(folds, shuffle=True, random_state=seed).split(y, labels, groups)
        for fold, (_, test) in enumerate(parts):
            fold_of_row[test] = fold
    if groups is not None:
        _fill_empty_folds(fold_of_row, groups, folds)
    rows = np.arange(len(y), dtype=np.int32)
    return ((rows[fold_of_row != fold], rows[fold_of_row == fold]) for fold in range(folds))


def _fill_empty_folds(fold_of_row: np.ndarray, groups: np.ndarray, folds: int) -> None:
    """StratifiedGroupKFold can leave a fold empty. It gets a group from the fold with the most."""
    first_rows = np.unique(groups, return_index=True)[1]
    for empty in np.setdiff1d(np.arange(folds), fold_of_row):
        fullest = np.bincount(fold_of_row[first_rows]).argmax()
        largest_group = np.bincount(groups[fold_of_row == fullest]).argmax()
        fold_of_row[groups == largest_group] = empty
