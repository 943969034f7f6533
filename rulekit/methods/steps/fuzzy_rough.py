"""Two steps on the fuzzy-rough positive region: a reduct, and an instance selection.

`QuickReduct` is from Jensen and Shen (2009), and `InstanceSelection` is FRIS-I of Jensen and
Cornelis (2010).

A column's similarity is max(0, 1 - gap), and Lukasiewicz's t-norm joins the columns. With crisp
classes, a row's membership of the positive region is then its city-block distance from the
nearest row of another class, or 1 if that is further. So a k-d tree finds it, without a matrix of
all pairs. Two categories lie at least a unit apart, which gives Pawlak's region on them.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.spatial import KDTree
from sklearn.base import ClassifierMixin

from rulekit.methods.rough.approximations import granule_ids, positive_region
from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.base import Step, subset, weights_as_rows, with_columns
from rulekit.methods.training import Training

_TIE = 1e-9


class QuickReduct(ClassifierMixin, Step):
    """Keeps a few columns that tell the classes apart as well as all do.

    It adds the column that raises the dependency most, the first on a tie. That is rough on
    categories, and fuzzy-rough on numbers, which are alike within a standard deviation.
    """

    max_columns: Annotated[int | None, Field(ge=1, description="Stop at this many.")] = None
    dependency: Annotated[
        float, Field(gt=0, le=1, description="Stop at this share of all columns' dependency.")
    ] = 1.0

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        training = self._table(rows)
        weights = weights_as_rows(training.weights)
        chosen: list[int] = []
        self.dependencies_: list[float] = []
        if training.features and len(training.classes) > 1:
            points = scaled(training, _standard_deviations(training.matrix, weights))
            chosen = self._reduct(points, training.y, weights / weights.sum())
        self.columns_ = [training.features[column].name for column in sorted(chosen)]
        return rows._replace(X=self.applied(rows.X))

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        return with_columns(X, self.columns_)

    def _reduct(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[int]:
        nothing = region = np.zeros(len(y))
        goal = self.dependency * weights @ memberships(points, y, nothing) - _TIE
        chosen: list[int] = []
        without_gain = []
        while weights @ region < goal and len(chosen) != self.max_columns:
            before = region
            added, region = _best_addition(points, chosen, y, weights, before)
            best = weights @ region
            chosen.append(added)
            self.dependencies_.append(float(best))
            # The paper stops where no single column helps, which may be far from a reduct.
            # So go on, and try afterwards to remove the columns that gained nothing.
            if best <= weights @ before + _TIE:
                without_gain.append(added)
        for column in without_gain:
            rest = [other for other in chosen if other != column]
            if rest and weights @ memberships(points[:, rest], y, nothing) >= goal:
                chosen = rest
        return chosen


def _standard_deviations(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    squares = (matrix - np.average(matrix, axis=0, weights=weights)) ** 2
    return np.sqrt(weights @ squares / max(weights.sum() - 1, 1))


def _best_addition(
    points: np.ndarray, chosen: list[int], y: np.ndarray, weights: np.ndarray, region: np.ndarray
) -> tuple[int, np.ndarray]:
    """The column that raises the dependency most, and the positive region with it.

    A column whose upper bound is below the best so far is never searched.
    """
    bounds = weights @ upper_bounds(points, chosen, y, region)
    bounds[chosen] = -np.inf
    best, tied = 0.0, {}
    for column in np.argsort(-bounds, kind="stable").tolist():
        if bounds[column] < best - _TIE:
            break
        tied[column] = memberships(points[:, [*chosen, column]], y, region)
        best = max(best, weights @ tied[column])
        tied = {other: wider for other, wider in tied.items() if weights @ wider >= best - _TIE}
    return min(tied), tied[min(tied)]


class InstanceSelection(ClassifierMixin, Step):
    """Drops the training rows that are like a row of another class.

    Those are the rows outside the fuzzy-rough positive region. A class that would lose all its
    rows keeps its best ones.
    """

    changes_rows = True

    granularity: Annotated[
        float,
        Field(gt=0, le=1e6, description="Alpha: numbers are alike within 1/alpha of their range."),
    ] = 5.0
    threshold: Annotated[
        float, Field(gt=0, le=1, description="Tau: the least membership of the positive region.")
    ] = 1.0

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        training = self._table(rows)
        y, self.memberships_ = training.y, np.ones(len(training.y))
        if training.features and len(training.classes) > 1:
            points = scaled(training, np.ptp(training.matrix, axis=0) / self.granularity)
            self.memberships_ = memberships(points, y, np.zeros(len(y)))
        best = np.zeros(len(training.classes))
        np.maximum.at(best, y, self.memberships_)
        least = np.minimum(best, self.threshold)[y] - 1e-9
        return subset(rows, np.flatnonzero(self.memberships_ >= least))


# The fuzzy-rough positive region

# `upper_bounds` compares each row with this many of its nearest rows of other classes.
RIVALS = 16


def scaled(training: Training, units: np.ndarray) -> np.ndarray:
    """Each numeric column in its unit, and categories as their positions."""
    return training.matrix / np.where(training.nominal, 1, units)


def memberships(points: np.ndarray, y: np.ndarray, at_least: np.ndarray) -> np.ndarray:
    """Each row's membership of the positive region, under the columns of `points`.

    `at_least` holds those under a subset of the columns. A row that has 1 there needs no search.
    """
    if (points == points.round()).all():  # categories: two rows are equal, or a whole unit apart
        return positive_region(granule_ids(points), y).astype(float)
    found = at_least.copy()
    for rows, others in _by_class(y, at_least < 1):
        rivals = points[others]
        if points.shape[1] == 1:
            line = np.r_[-np.inf, np.sort(rivals[:, 0]), np.inf]
            values = points[rows, 0]
            above = line.searchsorted(values)
            distances = np.minimum(line[above] - values, values - line[above - 1])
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
    if not chosen:
        return bounds
    for rows, others in _by_class(y, region < 1):
        others = others[_distinct(points[others][:, chosen])]
        tree, queries = _tree(points[others][:, chosen]), points[rows]
        ranks = range(1, min(RIVALS, len(others)) + 1)
        distances, nearest = tree.query(queries[:, chosen], ranks, p=1)
        least = bounds[rows]
        for distance, rival in zip(distances.T, nearest.T, strict=True):
            np.minimum(
                least, distance[:, None] + np.abs(queries - points[others[rival]]), out=least
            )
        bounds[rows] = least
    return bounds


def _by_class(y: np.ndarray, asked: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The `asked` rows of each class, and all rows of the others."""
    for label in np.unique(y[asked]):
        yield np.flatnonzero((y == label) & asked), np.flatnonzero(y != label)


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def _distinct(points: np.ndarray) -> np.ndarray | slice:
    """Which points to put in a tree: one of each, if a sample shows many repeats.

    Many equal points would make one leaf that every query has to read.
    """
    if len(points) <= 200 or len(np.unique(points[:200].sum(axis=1))) >= 150:
        return slice(None)
    return _first_of_each(points)


def _first_of_each(points: np.ndarray) -> np.ndarray:
    order = np.lexsort(points.T)
    return order[np.r_[True, np.diff(points[order], axis=0).any(axis=1)]]
