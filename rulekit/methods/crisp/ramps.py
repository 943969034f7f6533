"""Amounts for each unit of a column: the stretches of a column that a line may count."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rulekit.methods.crisp.candidates import Candidates
from rulekit.methods.crisp.columns import Column
from rulekit.methods.crisp.cuts import roundest

# A stretch starts and ends at the roundest cut within one of these windows of ranks.
WINDOWS = (0.0, 0.01, 0.04, 0.12, 0.25, 0.4, 0.55, 0.7, 0.82, 0.91, 0.96, 0.99, 1.0)
FEWEST_BINS = 3
PRICE_OF_AN_END = 0.4


class Ramp(NamedTuple):
    column: int
    low: float
    high: float
    price: float


class Ramps:
    """Every ramp of the numeric columns. Each rises from 0 at its low end to 1 at its high end."""

    def __init__(self, candidates: Candidates, matrix: np.ndarray) -> None:
        self.columns, self.matrix = candidates.columns, matrix
        self.ramps: list[Ramp] = []
        blocks = []
        for number, (column, bins) in enumerate(zip(self.columns, candidates.bins, strict=True)):
            heights = np.empty((0, column.size + 1))
            if len(column.cuts) + 1 >= FEWEST_BINS:
                values = _filled(column, matrix)
                counts = np.bincount(bins, minlength=column.size + 1)
                means = np.bincount(bins, values, column.size + 1) / np.maximum(counts, 1)
                ramps = _ramps(number, column, values, counts[:-1])
                heights = np.array([_height(ramp, means) for ramp in ramps])
                self.ramps += ramps
            blocks.append(sparse.csr_array(heights.reshape(-1, column.size + 1)))
        # Ramps by bins: the height at each bin's mean, which is near enough for the search.
        self.heights = sparse.block_diag(blocks, format="csr")
        self.squares, self.reached = self.heights.power(2), self.heights.sign()
        self.column = np.array([ramp.column for ramp in self.ramps], dtype=np.intp)
        self.price = np.array([ramp.price for ramp in self.ramps])
        self.lean = np.array([self.columns[number].direction for number in self.column])

    def height(self, ramp: Ramp, matrix: np.ndarray | None = None) -> np.ndarray:
        rows = self.matrix if matrix is None else matrix
        return _height(ramp, _filled(self.columns[ramp.column], rows))


def _filled(column: Column, matrix: np.ndarray) -> np.ndarray:
    return np.nan_to_num(matrix[:, column.position], nan=column.typical)


def _height(ramp: Ramp, values: np.ndarray) -> np.ndarray:
    return np.clip((values - ramp.low) / (ramp.high - ramp.low), 0, 1)


def _ramps(number: int, column: Column, values: np.ndarray, counts: np.ndarray) -> list[Ramp]:
    windows = np.searchsorted(WINDOWS, counts.cumsum()[:-1] / counts.sum())
    knots: dict[int, float] = {}
    for cut in np.argsort([-cut.digits for cut in column.cuts], kind="stable"):
        knots[windows[cut]] = column.cuts[cut].value
    least, low, high, most = np.quantile(values, [0, 0.01, 0.99, 1]).tolist()
    # The column's own ends are knots too, unless they lie so far out that a few rows would rule.
    slack = (high - low) / 10
    ends = {roundest(least - slack, least)[0]} if low - least <= high - low else set()
    ends |= {roundest(most, most + slack)[0]} if most - high <= high - low else set()
    return [
        Ramp(number, low, high, 1 + PRICE_OF_AN_END * ((low > least) + (high < most)))
        for low, high in combinations(sorted({*knots.values(), *ends}), 2)
    ]
