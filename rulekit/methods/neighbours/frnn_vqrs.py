"""FRNN-VQRS: fuzzy-rough nearest neighbours with vaguely quantified rough sets.

This follows sections 2 and 4 of Jensen and Cornelis (2008):

1. Find the query's k most similar training rows N, by the relation R (eq. 13, in similarity.py).
2. For each class, take its share of the neighbours' summed R.
3. The lower approximation is how far that share is "most" (eq. 6), and the upper how far it is
   "some" (eq. 7).
4. The class with the best approximations wins (Fig. 3, in frnn.py).

By default steps 1 and 4 differ from the paper; frnn.py says how.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, WrapValidator

from rulekit.methods.neighbours.base import (
    Aggregation,
    Categories,
    DecisionRule,
    K,
    KFraction,
    SimilarityName,
    class_shares,
)
from rulekit.methods.neighbours.frnn import Approximations, RoughClassifier
from rulekit.methods.neighbours.search import NOISE, QueryBatch
from rulekit.methods.neighbours.similarity import as_similarities
from rulekit.methods.parameters import checked


def _rising_pair(value: Any, as_pair: Callable[[Any], tuple[float, float]]) -> tuple[float, float]:
    """Check a quantifier's alpha and beta, with one message for every way of being wrong."""
    with suppress(ValidationError):
        alpha, beta = as_pair(value)
        if 0 <= alpha < beta <= 1:
            return alpha, beta
    raise ValueError("it should be [alpha, beta] with 0 <= alpha < beta <= 1")


Quantifier = Annotated[tuple[float, float], WrapValidator(_rising_pair)]
Most = Annotated[
    Quantifier, Field(description="Shares between which the lower approximation rises to 1.")
]
Some = Annotated[
    Quantifier, Field(description="Shares between which the upper approximation rises to 1.")
]


class VQRSClassifier(RoughClassifier):
    """Fuzzy-rough neighbours with "most" and "some".

    A class's lower approximation says how far most of the k neighbours' similarity is in it, and
    its upper how far some is; the best mean of the two wins. Of tied classes, the one with most
    rows at the highest similarity does, then at the next, and so on. For the paper's method, set
    aggregation=min (eq. 13) and decision=both (Fig. 3).
    """

    k: K = 10
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean-square"
    most: Most = (0.2, 1.0)  # Q_u of section 5.1
    some: Some = (0.1, 0.6)  # Q_l of section 5.1
    decision: DecisionRule = "mean"
    categories: Categories = "nominal"

    prediction_hooks = (*RoughClassifier.prediction_hooks, "lower_quantifier", "upper_quantifier")

    def _approximations(self, batch: QueryBatch, ks: np.ndarray) -> Approximations:
        # |Ry ∩ C| / |Ry|. On a crisp class, min(R, C(x)) is R inside the class and 0 outside it.
        # The sums run over N only. If every R is 0, the paper's ratio is undefined, and we take 0.
        shares = class_shares(batch.sum_per_class(ks, as_similarities), if_all_zero=0)
        lower = self.lower_quantifier(shares)  # eq. 6
        upper = self.upper_quantifier(shares)  # eq. 7
        return Approximations(
            lower=checked("lower_quantifier", lower, shares.shape, 0, 1),
            upper=checked("upper_quantifier", upper, shares.shape, 0, 1),
        )

    # The paper calls "most" Q_u and "some" Q_l, although Q_u gives the lower approximation.

    def lower_quantifier(self, shares: np.ndarray) -> np.ndarray:
        """Replaceable: how far these shares of the neighbours' similarity are "most", in [0, 1]."""
        return _fuzzy_quantifier(shares, *self.most)

    def upper_quantifier(self, shares: np.ndarray) -> np.ndarray:
        """Replaceable: how far these shares of the neighbours' similarity are "some", in [0, 1]."""
        return _fuzzy_quantifier(shares, *self.some)


def _fuzzy_quantifier(shares: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """Q_(alpha, beta) of section 5.1: an S-shaped rise from 0 at alpha to 1 at beta."""
    progress = np.minimum((shares - alpha) / (beta - alpha), 1)
    # Ties are judged relatively, so float noise above alpha would beat a class whose score is 0.
    progress = np.where(shares > alpha + NOISE, progress, 0)
    return np.where(progress <= 0.5, 2 * progress**2, 1 - 2 * (1 - progress) ** 2)
