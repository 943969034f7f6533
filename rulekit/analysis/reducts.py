"""All reducts of a table: the minimal sets of columns that keep its positive region.

The rows outside the positive region get one common label. A set of columns then keeps the region
if it tells apart each two rows of different labels, that is, if it has a column of their
*difference*: the columns in which they differ. So the reducts are the minimal hitting sets of the
differences. A long table has too many pairs of rows, so there the search starts from a sample of
them, checks each candidate on the rows, and adds the pairs on which it fails.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulekit.methods.bitsets import Bitset, to_bitset, to_mask
from rulekit.methods.rough.approximations import (
    granule_ids,
    positive_region,
    refined,
    representatives,
)

# A step is about a microsecond of work. Steps are counted, and not seconds, so that a search
# that is cut short always stops at the same place.
MOST_STEPS = 15_000_000
# All pairs of rows are compared if their number times that of the columns is at most this.
MOST_COMPARED = 50_000_000
# `_minimal` stops after this many comparisons, and leaves the longer differences to the check on
# the rows.
MOST_ABSORPTIONS = 200_000_000
# The first sample of pairs comes from this many sorted orders, each by this many columns at most.
SAMPLED_ORDERS = 10
SORTED_COLUMNS = 30
# A candidate that fails has so many pairs compared, and adds their shortest few differences.
PAIRS_PER_FAILURE = 200
DIFFERENCES_PER_FAILURE = 5
# The search starts again, with the added differences, after this many failures.
FAILURES_PER_ROUND = 100


class Reducts(NamedTuple):
    """Bit i of a reduct stands for column i. Unless `is_complete`, there may be more of them."""

    found: list[Bitset]
    is_complete: bool


class OutOfSteps(Exception):
    """The search has used up its steps."""


def find_reducts(
    codes: np.ndarray,
    y: np.ndarray,
    core: np.ndarray,
    most: int,
    most_steps: float = MOST_STEPS,
    progress: Callable[[int], None] = lambda found: None,
) -> Reducts:
    """Finds at least one reduct, and at most `most`.

    `codes` is rows by columns, each counting from 0, and `core` a mask of the core's columns.
    `progress` is called with the number found so far.
    """
    granules = granule_ids(codes)
    labels = np.where(positive_region(granules, y), y, y.max() + 1)
    distinct = np.unique(granules, return_index=True)[1]
    codes, labels = codes[distinct], labels[distinct]
    # Every reduct holds the core, so only the rows that it leaves in conflict matter.
    by_core = granule_ids(codes[:, core])
    in_conflict = ~positive_region(by_core, labels)
    if not in_conflict.any():
        return Reducts([to_bitset(core)], is_complete=True)
    search = _Search(codes[in_conflict], labels[in_conflict], by_core[in_conflict], most_steps)
    found = {search.greedy_reduct()}
    is_complete = False
    try:
        for reduct in search.reducts():
            if reduct not in found and len(found) == most:
                break
            found.add(reduct)
            progress(len(found))
        else:
            is_complete = True
    except OutOfSteps:
        pass
    core_bits = to_bitset(core)
    return Reducts([core_bits | reduct for reduct in found], is_complete)


class _Search:
    """Finds the sets of columns that complete the core to a reduct.

    `by_core` has the rows' granules under the core. Rows *conflict* if they share a granule but not
    a label.
    """

    def __init__(
        self, codes: np.ndarray, labels: np.ndarray, by_core: np.ndarray, most_steps: float
    ) -> None:
        self._codes = np.asfortranarray(codes, dtype=np.min_scalar_type(codes.max()))
        self._labels, self._by_core = labels, by_core
        self._n_columns = codes.shape[1]
        self._steps_left = most_steps

    def greedy_reduct(self) -> Bitset:
        """One short reduct: adds the column that leaves fewest conflicts, then drops spare ones."""
        rows, granules = np.arange(len(self._labels)), self._by_core
        chosen = []
        while len(rows):
            labels, codes = self._labels[rows], self._codes[rows]
            conflicts = [_count_conflicts(refined(granules, column), labels) for column in codes.T]
            chosen.append(int(np.argmin(conflicts)))
            granules = refined(granules, codes[:, chosen[-1]])
            in_conflict = ~positive_region(granules, labels)
            rows, granules = rows[in_conflict], granules[in_conflict]
        reduct = sum(1 << column for column in chosen)
        for column in chosen:
            if not len(self._conflicting_pairs(reduct ^ (1 << column))):
                reduct ^= 1 << column
        return reduct

    def reducts(self) -> Iterator[Bitset]:
        """Yields every reduct, some perhaps more than once."""
        sizes = np.bincount(self._by_core)
        n_pairs = sizes @ (sizes - 1) // 2
        has_all_pairs = n_pairs * self._n_columns <= MOST_COMPARED
        pairs = self._all_pairs() if has_all_pairs else self._sampled_pairs()
        differences, kept_all = _minimal(self._differences(pairs))
        if has_all_pairs and kept_all:
            yield from self._hitting_sets(differences)
            return
        # Some differences are missing, so each hitting set must be checked on the rows.
        confirmed: set[Bitset] = set()
        while True:
            failures = []
            for candidate in self._hitting_sets(differences):
                if candidate in confirmed:
                    continue
                self._spend(50 + candidate.bit_count() * (20 + len(self._labels) / 60))
                pairs = self._conflicting_pairs(candidate)
                if len(pairs):
                    missed, _ = _minimal(self._differences(pairs[:PAIRS_PER_FAILURE]))
                    failures.append(missed[:DIFFERENCES_PER_FAILURE])
                    if len(failures) == FAILURES_PER_ROUND:
                        break
                else:
                    confirmed.add(candidate)
                    yield candidate
            if not failures:
                return
            differences = _shortest_first(np.vstack([differences, *failures]))
            self._spend(500 * len(failures) + len(differences) * (2 + self._n_columns / 100))

    def _hitting_sets(self, differences: np.ndarray) -> Iterator[Bitset]:
        """The minimal hitting sets, by the depth-first search MMCS of Murakami and Uno (2014).

        A set of differences is a bitset too, with the shortest difference as its highest bit.
        A chosen column's `critical` differences are those that no other chosen column hits.
        """
        packed = differences[::-1].copy().view(np.uint8)
        holds = np.unpackbits(packed, axis=1, count=self._n_columns, bitorder="little").view(bool)
        columns_of = [to_bitset(difference) for difference in holds]
        missed_by = [to_bitset(~column) for column in holds.T]
        steps_per_try = 1 + len(differences) / 2000
        all_differences, all_columns = (1 << len(differences)) - 1, (1 << self._n_columns) - 1
        # A node has the chosen columns, the critical differences of each, the differences that are
        # not hit yet, and the columns that may still be chosen. Plain tuples keep this loop fast.
        stack: list[tuple[Bitset, list[Bitset], Bitset, Bitset]]
        stack = [(0, [], all_differences, all_columns)]
        while stack:
            chosen, critical, not_hit, allowed = stack.pop()
            # Branch on the columns of the shortest difference that is not hit.
            branches = columns_of[not_hit.bit_length() - 1] & allowed
            allowed ^= branches
            self._spend(1 + steps_per_try * branches.bit_count() * (1 + len(critical) / 20))
            while branches:
                column = branches.bit_length() - 1
                bit, missed = 1 << column, missed_by[column]
                for needed in critical:
                    if not needed & missed:
                        break  # this column would make a chosen one needless
                else:
                    if rest := not_hit & missed:
                        still_critical = [needed & missed for needed in critical]
                        still_critical.append(not_hit ^ rest)
                        stack.append((chosen | bit, still_critical, rest, allowed))
                    else:
                        yield chosen | bit
                    allowed |= bit
                branches ^= bit

    def _conflicting_pairs(self, columns: Bitset) -> np.ndarray:
        """Some pairs of rows with different labels that agree in these columns, if any do."""
        granules = self._by_core
        for column in np.flatnonzero(to_mask(columns, self._n_columns)):
            granules = refined(granules, self._codes[:, column])
        return self._of_different_labels(np.arange(len(granules)), representatives(granules))

    def _all_pairs(self) -> np.ndarray:
        """Every pair of rows that conflict under the core."""
        order = np.argsort(self._by_core, kind="stable")
        granules = self._by_core[order]
        pairs = []
        # Pair each row with the one `gap` places later, while that is still in its granule.
        places = np.arange(len(order))
        ends = granules.searchsorted(granules, side="right")
        for gap in range(1, np.bincount(granules).max()):
            places = places[places + gap < ends[places]]
            pairs.append(self._of_different_labels(order[places], order[places + gap]))
        return np.vstack(pairs)

    def _sampled_pairs(self) -> np.ndarray:
        """Pairs of neighbouring rows in a few sorted orders, since those differ in few columns."""
        random = np.random.RandomState(0)
        pairs = []
        for _ in range(SAMPLED_ORDERS):
            keys = self._codes.T[random.permutation(self._n_columns)[:SORTED_COLUMNS]]
            order = np.lexsort([*keys, self._by_core])
            together = self._by_core[order[:-1]] == self._by_core[order[1:]]
            pairs.append(self._of_different_labels(order[:-1][together], order[1:][together]))
        return random.permutation(np.vstack(pairs))[: 1 + MOST_COMPARED // self._n_columns]

    def _of_different_labels(self, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
        differ = self._labels[rows] != self._labels[partners]
        return np.column_stack([rows[differ], partners[differ]])

    def _differences(self, pairs: np.ndarray) -> np.ndarray:
        """Each pair's difference, as a row of 64-bit words with a bit for each column."""
        differ = self._codes[pairs[:, 0]] != self._codes[pairs[:, 1]]
        packed = np.packbits(differ, axis=1, bitorder="little")
        padded = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])
        return np.ascontiguousarray(padded).view(np.uint64)

    def _spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfSteps


