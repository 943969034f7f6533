"""Granules, the rows that agree in every column, and the approximations that they give.

The definitions are those of Pawlak (1991).
"""

from typing import Literal

import numpy as np
import pandas as pd

Approximation = Literal["lower", "upper"]


def granule_ids(matrix: np.ndarray) -> np.ndarray:
    """Each row's granule, counting from 0 as they first appear. NaN is a value like any other."""
    granules = np.zeros(len(matrix), dtype=np.intp)
    for column in matrix.T:
        granules = refined(granules, pd.factorize(column, use_na_sentinel=False)[0])
    return granules


def refined(granules: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The granules, split by one more column whose `codes` count from 0."""
    return pd.factorize(granules.astype(np.int64) * (int(codes.max(initial=0)) + 1) + codes)[0]


def approximate(members: np.ndarray, granules: np.ndarray, kind: Approximation) -> np.ndarray:
    """The rows whose granule lies wholly among `members` (lower) or touches them (upper)."""
    if kind == "upper":
        return np.isin(granules, granules[members])
    return ~np.isin(granules, granules[~members])


def representatives(granules: np.ndarray) -> np.ndarray:
    """For each row, the position of one row of its granule: the same for all of them."""
    chosen = np.zeros(granules.max(initial=0) + 1, dtype=np.intp)
    chosen[granules] = np.arange(len(granules))
    return chosen[granules]


def positive_region(granules: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose granule holds only one class: the union of the lower approximations."""
    return approximate(y == y[representatives(granules)], granules, "lower")


def positive_regions_without_each(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns by rows: the positive region of all the other columns."""
    whole = np.zeros(len(y), dtype=np.int32)
    by_later_columns = [whole]
    for column in codes.T[:0:-1]:
        by_later_columns.append(refined(by_later_columns[-1], column).astype(np.int32))
    regions = np.empty(codes.shape[::-1], dtype=bool)
    by_earlier_columns = whole
    for place, column in enumerate(codes.T):
        regions[place] = positive_region(refined(by_earlier_columns, by_later_columns.pop()), y)
        by_earlier_columns = refined(by_earlier_columns, column)
    return regions
