"""Asking a fitted estimator about the test rows, and scoring what it says."""

import inspect
import warnings
from dataclasses import astuple, dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.dataset import Dataset, is_nominal
from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import RejectionCurve, all_scores, novelty_auc, set_scores
from rulekit.evaluation.uncertainty import HeldOutFit
from rulekit.experiment import metrics
from rulekit.experiment.jobs.configured_method import SetSource
from rulekit.experiment.jobs.source_code import UserFunction
from rulekit.methods.base import Answer

# Room for probabilities that were rounded.
_SLACK = 0.01


class Scored(NamedTuple):
    """`prediction` holds labels or numbers. The other arrays are rows by the categories of y."""

    scores: dict[str, float]
    prediction: np.ndarray
    probabilities: np.ndarray | None = None
    sets: np.ndarray | None = None

    def answers(self) -> dict[str, Any]:
        """As JSON's own types."""
        probabilities = None if self.probabilities is None else self.probabilities.tolist()
        answers = {"prediction": self.prediction.tolist(), "probabilities": probabilities}
        return answers if self.sets is None else answers | {"sets": self.sets.astype(int).tolist()}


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

    def of_answer(
        self,
        estimator: Any,
        answer: Answer,
        rows: Dataset,
        fit: HeldOutFit | None = None,
        set_source: SetSource | None = None,
    ) -> Scored:
        """Sets always use the calibration of `fit`, and the other scores only under a cost."""
        fit, uncalibrated = fit or HeldOutFit(), answer
        if self.decision.threshold is not None and answer.probabilities is not None:
            answer = replace(answer, probabilities=fit.calibrated(answer.probabilities))
        prediction, y = np.asarray(answer.prediction).ravel(), rows.y
        if len(prediction) != len(y):
            raise InputError(f"predict gave {len(prediction)} answers for {len(y)} rows.")
        probabilities = ranking = sets = None
        if is_nominal(y):
            probabilities, ranking = _probabilities_and_margins(estimator, answer, rows.X, y)
            prediction = self._decided(prediction, probabilities, y.cat.categories.tolist())
            if set_source is not None:
                sets = _sets(set_source, estimator, uncalibrated, fit, prediction, rows)
            if answer.abstained is not None:
                prediction = np.where(
                    answer.abstained, _wrong_classes(y, probabilities), prediction
                )
        elif not np.isfinite(prediction := prediction.astype(float)).all():
            raise InputError("predict gave a value that is not a finite number.")
        scores = self._built_in_scores(rows, prediction, probabilities, ranking, sets)
        if self.pooled:
            scores = {name: scores[name] for name in scores if name in metrics.OF_EACH_ROW}
        else:
            scores |= self._own_scores(rows, prediction, probabilities)
        return Scored(scores, prediction, probabilities, sets)

    def of_pooled(self, rows: Dataset, answers: list[dict[str, Any]]) -> dict[str, float]:
        """From each fold's `Scored.answers()`, and their rows in the same order."""
        prediction = np.concatenate([part["prediction"] for part in answers])
        parts = [part["probabilities"] for part in answers]
        probabilities = None if None in parts else np.concatenate(parts)
        sets = np.concatenate([part["sets"] for part in answers]) if "sets" in answers[0] else None
        scores = self._built_in_scores(rows, prediction, probabilities, None, sets)
        return scores | self._own_scores(rows, prediction, probabilities)

    def _built_in_scores(
        self,
        rows: Dataset,
        prediction: np.ndarray,
        probabilities: np.ndarray | None,
        margins: np.ndarray | None,
        sets: np.ndarray | None,
    ) -> dict[str, float]:
        y, weights = rows.y, np.ones(len(rows.y)) if rows.weights is None else rows.weights
        if is_nominal(y):
            labels = y.cat.categories.tolist()
            positions = y.array.codes.astype(np.intp), _positions(prediction, labels)
            held = Predictions(*positions, weights, tuple(labels), probabilities, margins)
        else:
            held = Predictions(y.to_numpy(), prediction, weights)
        held = held.at(weights > 0)
        scores = all_scores(held, self.decision, self.rarer)
        if len(held) and sets is not None:
            scores |= set_scores(sets[weights > 0], held.outcomes, held.weights)
        if len(held) and (probabilities is not None or margins is not None):
            curve = RejectionCurve(held)
            scores["aurc"] = curve.area
            scores |= {name: curve.accuracy(share) for name, share in metrics.REJECTED.items()}
        return {name: score for name, score in scores.items() if name not in self.own}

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


def _sets(
    source: SetSource,
    estimator: Any,
    answer: Answer,
    fit: HeldOutFit,
    prediction: np.ndarray,
    rows: Dataset,
) -> np.ndarray:
    """Rows by the categories of y. A row on which the method abstains has an empty set."""
    labels = rows.y.cat.categories.tolist()
    if source == "prediction":
        members = _positions(prediction, labels)[:, None] == np.arange(len(labels))
    else:
        classes = np.asarray(estimator.classes_).tolist()
        if source == "predict_sets":
            members = estimator.users_sets(rows.X)
            if len(members) != len(rows.y):
                raise InputError(f"predict_sets gave {len(members)} sets for {len(rows.y)} rows.")
        else:
            if not _are_shares(answer.probabilities, len(rows.y), len(classes)):
                raise InputError("predict_proba gives no probabilities to make sets from; mend it.")
            predicted, probabilities = _positions(prediction, classes), answer.probabilities
            members = fit.sets(source, predicted, np.asarray(probabilities), answer.bounds)
        members = _spread(members, _positions(classes, labels), len(labels)).astype(bool)
    return members if answer.abstained is None else members & ~answer.abstained[:, None]


def novelty_score(answer: Answer, scored: Scored, training: Dataset, test: Dataset) -> float:
    """How well ignorance finds the test rows of classes that the training rows lack.

    A method without bounds is as ignorant as its highest probability is low.
    """
    if answer.bounds is not None:
        ignorance = answer.bounds.ignorance
    elif scored.probabilities is not None:
        ignorance = 1 - scored.probabilities.max(axis=1)
    else:
        return np.nan
    is_novel = ~np.isin(test.y.array.codes, training.y.array.codes)
    weights = np.ones(len(is_novel)) if test.weights is None else test.weights
    return novelty_auc(ignorance, is_novel, weights)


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
