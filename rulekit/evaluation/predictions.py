"""A model's answers beside the true outcomes: what every figure is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd


class Ranking(NamedTuple):
    """How well a score puts the positive rows first. Tied rows share their places.

    For each distinct score, from the highest down, it has the weight of the positive rows and that
    of the negative rows.
    """

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Self:
        _, level = np.unique(-scores, return_inverse=True)
        return cls(np.bincount(level, weights * positive), np.bincount(level, weights * ~positive))

    @property
    def auc(self) -> float:
        """NaN unless there are rows of both kinds."""
        if not (self.positives.any() and self.negatives.any()):
            return np.nan
        ahead = self.positives.cumsum() - self.positives / 2
        return float(ahead @ self.negatives / self.positives.sum() / self.negatives.sum())

    @property
    def average_precision(self) -> float:
        precision = self.positives.cumsum() / (self.positives + self.negatives).cumsum()
        return float(np.average(precision, weights=self.positives))

    def gains(self, shares: np.ndarray) -> np.ndarray:
        """The share of the positives that lie in each of these shares of the rows, from the top."""
        taken = np.append(0, (self.positives + self.negatives).cumsum())
        found = np.append(0, self.positives.cumsum())
        return np.interp(shares, taken / taken[-1], found / found[-1])


class Detection(NamedTuple):
    """The confusion matrix of one class against the rest, as sums of row weights."""

    hits: float
    misses: float
    false_alarms: float
    rejections: float

    @property
    def present(self) -> float:
        return self.hits + self.misses

    @property
    def flagged(self) -> float:
        return self.hits + self.false_alarms

    @property
    def total(self) -> float:
        return sum(self)

    def costs(self, miss_cost: float) -> tuple[float, float, float]:
        """The costs, in false alarms, of these answers, of flagging no row and of flagging all."""
        of_answers = miss_cost * self.misses + self.false_alarms
        return of_answers, miss_cost * self.present, self.false_alarms + self.rejections


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for some rows, with the true outcomes and the rows' weights.

    `outcomes` and `predicted` are positions in `classes`, or numbers. Weights are above 0.
    `probabilities` is rows by classes. Without them, `margins` of the same shape rank the rows.

    `folds` tells the rows of different models apart. Two models' probabilities are on different
    scales, so rows are only ever ranked within their fold.
    """

    outcomes: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    classes: tuple[str, ...] = ()
    probabilities: np.ndarray | None = None
    margins: np.ndarray | None = None
    folds: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.outcomes)

    @classmethod
    def of_folds(cls, folds: Sequence[Self]) -> Self:
        """The rows of all the folds together, each marked with its fold."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(fold, name) for fold in folds])
            for name in folds[0]._arrays()
        }
        joined["folds"] = np.repeat(np.arange(len(folds)), [len(fold) for fold in folds])
        return replace(folds[0], **joined)

    def at(self, rows: np.ndarray) -> Self:
        """Only the rows of a mask or of some positions, such as a group or a bootstrap sample."""
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    def rows_by_fold(self) -> list[Any]:
        if self.folds is None:
            return [slice(None)]
        return [self.folds == fold for fold in np.unique(self.folds)]

    def is_class(self, label: str) -> np.ndarray:
        return self.outcomes == self.classes.index(label)

    def risk(self, label: str) -> np.ndarray:
        """Each row's probability of this class."""
        assert self.probabilities is not None
        return self.probabilities[:, self.classes.index(label)]

    def detection(self, label: str) -> Detection:
        quadrant = 2 * (self.predicted != self.classes.index(label)) + ~self.is_class(label)
        hits, false_alarms, misses, rejections = np.bincount(quadrant, self.weights, 4).tolist()
        return Detection(hits, misses, false_alarms, rejections)

    def rankings(self, label: str) -> list[Ranking]:
        """One for each fold that has the class. Empty if nothing ranks the rows."""
        scores = self.margins if self.probabilities is None else self.probabilities
        if scores is None:
            return []
        class_scores, positive = scores[:, self.classes.index(label)], self.is_class(label)
        folds = (rows for rows in self.rows_by_fold() if positive[rows].any())
        return [
            Ranking.of(class_scores[rows], positive[rows], self.weights[rows]) for rows in folds
        ]

    def confusion(self) -> pd.DataFrame:
        """Weights, true classes by predicted ones, of the classes that either side has."""
        used = np.union1d(pd.unique(self.outcomes), pd.unique(self.predicted))
        pairs = used.searchsorted(self.outcomes) * len(used) + used.searchsorted(self.predicted)
        sums = np.bincount(pairs, self.weights, len(used) ** 2).reshape(len(used), -1)
        labels = [self.classes[place] for place in used]
        return pd.DataFrame(sums, labels, labels)

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
