"""Wilcoxon's signed-rank test, exact even with ties and adjusted by Holm, and effect sizes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from rulekit.stats.multiplicity import Cliques, Pair, cliques, family, holm
from rulekit.stats.table import differences

EXACT_UP_TO = 200


@dataclass(frozen=True)
class SignedRank:
    """`wins` and `r_plus` count the data sets on which the first method is the better."""

    wins: int
    ties: int
    losses: int
    r_plus: float
    r_minus: float
    p_value: float


@dataclass(frozen=True)
class WilcoxonPair(SignedRank):
    """`better` names the better method if the two differ after Holm's adjustment."""

    a: str
    b: str
    p_holm: float
    better: str | None


@dataclass(frozen=True)
class WilcoxonAllPairs:
    pairs: tuple[WilcoxonPair, ...]
    different: tuple[Pair, ...]
    cliques: Cliques


@dataclass(frozen=True)
class WilcoxonAgainstControl:
    control: str
    pairs: tuple[WilcoxonPair, ...]
    different: tuple[str, ...]


def all_pairs(gains: pd.DataFrame, order: Sequence[str], alpha: float) -> WilcoxonAllPairs:
    """Test all pairs of columns, in which higher is better. Cliques follow `order`."""
    pairs = _test_family(gains, None, alpha)
    different = tuple((pair.a, pair.b) for pair in pairs if pair.better is not None)
    return WilcoxonAllPairs(pairs, different, cliques(order, different))


def against_control(gains: pd.DataFrame, control: str, alpha: float) -> WilcoxonAgainstControl:
    """Test the control against each other column. Higher is better."""
    pairs = _test_family(gains, control, alpha)
    different = tuple(pair.b for pair in pairs if pair.better is not None)
    return WilcoxonAgainstControl(control, pairs, different)


def rank_sums(gaps: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The ranks of the differences other than zero, and their sums above and below it."""
    decided = gaps[gaps != 0]
    ranks = pd.Series(np.abs(decided)).rank().to_numpy()
    return ranks, float(ranks[decided > 0].sum()), float(ranks[decided < 0].sum())


def signed_rank(gaps: np.ndarray) -> SignedRank:
    """The two-sided test of paired differences. Zeros are dropped."""
    ranks, r_plus, r_minus = rank_sums(gaps)
    lower_tail = _exact_tail if len(ranks) <= EXACT_UP_TO else _normal_tail
    return SignedRank(
        wins=int((gaps > 0).sum()),
        ties=len(gaps) - len(ranks),
        losses=int((gaps < 0).sum()),
        r_plus=r_plus,
        r_minus=r_minus,
        p_value=min(1.0, 2 * lower_tail(ranks, min(r_plus, r_minus))),
    )


def differences_needed(alpha: float) -> int:
    """The fewest non-zero differences with which p, at least 2^(1 - n), can fall below alpha."""
    return math.floor(1 - math.log2(alpha)) + 1


def _test_family(
    gains: pd.DataFrame, control: str | None, alpha: float
) -> tuple[WilcoxonPair, ...]:
    columns = {name: gains[name].to_numpy() for name in gains}
    names = family(columns, control)
    tests = [signed_rank(differences(columns[a], columns[b])) for a, b in names]
    adjusted = holm([test.p_value for test in tests]).tolist()
    pairs = []
    for (a, b), test, p_holm in zip(names, tests, adjusted, strict=True):
        better = (a if test.r_plus > test.r_minus else b) if p_holm < alpha else None
        pairs.append(WilcoxonPair(**vars(test), a=a, b=b, p_holm=p_holm, better=better))
    return tuple(pairs)


def _exact_tail(ranks: np.ndarray, bound: float) -> float:
    """The share of subsets of `ranks` that sum to at most `bound`."""
    # Mean ranks are halves, so doubling makes them whole.
    scale = 2 if (ranks % 1).any() else 1
    subsets = np.zeros(int(scale * bound) + 1)
    subsets[0] = 1
    reach = 0
    for rank in np.sort(scale * ranks).astype(int).tolist():
        if rank >= len(subsets):
            break
        reach = min(reach + rank, len(subsets) - 1)
        subsets[rank : reach + 1] += subsets[: reach + 1 - rank]
    return math.ldexp(subsets.sum(), -len(ranks))


def _normal_tail(ranks: np.ndarray, bound: float) -> float:
    # The variance comes from the ranks themselves, which corrects it for ties.
    return float(special.ndtr((2 * bound - ranks.sum()) / math.sqrt((ranks**2).sum())))


def notes_on_power(pairs: Sequence[WilcoxonPair], alpha: float) -> Iterator[str]:
    """Notes for the reader if there are too few data sets for the test to show anything."""
    needed = differences_needed(alpha)
    decided = [pair.wins + pair.losses for pair in pairs]
    short = sum(count < needed for count in decided)
    if short:
        which = "no pair has" if short == len(pairs) else f"{short} of {len(pairs)} pairs lack"
        yield (
            f"Wilcoxon's p cannot fall below {alpha:g} with fewer than {needed} non-zero "
            f"differences, and {which} that many."
        )
    needed_after_holm = differences_needed(alpha / len(pairs))
    if needed <= max(decided) < needed_after_holm:
        yield (
            f"After Holm's adjustment for {len(pairs)} pairs, Wilcoxon's test needs at least "
            f"{needed_after_holm} data sets without a tie to show any difference."
        )


# Effect sizes: how large the differences are, whether or not they are significant.


@dataclass(frozen=True)
class EffectSize:
    """The size of `a - b`, in the scores' units and direction. A control is always `b`.

    `rank_biserial` (Kerby 2014) runs from -1 to 1, and `cohens_d` is the mean difference over the
    differences' standard deviation. Either is None where the differences leave it undefined.
    """

    a: str
    b: str
    mean_difference: float
    median_difference: float
    rank_biserial: float | None
    cohens_d: float | None


def effect_sizes(scores: pd.DataFrame, control: str | None) -> tuple[EffectSize, ...]:
    """The rows of `scores` are data sets, or the folds of one."""
    columns, found = {name: scores[name].to_numpy() for name in scores}, []
    for pair in family(columns, control):
        a, b = pair if control is None else pair[::-1]
        gaps = differences(columns[a], columns[b])
        _, above, below = rank_sums(gaps)
        biserial = (above - below) / (above + below) if gaps.any() else None
        d = float(gaps.mean() / gaps.std(ddof=1)) if np.ptp(gaps) else None
        found.append(EffectSize(a, b, float(gaps.mean()), float(np.median(gaps)), biserial, d))
    return tuple(found)
