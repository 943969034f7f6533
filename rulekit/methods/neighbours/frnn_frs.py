"""FRNN-FRS: fuzzy-rough nearest neighbours with an implicator I and a t-norm T.

This follows sections 2 and 4 of Jensen and Cornelis (2008):

1. Find the query's k most similar training rows N, by the relation R (eq. 13, in similarity.py).
2. A class C's lower approximation is the least I(R, C(x)) over the rows x in N (eq. 4).
3. Its upper approximation is the greatest T(R, C(x)) (eq. 5).
4. The class with the best approximations wins (Fig. 3, in frnn.py).

By default steps 1 and 4 differ from the paper; frnn.py says how.

The regressor, below the classifier, is from Jensen and Cornelis (2011). The paper of 2008 only
proposes it (section 6), but the equation numbers are still that paper's.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sklearn.base import RegressorMixin

from rulekit.methods.base import Answer
from rulekit.methods.neighbours.base import (
    Aggregation,
    Categories,
    DecisionRule,
    Implicator,
    K,
    KFraction,
    NeighbourEstimator,
    SimilarityName,
    TNorm,
)
from rulekit.methods.neighbours.frnn import Approximations, RoughClassifier
from rulekit.methods.neighbours.search import Measure, QueryBatch, Space, take_per_row
from rulekit.methods.neighbours.similarity import T_NORMS, Connective, Similarity, as_similarities
from rulekit.methods.parameters import warn_if_set


class FRSClassifier(RoughClassifier):
    """Fuzzy-rough nearest neighbours; in effect 1-NN.

    A class's upper approximation is the highest similarity in it, and its lower is 1 minus the
    highest outside it, so the nearest row decides for every k, t-norm and implicator. The best
    mean of the two wins; of tied classes, the one with most rows at the highest similarity, then at
    the next, and so on. For the paper's method, set aggregation=min (eq. 13) and decision=both
    (Fig. 3).
    """

    k: K = None
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean-square"
    tnorm: TNorm = "min"
    implicator: Implicator = "kleene-dienes"
    decision: DecisionRule = "mean"
    categories: Categories = "nominal"

    def _make_measure(self, space: Space) -> Measure:
        warn_if_set(
            self,
            ["tnorm", "implicator"],
            "on crisp classes (`aggregation` is what joins the columns)",
        )
        return super()._make_measure(space)

    def _approximations(self, batch: QueryBatch, ks: np.ndarray) -> Approximations:
        """Eq. 4 and eq. 5 for crisp classes, where C(x) is 1 or 0.

        Every t-norm has T(R, 1) = R and T(R, 0) = 0, so only the rows inside a class bear on its
        upper approximation. Every implicator on offer has I(R, 1) = 1 and I(R, 0) = 1 - R, so
        only the rows outside it bear on its lower one.
        """
        # A distance is 1 - R, so a class's least distance gives its highest R.
        highest_inside = as_similarities(batch.min_distance_per_class(ks, if_none=1.0))
        highest_outside = _max_of_other_classes(highest_inside)
        return Approximations(
            lower=1 - highest_outside,  # eq. 4
            upper=highest_inside,  # eq. 5
        )


def _max_of_other_classes(values: np.ndarray) -> np.ndarray:
    """For each class (the last axis), the highest value of any other class, or 0 if it is alone."""
    best = values.max(axis=2, keepdims=True)
    is_best = np.arange(values.shape[2]) == values.argmax(axis=2, keepdims=True)
    second_best = np.where(is_best, 0, values).max(axis=2, keepdims=True)
    return np.where(is_best, second_best, best)


# Regression. Each neighbour z stands for a fuzzy class: the rows whose target is like z's.

IMPLICATORS: dict[str, Connective] = {
    "kleene-dienes": lambda a, b: np.maximum(1 - a, b),
    "reichenbach": lambda a, b: 1 - a + a * b,
    "lukasiewicz": lambda a, b: np.minimum(1 - a + b, 1),
}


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

    def _make_measure(self, space: Space) -> Measure:
        return Similarity(space, self.similarity, self.aggregation)

    def _answers(self, batches: Iterator[QueryBatch], ks: np.ndarray) -> list[Answer]:
        predictions = np.hstack([self._predictions(batch, ks) for batch in batches])
        return [Answer(prediction) for prediction in predictions]

    def _predictions(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """Values of k by queries: the weighted mean of the neighbours' targets."""
        y = batch.measure.space.y  # in rising order
        ranking = batch.ranking(ks[-1])
        counts = ranking.neighbour_counts(ks)
        used = slice(counts.max())
        # A fixed order within each shell makes the sums below independent of the other values of k.
        targets = y[ranking.rows_with_ties_sorted_by(y)[:, used]]
        scaled_targets = (targets - y[0]) / (y[-1] - y[0] or 1)
        similarity = as_similarities(ranking.distances[:, used])
        weights_for_each_k = self._neighbour_weights(similarity, scaled_targets, ks, counts)
        # Averaging offsets from the nearest target returns it exactly if all the neighbours agree.
        offsets = targets - targets[:, :1]
        mean_offsets = [
            _weighted_mean_of_first(count, offsets, weights)
            for count, weights in zip(counts, weights_for_each_k, strict=True)
        ]
        return targets[:, 0] + np.array(mean_offsets)

    def _neighbour_weights(
        self, similarity: np.ndarray, targets: np.ndarray, ks: np.ndarray, counts: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each k, queries by neighbours: the mean of the approximations of each one's class.

        A row x belongs to neighbour z's fuzzy class to the degree 1 - |target(x) - target(z)|.

        Only the first k rows are visited, however many more are tied with the k-th. Those can't
        raise an upper approximation above z's similarity to the query, where it starts. They bear
        on a lower one only through the least and the greatest target.
        """
        tnorm, implicator = T_NORMS[self.tnorm], IMPLICATORS[self.implicator]
        lower, upper = np.ones_like(similarity), similarity.copy()
        least_so_far = np.minimum.accumulate(targets, axis=1)
        greatest_so_far = np.maximum.accumulate(targets, axis=1)
        for (previous_k, k), count in zip(pairwise([0, *ks]), counts, strict=True):
            for x in range(previous_k, k):
                relation = similarity[:, x, None]
                membership = 1 - np.abs(targets - targets[:, x, None])
                np.minimum(lower, implicator(relation, membership), out=lower)  # eq. 4
                np.maximum(upper, tnorm(relation, membership), out=upper)  # eq. 5
            # Eq. 4 for the further rows that are tied with the k-th.
            for extreme in (least_so_far, greatest_so_far):
                membership = 1 - np.abs(targets - take_per_row(extreme, count[:, None] - 1))
                np.minimum(lower, implicator(similarity[:, k - 1, None], membership), out=lower)
            yield (lower + upper) / 2


def _weighted_mean_of_first(
    count: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each query, the weighted mean of its first `count` values."""
    last = count[:, None] - 1
    # Never 0: the nearest row's upper approximation is at least its R, and its lower 1 - R.
    total_weight = take_per_row(weights.cumsum(axis=1), last)
    weighted_sum = take_per_row((weights * values).cumsum(axis=1), last)
    return (weighted_sum / total_weight)[:, 0]
