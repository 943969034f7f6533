"""Rows that belong together although nobody said so: those of one id, and copies of one row."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.columns.identifiers import Identifier
from rulekit.data.dataset import Dataset, is_nominal
from rulekit.data.spelling import NO_NUMBER, key
from rulekit.data.table import Column
from rulekit.errors import InputError
from rulekit.labels import label
from rulekit.wording import joined

_FEWEST_GROUPS = 5
_FEWEST_COPIES = 5
_TIMES_CHANCE = 3
_FEWEST_NEW_ROWS = 100
_NOBODY = NO_NUMBER | {"guest", "anonymous", "anon", "other", "-1"}


class Grouping(NamedTuple):
    """`groups` numbers each row's group from 0. `sentence` says which rows they keep together."""

    groups: np.ndarray | None
    sentence: str | None
    notes: list[str]


def find_groups(X: pd.DataFrame, y: pd.Series, ids: Mapping[Column, Identifier]) -> Grouping:
    """Rows are joined by each key in turn, unless that would leave too few groups to split."""
    groups, notes = np.arange(len(y)), []
    kept: list[str] = []
    for which, keys in (*_id_keys(ids), *_copy_keys(X, y)):
        if keys.max() + 1 == len(keys):
            continue
        merged = _connected(groups, keys) if kept else pd.factorize(keys)[0]
        sizes = np.bincount(merged)
        if len(sizes) == groups.max() + 1:
            continue
        if len(sizes) >= _FEWEST_GROUPS * (2 if kept else 1) and sizes.max() <= len(y) / 2:
            groups = merged
            kept.append(which)
        elif len(y) >= 4 * _FEWEST_GROUPS:
            notes.append(
                f"rows {which} may fall on both sides of a split, since keeping them together "
                "would leave too few groups; --groups chooses the column that counts."
            )
    if not kept:
        return Grouping(None, None, notes)
    sentence = f"rows {joined(kept)} stay on one side of every split ({groups.max() + 1:,} groups)"
    return Grouping(groups, sentence, [f"{sentence}; --independent-rows turns this off.", *notes])


def of_new_groups(data: Dataset, train: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The positions in `later` whose groups have no row in `train`."""
    if data.groups is None:
        return later
    return later[~np.isin(data.groups[later], data.groups[train])]


def require_enough_new_rows(data: Dataset, new: int, later: int) -> None:
    """Refuse a score from the few rows that are left of a panel when its members can't recur."""
    if new >= min(later / 2, _FEWEST_NEW_ROWS):
        return
    found = f"{data.grouping}, so " if data.grouping else ""
    remedy = (
        "give --independent-rows" if data.grouping else "replace --groups by --independent-rows"
    )
    raise InputError(
        f"{data.name}: {found}{later - new:,} of the {later:,} later rows are of a group that was "
        f"learnt from, which leaves too few to test in time order; if such rows are what the "
        f"model is for, {remedy}."
    )


def _id_keys(ids: Mapping[Column, Identifier]) -> Iterator[tuple[str, np.ndarray]]:
    """People come before records, and of each kind the finest first."""
    keys = [(kind, repr(column.name), _keys(column)) for column, kind in ids.items()]
    parts = [found for found in keys if found[0] is Identifier.PART_OF_NAME]
    keys = [found for found in keys if found[0] is not Identifier.PART_OF_NAME]
    # Many people share a given name, so the parts count only together.
    if len(parts) > 1:
        whole = np.unique([codes for *_, codes in parts], axis=1, return_inverse=True)[1].ravel()
        keys.append((Identifier.PART_OF_NAME, joined([name for _, name, _ in parts]), whole))
    for _, name, codes in sorted(keys, key=lambda found: (found[0].value, -found[2].max())):
        yield f"with the same {name}", codes


def _keys(column: Column) -> np.ndarray:
    """A number for each id. A row without one, such as a guest's, has a number to itself."""
    distinct, codes = column.encoded
    if len(distinct) == len(codes):
        return np.arange(len(codes))
    texts = pd.Series(["" if cell is None else key(label(cell)) for cell in distinct.to_pylist()])
    # Ids may count from 0, but a 0 with far more rows than the others is a placeholder.
    crowded = np.bincount(codes) > 10 * np.median(np.bincount(codes))
    nobody = texts.isin(_NOBODY) | (texts.str.fullmatch("0+|9+") & crowded)
    keys = pd.factorize(texts)[0][codes]
    return pd.factorize(np.where(nobody.to_numpy()[codes], -1 - np.arange(len(keys)), keys))[0]


def _connected(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The finest groups that part no group of either."""
    from scipy.sparse import coo_array, csgraph

    size = len(one)
    links = coo_array((np.ones(size, bool), (one, size + other)), shape=(2 * size, 2 * size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][one])[0]


def _copy_keys(X: pd.DataFrame, y: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """A number for each different row, if rows are repeated far more than chance would have it."""
    if X.shape[1] < 2:
        return
    columns = [column for _, column in X.items()]
    features = np.zeros(len(y), np.uint64)
    for place, column in enumerate(columns):
        features += _hashes(column, place)
    whole = pd.Series(features + _hashes(y, len(columns)))
    is_copy = whole.duplicated()
    in_a_class = is_copy.groupby(y.array.codes).mean().max() if is_nominal(y) else 0
    if is_copy.sum() < _FEWEST_COPIES or (is_copy.mean() < 0.01 and in_a_class < 0.1):
        return
    repeated = whole[is_copy].nunique()
    first = np.flatnonzero(~is_copy)
    cells = [_hashes(column.take(first), place) for place, column in enumerate([*columns, y])]
    if repeated >= _FEWEST_COPIES and repeated > _TIMES_CHANCE * _repeated_by_chance(cells):
        yield "that are copies of each other", pd.factorize(features)[0]


def _hashes(column: pd.Series, place: int) -> np.ndarray:
    """Their sum over columns is a row's hash, from which a column can be taken out again."""
    values = column.array.codes if is_nominal(column) else column.to_numpy()
    numbers = np.where(np.isnan(values), np.inf, values + 0.0).astype(float)
    return pd.util.hash_array(pd.util.hash_array(numbers) + np.uint64(place))


def _repeated_by_chance(columns: list[np.ndarray]) -> float:
    """How many of these different rows chance alone would repeat.

    Where rows are equal by chance, others miss being equal by one column, and the odds that two
    rows agree in that column turn the near misses into an expected number of hits. Unlike a
    product of the columns' frequencies, this holds for correlated columns too.
    """
    whole = np.sum(columns, axis=0, dtype=np.uint64)
    # One category that is spread over columns of 0 and 1 changes in two of them at once.
    flags = [column for column in columns if len(pd.unique(column)) == 2]
    pairs = [one + other for one, other in pairwise(flags)]
    most = 0.0
    for column in (*columns, *pairs):
        counts = np.bincount(pd.factorize(column)[0])
        if len(counts) > 1:
            agree = np.sum((counts / len(column)) ** 2)
            rest = pd.factorize(whole - column)[0]
            near_misses = np.bincount(rest)[rest] - 1
            most = max(most, -np.expm1(-near_misses * agree / (1 - agree)).sum())
    return most
