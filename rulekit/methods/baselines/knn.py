"""The k nearest neighbours, with ties settled by stated rules and not by rounding error."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.spatial.distance import cdist
from sklearn.base import RegressorMixin
from sklearn.utils import gen_batches

from rulekit.methods.base import OwnEstimator, ProbabilityClassifier
from rulekit.methods.neighbours.search import NOISE
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.neighbours import SavedNeighbours
from rulekit.rules.rule import TIE, break_ties

# Queries are handled in blocks of about this many distances.
BLOCK_SIZE = 1 << 20


class Voters(NamedTuple):
    """Pairs of a query and a training row, sorted by query, with their squared distances."""

    queries: np.ndarray
    rows: np.ndarray
    squares: np.ndarray

    @property
    def distances(self) -> np.ndarray:
        return np.sqrt(self.squares)


class _KNN(OwnEstimator):
    least_spread = 0.02

    k: Annotated[int, Field(ge=1, description="How many neighbours vote.")] = 3
    ties: Annotated[
        Literal["all", "earliest"],
        Field(description="Of the rows that tie for the last place, all vote, or the earliest."),
    ] = "all"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y)
        self.nominal_ = training.nominal
        numbers = training.matrix[:, ~self.nominal_]
        self.lowest_, self.range_ = numbers.min(axis=0), np.ptp(numbers, axis=0)
        self.numbers_, self.codes_ = self._numbers_and_codes(training.matrix)
        self.targets_ = training.y
        return self

    def neighbours(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest training rows, as positions, and 1 / (1 + distance) for each.

        Every row gets as many as vote for the row with most voters.
        """
        count = max(np.bincount(voters.queries).max() for voters in self._voters(X))
        rows, distances = [], []
        for squares in self._squared_distances(X):
            nearest = _first_voters(_within_reach(squares, count), count)
            rows.append(nearest.rows.reshape(-1, count))
            distances.append(nearest.distances.reshape(-1, count))
        return np.vstack(rows), 1 / (1 + np.vstack(distances))

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedNeighbours.of(self, rows)

    def _numbers_and_codes(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        numbers = (matrix[:, ~self.nominal_] - self.lowest_) / self.range_
        return np.ascontiguousarray(numbers), np.ascontiguousarray(matrix[:, self.nominal_])

    def _squared_distances(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Queries by training rows, for one block of queries at a time."""
        # scikit-learn's search leaves the choice among equally near rows to rounding and chunking.
        matrix = self._encoded(X)
        for block in gen_batches(len(matrix), max(1, BLOCK_SIZE // len(self.targets_))):
            numbers, codes = self._numbers_and_codes(matrix[block])
            squares = cdist(numbers, self.numbers_, "sqeuclidean")
            if codes.size:
                squares += np.rint(cdist(codes, self.codes_, "hamming") * codes.shape[1])
            yield squares

    def _voters(self, X: ArrayLike) -> Iterator[Voters]:
        for squares in self._squared_distances(X):
            # Without a column to tell them apart, all rows have an equal claim.
            k = min(self.k, len(self.targets_)) if self.features_ else len(self.targets_)
            voters = _within_reach(squares, k)
            yield voters if self.ties == "all" else _first_voters(voters, k)


def _with_slack(distances: np.ndarray) -> np.ndarray:
    """The largest distances that differ from these by rounding alone."""
    return distances * (1 + TIE) + NOISE


def _within_reach(squares: np.ndarray, k: int) -> Voters:
    """Each query's k nearest rows, and all that are as near as the last of them."""
    reach = _with_slack(np.sqrt(np.partition(squares, k - 1)[:, k - 1 : k]))
    queries, rows = np.nonzero(squares <= reach**2)
    return Voters(queries, rows, squares[queries, rows])


def _first_voters(voters: Voters, count: int) -> Voters:
    """`count` voters for each query: the nearest, and of equally near rows the earliest."""
    starts = np.flatnonzero(np.diff(voters.queries, prepend=-1))
    order = np.lexsort((voters.squares, voters.queries))
    kept = order[starts[:, None] + np.arange(count)].ravel()
    return Voters(voters.queries[kept], voters.rows[kept], voters.squares[kept])


class KNNClassifier(ProbabilityClassifier, _KNN):
    """The k nearest neighbours vote, with all that tie for the last place.

    Euclidean distance on min-max scaled columns, where two different categories are 1 apart. A tied
    vote goes to the class with the nearest row, and then to the largest.
    """

    def answer(self, X: ArrayLike) -> Answer:
        probabilities = np.vstack([self._probabilities(voters) for voters in self._voters(X)])
        return Answer(self.classes_[probabilities.argmax(axis=1)], probabilities)

    def _probabilities(self, voters: Voters) -> np.ndarray:
        shape = voters.queries[-1] + 1, len(self.classes_)
        slots = voters.queries, self.targets_[voters.rows]
        votes, nearest = np.zeros(shape), np.full(shape, np.inf)
        np.add.at(votes, slots, 1)
        # Under `earliest` the voters come in order, so their places settle every tie.
        places = (
            voters.distances if self.ties == "all" else np.arange(len(voters.rows), dtype=float)
        )
        np.minimum.at(nearest, slots, places)
        leading = votes == votes.max(axis=1, keepdims=True)
        closest = nearest.min(axis=1, keepdims=True, where=leading, initial=np.inf)
        leading &= nearest <= _with_slack(closest)
        chosen = np.where(leading, np.bincount(self.targets_), 0).argmax(axis=1)
        return break_ties(votes / votes.sum(axis=1, keepdims=True), chosen)


class KNNRegressor(RegressorMixin, _KNN):
    """The mean of the k nearest neighbours, with all that tie for the last place.

    Euclidean distance on min-max scaled columns, where two different categories are 1 apart.
    """

    def answer(self, X: ArrayLike) -> Answer:
        means = [
            np.bincount(voters.queries, self.targets_[voters.rows]) / np.bincount(voters.queries)
            for voters in self._voters(X)
        ]
        return Answer(np.concatenate(means))
