"""Asking a fitted estimator about the test rows, and scoring what it says."""

import warnings
from collections.abc import Iterable, Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment import metrics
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
    probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
    return Answer(estimator.predict(X), probabilities)


def score(estimator: Any, answer: Answer, X: pd.DataFrame, y: pd.Series) -> Scored:
    prediction = np.asarray(answer.prediction).ravel()
    if len(prediction) != len(y):
        raise InputError(f"predict gave {len(prediction)} answers for {len(y)} rows.")
    if not is_nominal(y):
        prediction = prediction.astype(float)
        if not np.isfinite(prediction).all():
            raise InputError("predict gave a value that is not a finite number.")
        return Scored(metrics.regression_scores(y.to_numpy(), prediction), prediction)
    labels, truth = y.cat.categories.tolist(), y.array.codes.astype(np.intp)
    scores = metrics.label_scores(truth, _positions(prediction, labels), len(labels))
    if not hasattr(estimator, "classes_"):
        return Scored(scores, prediction)
    columns = _positions(estimator.classes_, labels)
    probabilities = None
    if answer.probabilities is not None and _are_shares(answer.probabilities, len(y), len(columns)):
        probabilities = _spread(answer.probabilities, columns, len(labels))
        scores["roc_auc"] = metrics.roc_auc(truth, probabilities)
        scores["log_loss"] = metrics.log_loss(truth, probabilities)
    elif hasattr(estimator, "decision_function") and len(columns) > 1:
        margins = np.asarray(estimator.decision_function(X))
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(columns) and not np.isnan(margins).any():
            scores["roc_auc"] = metrics.roc_auc(truth, _spread(margins, columns, len(labels)))
    return Scored(scores, prediction, probabilities)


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


def model_size(estimator: Any) -> dict[str, float]:
    if (rules := getattr(estimator, "rules_", None)) is not None:
        if isinstance(rules, str) or not (isinstance(rules, Sized) and isinstance(rules, Iterable)):
            kind = type(rules).__name__
            raise InputError(f"`rules_` is of type {kind}; make it a list, with an item a rule.")
        size: dict[str, float] = {"rules": len(rules)}
        if all(hasattr(rule, "premise") for rule in rules):
            size["conditions"] = sum(rule.size for rule in rules)
            size["rule_length"] = size["conditions"] / len(rules) if len(rules) else np.nan
        return size
    inner = getattr(estimator, "estimator_", estimator)
    trees = np.array(getattr(inner, "estimators_", [inner]), dtype=object).ravel()
    if len(trees) and all(hasattr(tree, "get_n_leaves") for tree in trees):
        return {"leaves": sum(tree.get_n_leaves() for tree in trees)}
    return {}
