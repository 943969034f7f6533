"""The 5x2cv tests of two methods on one data set: t (Dietterich 1998) and F (Alpaydin 1999)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from rulekit.stats.multiplicity import family, holm
from rulekit.stats.table import differences


@dataclass(frozen=True)
class FiveByTwoPair:
    """Of `a - b`. All are None if the two folds of each repeat give the same difference."""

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
    names, table, figures = family(fold_scores.columns, control), fold_scores.sort_index(), []
    for a, b in names:
        gaps = differences(table[a].to_numpy(), table[b].to_numpy()).reshape(5, 2)
        variance = gaps.var(axis=1, ddof=1).sum() or np.nan
        t, f = gaps[0, 0] / np.sqrt(variance / 5), (gaps**2).sum() / (2 * variance)
        figures.append([t, 2 * special.stdtr(5, -abs(t)), f, special.fdtrc(10, 5, f)])
    rows = np.column_stack([figures, holm(np.array(figures)[:, 3])]).tolist()
    pairs = zip(names, rows, strict=True)
    return tuple(FiveByTwoPair(a, b, *() if np.isnan(own[0]) else own) for (a, b), own in pairs)
