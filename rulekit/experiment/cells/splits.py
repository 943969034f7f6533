"""Splits: scikit-learn's own, so that anyone can check a figure by hand."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from rulekit.data import Dataset, Split
from rulekit.data.columns.grouping import of_new_groups, require_enough_new_rows
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, CrossValidation
from rulekit.wording import counted, listed

# Each fold lists its training rows, so memory grows with the square of this.
MAX_LEFT_OUT_ROWS = 5000
# scikit-learn balances the classes group by group, which takes minutes for many more than this.
MAX_BALANCED_GROUPS = 10_000


def make_splits(dataset: Dataset, cv: CrossValidation) -> list[Split]:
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
    # Groups that nobody asked for are no reason to refuse a config: each then makes a fold.
    if (folds := cv.folds) > (most_folds(y, None)[0] if dataset.grouping and most > 1 else most):
        remedy = f"set `folds` to {most} or fewer" if most > 1 else "cross-validation needs more"
        raise InputError(f"{dataset.name} has {limit}, too few for {cv.folds} folds; {remedy}.")
    return [
        Split(repeat, fold, rows[train], rows[test])
        for repeat in range(cv.repeats)
        for fold, (train, test) in enumerate(k_folds(y, groups, min(folds, most), cv.seed + repeat))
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


def rows_of(dataset: Dataset, rows: np.ndarray) -> Dataset:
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
    """Positions to train and to test on: in time order if the rows have times, else at random.

    In time order, no row is tested whose group was learnt from. Tuning reports no score, so it
    makes do with however few rows that leaves.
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
    """Of folds + 1 periods with about equally many rows, each but the first is tested.

    Rows of one time stay together.
    """
    distinct, rows = np.unique(times[~np.isnan(times)], return_counts=True)
    earlier = rows.cumsum()[:-1]
    wanted = np.arange(1, folds + 1) * rows.sum() / (folds + 1)
    nearest = np.searchsorted((earlier[:-1] + earlier[1:]) / 2, wanted)
    starts = np.unique(distinct[1:][nearest]) if len(earlier) else ()
    for start, stop in pairwise([*starts, np.inf]):
        train, test = times < start, (times >= start) & (times < stop)
        yield np.flatnonzero(train).astype(np.int32), np.flatnonzero(test).astype(np.int32)


def without_recurrences(splits: Iterable[Split]) -> list[Split]:
    """A split that recurs gives the same scores again, which the tests would take as evidence."""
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


def k_folds(
    y: pd.Series, groups: np.ndarray | None, folds: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if groups is not None and is_nominal(y) and len(pd.unique(groups)) > MAX_BALANCED_GROUPS:
        # So many groups even out if each is taken for its first row.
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
