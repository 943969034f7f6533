"""Ranks and differences of scores, with floating-point noise rounded away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

DIGITS = 12


def ranks(scores: pd.DataFrame, lower_is_better: bool = False) -> pd.DataFrame:
    """Rank the methods in each row: 1 is best, and equal scores share the mean of their places.

    Scores are compared at 12 significant digits. A missing or infinite score gets no rank.
    """
    rounded = scores.astype(float).map(lambda score: float(f"{score:.{DIGITS}g}")).astype(float)
    return rounded.where(np.isfinite(rounded)).rank(axis=1, ascending=lower_is_better)


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """1 for the smallest value. Equal values share the mean of their places."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2


def best_first(average_ranks: Mapping[str, float]) -> tuple[str, ...]:
    """The methods by mean rank, and by name where that is equal."""
    return tuple(sorted(average_ranks, key=lambda method: (average_ranks[method], method)))


def differences(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """`a - b`, rounded at the 12th significant digit of the largest score of either."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    size = np.maximum(np.abs(a), np.abs(b))
    exponents = np.floor(np.log10(size.clip(min=np.finfo(float).tiny))).astype(int)
    # Each row keeps 9 digits of its own, or one huge error would erase the other differences.
    decimals = np.maximum(DIGITS - 1 - exponents.max(), 8 - exponents)
    return np.array(list(map(round, (a - b).tolist(), decimals.tolist())))
