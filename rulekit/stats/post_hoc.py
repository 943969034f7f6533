"""Which methods differ? The tests on mean ranks: Bonferroni-Dunn, Holm and Nemenyi."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

import numpy as np
from scipy import special

from rulekit.stats.multiplicity import Cliques, Pair, cliques, family, holm
from rulekit.stats.ranking import best_first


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


def standard_error(methods: int, datasets: int) -> float:
    """Of the difference between two mean ranks, when all methods are alike."""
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
    others = [method for method in average_ranks if method != control]
    z = np.array([average_ranks[method] - average_ranks[control] for method in others]) / error
    p_values = 2 * special.ndtr(-np.abs(z))
    rows = np.column_stack([z, p_values, holm(p_values)]).tolist()
    tests = {method: ZTest(*row) for method, row in zip(others, rows, strict=True)}
    different = tuple(method for method in others if tests[method].p_holm < alpha)
    return Holm(control, MappingProxyType(tests), different)


def nemenyi(average_ranks: Mapping[str, float], error: float, alpha: float) -> Nemenyi:
    """All pairs, by one critical difference."""
    k = len(average_ranks)
    tail = cache(lambda q: range_tail(math.sqrt(2) * q, k))
    q = _where_it_falls_to(alpha, tail)
    pairs = []
    for a, b in family(average_ranks):
        gap = average_ranks[b] - average_ranks[a]
        better = (a if gap > 0 else b) if abs(gap) > q * error else None
        pairs.append(NemenyiPair(a, b, tail(abs(gap) / error), better))
    different = tuple((pair.a, pair.b) for pair in pairs if pair.better is not None)
    groups = cliques(best_first(average_ranks), different)
    return Nemenyi(q, q * error, tuple(pairs), different, groups)


def _where_it_falls_to(alpha: float, tail: Callable[[float], float]) -> float:
    """By bisection, since importing SciPy's root finders takes longer than all the tests."""
    low, high = 0.0, 40.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if tail(middle) > alpha else (low, middle)
    return middle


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
