"""What the estimators share: the fit, sweeps over k, and the choice of a class."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.evaluation.uncertainty import Bounds
from rulekit.methods.base import OwnEstimator, ProbabilityClassifier, is_unchanged
from rulekit.methods.neighbours.search import Block, Measure, Space, blocks
from rulekit.methods.neighbours.similarity import Similarity
from rulekit.methods.parameters import converted, declared_parameters, warn_if_set
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.neighbours import SavedNeighbours
from rulekit.rules.rule import TIE, break_ties


class Approximations(NamedTuple):
    """Queries by classes."""

    lower: np.ndarray
    upper: np.ndarray


class NeighbourEstimator(OwnEstimator):
    least_spread = 0.02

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
        # A query's missing cells are left out, so only `Space` fills any: those of training.
        as_numbers = getattr(self, "categories", None) == "positions"
        training = self._training(X, y, fill=None, unseen_is_missing=as_numbers)
        self._measure = self._measure_in(Space(training, categories_are_numbers=as_numbers))
        self._own_ks()  # Refuses too many neighbours now, and not at the first prediction.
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
        work = self._blocks(X)
        values = [converted(type(self), parameter, value) for value in values]
        counts = [
            self._count(v, None) if parameter == "k" else self._count(self.k, v) for v in values
        ]
        ks, steps = np.unique(counts, return_inverse=True)
        answers = self._answers(work, ks) if counts else []
        return [answers[step] for step in steps]

    def neighbours(self, X: ArrayLike, count: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest training rows, as positions, and a similarity in [0, 1] for each.

        There are `count` of them, whatever `k` is. Equally near ones come in table order.
        """
        if count < 1:
            raise InputError(f"count can't be {count!r}; it should be at least 1.")
        rows, distances = [], []
        for block in self._blocks(X):
            positions = block.measure.space.positions
            ranking = block.ranking(min(count, len(positions)))
            rows.append(positions[ranking.rows_ordered_by(positions)[:, :count]])
            distances.append(ranking.distances[:, :count].copy())
        return np.vstack(rows), self._measure.similarities(np.vstack(distances))

    @abstractmethod
    def _measure_in(self, space: Space) -> Measure: ...

    @abstractmethod
    def _answers(self, work: Iterator[Block], ks: np.ndarray) -> list[Answer]:
        """An answer for each of `ks`, which rise and are at most the number of rows."""

    def _blocks(self, X: ArrayLike) -> Iterator[Block]:
        matrix = self._encoded(X)
        return blocks(self._measure, self._measure.space.place(matrix))

    def _count(self, k: int | None, fraction: float | None) -> int:
        rows = len(self._measure.space)
        # In floats, 25 rows times 0.28 come to a little over 7.
        count = math.ceil(rows * fraction * (1 - 1e-9)) if fraction else min(k or rows, rows)
        if count > self._most_neighbours:
            limit = f"{self._most_neighbours:,}"
            raise InputError(f"{count:,} neighbours would take too long; set k to {limit} or less.")
        return count

    def _own_ks(self) -> np.ndarray:
        return np.array([self._count(self.k, self.k_fraction)])


class NeighbourClassifier(ProbabilityClassifier, NeighbourEstimator):
    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """Queries by classes: the method's own scores, which need not add up to 1."""
        return np.vstack([self._scores(block, self._own_ks())[0] for block in self._blocks(X)])

    @abstractmethod
    def _scores(self, block: Block, ks: np.ndarray) -> np.ndarray:
        """Values of k by queries by classes."""

    def _support(self, block: Block, ks: np.ndarray) -> np.ndarray:
        """The scores, times any factor that is the same for all classes."""
        return self._scores(block, ks)

    def _probabilities(self, block: Block, ks: np.ndarray) -> np.ndarray:
        support = self._support(block, ks)
        return _favouring(_best_class(block, support), support)

    def _answers(self, work: Iterator[Block], ks: np.ndarray) -> list[Answer]:
        parts = [self._probabilities(block, ks) for block in work]
        return [
            Answer(self.classes_[probabilities.argmax(axis=1)], probabilities)
            for probabilities in np.concatenate(parts, axis=1)
        ]


