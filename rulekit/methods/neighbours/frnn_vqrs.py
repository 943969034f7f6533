"""Vaguely quantified rough sets (eq. 6 and 7)."""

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
    RoughClassifier,
    SimilarityName,
    shares,
)
from rulekit.methods.neighbours.search import NOISE, Block
from rulekit.methods.neighbours.similarity import similarities
from rulekit.methods.parameters import checked


def _rising(value: Any, as_pair: Callable[[Any], tuple[float, float]]) -> tuple[float, float]:
    with suppress(ValidationError):
        alpha, beta = as_pair(value)
        if 0 <= alpha < beta <= 1:
            return alpha, beta
    raise ValueError("it should be [alpha, beta] with 0 <= alpha < beta <= 1")


Quantifier = Annotated[tuple[float, float], WrapValidator(_rising)]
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
    rows at the highest similarity does, then at the next, and so on. The paper has neither this nor
    the default aggregation: for its method, set aggregation=min and decision=both.
    """

    k: K = 10
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean-square"
    most: Most = (0.2, 1.0)
    some: Some = (0.1, 0.6)
    decision: DecisionRule = "mean"
    categories: Categories = "nominal"

    prediction_hooks = (*RoughClassifier.prediction_hooks, "lower_quantifier", "upper_quantifier")

    def lower_quantifier(self, shares: np.ndarray) -> np.ndarray:
        """Replaceable: how far these shares of the neighbours' similarity are "most", in [0, 1]."""
        return _quantified(shares, *self.most)

    def upper_quantifier(self, shares: np.ndarray) -> np.ndarray:
        """Replaceable: how far they are "some"."""
        return _quantified(shares, *self.some)

    def _approximations(self, block: Block, ks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = shares(block.per_class(ks, similarities), 0)
        return (
            checked("lower_quantifier", self.lower_quantifier(share), share.shape, 0, 1),
            checked("upper_quantifier", self.upper_quantifier(share), share.shape, 0, 1),
        )


def _quantified(share: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    """An S-shaped rise from 0 at alpha to 1 at beta."""
    # The curve starts from 0, where a relative tie test would take float noise for a score.
    rise = np.where(share > alpha + NOISE, np.minimum((share - alpha) / (beta - alpha), 1), 0)
    return np.where(rise <= 0.5, 2 * rise**2, 1 - 2 * (1 - rise) ** 2)
