"""Tests on the folds of one data set.

These are the corrected resampled t-test (Nadeau and Bengio 2003) and the two 5x2cv tests.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from rulekit.errors import InputError
from rulekit.stats.multiplicity import Pair, family, holm
from rulekit.stats.table import differences


@dataclass(frozen=True)
class TTest:
    """The mean of `a - b` in the scores' units, its 1 - alpha interval, and the two-sided test.

    A difference that is the same on every fold has no `statistic` and no `interval`. Its
    `p_value` is 1 if it is zero, and otherwise None.
    """

    mean_difference: float
    interval: tuple[float, float] | None
    statistic: float | None
    df: int
    p_value: float | None


@dataclass(frozen=True)
class TTestPair(TTest):
    """`better` names the better method if the two differ after Holm's adjustment."""

    a: str
    b: str
    p_holm: float | None
    better: str | None


@dataclass(frozen=True)
class CorrectedTTests:
    """Against the control or, where that is None, between all pairs."""

    control: str | None
    folds: int
    repeats: int
    test_train_ratio: float
    pairs: tuple[TTestPair, ...]
    different: tuple[Pair, ...]


def corrected_t_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    folds: int | None = None,
    test_train_ratio: float | None = None,
    alpha: float = 0.05,
) -> TTest:
    """Compare two methods' scores on the same splits of a (repeated) `folds`-fold validation.

    For any other splits give `test_train_ratio` instead: 0.25 if each tests on 20% of the rows.

    >>> corrected_t_test([90, 92, 91], [80, 85, 84], folds=3).mean_difference
    8.0
    """
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if test_train_ratio is None and folds is not None and folds >= 2:
        test_train_ratio = 1 / (folds - 1)
    if test_train_ratio is None or not 0 < test_train_ratio < math.inf:
        raise InputError(
            "the corrected t-test needs 2 or more folds, or a `test_train_ratio` over 0."
        )
    if a.shape != b.shape or a.size < 2 or not np.isfinite([a, b]).all():
        raise InputError("the corrected t-test needs both methods' scores on 2 or more folds.")
    gaps = differences(a, b)
    df = len(gaps) - 1
    if (gaps == gaps[0]).all():
        return TTest(float(gaps[0]), None, None, df, None if gaps[0] else 1.0)
    mean = float(differences([a.mean()], [b.mean()])[0])
    error = corrected_error(gaps, test_train_ratio)
    margin = -float(special.stdtrit(df, alpha / 2)) * error
    p_value = float(2 * special.stdtr(df, -abs(mean) / error))
    return TTest(mean, (mean - margin, mean + margin), mean / error, df, p_value)


def corrected_error(gaps: np.ndarray, test_train_ratio: float) -> float:
    """The standard error of the mean of the folds' differences."""
    # Training sets overlap, so the variance gains n_test / n_train.
    return math.sqrt((1 / len(gaps) + test_train_ratio) * gaps.var(ddof=1))


def t_test_family(
    fold_scores: pd.DataFrame,
    test_train_ratio: float,
    control: str | None,
    lower_is_better: bool,
    alpha: float,
) -> CorrectedTTests:
    """Test the columns of a table that is indexed by repeat and fold."""
    repeats, folds = (fold_scores.index.get_level_values(level).nunique() for level in (0, 1))
    names = family(fold_scores.columns, control)
    tests = [
        corrected_t_test(
            fold_scores[a], fold_scores[b], test_train_ratio=test_train_ratio, alpha=alpha
        )
        for a, b in names
    ]
    adjusted = holm(np.array([test.p_value for test in tests], dtype=float)).tolist()
    pairs = []
    for (a, b), test, p_holm in zip(names, tests, adjusted, strict=True):
        leader = a if (test.mean_difference < 0) == lower_is_better else b
        better = leader if p_holm < alpha else None
        known = None if test.p_value is None else p_holm
        pairs.append(TTestPair(**vars(test), a=a, b=b, p_holm=known, better=better))
    different = tuple((pair.a, pair.b) for pair in pairs if pair.better is not None)
    return CorrectedTTests(control, folds, repeats, test_train_ratio, tuple(pairs), different)


# The 5x2cv tests of two methods on one data set: t (Dietterich 1998) and F (Alpaydin 1999).


@dataclass(frozen=True)
class FiveByTwoPair:
    """The 5x2cv tests of `a - b`.

    The figures are None if, in every repeat, the two folds give the same difference.
    """

    a: str
    b: str
    t: float | None = None
    t_p_value: float | None = None
    f: float | None = None
    f_p_value: float | None = None
    f_p_holm: float | None = None


def is_five_by_two(fold_scores: pd.DataFrame, test_train_ratio: float | None) -> bool:
    are_halves = test_train_ratio in (None, 1)
    return are_halves and fold_scores.groupby(level=0).size().tolist() == [2] * 5


def five_by_two(fold_scores: pd.DataFrame, control: str | None) -> tuple[FiveByTwoPair, ...]:
    """Test the columns of a table that is indexed by repeat and fold."""
    table = fold_scores.sort_index()
    pairs = [_five_by_two_pair(table, a, b) for a, b in family(table.columns, control)]
    adjusted = holm(np.array([pair.f_p_value for pair in pairs], dtype=float)).tolist()
    return tuple(
        pair if pair.f_p_value is None else replace(pair, f_p_holm=p_holm)
        for pair, p_holm in zip(pairs, adjusted, strict=True)
    )


def _five_by_two_pair(table: pd.DataFrame, a: str, b: str) -> FiveByTwoPair:
    gaps = differences(table[a].to_numpy(), table[b].to_numpy()).reshape(5, 2)
    variance = gaps.var(axis=1, ddof=1).sum()
    if not variance:
        return FiveByTwoPair(a, b)
    t = float(gaps[0, 0] / np.sqrt(variance / 5))
    f = float((gaps**2).sum() / (2 * variance))
    return FiveByTwoPair(
        a,
        b,
        t=t,
        t_p_value=float(2 * special.stdtr(5, -abs(t))),
        f=f,
        f_p_value=float(special.fdtrc(10, 5, f)),
    )
