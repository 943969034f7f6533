"""QuickReduct (Jensen and Shen 2009)."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.base import ClassifierMixin

from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.base import Step, in_rows, with_columns
from rulekit.methods.steps.positive_region import memberships, scaled, upper_bounds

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
        weights = in_rows(training.weights)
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
        idle = []
        while weights @ region < goal and len(chosen) != self.max_columns:
            before = region
            added, region = _best_addition(points, chosen, y, weights, before)
            best = weights @ region
            chosen.append(added)
            self.dependencies_.append(float(best))
            # The paper stops where no single column helps, which may be far from a reduct.
            idle += [added] * bool(best <= weights @ before + _TIE)
        for column in idle:
            rest = [own for own in chosen if own != column]
            if rest and weights @ memberships(points[:, rest], y, nothing) >= goal:
                chosen = rest
        return chosen


def _standard_deviations(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    squares = (matrix - np.average(matrix, axis=0, weights=weights)) ** 2
    return np.sqrt(weights @ squares / max(weights.sum() - 1, 1))


def _best_addition(
    points: np.ndarray, chosen: list[int], y: np.ndarray, weights: np.ndarray, region: np.ndarray
) -> tuple[int, np.ndarray]:
    """The column, and the region with it. One whose bound is below the best is never searched."""
    bounds = weights @ upper_bounds(points, chosen, y, region)
    bounds[chosen] = -np.inf
    best, tied = 0.0, {}
    for column in np.argsort(-bounds, kind="stable").tolist():
        if bounds[column] < best - _TIE:
            break
        tied[column] = memberships(points[:, [*chosen, column]], y, region)
        best = max(best, weights @ tied[column])
        tied = {own: wider for own, wider in tied.items() if weights @ wider >= best - _TIE}
    return min(tied), tied[min(tied)]
