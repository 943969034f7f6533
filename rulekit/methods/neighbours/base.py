"""What the nearest-neighbour estimators share.

`NeighbourEstimator` stores the rows and answers for one k or many. `NeighbourClassifier` turns
class scores into a class. The shared parameters come last.

`ks` is always an array of rising values of k, so that one search serves a whole sweep. Scores and
approximations are then values of k by queries by classes.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.methods.base import OwnEstimator, ProbabilityClassifier
from rulekit.methods.neighbours.search import Measure, QueryBatch, Space, query_batches
from rulekit.methods.parameters import converted, declared_parameters
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.neighbours import SavedNeighbours
from rulekit.rules.rule import TIE, break_ties


class NeighbourEstimator(OwnEstimator):
    """Stores the training rows. A subclass says how to measure distance, and how to answer."""

    least_spread = 0.02  # `fit` warns if a column's middle half spans less of its range.
    # A calibration learned on a sample would not hold: the more rows there are, the nearer are the
    # neighbours of every class, and the closer to even are the classes' shares. A fit only stores
    # the rows, so fitting on all of them costs little.
    depends_on_density = True

    sweep_parameters: ClassVar[tuple[str, ...]] = ("k", "k_fraction")
    _most_neighbours: ClassVar[float] = math.inf

    k: int | None
    k_fraction: float | None

    def check_params(self) -> None:
        super().check_params()
        default_k = declared_parameters(type(self))["k"].default
        if self.k_fraction is not None and self.k not in (None, default_k):
            raise InputError("k and k_fraction both set the number of neighbours; keep one.")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        as_numbers = getattr(self, "categories", None) == "positions"
        # The features get no fill, since a query's missing values are left out of its distances.
        # `Space` fills those of the training rows.
        training = self._training(X, y, fill=None, unseen_is_missing=as_numbers)
        self._measure = self._make_measure(Space(training, categories_are_numbers=as_numbers))
        self._configured_ks()  # Refuses too many neighbours now, and not at the first prediction.
        return self

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedNeighbours.of(self, rows)

    def answer(self, X: ArrayLike) -> Answer:
        return self.answer_sweep(X, "k_fraction", [self.k_fraction])[0]

    def answer_sweep(self, X: ArrayLike, parameter: str, values: Sequence[Any]) -> list[Answer]:
        """An answer for each value of `k` or `k_fraction`, which overrides the other."""
        if parameter not in self.sweep_parameters:
            remedy = suggest(parameter, self.sweep_parameters)
            raise InputError(f"one fit can't sweep {parameter!r}; {remedy}")
        batches = self._batches(X)
        values = [converted(type(self), parameter, value) for value in values]
        if parameter == "k":
            counts = [self._neighbour_count(k, fraction=None) for k in values]
        else:
            counts = [self._neighbour_count(self.k, fraction) for fraction in values]
        if not counts:
            return []
        ks, positions_in_ks = np.unique(counts, return_inverse=True)
        answers = self._answers(batches, ks)
        return [answers[position] for position in positions_in_ks]

    def neighbours(self, X: ArrayLike, count: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest training rows, as positions, and a similarity in [0, 1] for each.

        There are `count` of them, whatever `k` is. Equally near ones come in table order.
        """
        if count < 1:
            raise InputError(f"count can't be {count!r}; it should be at least 1.")
        rows, distances = [], []
        for batch in self._batches(X):
            positions = batch.measure.space.positions
            ranking = batch.ranking(min(count, len(positions)))
            rows.append(positions[ranking.rows_with_ties_sorted_by(positions)[:, :count]])
            # A view would keep the whole ranking in memory.
            distances.append(ranking.distances[:, :count].copy())
        return np.vstack(rows), self._measure.similarities(np.vstack(distances))

    @abstractmethod
    def _make_measure(self, space: Space) -> Measure:
        """The method's distance to the rows of `space`."""

    @abstractmethod
    def _answers(self, batches: Iterator[QueryBatch], ks: np.ndarray) -> list[Answer]:
        """An answer for each of `ks`, which are at most the number of training rows."""

    def _batches(self, X: ArrayLike) -> Iterator[QueryBatch]:
        matrix = self._encoded(X)
        return query_batches(self._measure, self._measure.space.as_points(matrix))

    def _neighbour_count(self, k: int | None, fraction: float | None) -> int:
        rows = len(self._measure.space)
        # In floats, 25 rows times 0.28 come to a little over 7.
        count = math.ceil(rows * fraction * (1 - 1e-9)) if fraction else min(k or rows, rows)
        if count > self._most_neighbours:
            limit = f"{self._most_neighbours:,}"
            raise InputError(f"{count:,} neighbours would take too long; set k to {limit} or less.")
        return count

    def _configured_ks(self) -> np.ndarray:
        """The one value of k that the parameters ask for, as `ks`."""
        return np.array([self._neighbour_count(self.k, self.k_fraction)])


