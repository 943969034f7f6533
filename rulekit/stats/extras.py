"""Methods that stand beside a ranking without entering it.

Ranks depend on who takes part, so a paper's tests are repeated on the paper's methods alone.
"""

from dataclasses import dataclass

import pandas as pd

from rulekit.stats.table import differences


@dataclass(frozen=True)
class Extra:
    """An unranked method `against` a ranked one, on the tested `datasets` where it has a score.

    `mean_difference` is its score less the other's, and `wins` follow the metric's direction.
    """

    method: str
    against: str
    datasets: int
    mean_score: float
    mean_difference: float
    wins: int
    ties: int
    losses: int


def extras_against(
    reference: pd.Series, scores: pd.DataFrame, lower_is_better: bool
) -> tuple[Extra, ...]:
    """Each column of `scores` beside `reference`, a ranked method's scores by data set."""
    extras = []
    for method, column in scores.loc[reference.index].items():
        scored = column.dropna()
        if scored.empty:
            continue
        gaps = differences(scored, reference[scored.index])
        gains = -gaps if lower_is_better else gaps
        extra = Extra(
            method=str(method),
            against=str(reference.name),
            datasets=len(scored),
            mean_score=float(scored.mean()),
            mean_difference=float(gaps.mean()),
            wins=int((gains > 0).sum()),
            ties=int((gains == 0).sum()),
            losses=int((gains < 0).sum()),
        )
        extras.append(extra)
    return tuple(extras)
