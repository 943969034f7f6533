"""A class's approximations in a table with empty cells (Grzymala-Busse 2004).

A case's *characteristic set* is the cases that meet all of its filled cells. A lost value meets
nothing, and a do-not-care everything. Without empty cells, that set is the case's granule.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rulekit.methods.bitsets import to_bitset, to_mask
from rulekit.methods.rough.granules import Approximation
from rulekit.methods.rough.levels import Levels
from rulekit.methods.training import Fill

Missing = Annotated[
    Literal["fill", "lost", "do-not-care"],
    Field(description="An empty cell is filled, meets no condition (lost), or meets every one."),
]
# A column of one value tells rows apart only if its empty cells are lost.
FILLS: dict[str, Fill] = {"fill": "mean", "lost": "keep", "do-not-care": None}


def concept_approximation(levels: Levels, members: np.ndarray, kind: Approximation) -> np.ndarray:
    """The union of the members' characteristic sets: all (upper), or those inside (lower)."""
    everything = (1 << len(members)) - 1
    outside, union = to_bitset(~members), 0
    for cells in levels.cells[members]:
        characteristic_set = everything
        for level in cells[~levels.is_empty[cells]].tolist():
            characteristic_set &= levels.block((level, level + 1))
        if kind == "upper" or not characteristic_set & outside:
            union |= characteristic_set
    return to_mask(union, len(members))
