"""A table of scores: its checks, the part that tests can use, and its ranks and differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulekit.errors import InputError, suggest

# Scores that agree to so many significant digits are tied, so that float noise makes no winner.
DIGITS = 12


@dataclass(frozen=True)
class Gap:
    """A data set that is left out, and the methods that have no score on it."""

    dataset: str
    methods: tuple[str, ...]


@dataclass(frozen=True)
class LeftOut:
    """Methods with no score at all, and then the data sets that still lack a score."""

    methods: tuple[str, ...]
    datasets: tuple[Gap, ...]

    def notes(self, control: str | None) -> Iterator[str]:
        for method in self.methods:
            role = " It was the control, so all pairs are compared." if method == control else ""
            yield f"The method {method} has no score and is left out.{role}"
        by_cause: dict[tuple[str, ...], list[str]] = {}
        for gap in self.datasets:
            by_cause.setdefault(gap.methods, []).append(gap.dataset)
        for methods, datasets in by_cause.items():
            yield (
                f"Left out of every test, for lack of a score from {', '.join(methods)}: "
                f"{', '.join(datasets)}."
            )


def numeric_table(scores: pd.DataFrame) -> pd.DataFrame:
    """The table with text for names, floats for scores, and NaN where a score is not finite."""
    table = scores.set_axis([str(name) for name in scores.index], axis=0).rename(columns=str)
    for kind, names in (("method", table.columns), ("data set", table.index)):
        if names.has_duplicates:
            repeated = names[names.duplicated()][0]
            raise InputError(f"the {kind} {repeated!r} occurs twice; give each its own name.")
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    unread = (numbers.isna() & table.notna()).to_numpy(dtype=bool)
    if unread.any():
        row, column = np.argwhere(unread)[0]
        raise InputError(
            f"data set {table.index[row]!r}, method {table.columns[column]!r}: "
            f"{table.iat[row, column]!r} is not a number; correct it or leave the cell empty."
        )
    return numbers.where(np.isfinite(numbers))


def complete_part(table: pd.DataFrame) -> tuple[pd.DataFrame, LeftOut]:
    """The part of the table without gaps, and what had to go. Nothing is imputed."""
    scored = table.dropna(axis=1, how="all")
    missing = scored.isna()
    incomplete = missing[missing.any(axis=1)]
    left_out = LeftOut(
        methods=tuple(method for method in table.columns if method not in scored.columns),
        datasets=tuple(Gap(name, tuple(row.index[row])) for name, row in incomplete.iterrows()),
    )
    return scored.dropna(), left_out


def find_method(name: str, methods: Sequence[str]) -> str | None:
    """The method that `name` means, in any letter case."""
    if name in methods:
        return name
    matches = [method for method in methods if method.casefold() == name.casefold()]
    return matches[0] if len(matches) == 1 else None


def require_control(name: str, methods: Sequence[str]) -> str:
    control = find_method(name, methods)
    if control is None:
        raise InputError(f"the control {name!r} is not among the methods; {suggest(name, methods)}")
    return control


def require_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha:g}; 5% is written 0.05.")


def ranks(scores: pd.DataFrame, lower_is_better: bool = False) -> pd.DataFrame:
    """Rank the methods in each row: 1 is best, and equal scores share the mean of their places.

    Scores are compared at 12 significant digits. A missing or infinite score gets no rank.

    >>> ranks(pd.DataFrame({"a": [90], "b": [80], "c": [80]})).to_numpy().tolist()
    [[1.0, 2.5, 2.5]]
    """
    rounded = scores.astype(float).map(lambda score: float(f"{score:.{DIGITS}g}")).astype(float)
    return rounded.where(np.isfinite(rounded)).rank(axis=1, ascending=lower_is_better)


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