class NeighbourClassifier(ProbabilityClassifier, NeighbourEstimator):
    """Predicts the class with the highest score, as the last line of Figs. 1 and 2 does."""

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """Queries by classes: the method's own scores, which need not add up to 1."""
        return np.vstack(
            [self._scores(batch, self._configured_ks())[0] for batch in self._batches(X)]
        )

    @abstractmethod
    def _scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """The query's membership of each class."""

    def _relative_scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """The scores, times any factor that is the same for all of a query's classes.

        The predicted class and its probability come from these.
        """
        return self._scores(batch, ks)

    def _answers(self, batches: Iterator[QueryBatch], ks: np.ndarray) -> list[Answer]:
        parts = []
        for batch in batches:
            scores = self._relative_scores(batch, ks)
            parts.append(as_probabilities(scores, chosen=highest_scoring(batch, scores)))
        return [
            Answer(self.classes_[probabilities.argmax(axis=1)], probabilities)
            for probabilities in np.concatenate(parts, axis=1)
        ]


def highest_scoring(batch: QueryBatch, scores: np.ndarray) -> np.ndarray:
    """The best class. Of tied ones, that with most rows at the least distance, then at the next."""
    classes = scores.shape[2]
    is_best = scores >= scores.max(axis=2, keepdims=True) * (1 - TIE)
    chosen = is_best.argmax(axis=2)
    tied = np.flatnonzero((is_best.sum(axis=2) > 1).any(axis=0))
    if len(tied):
        precedence = batch.class_precedence(tied)
        chosen[:, tied] = np.where(is_best[:, tied], precedence, classes).argmin(axis=2)
    return chosen


def as_probabilities(scores: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The classes' shares of the scores, nudged so that the chosen class has the largest."""
    classes = scores.shape[2]
    probabilities = class_shares(scores, if_all_zero=1 / classes).reshape(-1, classes)
    return break_ties(probabilities, chosen.ravel()).reshape(scores.shape)


def class_shares(totals: np.ndarray, if_all_zero: float) -> np.ndarray:
    """Each class's part of the sum over the classes, which are the last axis."""
    whole = totals.sum(axis=-1, keepdims=True)
    return np.divide(totals, whole, out=np.full_like(totals, if_all_zero), where=whole > 0)


# Shared parameters

K = Annotated[
    int | None,
    Field(ge=1, description="Nearest rows to use, with any tied to the last; null means all."),
]
KFraction = Annotated[
    float | None,
    Field(gt=0, le=1, description="A share of the training rows, rounded up, in place of k."),
]
Fuzzifier = Annotated[
    float, Field(gt=1, description="The fuzzifier; nearer 1, the closest rows count for more.")
]
SimilarityName = Annotated[
    Literal["linear", "gaussian"],
    Field(description="How one feature's similarity falls: over its range, or by its variance."),
]
Aggregation = Annotated[
    Literal["min", "product", "lukasiewicz", "mean", "mean-square"],
    Field(description="How the features' similarities combine; the 2008 paper prints min."),
]
DecisionRule = Annotated[
    Literal["mean", "both"],
    Field(
        description="mean: the best mean of the approximations. both: the paper's Fig. 3, the last "
        "class that is at least as high on both."
    ),
]
Categories = Annotated[
    Literal["nominal", "positions"],
    Field(description="Two categories are equal or not; or they are numbers, by their position."),
]
TNorm = Annotated[
    Literal["min", "product", "lukasiewicz"],
    Field(description="The upper approximation's t-norm; it matters only in regression."),
]
Implicator = Annotated[
    Literal["kleene-dienes", "reichenbach", "lukasiewicz"],
    Field(description="The lower approximation's implicator; it matters only in regression."),
]
