"""Finding target leakage: columns that give the outcome away, since they were filled after it."""

import numpy as np
import pandas as pd

from rulekit.data.dataset import is_nominal
from rulekit.presentation.wording import listed

_SAMPLE_ROWS = 4_000
_FEWEST_ROWS = 12
# A leak makes under this share of the errors of a constant guess.
_NEARLY_NONE = 0.02
# The share of an outcome's rows in which an amount must be above 0 to count as a leak. In fewer,
# it may be an honest, sure sign of that outcome.
_COMMON, _COMMON_IN_THE_RARER = 0.5, 0.25


def leak_note(X: pd.DataFrame, y: pd.Series) -> str | None:
    """A warning that names each column that alone predicts the target almost without error."""
    if X.shape[1] < 2 or len(y) < _FEWEST_ROWS:
        return None
    rng = np.random.default_rng(0)
    rows = rng.choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    target = _values(y)[rows]
    gives_away = _gives_class if is_nominal(y) else _gives_number
    leaks = [
        repr(name)
        for name, column in X.items()
        if gives_away(_values(column)[rows], is_nominal(column), target)
        or is_filled_afterwards(column.array, y)
    ]
    of_zeros = _note_of_zeros(X[[name for name in X if repr(name) not in leaks]], y)
    if not leaks:
        return of_zeros
    subject = f"{leaks[0]} alone" if len(leaks) == 1 else f"each of {listed(leaks, 4)}"
    note = (
        f"{subject} gives the target {y.name!r} away; if it is not known before the outcome, "
        "leave it out with --ignore."
    )
    return f"{note} Also, {of_zeros}" if of_zeros else note


def is_filled_afterwards(values: np.ndarray | pd.Categorical, y: pd.Series) -> bool:
    """Whether the column is filled for some outcomes and, far beyond chance, empty for others.

    A numeric target has two outcomes here: zero, as for no claim, and anything else.
    """
    filled = ~pd.isna(values)
    if filled.all() or not filled.any():
        return False
    outcomes = y.array.codes if is_nominal(y) else (y.to_numpy() != 0).astype(int)
    sizes = np.bincount(outcomes)
    rates = np.bincount(outcomes, filled) / np.maximum(sizes, 1)
    is_empty = (rates <= _NEARLY_NONE * rates.max()) & (sizes >= 5)
    share = sizes[is_empty].sum() / len(y)
    # Among many classes, one small class may well lack a measurement that the others have.
    if rates.max() < 0.1 or (len(sizes) > 2 and share < 0.25 and 2 * is_empty.sum() < len(sizes)):
        return False
    # The chances, if filling had nothing to do with the outcome, that no filled cell would have
    # those outcomes, and that all their cells would be empty.
    log_chance = np.count_nonzero(~is_empty[outcomes] & filled) * np.log1p(-share)
    log_chance_of_gaps = sizes[is_empty].sum() * np.log1p(-filled.mean())
    return bool(min(log_chance, log_chance_of_gaps) < np.log(1e-5))


def _note_of_zeros(X: pd.DataFrame, y: pd.Series) -> str | None:
    """A warning of amounts that are 0 until the outcome, such as a fee that only defaulters pay."""
    if is_nominal(y) and y.nunique() > 2:
        return None
    outcomes = y.array.codes if is_nominal(y) else y.to_numpy() != 0
    names = []
    for name, column in X.items():
        if not is_nominal(column) and column.min() == 0:
            is_above = column.to_numpy() > 0
            rates = pd.Series(is_above).groupby(outcomes).mean()
            is_rarer = np.mean(outcomes == rates.idxmax()) < 0.5
            is_common = rates.max() >= (_COMMON_IN_THE_RARER if is_rarer else _COMMON)
            if is_common and is_filled_afterwards(np.where(is_above, 1, np.nan), y):
                names.append(repr(name))
    if not names:
        return None
    subject = names[0] if len(names) == 1 else f"each of {listed(names, 4)}"
    return (
        f"{subject} is above 0 for one outcome alone, so it probably gives the target {y.name!r} "
        "away; if it is not known before the outcome, leave it out with --ignore."
    )


def _values(column: pd.Series) -> np.ndarray:
    return column.array.codes if is_nominal(column) else column.to_numpy()


def _gives_class(values: np.ndarray, nominal: bool, classes: np.ndarray) -> bool:
    """Whether each row has the class of its neighbour in the column's order."""
    counts = np.bincount(classes)
    guess_errors = len(classes) - counts.max()
    if guess_errors < _FEWEST_ROWS // 3:
        return False
    order = np.argsort(values, kind="stable")
    values, classes = values[order], classes[order]
    changes = classes[1:] != classes[:-1]
    tied = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    # One wrong row changes the class twice.
    allowed = 2 * _NEARLY_NONE * guess_errors
    # Few different values, each with a single class.
    if tied.mean() > 0.75 and changes[tied].sum() <= allowed * tied.mean():
        return bool(len(np.unique(values)) > 1)
    # Or numbers whose ranges part the classes, so that the class changes only at the borders.
    borders = min(np.count_nonzero(counts) - 1, changes[~tied].sum())
    return bool(not nominal and 4 * borders < len(classes) and changes.sum() - borders <= allowed)


def _gives_number(values: np.ndarray, nominal: bool, target: np.ndarray) -> bool:
    """Whether the column's rank correlation with a numeric target is all but perfect."""
    known = ~np.isnan(values)
    if nominal or known.mean() < 0.9 or np.ptp(values[known]) == 0 or np.ptp(target[known]) == 0:
        return False
    ranks = pd.DataFrame({"x": values[known], "y": target[known]}).rank().to_numpy()
    return bool(abs(np.corrcoef(ranks.T)[0, 1]) > 0.999)
