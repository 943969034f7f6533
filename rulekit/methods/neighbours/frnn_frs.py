"""Approximations by an implicator and a t-norm (eq. 4 and 5)."""

from collections.abc import Iterator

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
    RoughClassifier,
    SimilarityName,
    TNorm,
)
from rulekit.methods.neighbours.search import Block, Measure, Space, take
from rulekit.methods.neighbours.similarity import T_NORMS, Connective, Similarity, similarities
from rulekit.methods.parameters import warn_if_set

# A numeric target from the approximations of each neighbour's own fuzzy class.


IMPLICATORS: dict[str, Connective] = {
    "kleene-dienes": lambda a, b: np.maximum(1 - a, b),
    "reichenbach": lambda a, b: 1 - a + a * b,
    "lukasiewicz": lambda a, b: np.minimum(1 - a + b, 1),
}


def forecasts(block: Block, ks: np.ndarray, tnorm: str, implicator: str) -> np.ndarray:
    """Values of k (rising) by queries: the neighbours' targets, weighted."""
    y = block.measure.space.y
    ranking = block.ranking(ks[-1])
    sizes = ranking.sizes(ks)
    used = slice(sizes.max())
    # A fixed order within each shell makes the sums below independent of the other values of k.
    targets = y[ranking.rows_ordered_by(y)[:, used]]
    scaled = (targets - y[0]) / (y[-1] - y[0] or 1)
    similarity = similarities(ranking.distances[:, used])
    steps = _weights(similarity, scaled, ks, sizes, T_NORMS[tnorm], IMPLICATORS[implicator])
    # Offsets from the nearest target return it exactly when all the neighbours agree.
    offsets = targets - targets[:, :1]
    shifts = [_mean(offsets, weights, size) for weights, size in zip(steps, sizes, strict=True)]
    return targets[:, 0] + np.array(shifts)


def _weights(
    similarity: np.ndarray,
    targets: np.ndarray,
    ks: np.ndarray,
    sizes: np.ndarray,
    tnorm: Connective,
    implicator: Connective,
) -> Iterator[np.ndarray]:
    """For each k, queries by places: the mean of eq. 4 and 5, over the neighbours.

    Only the first k neighbours are visited, however large the last shell. Its other rows can't
    raise an upper approximation above a row's own similarity, and bear on a lower one only
    through the extreme targets.
    """
    lower, upper = np.ones_like(similarity), similarity.copy()
    extremes = [pick.accumulate(targets, axis=1) for pick in (np.minimum, np.maximum)]
    for begin, k, size in zip([0, *ks], ks, sizes, strict=False):
        for place in range(begin, k):
            near, alike = similarity[:, place, None], 1 - np.abs(targets - targets[:, place, None])
            np.minimum(lower, implicator(near, alike), out=lower)
            np.maximum(upper, tnorm(near, alike), out=upper)
        for extreme in extremes:
            alike = 1 - np.abs(targets - take(extreme, size[:, None] - 1))
            np.minimum(lower, implicator(similarity[:, k - 1, None], alike), out=lower)
        yield (lower + upper) / 2


def _mean(values: np.ndarray, weights: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Over each query's first `size` places."""
    last = size[:, None] - 1
    # Never 0: the nearest row's upper is at least its R, and its lower at least 1 - R.
    total = take(weights.cumsum(axis=1), last)
    return (take((weights * values).cumsum(axis=1), last) / total)[:, 0]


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
