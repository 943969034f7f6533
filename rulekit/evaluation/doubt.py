"""How well a model says that it does not know: by sets, by rejecting rows, and on new classes."""

import numpy as np

from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.ranking import Ranking
from rulekit.uncertainty import U65, U80, utility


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