def _count_conflicts(granules: np.ndarray, labels: np.ndarray) -> int:
    """The number of pairs of rows that share a granule but not a label."""
    sizes, sizes_by_label = np.bincount(granules), np.bincount(refined(granules, labels))
    return int(sizes @ sizes - sizes_by_label @ sizes_by_label) // 2


def _shortest_first(differences: np.ndarray) -> np.ndarray:
    """The distinct differences, those with the fewest columns first."""
    differences = differences[np.lexsort(differences.T)]
    is_new = np.r_[True, (differences[1:] != differences[:-1]).any(axis=1)]
    distinct = differences[is_new[: len(differences)]]
    lengths = np.unpackbits(distinct.view(np.uint8), axis=1).sum(axis=1)
    return distinct[np.argsort(lengths, kind="stable")]


def _minimal(differences: np.ndarray) -> tuple[np.ndarray, bool]:
    """The differences that contain no other, shortest first, and whether all were found."""
    left = _shortest_first(differences)
    minimal = [left[:0]]
    compared = 0
    while len(left) and compared < MOST_ABSORPTIONS:
        shortest = left[:1].copy()
        minimal.append(shortest)
        compared += left.size
        contains_shortest = ((left & shortest) == shortest).all(axis=1)
        left = left.compress(~contains_shortest, axis=0)
    return np.vstack(minimal), not len(left)
