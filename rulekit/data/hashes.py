"""A hash of each row, by which rows are recognised and put in an order of their own."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rulekit.data.dataset import is_nominal


def row_hashes(columns: Iterable[pd.Series]) -> np.ndarray:
    """Numbers count in single precision, since CSV readers differ in the last bit of a double."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        if is_nominal(column):
            labels = pd.util.hash_array(column.cat.categories.to_numpy(object))
            own = np.append(labels, np.uint64(0))[column.array.codes]
        else:
            with np.errstate(over="ignore"):
                own = pd.util.hash_array(column.fillna(-np.inf).to_numpy(np.float32) + 0)
        hashes = pd.util.hash_array(hashes + own)
    return hashes
