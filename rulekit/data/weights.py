"""What row weights mean: counts of identical rows, or relative sizes such as exposures.

The meaning is decided once, where weights come in. From there on the numbers carry it, in any
subset of the rows: counts are whole, and relative weights are scaled so that they are not.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np
import pandas as pd

from rulekit.errors import InputError

Meaning = Literal["counts", "relative"]

# Counts of over MANY_ROWS different rows would include small ones, so weights that are all HEAVY or
# more are relative.
MANY_ROWS, HEAVY = 100, 10

_whole_are_counts = ContextVar("whole_are_counts", default=False)


class UnclearWeights(InputError):
    """The table does not show what its whole weights mean."""


def are_counts(weights: np.ndarray) -> bool:
    """Whether each weight says how often its row occurs. Their meaning must be decided already."""
    return bool((weights == weights.round()).all())


def row_counts(weights: np.ndarray) -> np.ndarray:
    """How many rows each row stands for: its weight if the weights are counts, and else 1."""
    return weights if are_counts(weights) else np.ones(len(weights))


def evident_meaning(weights: np.ndarray, X: pd.DataFrame, y: Any) -> Meaning | None:
    """What the table shows its weights to be, or None if it leaves doubt.

    Whole weights are counts if no row is repeated, and either the rows list most combinations of
    values, as a cross table does, or most weights are 1, as after merging copies.
    """
    if not are_counts(weights):
        return "relative"
    used = weights[weights > 0]
    if (used == 1).all():
        return "counts"
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for _, column in X.items()]
    codes.append(pd.factorize(np.asarray(y), use_na_sentinel=False)[0])
    if not pd.DataFrame(np.column_stack(codes)).duplicated().any():
        combinations = math.prod(int(column.max()) + 1 for column in codes)
        is_cross_table = combinations < 2 * len(weights)
        has_merged_copies = np.median(used) == 1 and used.mean() < 2
        if is_cross_table or has_merged_copies:
            return "counts"
    return "relative" if len(used) > MANY_ROWS and used.min() >= HEAVY else None


def meaning_of_column(
    weights: np.ndarray, X: pd.DataFrame, y: Any, stated: Meaning | None, source: str, name: str
) -> Meaning:
    """What the user `stated`, or else what the table shows. If neither tells, it is refused."""
    if stated == "counts" and not are_counts(weights):
        raise InputError(
            f"{source}: {name!r} holds fractions, which can't be counts of rows; correct them, "
            "or give --weights-are relative."
        )
    if meaning := stated or evident_meaning(weights, X, y):
        return meaning
    raise UnclearWeights(
        f"{source}: the weights in {name!r} could be counts of identical rows, or relative, like "
        "exposures and survey weights; give --weights-are counts or --weights-are relative "
        "(`weights_are` in Python and configs)."
    )


def unit_of(weights: np.ndarray, meaning: Meaning) -> float:
    """What to divide by, so that only counts stay whole. A power of two loses no digit."""
    if meaning == "counts":
        return 1.0
    return 2.0 ** math.ceil(math.log2(weights[weights > 0].mean()))


@contextmanager
def as_counts() -> Iterator[None]:
    """Within it, estimators take a whole `sample_weight` as counts, whatever the table shows.

    Examples
    --------
    >>> import rulekit
    >>> doses, cured, patients = [[1], [1], [9], [9]], [0, 1, 0, 1], [90, 10, 20, 80]
    >>> with rulekit.as_counts():
    ...     tree = rulekit.make_method("c45").fit(doses, cured, sample_weight=patients)
    >>> tree.predict_proba([[9]]).round(2).tolist()
    [[0.2, 0.8]]
    """
    token = _whole_are_counts.set(True)
    try:
        yield
    finally:
        _whole_are_counts.reset(token)


def fit_weighted(estimator: Any, X: Any, y: Any, weights: np.ndarray | None) -> None:
    """Fit with weights whose meaning is decided, which a fold or a step could hide."""
    if weights is None:
        estimator.fit(X, y)
        return
    with as_counts():
        estimator.fit(X, y, sample_weight=weights if are_counts(weights) else _as_cases(weights))


def decided_weights(weights: np.ndarray, X: pd.DataFrame, y: Any) -> np.ndarray:
    """An estimator's `sample_weight`: counts as they are, and relative weights scaled to cases.

    Where the table does not tell, small whole weights are counts, as scikit-learn requires.
    """
    if _whole_are_counts.get() and are_counts(weights):
        return weights
    meaning = evident_meaning(weights, X, y)
    if meaning is None and weights[weights > 0].mean() >= HEAVY:
        raise UnclearWeights(
            "sample_weight could hold counts of identical rows, or relative weights such as "
            "exposures; fit counts within `with rulekit.as_counts():`, and divide "
            "relative weights by their mean."
        )
    return _as_cases(weights) if meaning == "relative" else weights


def design_effect(weights: np.ndarray) -> float:
    """So many weighted rows tell as much as one would without weights (Kish 1965)."""
    return 1.0 if are_counts(weights) else float(np.mean(weights**2) / np.mean(weights) ** 2)


def _as_cases(weights: np.ndarray) -> np.ndarray:
    """Relative weights, scaled to add up to as many equal rows as would be as precise."""
    shares = weights / weights.max()
    # Exact sums, so that the order of the rows changes no digit.
    return shares * (math.fsum(shares) / math.fsum(shares**2))
