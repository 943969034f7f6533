"""Prediction intervals for a number, from saved quantiles of the residuals."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Residuals:
    """For rows predicted near each of `centres`, the residuals' quantiles at `levels`.

    A residual is the outcome minus the prediction or, if `relative`, that over the prediction.
    """

    levels: tuple[float, ...]
    centres: tuple[float, ...]
    quantiles: tuple[tuple[float, ...], ...]
    relative: bool = False

    def interval(self, predictions: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """It leaves out equally many rows on each side, but always holds the prediction."""
        lower, upper = (self._bound(predictions, (1 + side * level) / 2) for side in (-1, 1))
        return np.minimum(lower, predictions), np.maximum(upper, predictions)

    def highest_level(self, rows: int) -> float:
        """Of n residuals, the outermost two hold a new one in n - 1 of n + 1 cases."""
        in_a_group = rows / len(self.centres)
        level = min((in_a_group - 1) / (in_a_group + 1), 1 - 2 * self.levels[0])
        return math.floor(round(100 * level, 6)) / 100

    def check(self) -> None:
        rising = all(a < b for a, b in pairwise([0, *self.levels, 1]))
        rising &= all(a <= b for row in (self.centres, *self.quantiles) for a, b in pairwise(row))
        lengths = [len(row) for row in self.quantiles]
        if not (rising and all(lengths) and lengths == [len(self.levels)] * len(self.centres) > []):
            raise ValueError("the residuals need rising quantiles for each centre")

    def _bound(self, predictions: np.ndarray, share: float) -> np.ndarray:
        at_centres = [np.interp(share, self.levels, row) for row in self.quantiles]
        residuals = np.interp(predictions, self.centres, at_centres)
        return predictions * (1 + residuals) if self.relative else predictions + residuals
