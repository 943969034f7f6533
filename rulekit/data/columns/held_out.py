"""Splits in place of cross-validation: the source's own, a test file, or `train_rows`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit.data.columns.batches import Batch
from rulekit.data.columns.building import (
    Builder,
    dropped_note,
    ordered_labels,
    read_groups,
    read_weights,
)
from rulekit.data.columns.grouping import (
    STAY_TOGETHER,
    of_new_groups,
    overlap_note,
    require_enough_new_rows,
)
from rulekit.data.dataset import Dataset, Split, is_nominal
from rulekit.data.table import Column
from rulekit.data.values import Vocabulary, key
from rulekit.errors import InputError
from rulekit.presentation.wording import listed


def split_at(data: Dataset, training_rows: int) -> Dataset:
    """One split: the first `training_rows` rows for training, and the rest for testing."""
    train, test = np.split(np.arange(len(data.y)), [training_rows])
    return replace(data, splits=(Split(0, 0, train, test),))


def with_given_splits(data: Dataset, splits: tuple[Split, ...], rows: int) -> Dataset:
    """Attach the splits that came with the source.

    They number all the table's `rows`, so they are renumbered if some were left out for having no
    target.
    """
    if max(max(split.train.max(), split.test.max()) for split in splits) >= rows:
        raise InputError(f"{data.source}: its splits name more than the {rows:,} rows it has.")
    if len(data.y) == rows:
        return replace(data, splits=splits)
    places = np.full(rows, -1)
    kept = np.arange(len(data.y))
    places[kept if data.row_numbers is None else data.row_numbers - 1] = kept

    def moved(part: np.ndarray) -> np.ndarray:
        return places[part][places[part] >= 0]

    return replace(
        data, splits=tuple(s._replace(train=moved(s.train), test=moved(s.test)) for s in splits)
    )


def with_drawn_split(data: Dataset, size: int, seed: int) -> Dataset:
    """One split with `size` training rows, stratified where every class is large enough.

    With groups, it trains on the fewest groups that reach `size`; with times, on the earliest rows
    that do.
    """
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(data.y))
    if data.times is not None:
        last = np.sort(data.times)[min(size, len(rows)) - 1]
        train, later = rows[data.times <= last], rows[data.times > last]
        test = of_new_groups(data, train, later)
        require_enough_new_rows(data, len(test), len(later))
    elif data.groups is not None:
        order = np.random.default_rng(seed).permutation(data.groups.max() + 1)
        count = np.searchsorted(np.bincount(data.groups)[order].cumsum(), size) + 1
        drawn = np.isin(data.groups, order[:count])
        train, test = rows[drawn], rows[~drawn]
    elif size < len(rows):
        counts = data.y.value_counts()
        can_stratify = min(size, len(rows) - size) >= len(counts) and counts.min() > 1
        by = data.y if is_nominal(data.y) and can_stratify else None
        train, test = train_test_split(rows, train_size=size, stratify=by, random_state=seed)
    else:
        train, test = rows, rows[:0]
    if not len(test):
        raise InputError(
            f"{data.source}: `train_rows` is {size:,}, which leaves none of its {len(rows):,} "
            "rows to test on; lower it."
        )
    return replace(data, splits=(Split(0, 0, train, test),))


def with_test_rows(data: Dataset, training: Builder, test: Batch) -> Dataset:
    """Append the rows of a test file, as the test part of one split.

    The training file alone decides each column's type. The test rows are numbered on from it.
    """
    choices, source = training.choices, test.table.source
    needed = [*data.X.columns, choices.target]
    if choices.groups:
        needed.append(choices.groups)
    if choices.weights and choices.weights in test.table.names:
        needed.append(choices.weights)
    columns = test.columns(needed)

    y = _test_target(data.y, test, columns[choices.target], choices.target in choices.numeric)
    known, notes = y.notna().to_numpy(), list(test.table.notes)
    if not known.any():
        raise InputError(f"{source}: no row has a {choices.target!r} to test against.")
    if not known.all():
        notes.append(dropped_note(choices.target, test.rows[~known]))
    if is_nominal(y) and len(unseen := y.cat.categories[len(data.y.cat.categories) :]):
        names = listed(map(repr, unseen), 4)
        if y[known].isin(unseen).all():
            raise InputError(
                f"{source}: none of its classes ({names}) occurs in training "
                f"({listed(map(repr, data.y.cat.categories), 4)}); spell them alike."
            )
        notes.append(f"training has no rows of {names}, which can only count as errors.")

    def labelled(column: Column) -> Column:
        return replace(column, cells=column.cells.filter(known), rows=column.rows[known])

    columns = {name: labelled(column) for name, column in columns.items()}
    X = {
        name: _joined(feature, _test_feature(feature, test, columns[name]))
        for name, feature in data.X.items()
    }
    size = len(data.y)
    if known.sum() == size and all(
        column[:size].array.equals(column[size:].array) for column in X.values()
    ):
        notes.append("the rows are the training rows, so the scores flatter every method.")

    weights, groups = data.weights, data.groups
    if weights is not None:
        given = columns.get(choices.weights or "")
        if not given:
            notes.append(f"there is no column {choices.weights!r}, so each test row counts alike.")
        test_weights = read_weights(test, given) if given else np.ones(known.sum())
        weights = np.append(weights, test_weights / data.weight_unit)
    if groups is not None and data.grouping:
        # The user's test file stands as it is; groups that were found serve tuning alone.
        groups = np.append(groups, groups.max() + 1 + np.arange(known.sum()))
    elif groups is not None:
        test_groups = read_groups(test, columns[choices.groups or ""])
        places = {key(name): place for place, name in enumerate(training.group_names())}
        codes = [places.setdefault(key(name), len(places)) for name in test_groups.categories]
        groups = np.append(groups, np.array(codes)[test_groups.codes])

    training_rows = data.numbers_of(np.arange(size))
    rows = np.append(training_rows, test.rows[known] + len(training.batch.rows))
    training_notes = [
        note.replace(STAY_TOGETHER, "are kept together in tuning")
        if data.grouping and note.startswith(data.grouping)
        else note
        for note in data.notes
    ]
    ids = [name for names in data.group_keys for name in names]
    ids = list(filter(Vocabulary(test.table.names).find, ids))
    test_ids = {name: labelled(column) for name, column in test.columns(ids).items()}
    overlap = overlap_note(data.group_keys, test_ids, {name: training.column(name) for name in ids})
    joined = replace(
        data,
        overlap=overlap,
        X=pd.DataFrame(X),
        y=_joined(data.y, y[known]),
        weights=weights,
        groups=groups,
        # They serve tuning alone, since the test file stands as it is.
        times=None if data.times is None else np.append(data.times, np.full(known.sum(), np.nan)),
        notes=(*training_notes, *(f"in {source}, {note}" for note in notes)),
        row_numbers=None if rows[-1] == len(rows) else rows,
    )
    return split_at(joined, size)


def _test_target(y: pd.Series, test: Batch, column: Column, lenient: bool) -> pd.Series:
    """The test file's target, typed like `y`. If `lenient`, text among numbers is missing."""
    name = str(y.name)
    if is_nominal(y):
        return pd.Series(test.labels(column, name, list(y.cat.categories)))
    found = test.numbers.read(column) if lenient else test.numbers.as_in_training(column, name)
    return pd.Series(found.values)


def _test_feature(feature: pd.Series, test: Batch, column: Column) -> pd.Series:
    """A column of the test file, typed like the training table's `feature`."""
    name = str(feature.name)
    if not is_nominal(feature):
        return pd.Series(test.numbers.as_in_training(column, name).values)
    known = list(feature.cat.categories)
    if feature.cat.ordered:
        return pd.Series(ordered_labels(column, known, test.numbers.missing.of(column.name)))
    return pd.Series(test.labels(column, name, known))


def _joined(training: pd.Series, test: pd.Series) -> pd.Series:
    """One below the other. The test part's categories begin with those of the training part."""
    if is_nominal(training):
        test = test.cat.as_ordered() if training.cat.ordered else test
        training = training.cat.set_categories(test.cat.categories)
    return pd.concat([training, test], ignore_index=True).rename(training.name)
