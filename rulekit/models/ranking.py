"""How well probabilities put the positive rows first. Tied rows share their places."""

from typing import NamedTuple

import numpy as np


class Gains(NamedTuple):
    """From the likeliest rows down: the share of all rows taken, and of the positives found."""

    taken: np.ndarray
    found: np.ndarray
    base_rate: float

    @classmethod
    def of(cls, probabilities: np.ndarray, positive: np.ndarray) -> "Gains | None":
        """None unless there are rows of both kinds."""
        if positive.all() or not positive.any():
            return None
        _, level = np.unique(-probabilities, return_inverse=True)
        sums = (np.append(0, np.bincount(level, w).cumsum()) for w in (None, positive))
        taken, found = (running / running[-1] for running in sums)
        return cls(taken, found, float(positive.mean()))

    @property
    def auc(self) -> float:
        false_alarms = (self.taken - self.found * self.base_rate) / (1 - self.base_rate)
        return float(np.trapezoid(self.found, false_alarms))

    def lift(self, share: float = 0.1) -> float:
        """How many times commoner the positives are in the likeliest `share` than in all rows."""
        return float(np.interp(share, self.taken, self.found) / share)
