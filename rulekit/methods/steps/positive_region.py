"""The fuzzy-rough positive region, on which the reduct and the instance selection rest.

A column's similarity is max(0, 1 - gap), and Lukasiewicz's t-norm joins the columns. With crisp
classes, a row's membership of the positive region is then its city-block distance from the
nearest row of another class, or 1 if that is further. So a tree finds it, without a matrix of all
pairs. Two categories lie a whole unit apart or more, which gives Pawlak's region on them.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from rulekit.methods.rough.granules import granule_ids, positive_region
from rulekit.methods.training import Training

# So many rows of other classes, the nearest so far, bound what a further column can do for a row.
RIVALS = 16


def scaled(training: Training, units: np.ndarray) -> np.ndarray:
    """Each numeric column in its unit, and categories as their positions."""
    return training.matrix / np.where(training.nominal, 1, units)


def memberships(points: np.ndarray, y: np.ndarray, at_least: np.ndarray) -> np.ndarray:
    """`at_least` are those under some of the columns; a row that has 1 there needs no search."""
    if (points == points.round()).all():  # categories: two rows are equal, or a whole unit apart
        return positive_region(granule_ids(points), y).astype(float)
    found = at_least.copy()
    for rows, others in _by_class(y, at_least < 1):
        rivals = points[others]
        if points.shape[1] == 1:
            line = np.r_[-np.inf, np.sort(rivals[:, 0]), np.inf]
            above = line.searchsorted(own := points[rows, 0])
            distances = np.minimum(line[above] - own, own - line[above - 1])
        else:
            tree = _tree(rivals[_distinct(rivals)])
            distances = tree.query(points[rows], p=1, distance_upper_bound=1)[0]
        found[rows] = np.minimum(distances, 1)
    return found


def upper_bounds(
    points: np.ndarray, chosen: list[int], y: np.ndarray, region: np.ndarray
) -> np.ndarray:
    """Rows by columns: the most that a membership in `region` can become by adding that column."""
    bounds = np.ones(points.shape)
    for rows, others in _by_class(y, region < 1) if chosen else ():
        others = others[_distinct(points[others][:, chosen])]
        tree, own = _tree(points[others][:, chosen]), points[rows]
        ranks = range(1, min(RIVALS, len(others)) + 1)
        distances, nearest = tree.query(own[:, chosen], ranks, p=1)
        least = bounds[rows]
        for distance, rival in zip(distances.T, nearest.T, strict=True):
            np.minimum(least, distance[:, None] + np.abs(own - points[others[rival]]), out=least)
        bounds[rows] = least
    return bounds


def _by_class(y: np.ndarray, asked: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The `asked` rows of each class, and all rows of the others."""
    for label in np.unique(y[asked]):
        yield np.flatnonzero((y == label) & asked), np.flatnonzero(y != label)


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def _distinct(points: np.ndarray) -> np.ndarray | slice:
    """Many equal points would make one leaf that every query has to read."""
    if len(points) <= 200 or len(np.unique(points[:200].sum(axis=1))) >= 150:
        return slice(None)
    return _first_of_each(points)


def _first_of_each(points: np.ndarray) -> np.ndarray:
    order = np.lexsort(points.T)
    return order[np.r_[True, np.diff(points[order], axis=0).any(axis=1)]]
