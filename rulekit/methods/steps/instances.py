"""Fuzzy-rough instance selection: FRIS-I of Jensen and Cornelis (2010)."""

from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.base import ClassifierMixin

from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.base import Step, subset
from rulekit.methods.steps.positive_region import memberships, scaled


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
