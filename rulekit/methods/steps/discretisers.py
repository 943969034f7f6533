"""Steps that cut each numeric column into intervals, by the classes."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.base import ClassifierMixin

from rulekit.methods.rough.discretisation import caim_cuts
from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.base import Step, weights_as_rows, with_columns
from rulekit.rules import Feature
from rulekit.rules.features import as_intervals
from rulekit.rules.numbers import midpoint


class Discretiser(ClassifierMixin, Step):
    """A numeric column that gets no cut is left out."""

    @abstractmethod
    def _cuts_of(self, values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[float]: ...

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        training, self.cuts_ = self._table(rows), {}
        weights = weights_as_rows(training.weights)
        for name in (feature.name for feature in training.features if not feature.nominal):
            values = Feature(name).encode(rows.X[name])
            known = ~np.isnan(values)
            cuts = self._cuts_of(values[known], training.y[known], weights[known])
            self.cuts_[name] = tuple(cuts)
        self.columns_ = [name for name in rows.X if self.cuts_.get(name) != ()]
        return rows._replace(X=self.applied(rows.X))

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy(deep=False)
        for name, cuts in self.cuts_.items():
            X[name] = as_intervals(X[name], cuts)
        return with_columns(X, self.columns_)

    @property
    def cuts(self) -> Mapping[str, tuple[float, ...]]:
        return self.cuts_


class CAIM(Discretiser):
    """Cuts by class-attribute interdependence, into at least an interval for each class."""

    def _cuts_of(self, values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[float]:
        return caim_cuts(values, y, weights)


class MDLP(Discretiser):
    """Cuts where the class entropy falls most, as long as that shortens the description.

    A column that gets no cut is left out.
    """

    def _cuts_of(self, values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[float]:
        distinct, ranks = np.unique(values, return_inverse=True)
        # Edge i lies between distinct values i - 1 and i; row i counts each class below it.
        below = np.zeros((len(distinct) + 1, y.max() + 1))
        np.add.at(below, (ranks + 1, y), weights)
        below = below.cumsum(axis=0)
        edges, spans = [], [(0, len(distinct))]
        while spans:
            start, stop = spans.pop()
            if offset := _accepted_edge(below[start : stop + 1] - below[start]):
                edge = start + offset
                edges.append(edge)
                spans += [(start, edge), (edge, stop)]
        return [midpoint(distinct[edge - 1], distinct[edge]) for edge in sorted(edges)]


def _accepted_edge(below: np.ndarray) -> int | None:
    """The best inner edge of one interval, the lowest on a tie, if it passes the MDL criterion.

    Row i of `below` holds each class's weight below the interval's edge i.
    """
    whole, left = below[-1], below[1:-1]
    if not len(left):
        return None
    right, rows = whole - left, whole.sum()
    after = (left.sum(axis=1) * _entropy(left) + right.sum(axis=1) * _entropy(right)) / rows
    best = int(np.argmax(after <= after.min() + 1e-12))
    parts = np.array([whole, left[best], right[best]])
    classes = np.count_nonzero(parts, axis=1)
    # Fayyad and Irani (1993). The exponent is capped where a float would overflow.
    delta = np.log2(3.0 ** min(classes[0], 600) - 2) - (classes * _entropy(parts)) @ [1, -1, -1]
    least_gain = (np.log2(max(rows - 1, 1)) + delta) / rows
    return best + 1 if _entropy(whole) - after[best] > least_gain else None


def _entropy(counts: np.ndarray) -> np.ndarray:
    return entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / np.log(2)
