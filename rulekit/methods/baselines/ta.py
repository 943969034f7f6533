"""TA, a baseline that Kropotov and Vetrov (2004) only name: voting by irreducible tests.

A test is a set of features on which no two training rows of different classes are alike. It is
irreducible if no feature can be dropped from it.
"""

from collections.abc import Iterator
from itertools import accumulate
from operator import or_
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils import gen_batches

from rulekit.errors import InputError
from rulekit.methods.base import ProbabilityClassifier
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.neighbours import SavedNeighbours
from rulekit.rules.rule import TIE, break_ties

BLOCK_SIZE = 1 << 22
# Pairs of rows of different classes, times features. Each takes two bits.
MOST_COMPARISONS = 2_000_000_000

Tolerance = Annotated[
    float, Field(ge=0, description="Two numbers are alike within this many standard deviations.")
]
Draws = Annotated[
    int, Field(ge=1, le=10_000, description="Random searches, each for one irreducible test.")
]


class IrreducibleTestsClassifier(ProbabilityClassifier):
    """The test algorithm: rows vote through irreducible tests.

    A test is a smallest set of columns that still tells the classes' training rows apart. Each
    training row votes once for every test on which it is like the query, and a class's score is the
    mean vote of its rows. A tie, or no vote at all, goes to the largest class.
    """

    tolerance: Tolerance = 0.5
    draws: Draws = 100

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y)
        self.rows_, self.targets_ = training.matrix, training.y
        self.sizes_ = np.bincount(training.y)
        pairs = (len(training.y) ** 2 - int(self.sizes_ @ self.sizes_)) // 2
        if pairs * len(training.features) > MOST_COMPARISONS:
            raise InputError(
                f"ta would compare {pairs:,} pairs of rows in {len(training.features):,} columns, "
                f"and takes {MOST_COMPARISONS:,} comparisons at most; use fewer rows or columns."
            )
        spreads = np.where(training.nominal, 0, training.matrix.std(axis=0))
        self.tolerances_ = self.tolerance * spreads * (1 + TIE)
        separated = [self._pairs_separated_by(column) for column in range(len(training.features))]
        # Loading a model file repeats this fit, so the draws must never change.
        random = np.random.RandomState(0)
        orders = (random.permutation(len(separated)).tolist() for _ in range(self.draws))
        self.tests_ = sorted({irreducible_test(separated, order) for order in orders})
        return self

    def answer(self, X: ArrayLike) -> Answer:
        matrix = self._encoded(X)
        members = np.eye(len(self.sizes_))[self.targets_]
        scores = np.vstack([votes @ members for votes in self._votes(matrix)]) / self.sizes_
        scores[~scores.any(axis=1)] = self.sizes_
        tied = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE)
        chosen = (tied * self.sizes_).argmax(axis=1)
        shares = scores / scores.sum(axis=1, keepdims=True)
        return Answer(self.classes_[chosen], break_ties(shares, chosen))

    def neighbours(self, X: ArrayLike, count: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """The training rows that vote most for each row, and on what share of the tests they do."""
        rows, shares = [], []
        for votes in self._votes(self._encoded(X)):
            rows.append(np.argsort(-votes, axis=1, kind="stable")[:, :count].copy())
            shares.append(np.take_along_axis(votes, rows[-1], axis=1) / len(self.tests_))
        return np.vstack(rows), np.vstack(shares)

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedNeighbours.of(self, rows)

    def _pairs_separated_by(self, column: int) -> int:
        """A bit for each pair of rows of different classes, set if the feature tells them apart."""
        values, parts = self.rows_[:, column], []
        for label in range(len(self.sizes_) - 1):
            in_class, later = values[self.targets_ == label], values[self.targets_ > label]
            for block in gen_batches(len(in_class), max(1, BLOCK_SIZE // len(later))):
                apart = np.abs(in_class[block, None] - later) > self.tolerances_[column]
                parts.append(np.packbits(apart).tobytes())
        return int.from_bytes(b"".join(parts))

    def _votes(self, matrix: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of queries by training rows: on how many tests the two are alike."""
        for block in gen_batches(len(matrix), max(1, BLOCK_SIZE // max(self.rows_.size, 1))):
            gaps = np.abs(matrix[block].T[:, :, None] - self.rows_.T[:, None, :])
            alike = gaps <= self.tolerances_[:, None, None]
            votes = np.zeros(alike.shape[1:], dtype=np.int16)
            for test in self.tests_:
                votes += alike[list(test)].all(axis=0)
            yield votes


def irreducible_test(separated: list[int], order: list[int]) -> tuple[int, ...]:
    """Drop, in this order, each feature without which the same pairs of rows stay separated.

    `separated` has a bitset of pairs for each feature. Pairs that none separates are thus ignored.
    """
    later = list(accumulate((separated[feature] for feature in reversed(order)), or_, initial=0))
    every_pair, by_kept, kept = later.pop(), 0, []
    for feature in order:
        if by_kept | later.pop() != every_pair:
            kept.append(feature)
            by_kept |= separated[feature]
    return tuple(sorted(kept))
