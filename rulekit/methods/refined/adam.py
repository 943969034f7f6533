"""Adam (Kingma and Ba 2015), with a rate that falls to 0 over the second half of the steps."""

from collections.abc import Sequence

import numpy as np

# 1 - beta1 and 1 - beta2 in the paper. A descent is short, so the second moment forgets quickly.
MEAN_UPDATE, SQUARE_UPDATE = 0.1, 0.01


class Adam:
    """Updates copies of the arrays, kept in `parameters`. They share a buffer, for fewer calls."""

    def __init__(self, arrays: Sequence[np.ndarray], steps: int, rate: float) -> None:
        self._values = np.concatenate(arrays, axis=None)
        pieces = np.split(self._values, np.cumsum([array.size for array in arrays])[:-1])
        self.parameters = [p.reshape(a.shape) for p, a in zip(pieces, arrays, strict=True)]
        self._mean, self._square = np.zeros((2, len(self._values)))
        self._steps, self._rate, self._taken = steps, rate, 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        """`gradients` has one array for each of `parameters`, of the same shape."""
        rate = self._rate * min(1, 2 * (1 - self._taken / self._steps))
        self._taken += 1
        gradient = np.concatenate(gradients, axis=None)
        self._mean += MEAN_UPDATE * (gradient - self._mean)
        self._square += SQUARE_UPDATE * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - (1 - SQUARE_UPDATE) ** self._taken)) + 1e-8
        self._values -= rate / (1 - (1 - MEAN_UPDATE) ** self._taken) * self._mean / size
