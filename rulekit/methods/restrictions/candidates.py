"""The candidates of the next order: Section 2.1, step 5 (Figure 1), and Section 2.2, step 3.

A combination of l + 1 members is a candidate if every part of l members is still in the search, as
in Apriori. The members are fuzzy sets in Section 2.1, and conjunctions in Section 2.2. Each
combination is a row of rising numbers, and an array of them is in lexicographic order.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

PAIRS_AT_ONCE = 1 << 16

# For two arrays of members, whether each pair may be in one combination.
Linked = Callable[[np.ndarray, np.ndarray], np.ndarray]


def next_order(
    parts: np.ndarray, group: np.ndarray, limit: int, linked: Linked | None = None
) -> np.ndarray | None:
    """The combinations that are one longer than `parts`, and have all their parts among them.

    Two members can be combined if they are `linked` and differ in `group`, such as two fuzzy sets
    of different features. `group` must be sorted. Returns None if there are more than `limit`.
    """
    order = parts.shape[1]
    known = _RowSet(parts)
    found, count = [np.empty((0, order + 1), dtype=parts.dtype)], 0
    for first, second in _sibling_pairs(parts, group):
        joined = np.column_stack([parts.take(first, axis=0), parts[:, -1][second]])
        # At higher orders, every two members have already passed this check within some part.
        if linked and order == 1:
            joined = joined[linked(joined[:, 0], joined[:, 1])]
        # Dropping one of the last two members gives `first` or `second`. Check the other parts.
        for dropped in range(order - 1):
            joined = joined.compress(known.contains(np.delete(joined, dropped, axis=1)), axis=0)
        count += len(joined)
        if count > limit:
            return None
        found.append(joined)
    return np.concatenate(found)


def merged(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct combinations of several arrays, and where each array's are among them."""
    rows = np.concatenate(arrays)
    base = int(rows.max(initial=0)) + 1
    # As in `_RowSet`, a row is replaced by its rank one column at a time.
    rank = np.zeros(len(rows), dtype=np.int64)
    for members in rows.T:
        _, firsts, rank = np.unique(rank * base + members, return_index=True, return_inverse=True)
    return rows.take(firsts, axis=0), np.split(
        rank, np.cumsum([len(array) for array in arrays])[:-1]
    )


def _sibling_pairs(parts: np.ndarray, group: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches, the positions of every two parts that agree in all but their last member."""
    # Pairs whose last members share a group are never formed. Forming and then dropping them
    # would take quadratic time on a column of many categories.
    next_group = _run_ends(np.column_stack([parts[:, :-1], group[parts[:, -1]]]))
    partners = _run_ends(parts[:, :-1]) - next_group
    batch = partners.cumsum() // PAIRS_AT_ONCE
    for firsts in np.split(np.arange(len(parts)), np.flatnonzero(np.diff(batch)) + 1):
        counts = partners[firsts]
        first = np.repeat(firsts, counts)
        steps = np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
        yield first, next_group[first] + steps


def _run_ends(rows: np.ndarray) -> np.ndarray:
    """For each row, the position after the last of the equal rows that follow it."""
    starts_a_run = np.zeros(len(rows), dtype=bool)
    for members in rows.T:
        starts_a_run[1:] |= members[1:] != members[:-1]
    run = starts_a_run.cumsum()
    return np.bincount(run).cumsum()[run]


class _RowSet:
    """A set of integer rows, in which many rows can be looked up at once.

    A row is replaced by its rank one column at a time, so that keys of any order fit 64 bits.
    """

    def __init__(self, parts: np.ndarray) -> None:
        self._base = int(parts.max(initial=0)) + 1
        self._keys = []
        rank = np.zeros(len(parts), dtype=np.int64)
        for members in parts.T:
            keys, rank = np.unique(rank * self._base + members, return_inverse=True)
            self._keys.append(keys)

    def contains(self, rows: np.ndarray) -> np.ndarray:
        found = np.ones(len(rows), dtype=bool)
        rank = np.zeros(len(rows), dtype=np.int64)
        for keys, members in zip(self._keys, rows.T, strict=True):
            wanted = rank * self._base + members
            rank = np.searchsorted(keys, wanted)
            found &= keys.take(rank, mode="clip") == wanted
        return found
