"""Families of comparisons: which pairs they hold, adjusted p-values, and cliques."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

Pair = tuple[str, str]
Cliques = tuple[tuple[str, ...], ...]


def family(methods: Iterable[str], control: str | None = None) -> list[Pair]:
    """The control with each other method or, without a control, all pairs."""
    if control is None:
        return list(combinations(methods, 2))
    return [(control, method) for method in methods if method != control]


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down adjusted p-values, in the order given.

    None or NaN stands for a test that could not be made. It gives NaN and is not counted.

    >>> holm([0.04, 0.01]).tolist()
    [0.04, 0.02]
    """
    return _step_down(p_values, lambda ascending, m: ascending * np.arange(m, 0, -1))


def finner(p_values: ArrayLike) -> np.ndarray:
    """Finner's adjustment: the i-th smallest of m becomes 1 - (1 - p)^(m / i)."""

    def adjust(ascending: np.ndarray, m: int) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return -np.expm1(m / np.arange(1, m + 1) * np.log1p(-ascending))

    return _step_down(p_values, adjust)


def shaffer(p_values: ArrayLike) -> np.ndarray:
    """Shaffer's static adjustment, for the p-values of all pairs of some methods.

    It is Holm's, with each factor cut to the most hypotheses that can still be true together.
    """

    def adjust(ascending: np.ndarray, m: int) -> np.ndarray:
        possible = _possibly_true(methods=(1 + math.isqrt(1 + 8 * m)) // 2)
        return ascending * possible[possible.searchsorted(np.arange(m, 0, -1), "right") - 1]

    return _step_down(p_values, adjust)


CORRECTIONS = {"holm": holm, "finner": finner, "shaffer": shaffer}


def _possibly_true(methods: int) -> np.ndarray:
    """The numbers of pairs that can be equal, ascending: a group of j equals has j(j - 1) / 2."""
    reachable = [1]  # for 0, 1, ... methods, with bit t set if t pairs can be equal
    for count in range(1, methods + 1):
        reachable.append(0)
        for group in range(1, count + 1):
            reachable[count] |= reachable[count - group] << math.comb(group, 2)
    return np.flatnonzero([bit == "1" for bit in reversed(f"{reachable[-1]:b}")])


def _step_down(p_values: ArrayLike, adjust: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Adjusts the sorted p-values by `adjust`, keeps them rising, and restores their order."""
    raw = np.asarray(p_values, dtype=float)
    count = int(np.count_nonzero(~np.isnan(raw)))
    ascending = np.argsort(raw)[:count]
    adjusted = np.full(len(raw), np.nan)
    adjusted[ascending] = np.maximum.accumulate(adjust(raw[ascending], count))
    return adjusted.clip(max=1)


def cliques(order: Sequence[str], different: Iterable[Pair]) -> Cliques:
    """The maximal runs of two or more methods, consecutive in `order`, in which no pair differs."""
    apart = {frozenset(pair) for pair in different}
    found = []
    end = 0
    for start in range(len(order)):
        previous_end = end
        while end < len(order) and not any(
            frozenset((member, order[end])) in apart for member in order[start:end]
        ):
            end += 1
        if end > previous_end and end - start > 1:
            found.append(tuple(order[start:end]))
    return tuple(found)
