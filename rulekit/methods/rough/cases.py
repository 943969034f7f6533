"""Cases that can't be told apart, and a class's approximations by groups of them."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from rulekit.methods.training import Training

Approximation = Literal["lower", "upper"]


def group_ids(matrix: np.ndarray) -> np.ndarray:
    """One number for the rows that agree in every column, counting from 0 as they first appear."""
    groups = np.zeros(len(matrix), dtype=np.intp)
    for column in matrix.T:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        groups = pd.factorize(groups * len(values) + codes)[0]
    return groups


def merged(training: Training, matrix: np.ndarray) -> Training:
    """The training table with `matrix` for its values, and equal cases as one heavier case."""
    groups = group_ids(np.column_stack([matrix, training.y]))
    first = np.unique(groups, return_index=True)[1]
    return replace(
        training,
        matrix=np.asfortranarray(matrix[first]),
        y=training.y[first],
        weights=np.bincount(groups, training.weights),
    )


def approximate(members: np.ndarray, groups: np.ndarray, kind: Approximation) -> np.ndarray:
    """The cases whose group lies wholly among `members` (lower) or touches them (upper)."""
    if kind == "upper":
        return np.isin(groups, groups[members])
    return ~np.isin(groups, groups[~members])
