"""Finding rows that must stay on one side of every split, although the user did not say so.

Rows with the same id belong together, and so do copies of one row: a test row whose twin was in
training flatters every method. Each such reason is a `Tie`, and `find_groups` joins the ties into
groups.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.columns.identifiers import Identifier
from rulekit.data.dataset import Dataset, GroupKey, is_nominal
from rulekit.data.table import Column
from rulekit.data.values import NO_NUMBER, key, label
from rulekit.errors import InputError
from rulekit.presentation.wording import joined

STAY_TOGETHER = "stay on one side of every split"
_FEWEST_GROUPS = 5
_FEWEST_COPIES = 5
# Copies count only if there are so many times as many as chance would give.
_TIMES_CHANCE = 3
_FEWEST_NEW_ROWS = 100
# Cells of an id column that tie no rows together.
_NOBODY = NO_NUMBER | {"guest", "anonymous", "anon", "other", "-1"}


class Grouping(NamedTuple):
    """`groups` numbers each row's group from 0.

    `sentence` and `keys` become a Dataset's `grouping` and `group_keys`.
    """

    groups: np.ndarray | None = None
    sentence: str | None = None
    notes: Sequence[str] = ()
    keys: tuple[GroupKey, ...] = ()


class Tie(NamedTuple):
    """One reason for rows to belong together: those with equal `codes` do.

    `key` names the columns in which they agree. `which` describes them in a note, after the word
    "rows".
    """

    key: GroupKey
    which: str
    codes: np.ndarray

    @property
    def repeats(self) -> bool:
        return bool(self.codes.max() + 1 < len(self.codes))


def find_groups(
    X: pd.DataFrame, y: pd.Series, ids: Mapping[Column, Identifier], given: Tie | None, source: str
) -> Grouping:
    """The groups of repeated ids and rows, joined with those that the user has `given`."""
    of_people, of_records = _id_ties(ids)
    groups, kept, loose = join_ties([*of_people, *of_records, *_copy_ties(X, y)], len(y))
    # A person who has one row here may have more in a later table.
    unrepeated = [tie for tie in of_people if not tie.repeats]
    if given:
        groups, kept = _join_to_given(given, kept, source)
        loose = []
    keys = tuple(dict.fromkeys(tie.key for tie in (*kept, *unrepeated)))
    notes = [
        f"rows {tie.which} may fall on both sides of a split, since keeping them together "
        "would leave too few groups; --groups chooses the column that counts."
        for tie in loose
        if len(y) >= 4 * _FEWEST_GROUPS
    ]
    if all(tie is given for tie in kept):
        return Grouping(given.codes if given else None, None, notes, keys)
    which = joined([tie.which for tie in kept])
    sentence = f"rows {which} {STAY_TOGETHER} ({groups.max() + 1:,} groups)"
    off = "leaves only your groups" if given else "turns this off"
    return Grouping(groups, sentence, [f"{sentence}; --independent-rows {off}.", *notes], keys)


def join_ties(ties: Iterable[Tie], rows: int) -> tuple[np.ndarray, list[Tie], list[Tie]]:
    """The groups, the ties that made them, and those that would have left too few groups."""
    groups = np.arange(rows)
    kept: list[Tie] = []
    loose: list[Tie] = []
    for tie in (tie for tie in ties if tie.repeats):
        merged = _connected(groups, tie.codes) if kept else pd.factorize(tie.codes)[0]
        if merged.max() == groups.max():
            continue
        if _can_be_split(merged, _FEWEST_GROUPS * (2 if kept else 1)):
            groups = merged
            kept.append(tie)
        else:
            loose.append(tie)
    return groups, kept, loose


def _join_to_given(given: Tie, found: list[Tie], source: str) -> tuple[np.ndarray, list[Tie]]:
    """Widen the user's groups by the ties that were found, and give the ties that mattered.

    Naming groups must never part rows that would have stayed together without them.
    """
    groups, kept = pd.factorize(given.codes)[0], [given]
    for tie in found:
        merged = _connected(groups, tie.codes)
        if merged.max() == groups.max():
            continue
        if not _can_be_split(merged, _FEWEST_GROUPS):
            raise InputError(
                f"{source}: rows {tie.which} lie in several groups of {given.key[0]!r}, so a split "
                "by those would test on what was learnt; leave out --groups or, if that is what "
                "the model is for, add --independent-rows."
            )
        groups = merged
        kept.append(tie)
    return groups, kept


def _can_be_split(groups: np.ndarray, fewest: int) -> bool:
    sizes = np.bincount(groups)
    return bool(len(sizes) >= fewest and sizes.max() <= len(groups) / 2)


def tie_of(columns: Sequence[Column]) -> Tie:
    """The tie between rows that agree in all these columns. A row that names nobody stays alone."""
    names = tuple(column.name for column in columns)
    rows = len(columns[0].cells)
    if any(len(column.encoded[0]) == rows for column in columns):
        return Tie(names, with_the_same(names), np.arange(rows))
    hashes, is_nobody = _id_hashes(columns)
    codes = np.where(is_nobody, -1 - np.arange(rows), pd.factorize(hashes)[0])
    return Tie(names, with_the_same(names), pd.factorize(codes)[0])


def with_the_same(names: GroupKey) -> str:
    """Words for a note, such as "with the same 'customer'"."""
    return f"with the same {joined(list(map(repr, names))) if len(names) <= 3 else 'values'}"


def overlap_note(
    keys: Iterable[GroupKey], test: Mapping[str, Column], training: Mapping[str, Column]
) -> str | None:
    """How many test rows belong with a training row, by the keys whose columns both tables have."""
    recurring = {}
    for names in keys:
        if not set(names) <= test.keys() & training.keys():
            continue
        hashes, is_nobody = _id_hashes([test[name] for name in names])
        learnt, was_nobody = _id_hashes([training[name] for name in names])
        if (recurs := np.isin(hashes, learnt[~was_nobody]) & ~is_nobody).any():
            recurring[with_the_same(names)] = recurs
    if not recurring:
        return None
    is_known = np.any(list(recurring.values()), axis=0)
    return (
        f"{is_known.sum():,} of the {len(is_known):,} test rows have a training row "
        f"{' or '.join(recurring)}, so the scores are too good for new cases."
    )


def of_new_groups(data: Dataset, train: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The positions in `later` whose groups have no row in `train`."""
    if data.groups is None:
        return later
    return later[~np.isin(data.groups[later], data.groups[train])]


