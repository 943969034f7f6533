"""The tests on mean ranks (Demšar 2006).

Friedman's test and Iman and Davenport's F form of it ask whether the methods differ at all.
Bonferroni-Dunn, Holm and Nemenyi ask which do. Aligned ranks and Quade's test, at the end, are made
on request.
"""

import math
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy import optimize, special

from rulekit.stats.multiplicity import CORRECTIONS, Cliques, Pair, cliques, family
from rulekit.stats.table import best_first, differences, ranks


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


@dataclass(frozen=True)
class ZPair:
    """A positive `z` means that `a` ranks better. `better` names a method if the two differ."""

    a: str
    b: str
    z: float
    p_value: float
    p_adjusted: float
    better: str | None


@dataclass(frozen=True)
class ZTests:
    """z-tests of mean ranks: against the control or, where that is None, between all pairs."""

    control: str | None
    pairs: tuple[ZPair, ...]


@dataclass(frozen=True)
class BonferroniDunn:
    """`different` holds the methods that are `better` or `worse` than the control."""

    control: str
    q: float
    critical_difference: float
    different: tuple[str, ...]
    better: tuple[str, ...]
    worse: tuple[str, ...]


@dataclass(frozen=True)
class ZTest:
    """One method against the control. A positive `z` means that the control ranks better."""

    z: float
    p_value: float
    p_holm: float


@dataclass(frozen=True)
class Holm:
    control: str
    comparisons: Mapping[str, ZTest]
    different: tuple[str, ...]


@dataclass(frozen=True)
class NemenyiPair:
    """`better` names the better method if the two differ."""

    a: str
    b: str
    p_value: float
    better: str | None


@dataclass(frozen=True)
class Nemenyi:
    q: float
    critical_difference: float
    pairs: tuple[NemenyiPair, ...]
    different: tuple[Pair, ...]
    cliques: Cliques


def friedman(ranks: np.ndarray) -> Friedman:
    """Test a table of ranks, with a row for each data set and a column for each method."""
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    between, total = float((centred.sum(axis=0) ** 2).sum()), float((centred**2).sum())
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


def z_tests(
    average_ranks: Mapping[str, float],
    error: float,
    correction: str,
    control: str | None,
    alpha: float,
) -> ZTests:
    """z-tests of the differences of mean ranks, with one of the `CORRECTIONS`.

    Shaffer's correction rests on the logic of all pairs, so it ignores the control.
    """
    control = None if correction == "shaffer" else control
    names = family(average_ranks, control)
    z = np.array([average_ranks[b] - average_ranks[a] for a, b in names]) / error
    raw = 2 * special.ndtr(-np.abs(z))
    figures = np.column_stack([z, raw, CORRECTIONS[correction](raw)]).tolist()
    pairs = [
        ZPair(a, b, gap, p_value, adjusted, (a if gap > 0 else b) if adjusted < alpha else None)
        for (a, b), (gap, p_value, adjusted) in zip(names, figures, strict=True)
    ]
    return ZTests(control, tuple(pairs))


def standard_error(methods: int, datasets: int) -> float:
    """The standard error of the difference between two mean ranks, if all methods are alike."""
    return math.sqrt(methods * (methods + 1) / (6 * datasets))


def bonferroni_dunn(
    average_ranks: Mapping[str, float], error: float, control: str, alpha: float
) -> BonferroniDunn:
    """Each method against the control, by one critical difference."""
    q = -float(special.ndtri(alpha / (2 * (len(average_ranks) - 1))))
    gaps = {method: rank - average_ranks[control] for method, rank in average_ranks.items()}
    different = tuple(method for method, gap in gaps.items() if abs(gap) > q * error)
    better = tuple(method for method in different if gaps[method] < 0)
    worse = tuple(method for method in different if gaps[method] > 0)
    return BonferroniDunn(control, q, q * error, different, better, worse)


def holm_against_control(
    average_ranks: Mapping[str, float], error: float, control: str, alpha: float
) -> Holm:
    """Each method against the control, by z-tests with Holm's adjustment."""
    pairs = z_tests(average_ranks, error, "holm", control, alpha).pairs
    tests = {pair.b: ZTest(pair.z, pair.p_value, pair.p_adjusted) for pair in pairs}
    different = tuple(pair.b for pair in pairs if pair.better is not None)
    return Holm(control, MappingProxyType(tests), different)


def nemenyi(average_ranks: Mapping[str, float], error: float, alpha: float) -> Nemenyi:
    """All pairs, by one critical difference."""
    k = len(average_ranks)
    tail = cache(lambda q: range_tail(math.sqrt(2) * q, k))
    q = optimize.brentq(lambda q: tail(q) - alpha, 0, 40, xtol=1e-15, maxiter=200)
    pairs = []
    for a, b in family(average_ranks):
        gap = average_ranks[b] - average_ranks[a]
        better = (a if gap > 0 else b) if abs(gap) > q * error else None
        pairs.append(NemenyiPair(a, b, tail(abs(gap) / error), better))
    different = tuple((pair.a, pair.b) for pair in pairs if pair.better is not None)
    groups = cliques(best_first(average_ranks), different)
    return Nemenyi(q, q * error, tuple(pairs), different, groups)


