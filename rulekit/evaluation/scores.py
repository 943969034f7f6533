"""The scores of some predictions, by their names in folds.csv. An undefined one is NaN.

They equal scikit-learn's with `sample_weight`. They are computed here because its checks of the
input would cost more than many a fit, and a sweep scores every value of a parameter.
"""

from collections.abc import Iterable

import numpy as np

from rulekit.evaluation.decision import Decision
from rulekit.evaluation.predictions import Detection, Predictions, Ranking
from rulekit.evaluation.uncertainty import U65, U80, utility

Scores = dict[str, float]


def all_scores(held: Predictions, decision: Decision, sought: str | None = None) -> Scores:
    """Every score that the predictions allow.

    Precision, recall and F1 are those of the positive class if `decision` has one, and else macro
    means. Average precision is that of the positive class, or of `sought`, or else a macro mean.
    """
    if not len(held):
        return {}
    if not held.classes:
        return regression_scores(held)
    scores = label_scores(held)
    if decision.positive is not None:
        scores |= class_scores(held.detection(decision.positive), decision.cost_ratio)
    if held.probabilities is not None or held.margins is not None:
        scores |= ranking_scores(held, decision.positive or sought)
    return scores | probability_scores(held)


def label_scores(held: Predictions) -> Scores:
    """The scores that need only the predicted classes.

    Macro means skip a class that is neither true nor predicted of any row.
    """
    weights, classes = held.weights, len(held.classes)
    actual = np.bincount(held.outcomes, weights, classes)
    claimed = np.bincount(held.predicted, weights, classes)
    right = np.bincount(held.outcomes, weights * (held.outcomes == held.predicted), classes)
    seen = actual + claimed > 0
    recall = right / np.where(actual, actual, 1)
    accuracy = right.sum() / actual.sum()
    chance = (actual @ claimed) / (actual.sum() * claimed.sum())
    shares, claims = actual / actual.sum(), claimed / claimed.sum()
    spread = np.sqrt((1 - shares @ shares) * (1 - claims @ claims))
    return {
        "accuracy": accuracy,
        "balanced_accuracy": recall[actual > 0].mean(),
        "precision": (right / np.where(claimed, claimed, 1))[seen].mean(),
        "recall": recall[seen].mean(),
        "f1": (2 * right[seen] / (actual + claimed)[seen]).mean(),
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else np.nan,
        "gmean": np.prod(recall[actual > 0] ** (1 / np.count_nonzero(actual))),
        "mcc": (accuracy - chance) / spread if spread else 0.0,
    }


def class_scores(found: Detection, miss_cost: float | None) -> Scores:
    """The scores of one class. Its "cost" is the mean cost of a row, in false alarms."""
    either = found.present + found.flagged
    scores = {
        "precision": found.hits / (found.flagged or 1) if either else np.nan,
        "recall": found.hits / (found.present or np.nan),
        "f1": 2 * found.hits / (either or np.nan),
    }
    if miss_cost:
        scores["cost"] = found.costs(miss_cost)[0] / found.total
    return scores


def ranking_scores(held: Predictions, sought: str | None) -> Scores:
    """Each class against the rest, averaged over the classes and the folds."""
    rankings = {label: held.rankings(label) for label in held.classes}
    every = [ranking for of_class in rankings.values() for ranking in of_class]
    searched = every if sought is None else rankings[sought]
    return {
        "roc_auc": _mean(ranking.auc for ranking in every),
        "average_precision": _mean(ranking.average_precision for ranking in searched),
    }


def auc(held: Predictions, label: str) -> float:
    """Of one class against the rest, averaged over the folds."""
    return _mean(ranking.auc for ranking in held.rankings(label))


def probability_scores(held: Predictions) -> Scores:
    """Brier's errors are summed over the classes. Of two classes just one counts, as is usual."""
    if (shares := held.probabilities) is None:
        return {}
    tiny, classes = np.finfo(float).eps, len(held.classes)
    of_truth = shares[np.arange(len(held)), held.outcomes].clip(tiny, 1 - tiny)
    errors = ((shares - (held.outcomes[:, None] == np.arange(classes))) ** 2).sum(axis=1)
    return {
        "log_loss": -np.average(np.log(of_truth), weights=held.weights),
        "brier": np.average(errors, weights=held.weights) / (2 if classes == 2 else 1),
    }


def regression_scores(held: Predictions) -> Scores:
    outcomes, weights = held.outcomes, held.weights
    errors = held.predicted - outcomes
    squared = np.average(errors**2, weights=weights)
    variance = np.average((outcomes - np.average(outcomes, weights=weights)) ** 2, weights=weights)
    return {
        "rmse": np.sqrt(squared),
        "mae": np.average(np.abs(errors), weights=weights),
        "r2": 1 - squared / variance if outcomes.min() < outcomes.max() else np.nan,
    }


def _mean(values: Iterable[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


# How well a model says that it does not know: by sets, by rejecting rows, and on new classes.


def set_scores(members: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """`members` is rows by classes, true where a row's set holds the class."""
    sizes, is_covered = members.sum(axis=1), members[np.arange(len(members)), outcomes]
    discounted_accuracy = is_covered / np.maximum(sizes, 1)
    of_each_row = {
        "u65": utility(discounted_accuracy, U65),
        "u80": utility(discounted_accuracy, U80),
        "coverage": is_covered,
        "set_size": sizes,
        "determinacy": sizes == 1,
    }
    return {name: float(np.average(each, weights=weights)) for name, each in of_each_row.items()}


class RejectionCurve:
    """The errors among the rows that are kept, when the least sure are rejected first.

    A row is as sure as its predicted class's probability, or else its decision value.
    """

    def __init__(self, held: Predictions) -> None:
        scores = held.margins if held.probabilities is None else held.probabilities
        assert scores is not None
        # Rounded, so that float noise does not part tied rows.
        sureness = scores[np.arange(len(held)), held.predicted].round(12)
        is_wrong = held.predicted != held.outcomes
        wrong, right = Ranking.of(sureness, is_wrong, held.weights / held.weights.sum())
        self._kept, self._errors = (wrong + right).cumsum(), wrong.cumsum()

    @property
    def area(self) -> float:
        """The AURC: under the error rate, against the share kept. Tied rows go together."""
        return float(np.diff(self._kept, prepend=0) @ (self._errors / self._kept))

    def accuracy(self, rejected: float) -> float:
        """With that share rejected. Tied rows at the border all count in part."""
        kept = 1 - rejected
        return 1 - float(np.interp(kept, [0, *self._kept], [0, *self._errors])) / kept


def novelty_auc(ignorance: np.ndarray, is_novel: np.ndarray, weights: np.ndarray) -> float:
    """NaN unless there are rows of known classes and of new ones."""
    return Ranking.of(ignorance, is_novel, weights).auc
