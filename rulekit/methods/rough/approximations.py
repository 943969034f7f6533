"""Granules, and the lower and upper approximations that they give (Pawlak 1991).

A granule is an equivalence class: the rows that agree in every column.
"""

from typing import Literal

import numpy as np
import pandas as pd

Approximation = Literal["lower", "upper"]


def approximate(members: np.ndarray, granules: np.ndarray, kind: Approximation) -> np.ndarray:
    """A mask of the rows in an approximation of the set whose mask is `members`.

    The lower one has the granules that lie wholly in the set (Li and Liu's eq. 2), and the upper
    one those that touch it (eq. 3).
    """
    if kind == "upper":
        return np.isin(granules, granules[members])
    return ~np.isin(granules, granules[~members])


def positive_region(granules: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose granule holds only one class: the union of the lower approximations.

    This is the whole table's positive region. Li and Liu's POS+ is one class's lower approximation.
    """
    agrees_with_representative = y == y[representatives(granules)]
    return approximate(agrees_with_representative, granules, "lower")


def granule_ids(matrix: np.ndarray) -> np.ndarray:
    """Each row's granule, counting from 0 as they first appear. NaN is a value like any other."""
    granules = np.zeros(len(matrix), dtype=np.intp)
    for column in matrix.T:
        codes, _ = pd.factorize(column, use_na_sentinel=False)
        granules = refined(granules, codes)
    return granules


def refined(granules: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The granules, split by one more column whose `codes` count from 0."""
    n_codes = int(codes.max(initial=0)) + 1
    return pd.factorize(granules.astype(np.int64) * n_codes + codes)[0]


def representatives(granules: np.ndarray) -> np.ndarray:
    """For each row, the position of one row of its granule: the same for all of them."""
    chosen = np.zeros(granules.max(initial=0) + 1, dtype=np.intp)
    chosen[granules] = np.arange(len(granules))
    return chosen[granules]
