"""Evidential c-means (Masson and Denoeux 2008), on single clusters, pairs and the whole frame."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

# Masses are made for a block of rows at a time: it stays in the cache, and memory stays bounded.
_BLOCK_SIZE = 1 << 16
_LEAST_SQUARED_DISTANCE = 1e-12


def focal_sets(clusters: int) -> np.ndarray:
    """The non-empty focal sets by clusters, 1 for a member: singletons, pairs, then the frame."""
    single = np.eye(clusters)
    pairs = np.array(list(combinations(range(clusters), 2)))
    frame = np.ones((int(clusters > 2), clusters))
    return np.vstack([single, single[pairs].sum(axis=1), frame])


class EvidentialCMeans:
    """A credal partition of `points`, which `converge` improves from the given `centres`.

    `alpha` penalises large focal sets, `beta` softens the masses, and a point farther than `delta`
    from every focal set goes mostly to the empty one.
    """

    def __init__(
        self, points: np.ndarray, centres: np.ndarray, *, alpha: float, beta: float, delta: float
    ) -> None:
        self.focal = focal_sets(len(centres))
        self.sizes = self.focal.sum(axis=1)
        self._alpha, self._beta = alpha, beta
        self._empty_affinity = delta ** (-2 / (beta - 1))
        # Distances come from inner products, which lose digits far from the origin.
        self._origin = points.mean(axis=0)
        self._centres = centres - self._origin
        centred = (points - self._origin).T
        # With 1 and |z|^2 beside z, one product gives all costs, and one more all weighted sums.
        self._lifted = np.vstack([centred, np.ones(len(points)), (centred**2).sum(axis=0)])

    @property
    def centres(self) -> np.ndarray:
        return self._centres + self._origin

    @property
    def barycentres(self) -> np.ndarray:
        return self.focal @ self.centres / self.sizes[:, None]

    def converge(self, tolerance: float = 1e-4, most_updates: int = 100) -> None:
        """Move the centres until the objective changes by at most `tolerance` of its value."""
        previous = np.inf
        for _ in range(most_updates):
            objective, sums = self._objective_and_sums()
            if abs(previous - objective) <= tolerance * objective:
                return
            previous = objective
            self._move_centres(sums)

    def masses(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Blocks of points, each with its masses on `focal` (sets by points) and the empty set."""
        for block, affinities, totals in self._affinities():
            yield block, affinities / totals, self._empty_affinity / totals

    def _affinities(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """The masses before they are normalised, and each point's total with the empty set."""
        barycentres = self.focal @ self._centres / self.sizes[:, None]
        penalties = self.sizes[:, None] ** self._alpha
        terms = [-2 * barycentres, (barycentres**2).sum(axis=1), np.ones(len(barycentres))]
        coefficients = penalties * np.column_stack(terms)
        step = max(64, _BLOCK_SIZE // len(barycentres))
        for start in range(0, self._lifted.shape[1], step):
            block = slice(start, start + step)
            costs = coefficients @ self._lifted[:, block]
            np.maximum(costs, penalties * _LEAST_SQUARED_DISTANCE, out=costs)
            costs **= -1 / (self._beta - 1)
            yield block, costs, costs.sum(axis=0) + self._empty_affinity

    def _objective_and_sums(self) -> tuple[float, np.ndarray]:
        """Eq. 4, and for each focal set the sum of (z, 1) over the points, times mass^beta."""
        objective = 0.0
        sums = np.zeros((len(self.focal), len(self._lifted) - 1))
        for block, weights, totals in self._affinities():
            objective += (totals ** (1 - self._beta)).sum()
            weights *= 1 / totals
            weights **= self._beta
            sums += weights @ self._lifted[:-1, block].T
        return objective, sums

    def _move_centres(self, sums: np.ndarray) -> None:
        weighted = self.focal.T * self.sizes ** (self._alpha - 1)
        system = weighted * (sums[:, -1] / self.sizes) @ self.focal
        # A faint pull to where it is holds a centre that has lost all its mass.
        pull = 1e-14 * system.trace()
        system.flat[:: len(system) + 1] += pull
        self._centres = np.linalg.solve(system, weighted @ sums[:, :-1] + pull * self._centres)
