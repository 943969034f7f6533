"""A numeric target from the approximations of each neighbour's own fuzzy class."""

from collections.abc import Iterator

import numpy as np

from rulekit.methods.neighbours.block import Block
from rulekit.methods.neighbours.shells import take
from rulekit.methods.neighbours.similarity import T_NORMS, Connective, similarities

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
