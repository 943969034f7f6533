"""The parts of a built-in method that a user's subclass may replace."""

from typing import Any

import numpy as np
import pandas as pd

from rulekit.errors import InputError


def checked(hook: str, result: Any, shape: tuple[int, ...], low: float, high: float) -> np.ndarray:
    """What a hook gave. A wrong shape or range would else fail far away, or silently."""
    values = np.asarray(result, dtype=float)
    if values.shape != shape:
        raise InputError(f"{hook} gave the shape {values.shape}; return one of {shape}.")
    if not (np.isfinite(values) & (values >= low - 1e-9) & (values <= high + 1e-9)).all():
        raise InputError(f"{hook} gave a number that is not finite, or not in [{low:g}, {high:g}].")
    return values.clip(low, high)


def checked_sets(result: Any, classes: Any) -> np.ndarray:
    """Rows by classes, from such a table of truth values or from each row's own labels."""
    labels = np.asarray(classes).tolist()
    fault = InputError(
        "predict_sets must return a set of y's labels for each row, or an array of true and "
        "false with a column for each of `classes_`."
    )
    if isinstance(result, pd.DataFrame):
        result = (result[labels] if set(result.columns) == set(labels) else result).to_numpy()
    if isinstance(result, np.ndarray) and result.ndim == 2:
        if result.shape[1] != len(labels) or not np.isin(result, (0, 1)).all():
            raise fault
        return result.astype(bool)
    try:
        sets = [{row} if isinstance(row, str) else set(row) for row in result]
    except TypeError:
        raise fault from None
    if set().union(*sets) - set(labels):
        raise fault
    return np.array([[label in members for label in labels] for members in sets], dtype=bool)
