"""The FRNN algorithm of Jensen and Cornelis (2008): section 4 and Fig. 3.

1. Find the query's k most similar training rows N (line 1), by the relation R in similarity.py.
2. From N, compute the query's membership of each class's lower and upper approximation. A subclass
   does this, in frnn_frs.py (eq. 4, eq. 5) or frnn_vqrs.py (eq. 6, eq. 7).
3. Choose the class with the best approximations (lines 2 to 7).

Two defaults differ from the paper:

    default                              the paper                 for the paper's, set
    R is the mean of the squared R_a     their minimum (eq. 13)    aggregation="min"
    best mean of the approximations      best on both (Fig. 3)     decision="both"

Under the minimum, one differing category makes R = 0. Section 4 names a single measure, such as
this mean, as a possibility that it does not investigate.

A subclass may override the methods marked "Replaceable", which are not in the paper.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rulekit.evaluation.uncertainty import Bounds
from rulekit.methods.base import is_unchanged
from rulekit.methods.neighbours.base import NeighbourClassifier, as_probabilities, highest_scoring
from rulekit.methods.neighbours.search import Measure, QueryBatch, Space
from rulekit.methods.neighbours.similarity import Similarity
from rulekit.methods.parameters import warn_if_set
from rulekit.methods.saved.base import Answer
from rulekit.rules.rule import TIE


class Approximations(NamedTuple):
    """Each query's membership of the lower and the upper approximation of each class."""

    lower: np.ndarray
    upper: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return (self.lower + self.upper) / 2


class RoughClassifier(NeighbourClassifier):
    """Scores a class by the mean of its lower and upper approximations under a similarity."""

    similarity: str
    aggregation: str
    # The methods that a subclass may replace, and that a model file therefore can't hold.
    prediction_hooks: ClassVar[tuple[str, ...]] = ("column_similarity", "weigh_similarity")

    @abstractmethod
    def _approximations(self, batch: QueryBatch, ks: np.ndarray) -> Approximations:
        """From each query's k nearest neighbours (Fig. 3, line 1)."""

    def _choose(
        self, batch: QueryBatch, approximations: Approximations, scores: np.ndarray
    ) -> np.ndarray:
        """Each query's class: by Fig. 3, lines 2 to 7, or else by its score."""
        # FRNN-OWA, a subclass among the baselines, has no `decision`.
        if getattr(self, "decision", None) == "both":
            return _last_best_on_both(approximations)
        return highest_scoring(batch, scores)

    def _scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        return self._approximations(batch, ks).mean

    def _answers(self, batches: Iterator[QueryBatch], ks: np.ndarray) -> list[Answer]:
        parts = []
        for batch in batches:
            approximations = self._approximations(batch, ks)
            scores = approximations.mean
            probabilities = as_probabilities(scores, self._choose(batch, approximations, scores))
            parts.append(np.stack([probabilities, approximations.lower, approximations.upper], 1))
        answers = []
        for probabilities, lower, upper in np.concatenate(parts, axis=2):  # for each k
            # Not in the paper: `ignorance` is high for a query in no class's upper approximation.
            bounds = Bounds(lower, upper, ignorance=1 - upper.max(axis=1))
            prediction = self.classes_[probabilities.argmax(axis=1)]  # the chosen class
            answers.append(Answer(prediction, probabilities, bounds=bounds))
        return answers

    def approximations(self, X: ArrayLike) -> Approximations:
        """Each query's membership of the lower and the upper approximation of each class."""
        parts = [self._approximations(batch, self._configured_ks()) for batch in self._batches(X)]
        return Approximations(
            lower=np.vstack([part.lower[0] for part in parts]),
            upper=np.vstack([part.upper[0] for part in parts]),
        )

    # The relation R

    def _make_measure(self, space: Space) -> Measure:
        # Hooks are passed on only if a subclass replaces them, since they rule out the fast path.
        weigh = None if is_unchanged(self, "weigh_similarity") else self.weigh_similarity
        if is_unchanged(self, "column_similarity"):
            return Similarity(space, self.similarity, self.aggregation, weigh)
        warn_if_set(self, ["similarity"], "beside your own column_similarity")
        return Similarity(space, self.column_similarity, self.aggregation, weigh)

    def column_similarity(self, gaps: np.ndarray) -> np.ndarray:
        """Replaceable: the similarity, 0 to 1, of two numbers that are `gaps` ranges apart.

        It takes the place of `similarity`.
        """
        return np.maximum(1 - gaps, 0)  # eq. 15

    def weigh_similarity(self, similarities: np.ndarray, column: str) -> np.ndarray:
        """Replaceable: the named column's similarities, 0 to 1, as they enter `aggregation`.

        It is called for numbers and categories alike, and may use what a subclass's `fit` learnt.
        """
        return similarities


def _last_best_on_both(approximations: Approximations) -> np.ndarray:
    """Fig. 3: each class in turn replaces the one held, if neither approximation is lower."""
    *shape, classes = approximations.lower.shape
    best_lower, best_upper = np.zeros(shape), np.zeros(shape)  # line 2: mu_1 and mu_2
    chosen = np.zeros(shape, dtype=np.intp)
    for label in range(classes):  # line 3
        lower, upper = approximations.lower[..., label], approximations.upper[..., label]
        replaces = (lower >= best_lower * (1 - TIE)) & (upper >= best_upper * (1 - TIE))  # line 4
        chosen[replaces] = label  # line 5
        best_lower[replaces], best_upper[replaces] = lower[replaces], upper[replaces]  # line 6
    return chosen  # line 7