def require_enough_new_rows(data: Dataset, new: int, later: int) -> None:
    """Refuse a split in time if few of the `later` rows are of `new` groups.

    In panel data nearly all later rows are of members that were learnt from, and a score from the
    rest would mean little.
    """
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


def _id_ties(ids: Mapping[Column, Identifier]) -> tuple[list[Tie], list[Tie]]:
    """The ties of people's ids and those of records' ids, each with the most groups first."""

    def ties(kind: Identifier) -> list[Tie]:
        found = (tie_of([column]) for column in ids if ids[column] is kind)
        return sorted(found, key=lambda tie: -tie.codes.max())

    # Many people share a given name, so the parts count only together.
    parts = [column for column in ids if ids[column] is Identifier.PART_OF_NAME]
    whole_name = [tie_of(parts)] if len(parts) > 1 else []
    people = [*ties(Identifier.ACCOUNT), *ties(Identifier.PERSON), *whole_name]
    return people, ties(Identifier.RECORD)


def _id_hashes(columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row's cells however they are spelt, and whether they name nobody."""
    hashes = np.zeros(len(columns[0].cells), np.uint64)
    is_nobody = np.ones(len(hashes), bool)
    for column in columns:
        distinct, codes = column.encoded
        texts = pd.Series([key(label(cell)) for cell in distinct.to_pylist()], dtype=object)
        # Ids may count from 0, but a 0 with far more rows than the others is a placeholder.
        crowded = np.bincount(codes) > 10 * np.median(np.bincount(codes))
        placeholders = texts.isin(_NOBODY) | (texts.str.fullmatch("0+|9+") & crowded)
        is_nobody &= placeholders.to_numpy(bool)[codes]
        hashes = pd.util.hash_array(hashes + pd.util.hash_array(texts.to_numpy())[codes])
    return hashes, is_nobody


def _connected(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Join two groupings: rows that share a group in either share one in the result."""
    from scipy.sparse import coo_array, csgraph

    size = len(one)
    links = coo_array((np.ones(size, bool), (one, size + other)), shape=(2 * size, 2 * size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][one])[0]


def groups_of_copies(X: pd.DataFrame, y: pd.Series) -> np.ndarray | None:
    """The groups that a table of just these columns would get."""
    groups, kept, _ = join_ties(_copy_ties(X, y), len(y))
    return groups if kept else None


def _copy_ties(X: pd.DataFrame, y: pd.Series) -> Iterator[Tie]:
    """The tie between equal rows, if rows are repeated far more than chance would have it."""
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
        yield Tie(tuple(X.columns), "that are copies of each other", pd.factorize(features)[0])


def _hashes(column: pd.Series, place: int) -> np.ndarray:
    """A hash of each cell. A row's hash is their sum, so a column can be taken out of it again."""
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