def range_tail(width: float, k: int) -> float:
    """The chance that k standard normal values span more than `width`.

    This is `studentized_range.sf(width, k, inf)`, which SciPy takes as 1 - cdf, so that its
    small values are noise. The integrand is smooth and dies off fast at both ends, where a plain
    sum is exact to rounding.
    """
    if width == 0:
        return 1.0
    step = 0.05
    largest = width / 2 + step * np.arange(-200, 201)
    below = special.ndtr(largest)
    density = k * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (k - 1)
    one_far = np.minimum(special.ndtr(largest - width) / below, 1)
    any_far = -np.expm1(special.xlog1py(k - 1, -one_far))
    return min(1.0, float(step * (density * any_far).sum()))


def notes_on_accuracy(methods: int, datasets: int, omnibus: ImanDavenport) -> Iterator[str]:
    if methods == 2:
        yield "With two methods the F test rejects too readily, so Wilcoxon's test decides."
        return
    if datasets < 5:
        yield f"With only {datasets} data sets, the rank tests' approximations are rough."
    if omnibus.statistic is None:
        yield "Every data set gives the same order, so F is infinite and its p-value is exact."


# Rank tests that come on request (García, Fernández, Luengo and Herrera 2010).
# Friedman's aligned ranks and Quade's test weigh how large the differences on each data set are.
# Their pairs, like Friedman's, are z-tests on mean ranks, under a choice of corrections.


@dataclass(frozen=True)
class Ranking:
    """An overall test with mean ranks of its own. `statistic` is None where it is infinite."""

    statistic: float | None
    df: int | tuple[int, int]
    p_value: float
    rejects: bool
    average_ranks: Mapping[str, float]
    standard_error: float
    corrections: Mapping[str, ZTests]


def aligned_ranks(
    gains: pd.DataFrame, corrections: Collection[str], control: str | None, alpha: float
) -> Ranking:
    """Rank all n·k scores together, each less its data set's mean. Higher `gains` are better."""
    n, k = gains.shape
    shortfalls = differences(gains.mean(axis=1).repeat(k), gains.to_numpy().ravel())
    places = pd.Series(shortfalls).rank().to_numpy().reshape(n, k)
    size = n * k
    between = ((places.sum(axis=0) - n * (size + 1) / 2) ** 2).sum()
    within = size * (size + 1) * (2 * size + 1) / 6 - (places.sum(axis=1) ** 2).sum() / k
    statistic = float((k - 1) * between / within)
    return _ranking(
        statistic=statistic,
        df=k - 1,
        p_value=float(special.chdtrc(k - 1, statistic)),
        means=pd.Series(places.mean(axis=0), gains.columns),
        error=math.sqrt(k * (size + 1) / 6),
        corrections=corrections,
        control=control,
        alpha=alpha,
    )


def quade(
    gains: pd.DataFrame, corrections: Collection[str], control: str | None, alpha: float
) -> Ranking:
    """Weigh each data set's ranks by the rank of its range. Higher `gains` are better."""
    n, k = gains.shape
    weights = pd.Series(differences(gains.max(axis=1), gains.min(axis=1))).rank().to_numpy()
    places = ranks(gains).to_numpy()
    centred = weights[:, None] * (places - (k + 1) / 2)
    total, between = (centred**2).sum(), (centred.sum(axis=0) ** 2).sum() / n
    df = (k - 1, (k - 1) * (n - 1))
    statistic: float | None
    if not between:
        statistic, p_value = 0.0, 1.0
    elif (centred == centred[0]).all():
        statistic, p_value = None, _chance_of_repeats(places[0], n)
    else:
        statistic = float((n - 1) * between / (total - between))
        p_value = float(special.fdtrc(*df, statistic))
    means = pd.Series(weights @ places / weights.sum(), gains.columns)
    error = math.sqrt(k * (k + 1) * (2 * n + 1) * (k - 1) / (18 * n * (n + 1)))
    return _ranking(
        statistic=statistic,
        df=df,
        p_value=p_value,
        means=means,
        error=error,
        corrections=corrections,
        control=control,
        alpha=alpha,
    )


def _chance_of_repeats(row: np.ndarray, rows: int) -> float:
    """The chance that all other rows repeat this one's ranks, if every arrangement is as likely."""
    _, tied = np.unique(row, return_counts=True)
    log_arrangements = special.gammaln(len(row) + 1) - special.gammaln(tied + 1).sum()
    return math.exp((1 - rows) * log_arrangements)


def _ranking(
    *,
    statistic: float | None,
    df: int | tuple[int, int],
    p_value: float,
    means: pd.Series,
    error: float,
    corrections: Collection[str],
    control: str | None,
    alpha: float,
) -> Ranking:
    """An overall test, with the z-tests of its mean ranks under each correction."""
    average = MappingProxyType(means.to_dict())
    pairs = {name: z_tests(average, error, name, control, alpha) for name in corrections}
    return Ranking(
        statistic=statistic,
        df=df,
        p_value=p_value,
        rejects=p_value < alpha,
        average_ranks=average,
        standard_error=error,
        corrections=MappingProxyType(pairs),
    )
