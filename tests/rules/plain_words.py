"""Reads a premise of plain conditions as a person would, with none of rulekit's code."""

import operator
import re
from functools import reduce

import numpy as np
import pandas as pd

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def holds(premise, table):
    """For each row, whether the words are true of it."""
    parts = (part[1:-1] if part.startswith("(") else part for part in premise.split(" OR "))
    always = np.ones(len(table), dtype=bool)
    return np.any(
        [
            reduce(operator.and_, (_holds(c, table) for c in part.split(" AND ") if c), always)
            for part in parts
        ],
        axis=0,
    )


def _holds(words, table):
    name = next(name for name in table if name in words)
    cells, (before, after) = table[name], words.split(name)
    empty = cells.isna().to_numpy()
    if after.endswith(" empty"):
        return empty != after.endswith("not empty")
    after = re.sub(r" \(±.*\)", "", after)
    test = after.removesuffix(" (or is empty)")
    if named := re.fullmatch(r" is (not |neither )?(.*)", test):
        values = re.split(" n?or ", named[2])
        numeric = pd.api.types.is_numeric_dtype(cells)
        true = cells.isin(list(map(float, values)) if numeric else values) != bool(named[1])
    else:
        sign, bound = test.split()
        true = SIGNS[sign](cells, float(bound))
        if before:
            bound, sign = before.split()
            true &= SIGNS[sign](float(bound), cells)
    return np.where(empty, test != after, true)
