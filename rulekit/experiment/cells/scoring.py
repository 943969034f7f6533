"""Asking a fitted estimator about the test rows, and scoring what it says."""

import inspect
import warnings
from dataclasses import astuple, dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.dataset import Dataset, is_nominal
from rulekit.decision import Decision
from rulekit.errors import InputError
from rulekit.evaluation import Predictions
from rulekit.evaluation.scores import all_scores
from rulekit.experiment import metrics
from rulekit.experiment.cells.user_files import UserFunction
from rulekit.methods.base import Answer

# Room for probabilities that were rounded.
_SLACK = 0.01


class Scored(NamedTuple):
    """`prediction` holds labels or numbers; `probabilities` has a column for each category of y."""

    scores: dict[str, float]
    prediction: np.ndarray
    probabilities: np.ndarray | None = None

    def answers(self) -> dict[str, Any]:
        """As JSON's own types."""
        probabilities = None if self.probabilities is None else self.probabilities.tolist()
        return {"prediction": self.prediction.tolist(), "probabilities": probabilities}


@dataclass(frozen=True)
class Scoring:
    """How the answers on one data set are scored.

    `rarer` is the rarer of two classes. With `pooled`, as for leave-one-out, folds are too small
    for most scores, which are computed once from the answers of all folds.
    """

    decision: Decision = field(default_factory=Decision)
    rarer: str | None = None
    own: dict[str, UserFunction] = field(default_factory=dict)
    pooled: bool = False

    @property
    def key(self) -> list[Any]:
        own = {name: function.fingerprint for name, function in self.own.items()}
        return [astuple(self.decision), self.pooled, own]

    def of_answer(self, estimator: Any, answer: Answer, rows: Dataset) -> Scored:
        prediction, y = np.asarray(answer.prediction).ravel(), rows.y
        if len(prediction) != len(y):
            raise InputError(f"predict gave {len(prediction)} answers for {len(y)} rows.")
        probabilities = ranking = None
        if is_nominal(y):
            probabilities, ranking = _probabilities_and_margins(estimator, answer, rows.X, y)
            prediction = self._decided(prediction, probabilities, y.cat.categories.tolist())
            if answer.abstained is not None:
                prediction = np.where(
                    answer.abstained, _wrong_classes(y, probabilities), prediction
                )
        elif not np.isfinite(prediction := prediction.astype(float)).all():
            raise InputError("predict gave a value that is not a finite number.")
        scores = self._built_in_scores(rows, prediction, probabilities, ranking)
        if self.pooled:
            scores = {name: scores[name] for name in scores if name in metrics.OF_EACH_ROW}
        else:
            scores |= self._own_scores(rows, prediction, probabilities)
        return Scored(scores, prediction, probabilities)

    def of_pooled(self, rows: Dataset, answers: list[dict[str, Any]]) -> dict[str, float]:
        """From each fold's `Scored.answers()`, and their rows in the same order."""
        prediction = np.concatenate([part["prediction"] for part in answers])
        parts = [part["probabilities"] for part in answers]
        probabilities = None if None in parts else np.concatenate(parts)
        scores = self._built_in_scores(rows, prediction, probabilities, None)
        return scores | self._own_scores(rows, prediction, probabilities)

    def _built_in_scores(
        self,
        rows: Dataset,
        prediction: np.ndarray,
        probabilities: np.ndarray | None,
        margins: np.ndarray | None,
    ) -> dict[str, float]:
        y, weights = rows.y, np.ones(len(rows.y)) if rows.weights is None else rows.weights
        if is_nominal(y):
            labels = y.cat.categories.tolist()
            positions = y.array.codes.astype(np.intp), _positions(prediction, labels)
            held = Predictions(*positions, weights, tuple(labels), probabilities, margins)
        else:
            held = Predictions(y.to_numpy(), prediction, weights)
        return all_scores(held.at(weights > 0), self.decision, self.rarer)

    def _decided(
        self, prediction: np.ndarray, probabilities: np.ndarray | None, labels: list[str]
    ) -> np.ndarray:
        if self.decision.threshold is None:
            return prediction
        if probabilities is None:
            warnings.warn("it gives no probabilities, so no threshold applies.", stacklevel=2)
            return prediction
        return np.array(labels, dtype=object)[self.decision.choose(probabilities, labels)]

    def _own_scores(
        self, rows: Dataset, prediction: np.ndarray, probabilities: np.ndarray | None
    ) -> dict[str, float]:
        scores, y = {}, rows.y
        for name, own in self.own.items():
            function, more = own.load(), {}
            takes = inspect.signature(function).parameters
            if "sample_weight" in takes:
                more["sample_weight"] = rows.weights
            elif rows.weights is not None:
                warnings.warn(
                    f"{own.name} takes no `sample_weight`, so it ignores the weights.", stacklevel=2
                )
            if "probabilities" in takes:
                if probabilities is None:
                    continue
                more["probabilities"] = pd.DataFrame(probabilities, columns=y.cat.categories)
            actual = np.array(y)
            value = function(actual, prediction.astype(actual.dtype), **more)
            if not isinstance(value, Real | np.bool_):
                raise InputError(f"{own.name} gave {value!r:.40}; a metric returns one number.")
            scores[name] = float(value)
        return scores


def _wrong_classes(y: pd.Series, probabilities: np.ndarray | None) -> np.ndarray:
    """For each row, the most probable class that is not its own."""
    labels = np.array(y.cat.categories, dtype=object)
    is_true_class = y.array.codes[:, None] == np.arange(len(labels))
    ranking = np.where(is_true_class, -1, 0 if probabilities is None else probabilities)
    return labels[ranking.argmax(axis=1)]


def _probabilities_and_margins(
    estimator: Any, answer: Answer, X: pd.DataFrame, y: pd.Series
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Probabilities or else decision values, as rows by classes."""
    if not hasattr(estimator, "classes_"):
        return None, None
    labels = y.cat.categories.tolist()
    columns = _positions(estimator.classes_, labels)
    if answer.probabilities is not None and _are_shares(answer.probabilities, len(y), len(columns)):
        return _spread(answer.probabilities, columns, len(labels)), None
    if hasattr(estimator, "decision_function") and len(columns) > 1:
        margins = np.asarray(estimator.decision_function(X))
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(columns) and not np.isnan(margins).any():
            return None, _spread(margins, columns, len(labels))
    return None, None


def _are_shares(probabilities: Any, rows: int, classes: int) -> bool:
    """Warns if not. The labels can be scored all the same."""
    values = np.asarray(probabilities, dtype=float)
    if values.shape != (rows, classes):
        fault = "does not give a column for each of `classes_`"
    elif not (values.min() > -_SLACK and np.abs(values.sum(axis=1) - 1).max() < _SLACK):
        fault = "gives NaN, or rows that are not shares of 1"
    else:
        return True
    warnings.warn(f"predict_proba {fault}, so its probabilities are not scored.", stacklevel=2)
    return False


def _positions(values: Any, labels: list[str]) -> np.ndarray:
    position = {label: place for place, label in enumerate(labels)}
    try:
        return np.array([position[value] for value in np.asarray(values).tolist()], dtype=np.intp)
    except KeyError as error:
        raise InputError(f"{error} is no class of y; predict must return y's own labels.") from None


def _spread(values: Any, columns: np.ndarray, width: int) -> np.ndarray:
    """Scores for all classes, with 0 for those that the training fold lacked."""
    spread = np.zeros((len(values), width))
    spread[:, columns] = values
    return spread