class RoughClassifier(NeighbourClassifier):
    """Scores a class by the mean of its lower and upper approximations under a similarity."""

    similarity: str
    aggregation: str
    # The parts that a variant may replace, and that a model file therefore can't hold.
    prediction_hooks: ClassVar[tuple[str, ...]] = ("column_similarity", "weigh_similarity")

    def column_similarity(self, gaps: np.ndarray) -> np.ndarray:
        """Replaceable: from how far apart two numbers are, in ranges of their column, to 0 to 1.

        It takes the place of `similarity`.
        """
        return np.maximum(1 - gaps, 0)

    def weigh_similarity(self, similarities: np.ndarray, column: str) -> np.ndarray:
        """Replaceable: the named column's similarities, 0 to 1, as they enter `aggregation`.

        It is called for numbers and categories alike, and may use what a subclass's `fit` learnt.
        """
        return similarities

    def approximations(self, X: ArrayLike) -> Approximations:
        """Each query's membership of the lower and the upper approximation of each class."""
        parts = [self._approximations(block, self._own_ks()) for block in self._blocks(X)]
        return Approximations(*np.concatenate(parts, axis=2)[:, 0])

    @abstractmethod
    def _approximations(self, block: Block, ks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper, each values of k by queries by classes."""

    def _measure_in(self, space: Space) -> Measure:
        of_gaps = None if is_unchanged(self, "column_similarity") else self.column_similarity
        if of_gaps:
            warn_if_set(self, ["similarity"], "beside your own column_similarity")
        weigh = None if is_unchanged(self, "weigh_similarity") else self.weigh_similarity
        return Similarity(space, of_gaps or self.similarity, self.aggregation, weigh)

    def _scores(self, block: Block, ks: np.ndarray) -> np.ndarray:
        lower, upper = self._approximations(block, ks)
        return (lower + upper) / 2

    def _answers(self, work: Iterator[Block], ks: np.ndarray) -> list[Answer]:
        parts = [self._probabilities_and_approximations(block, ks) for block in work]
        answers = []
        for probabilities, lower, upper in zip(*np.concatenate(parts, axis=2), strict=True):
            bounds = Bounds(lower, upper, ignorance=1 - upper.max(axis=1))
            prediction = self.classes_[probabilities.argmax(axis=1)]
            answers.append(Answer(prediction, probabilities, bounds=bounds))
        return answers

    def _probabilities_and_approximations(self, block: Block, ks: np.ndarray) -> np.ndarray:
        lower, upper = self._approximations(block, ks)
        support = (lower + upper) / 2
        if getattr(self, "decision", None) == "both":
            chosen = _last_best_on_both(lower, upper)
        else:
            chosen = _best_class(block, support)
        return np.stack([_favouring(chosen, support), lower, upper])


def shares(totals: np.ndarray, empty: float) -> np.ndarray:
    """Each class's part of the sum over the classes, or `empty` where that sum is 0."""
    whole = totals.sum(axis=-1, keepdims=True)
    return np.divide(totals, whole, out=np.full_like(totals, empty), where=whole > 0)


def _last_best_on_both(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Fig. 3: each class in turn replaces the one held, if neither approximation is lower."""
    chosen, held = np.zeros(lower.shape[:2], dtype=np.intp), np.zeros((2, *lower.shape[:2]))
    for label in range(lower.shape[2]):
        own = np.stack([lower[..., label], upper[..., label]])
        replaces = (own >= held * (1 - TIE)).all(axis=0)
        chosen[replaces], held[:, replaces] = label, own[:, replaces]
    return chosen


def _best_class(block: Block, support: np.ndarray) -> np.ndarray:
    """Of tied classes, the one with most rows in the nearest shell, then in the next."""
    classes = support.shape[2]
    tied = support >= support.max(axis=2, keepdims=True) * (1 - TIE)
    chosen = tied.argmax(axis=2)
    unclear = np.flatnonzero((tied.sum(axis=2) > 1).any(axis=0))
    if len(unclear):
        precedence = block.class_precedence(unclear)
        chosen[:, unclear] = np.where(tied[:, unclear], precedence, classes).argmin(axis=2)
    return chosen


def _favouring(chosen: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The shares of the support, with the chosen class made the largest."""
    classes = support.shape[2]
    probabilities = shares(support, 1 / classes).reshape(-1, classes)
    return break_ties(probabilities, chosen.ravel()).reshape(support.shape)


# The parameters that the nearest-neighbour methods share.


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
