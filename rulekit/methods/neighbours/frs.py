"""Approximations by an implicator and a t-norm (eq. 4 and 5)."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import RegressorMixin

from rulekit.methods.base import Answer
from rulekit.methods.neighbours.base import NeighbourEstimator, RoughClassifier
from rulekit.methods.neighbours.block import Block, Measure
from rulekit.methods.neighbours.parameters import (
    Aggregation,
    Categories,
    DecisionRule,
    Implicator,
    K,
    KFraction,
    SimilarityName,
    TNorm,
)
from rulekit.methods.neighbours.regression import forecasts
from rulekit.methods.neighbours.similarity import Similarity, similarities
from rulekit.methods.neighbours.space import Space
from rulekit.methods.parameters import warn_if_set


class FRSClassifier(RoughClassifier):
    """Fuzzy-rough nearest neighbours; in effect 1-NN.

    A class's upper approximation is the highest similarity in it, and its lower is 1 minus the
    highest outside it, so the nearest row decides for every k, t-norm and implicator. The best
    mean of the two wins; of tied classes, the one with most rows at the highest similarity, then at
    the next, and so on. The paper has neither this nor the default aggregation: for its method, set
    aggregation=min and decision=both.
    """

    k: K = None
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean-square"
    tnorm: TNorm = "min"
    implicator: Implicator = "kleene-dienes"
    decision: DecisionRule = "mean"
    categories: Categories = "nominal"

    def _measure_in(self, space: Space) -> Measure:
        warn_if_set(
            self,
            ["tnorm", "implicator"],
            "on crisp classes (`aggregation` is what joins the columns)",
        )
        return super()._measure_in(space)

    def _approximations(self, block: Block, ks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # On crisp classes, every T(R, 1) is R and every I(R, 0) is 1 - R.
        upper = similarities(block.per_class(ks, np.asarray, np.minimum, empty=1.0))
        best = upper.max(axis=2, keepdims=True)
        leads = np.arange(upper.shape[2]) == upper.argmax(axis=2, keepdims=True)
        runner_up = np.where(leads, 0, upper).max(axis=2, keepdims=True)
        return 1 - np.where(leads, runner_up, best), upper


class FRSRegressor(RegressorMixin, NeighbourEstimator):
    """Fuzzy-rough nearest neighbours for a numeric target.

    Predicts a weighted mean of the k nearest targets. A neighbour's weight is the mean of the lower
    and upper approximations of the rows whose targets are like its own. Rows as near as the k-th
    all count. A query's time grows with the square of k.
    """

    _most_neighbours = 5_000

    k: K = 10
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean-square"
    tnorm: TNorm = "min"
    implicator: Implicator = "kleene-dienes"

    def _measure_in(self, space: Space) -> Measure:
        return Similarity(space, self.similarity, self.aggregation)

    def _answers(self, work: Iterator[Block], ks: np.ndarray) -> list[Answer]:
        parts = [forecasts(block, ks, self.tnorm, self.implicator) for block in work]
        return [Answer(prediction) for prediction in np.hstack(parts)]
