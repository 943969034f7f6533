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
# Pairs of rows times columns, up to which all pairs are compared.
MOST_COMPARED = 50_000_000
# Comparisons of two differences, after which the longer ones are left to the check on the rows.
MOST_ABSORPTIONS = 200_000_000
SAMPLED_ORDERS = 10
PAIRS_PER_FAILURE = 200
FAILURES_PER_ROUND = 100


class Reducts(NamedTuple):
    """Bit i of a reduct stands for column i. Unless `is_complete`, there may be more of them."""

    found: list[Bitset]
    is_complete: bool


class OutOfSteps(Exception):
    pass


def find_reducts(
    codes: np.ndarray,
    y: np.ndarray,
    core: np.ndarray,
    most: int,
    most_steps: float = MOST_STEPS,
    progress: Callable[[int], None] = lambda found: None,
) -> Reducts:
    """At least one reduct, and at most `most`. `progress` is told how many there are so far.

    `codes` is rows by columns, each counting from 0, and `core` a mask of the core's columns.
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
    """For the columns that must join the core. `by_core` has the rows' granules under the core."""

    def __init__(
        self, codes: np.ndarray, labels: np.ndarray, by_core: np.ndarray, most_steps: float
    ) -> None:
        self._codes = np.asfortranarray(codes, dtype=np.min_scalar_type(codes.max()))
        self._labels, self._by_core = labels, by_core
        self._columns = codes.shape[1]
        self._steps_left = most_steps

    def greedy_reduct(self) -> Bitset:
        """A short one: add the column that leaves the fewest conflicts, then drop needless ones."""
        rows, granules = np.arange(len(self._labels)), self._by_core
        chosen = []
        while len(rows):
            labels, codes = self._labels[rows], self._codes[rows]
            conflicts = [_conflicts(refined(granules, column), labels) for column in codes.T]
            chosen.append(int(np.argmin(conflicts)))
            granules = refined(granules, codes[:, chosen[-1]])
            in_conflict = ~positive_region(granules, labels)
            rows, granules = rows[in_conflict], granules[in_conflict]
        reduct = sum(1 << column for column in chosen)
        for column in chosen:
            if not len(self._confused_pairs(reduct ^ (1 << column))):
                reduct ^= 1 << column
        return reduct

    def reducts(self) -> Iterator[Bitset]:
        """Each of them at least once."""
        sizes = np.bincount(self._by_core)
        has_all_pairs = sizes @ (sizes - 1) // 2 * self._columns <= MOST_COMPARED
        pairs = self._all_pairs() if has_all_pairs else self._sampled_pairs()
        differences, kept_all = _minimal(self._differences(pairs))
        if has_all_pairs and kept_all:
            yield from self._hitting_sets(differences)
            return
        confirmed: set[Bitset] = set()
        while True:
            failures = []
            for candidate in self._hitting_sets(differences):
                if candidate in confirmed:
                    continue
                self._spend(50 + candidate.bit_count() * (20 + len(self._labels) / 60))
                if len(pairs := self._confused_pairs(candidate)):
                    failures.append(_minimal(self._differences(pairs[:PAIRS_PER_FAILURE]))[0][:5])
                    if len(failures) == FAILURES_PER_ROUND:
                        break
                else:
                    confirmed.add(candidate)
                    yield candidate
            if not failures:
                return
            differences = _shortest_first(np.vstack([differences, *failures]))
            self._spend(500 * len(failures) + len(differences) * (2 + self._columns / 100))

    def _hitting_sets(self, differences: np.ndarray) -> Iterator[Bitset]:
        """The minimal ones, by the depth-first search MMCS of Murakami and Uno (2014).

        A set of differences is a bitset too, with the shortest difference as its highest bit.
        A chosen column's `critical` differences are those that no other chosen column hits.
        """
        holds = np.unpackbits(
            differences[::-1].copy().view(np.uint8), axis=1, count=self._columns, bitorder="little"
        ).view(bool)
        columns_of = [to_bitset(difference) for difference in holds]
        missed_by = [to_bitset(~column) for column in holds.T]
        steps_per_try = 1 + len(differences) / 2000
        stack: list[tuple[Bitset, list[Bitset], Bitset, Bitset]] = [
            (0, [], (1 << len(differences)) - 1, (1 << self._columns) - 1)
        ]
        while stack:
            chosen, critical, not_hit, allowed = stack.pop()
            branches = columns_of[not_hit.bit_length() - 1] & allowed
            allowed ^= branches
            self._spend(1 + steps_per_try * branches.bit_count() * (1 + len(critical) / 20))
            while branches:
                column = branches.bit_length() - 1
                bit, missed = 1 << column, missed_by[column]
                for needed in critical:
                    if not needed & missed:
                        break
                else:
                    if rest := not_hit & missed:
                        still_critical = [needed & missed for needed in critical]
                        still_critical.append(not_hit ^ rest)
                        stack.append((chosen | bit, still_critical, rest, allowed))
                    else:
                        yield chosen | bit
                    allowed |= bit
                branches ^= bit

    def _confused_pairs(self, columns: Bitset) -> np.ndarray:
        """Some pairs of rows with different labels that agree in these columns, if any do."""
        granules = self._by_core
        for column in np.flatnonzero(to_mask(columns, self._columns)):
            granules = refined(granules, self._codes[:, column])
        return self._of_different_labels(np.arange(len(granules)), representatives(granules))

    def _all_pairs(self) -> np.ndarray:
        order = np.argsort(self._by_core, kind="stable")
        granules = self._by_core[order]
        pairs = []
        # Each row with the one so many places on, for as long as that is in its granule.
        places = np.arange(len(order))
        ends = granules.searchsorted(granules, side="right")
        for gap in range(1, np.bincount(granules).max()):
            places = places[places + gap < ends[places]]
            pairs.append(self._of_different_labels(order[places], order[places + gap]))
        return np.vstack(pairs)

    def _sampled_pairs(self) -> np.ndarray:
        """Neighbours in a few sorted orders, since those differ in few columns."""
        random = np.random.RandomState(0)
        pairs = []
        for _ in range(SAMPLED_ORDERS):
            keys = self._codes.T[random.permutation(self._columns)[:30]]
            order = np.lexsort([*keys, self._by_core])
            together = self._by_core[order[:-1]] == self._by_core[order[1:]]
            pairs.append(self._of_different_labels(order[:-1][together], order[1:][together]))
        return random.permutation(np.vstack(pairs))[: 1 + MOST_COMPARED // self._columns]

    def _of_different_labels(self, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
        differ = self._labels[rows] != self._labels[partners]
        return np.column_stack([rows[differ], partners[differ]])

    def _differences(self, pairs: np.ndarray) -> np.ndarray:
        """Pairs by words of 64 bits, with a bit for each column."""
        differ = self._codes[pairs[:, 0]] != self._codes[pairs[:, 1]]
        packed = np.packbits(differ, axis=1, bitorder="little")
        padded = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])
        return np.ascontiguousarray(padded).view(np.uint64)

    def _spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfSteps


def _conflicts(granules: np.ndarray, labels: np.ndarray) -> int:
    """The pairs of rows that share a granule but not a label."""
    sizes, sizes_by_label = np.bincount(granules), np.bincount(refined(granules, labels))
    return int(sizes @ sizes - sizes_by_label @ sizes_by_label) // 2


def _shortest_first(differences: np.ndarray) -> np.ndarray:
    """Each of them once."""
    differences = differences[np.lexsort(differences.T)]
    is_new = np.r_[True, (differences[1:] != differences[:-1]).any(axis=1)]
    distinct = differences[is_new[: len(differences)]]
    lengths = np.unpackbits(distinct.view(np.uint8), axis=1).sum(axis=1)
    return distinct[np.argsort(lengths, kind="stable")]


def _minimal(differences: np.ndarray) -> tuple[np.ndarray, bool]:
    """Those that hold no other, the shortest first, and whether that is all of them."""
    left = _shortest_first(differences)
    minimal = [left[:0]]
    compared = 0
    while len(left) and compared < MOST_ABSORPTIONS:
        minimal.append(shortest := left[:1].copy())
        compared += left.size
        left = left.compress((left & shortest != shortest).any(axis=1), axis=0)
    return np.vstack(minimal), not len(left)
