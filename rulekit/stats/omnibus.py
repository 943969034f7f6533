"""Do the methods differ at all? Friedman's test, and Iman and Davenport's F form of it."""

import math
import sys
from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Friedman:
    """`statistic` ignores ties, as in Demšar (2006). The corrected one is None if all is tied."""

    statistic: float
    p_value: float
    df: int
    tie_corrected_statistic: float | None
    tie_corrected_p_value: float | None


@dataclass(frozen=True)
class ImanDavenport:
    """`statistic` is None, for infinite, when every data set gives the same strict order."""

    statistic: float | None
    p_value: float
    critical_value: float
    df: tuple[int, int]
    rejects: bool


def friedman(ranks: np.ndarray) -> Friedman:
    """Test a table of ranks, with a row for each data set and a column for each method."""
    n, k = ranks.shape
    between, total = _sums_of_squares(ranks)
    statistic = 12 * between / (n * k * (k + 1))
    # Ties shrink the total sum of squares by exactly the usual correction factor.
    corrected = (k - 1) * between / total if total else None
    corrected_p = None if corrected is None else float(special.chdtrc(k - 1, corrected))
    return Friedman(
        statistic=statistic,
        p_value=float(special.chdtrc(k - 1, statistic)),
        df=k - 1,
        tie_corrected_statistic=corrected,
        tie_corrected_p_value=corrected_p,
    )


def iman_davenport(ranks: np.ndarray, alpha: float) -> ImanDavenport:
    """The less conservative F test, from the uncorrected Friedman statistic."""
    n, k = ranks.shape
    df = (k - 1, (k - 1) * (n - 1))
    if (ranks == ranks[0]).all() and len(set(ranks[0])) == k:
        statistic = None
        # The chance that all other rows repeat the first one's order, kept from underflowing.
        p_value = max(math.exp((1 - n) * math.lgamma(k + 1)), sys.float_info.min)
    else:
        chi2 = friedman(ranks).statistic
        statistic = (n - 1) * chi2 / (n * (k - 1) - chi2)
        p_value = float(special.fdtrc(*df, statistic))
    # The upper quantile of F is the reciprocal of the lower one with the degrees swapped.
    critical = 1 / float(special.fdtri(df[1], df[0], alpha))
    return ImanDavenport(statistic, p_value, critical, df, p_value < alpha)


def _sums_of_squares(ranks: np.ndarray) -> tuple[float, float]:
    """Of the centred rank sums, and of all centred ranks. Both are exact: ranks are halves."""
    centred = ranks - (ranks.shape[1] + 1) / 2
    return float((centred.sum(axis=0) ** 2).sum()), float((centred**2).sum())
