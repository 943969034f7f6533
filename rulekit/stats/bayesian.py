"""The chances that a method is better than another, equivalent or worse (Benavoli et al. 2017).

Two scores are equivalent if they lie within the `rope`, the region of practical equivalence.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from rulekit.errors import InputError
from rulekit.stats.multiplicity import family
from rulekit.stats.t_test import corrected_error
from rulekit.stats.table import differences

DRAWS = 50_000
# The Dirichlet process's prior: a pseudo-observation of no difference, with this weight.
PRIOR_STRENGTH = 0.5
MOST_DIFFERENCES = 50_000  # pairs times data sets, which take about half a minute
# With more pairs than this, the report draws no figure, so no draws are kept.
MOST_PAIRS_DRAWN = 28
DRAWS_KEPT = 1500  # for the figure
_WEIGHTS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Chances:
    """The chances that `a` beats `b` by more than the rope, lies within it, or loses by more."""

    a: str
    b: str
    p_better: float
    p_equivalent: float
    p_worse: float


@dataclass(frozen=True)
class SignedRankChances(Chances):
    """`draws` is (draws, 3): the posterior's shares of better, equivalent and worse."""

    draws: np.ndarray = field(repr=False, compare=False, metadata={"stored": False})


@dataclass(frozen=True)
class CorrelatedTChances(Chances):
    """The posterior of `a`'s lead is Student's t, or with a `scale` of 0 a single point."""

    mean_lead: float
    scale: float
    df: int


@dataclass(frozen=True)
class Bayesian:
    """One Bayesian test of each method against the control or, without one, of all pairs."""

    test: Literal["signed_rank", "correlated_t"]
    rope: float
    control: str | None
    pairs: tuple[Chances, ...]


def require_rope(rope: float) -> None:
    if not 0 <= rope < np.inf:
        remedy = "give the largest difference that does not matter, in the scores' units"
        raise InputError(f"the rope can't be {rope:g}; {remedy}.")


def correlated_t(
    fold_gains: pd.DataFrame, test_train_ratio: float, control: str | None, rope: float
) -> Bayesian:
    """The correlated t-test on one data set's folds, indexed by repeat and fold.

    Higher `fold_gains` are better.
    """
    df = len(fold_gains) - 1
    pairs = []
    for a, b in family(fold_gains.columns, control):
        gaps = differences(fold_gains[a], fold_gains[b])
        if (gaps == gaps[0]).all():
            mean, scale = float(gaps[0]), 0.0
            better, worse = float(mean > rope), float(mean < -rope)
        else:
            mean, scale = float(gaps.mean()), corrected_error(gaps, test_train_ratio)
            better, worse = special.stdtr(
                df, np.array([mean - rope, -mean - rope]) / scale
            ).tolist()
        inside = max(1 - better - worse, 0) if rope or not scale else 0.0
        pairs.append(CorrelatedTChances(a, b, better, inside, worse, mean, scale, df))
    return Bayesian("correlated_t", rope, control, tuple(pairs))


def signed_rank(gains: pd.DataFrame, control: str | None, rope: float) -> Bayesian:
    """The Bayesian signed-rank test across data sets. Higher `gains` are better.

    The order of the rows and columns changes nothing.
    """
    names, n = family(gains.columns, control), len(gains)
    if len(names) * n > MOST_DIFFERENCES:
        raise InputError(
            f"the Bayesian test takes up to {MOST_DIFFERENCES:,} pairs times data sets, not "
            f"{len(names):,} times {n:,}; name a control, or compare fewer methods."
        )
    # Each pair is computed one way round, so that swapping two methods mirrors the result.
    leads = [np.sort(differences(gains[min(pair)], gains[max(pair)])) for pair in names]
    bounds = [_partners(lead, rope) for lead in leads]
    kept = DRAWS_KEPT if len(names) <= MOST_PAIRS_DRAWN else 0
    wins, draws = np.zeros((len(names), 3)), np.zeros((len(names), kept, 3))
    random, step = np.random.default_rng(0), max(_WEIGHTS_AT_ONCE // n, 1)
    for start in range(0, DRAWS, step):
        weights = random.dirichlet([PRIOR_STRENGTH, *[1] * n], min(step, DRAWS - start)).T.copy()
        running = np.vstack([np.zeros(weights.shape[1]), weights[1:].cumsum(axis=0)])
        for place, partners in enumerate(bounds):
            shares = _shares(partners, rope, weights, running)
            largest = np.isclose(shares, shares.max(axis=0), rtol=0, atol=1e-12)
            wins[place] += (largest / largest.sum(axis=0)).sum(axis=1)
            draws[place, start : start + step] = shares.T[: max(kept - start, 0)]
    pairs = []
    for (a, b), counts, pair_draws in zip(names, wins, draws, strict=True):
        way = slice(None, None, 1 if a < b else -1)
        better, inside, worse = (counts[way] / DRAWS).tolist()
        pairs.append(SignedRankChances(a, b, better, inside, worse, pair_draws[:, way]))
    return Bayesian("signed_rank", rope, control, tuple(pairs))


def _partners(leads: np.ndarray, rope: float) -> np.ndarray:
    """For each of the sorted `leads`, how many leads bring their sum under, or up to, a border.

    The shape is (2, 2, n + 1): the borders -2·rope and 2·rope; under and up to; and the
    pseudo-observation before the leads.
    """
    with_prior = np.append(0, leads)
    needed = [
        differences(np.full(len(with_prior), border), with_prior)
        for border in (-2 * rope, 2 * rope)
    ]
    return np.array([[leads.searchsorted(x), leads.searchsorted(x, "right")] for x in needed])


def _shares(
    partners: np.ndarray, rope: float, weights: np.ndarray, running: np.ndarray
) -> np.ndarray:
    """The weight of the pairs of leads that sum to above the rope, into it and below: (3, draws).

    `weights` is (n + 1, draws), and row i of `running` sums those of the i smallest leads, which
    makes the double sum linear in n. A sum on a border counts half to either side.
    """
    prior, below = weights[0], []
    for (under, up_to), side in zip(partners, (-1, 1), strict=True):
        partnered = (running[under] + running[up_to]) / 2
        with_itself = prior**2 * np.heaviside(side * rope, 0.5)
        below.append((weights * partnered).sum(axis=0) + prior * partnered[0] + with_itself)
    return np.array([1 - below[1], below[1] - below[0], below[0]])
