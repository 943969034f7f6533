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

# How far rounded probabilities may lie below 0, and their sum from 1.
_TOLERANCE = 0.01


class Scored(NamedTuple):
    """An answer with its scores.

    `prediction` holds labels or numbers. The other arrays have a column for each category of y.
    """

    scores: dict[str, float]
    prediction: np.ndarray
    probabilities: np.ndarray | None = None
    sets: np.ndarray | None = None

    def answers(self) -> dict[str, Any]:
        """The arrays as lists, for the store."""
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
    user_metrics: dict[str, UserFunction] = field(default_factory=dict)
    pooled: bool = False

    @property
    def key(self) -> list[Any]:
        """What a job's key holds of this."""
        code = {name: function.fingerprint for name, function in self.user_metrics.items()}
        return [astuple(self.decision), self.pooled, code]

    def of_answer(
        self,
        estimator: Any,
        answer: Answer,
        rows: Dataset,
        fit: HeldOutFit | None = None,
        set_source: SetSource | None = None,
    ) -> Scored:
        """Score the estimator's answer on the test `rows`.

        Sets always use the calibration in `fit`. The other scores use it only under a cost or a
        threshold. A row on which the method abstains counts as wrong.
        """
        fit, uncalibrated = fit or HeldOutFit(), answer
        if self.decision.threshold is not None and answer.probabilities is not None:
            answer = replace(answer, probabilities=fit.calibrated(answer.probabilities))
        prediction, y = np.asarray(answer.prediction).ravel(), rows.y
        if len(prediction) != len(y):
            raise InputError(f"predict gave {len(prediction)} answers for {len(y)} rows.")
        probabilities = margins = sets = None
        if is_nominal(y):
            probabilities, margins = _probabilities_and_margins(estimator, answer, rows.X, y)
            prediction = self._decided(prediction, probabilities, y.cat.categories.tolist())
            if set_source is not None:
                sets = _sets(set_source, estimator, uncalibrated, fit, prediction, rows)
            if answer.abstained is not None:
                prediction = np.where(
                    answer.abstained, _wrong_classes(y, probabilities), prediction
                )
        elif not np.isfinite(prediction := prediction.astype(float)).all():
            raise InputError("predict gave a value that is not a finite number.")
        scores = self._built_in_scores(rows, prediction, probabilities, margins, sets)
        if self.pooled:
            scores = {name: scores[name] for name in scores if name in metrics.OF_EACH_ROW}
        else:
            scores |= self._user_scores(rows, prediction, probabilities)
        return Scored(scores, prediction, probabilities, sets)

    def of_pooled(self, rows: Dataset, answers: list[dict[str, Any]]) -> dict[str, float]:
        """Score all folds at once, from each one's `Scored.answers()` and their rows in order."""
        prediction = np.concatenate([part["prediction"] for part in answers])
        parts = [part["probabilities"] for part in answers]
        probabilities = None if None in parts else np.concatenate(parts)
        sets = np.concatenate([part["sets"] for part in answers]) if "sets" in answers[0] else None
        scores = self._built_in_scores(rows, prediction, probabilities, None, sets)
        return scores | self._user_scores(rows, prediction, probabilities)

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
        return {name: score for name, score in scores.items() if name not in self.user_metrics}

    def _decided(
        self, prediction: np.ndarray, probabilities: np.ndarray | None, labels: list[str]
    ) -> np.ndarray:
        if self.decision.threshold is None:
            return prediction
        if probabilities is None:
            warnings.warn("it gives no probabilities, so no threshold applies.", stacklevel=2)
            return prediction
        return np.array(labels, dtype=object)[self.decision.choose(probabilities, labels)]

    def _user_scores(
        self, rows: Dataset, prediction: np.ndarray, probabilities: np.ndarray | None
    ) -> dict[str, float]:
        scores, y = {}, rows.y
        for name, metric in self.user_metrics.items():
            function, keywords = metric.load(), {}
            takes = inspect.signature(function).parameters
            if "sample_weight" in takes:
                keywords["sample_weight"] = rows.weights
            elif rows.weights is not None:
                warnings.warn(
                    f"{metric.name} takes no `sample_weight`, so it ignores the weights.",
                    stacklevel=2,
                )
            if "probabilities" in takes:
                if probabilities is None:
                    continue
                keywords["probabilities"] = pd.DataFrame(probabilities, columns=y.cat.categories)
            actual = np.array(y)
            value = function(actual, prediction.astype(actual.dtype), **keywords)
            if not isinstance(value, Real | np.bool_):
                raise InputError(f"{metric.name} gave {value!r:.40}; a metric returns one number.")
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
    """Whether each row's set holds each category of y. An abstention is an empty set."""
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
            if not _are_probabilities(answer.probabilities, len(rows.y), len(classes)):
                raise InputError("predict_proba gives no probabilities to make sets from; mend it.")
            predicted, probabilities = _positions(prediction, classes), answer.probabilities
            members = fit.sets(source, predicted, np.asarray(probabilities), answer.bounds)
        members = _for_all_classes(members, _positions(classes, labels), len(labels)).astype(bool)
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
    """For each row, the most probable class other than its true one."""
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
    if answer.probabilities is not None and _are_probabilities(
        answer.probabilities, len(y), len(columns)
    ):
        return _for_all_classes(answer.probabilities, columns, len(labels)), None
    if hasattr(estimator, "decision_function") and len(columns) > 1:
        margins = np.asarray(estimator.decision_function(X))
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(columns) and not np.isnan(margins).any():
            return None, _for_all_classes(margins, columns, len(labels))
    return None, None


def _are_probabilities(probabilities: Any, rows: int, classes: int) -> bool:
    """Whether these are valid probabilities. If not it warns, and only the labels are scored."""
    values = np.asarray(probabilities, dtype=float)
    if values.shape != (rows, classes):
        fault = "does not give a column for each of `classes_`"
    elif not (values.min() > -_TOLERANCE and np.abs(values.sum(axis=1) - 1).max() < _TOLERANCE):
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


def _for_all_classes(values: Any, columns: np.ndarray, width: int) -> np.ndarray:
    """Scores for all classes, with 0 for those that the training fold lacked."""
    spread = np.zeros((len(values), width))
    spread[:, columns] = values
    return spread
