"""Asking a fitted estimator about the test rows, and scoring what it says."""

import inspect
import warnings
from dataclasses import astuple, dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.dataset import is_nominal
from rulekit.decision import Decision
from rulekit.errors import InputError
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


def ask(estimator: Any, X: pd.DataFrame) -> Answer:
    if hasattr(estimator, "answer"):
        return estimator.answer(X)
    prediction = estimator.predict(X)
    probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
    return Answer(prediction, probabilities)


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

    def of_answer(self, estimator: Any, answer: Answer, X: pd.DataFrame, y: pd.Series) -> Scored:
        prediction = np.asarray(answer.prediction).ravel()
        if len(prediction) != len(y):
            raise InputError(f"predict gave {len(prediction)} answers for {len(y)} rows.")
        probabilities = ranking = None
        if is_nominal(y):
            probabilities, ranking = _probabilities_and_ranking(estimator, answer, X, y)
            prediction = self._decided(prediction, probabilities, y.cat.categories.tolist())
        elif not np.isfinite(prediction := prediction.astype(float)).all():
            raise InputError("predict gave a value that is not a finite number.")
        scores = _built_in_scores(self, y, prediction, probabilities, ranking)
        if self.pooled:
            scores = {name: scores[name] for name in scores if name in metrics.OF_EACH_ROW}
        else:
            scores |= self._own_scores(y, prediction, probabilities)
        return Scored(scores, prediction, probabilities)

    def of_pooled(self, y: pd.Series, answers: list[dict[str, Any]]) -> dict[str, float]:
        """From each fold's `Scored.answers()`. `y` has their rows, in the same order."""
        prediction = np.concatenate([part["prediction"] for part in answers])
        parts = [part["probabilities"] for part in answers]
        probabilities = None if None in parts else np.concatenate(parts)
        scores = _built_in_scores(self, y, prediction, probabilities, probabilities)
        return scores | self._own_scores(y, prediction, probabilities)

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
        self, y: pd.Series, prediction: np.ndarray, probabilities: np.ndarray | None
    ) -> dict[str, float]:
        scores = {}
        for name, own in self.own.items():
            function, more = own.load(), {}
            if "probabilities" in inspect.signature(function).parameters:
                if probabilities is None:
                    continue
                more["probabilities"] = pd.DataFrame(probabilities, columns=y.cat.categories)
            actual = np.array(y)
            value = function(actual, prediction.astype(actual.dtype), **more)
            if not isinstance(value, Real | np.bool_):
                raise InputError(f"{own.name} gave {value!r:.40}; a metric returns one number.")
            scores[name] = float(value)
        return scores


def _built_in_scores(
    scoring: Scoring,
    y: pd.Series,
    prediction: np.ndarray,
    probabilities: np.ndarray | None,
    ranking: np.ndarray | None,
) -> dict[str, float]:
    if not is_nominal(y):
        return metrics.regression_scores(y.to_numpy(), prediction)
    labels, truth = y.cat.categories.tolist(), y.array.codes.astype(np.intp)
    predicted = _positions(prediction, labels)
    scores = metrics.label_scores(truth, predicted, len(labels))
    if (positive := scoring.decision.positive) is not None:
        actual, claimed = (codes == labels.index(positive) for codes in (truth, predicted))
        scores |= metrics.class_scores(actual, claimed)
        if miss_cost := scoring.decision.cost_ratio:
            scores["cost"] = metrics.cost(actual, claimed, miss_cost)
    if ranking is not None:
        sought = positive or scoring.rarer
        only = labels.index(sought) if sought else None
        scores["roc_auc"] = metrics.roc_auc(truth, ranking)
        scores["average_precision"] = metrics.average_precision(truth, ranking, only)
    if probabilities is not None:
        scores["log_loss"] = metrics.log_loss(truth, probabilities)
        scores["brier"] = metrics.brier(truth, probabilities)
    return scores


def _probabilities_and_ranking(
    estimator: Any, answer: Answer, X: pd.DataFrame, y: pd.Series
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Probabilities, and what ranks the rows: those or else decision values. Rows by classes."""
    if not hasattr(estimator, "classes_"):
        return None, None
    labels = y.cat.categories.tolist()
    columns = _positions(estimator.classes_, labels)
    if answer.probabilities is not None and _are_shares(answer.probabilities, len(y), len(columns)):
        probabilities = _spread(answer.probabilities, columns, len(labels))
        return probabilities, probabilities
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
