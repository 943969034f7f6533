"""Evidential c-means, ECM (Masson and Denoeux 2008), as in section 2.3 of Jiao, Geng and Pan.

ECM gives each point a mass on each *set* of clusters, called a focal set. Mass on a pair means
"one of these two", and mass on the empty set means "an outlier". It minimises eq. 4,

    J = the sum over points i and focal sets j of  m_ij^beta x cost_ij,

where cost_ij is |A_j|^alpha times the squared distance from the point to the set's barycentre, or
delta² for the empty set. It alternates the best masses for the centres with the best centres for
the masses. The formulas for those two steps are Masson and Denoeux's:

    masses    m_ij = cost_ij^(-1 / (beta - 1)), which we call an affinity, divided by the point's
              total affinity so that eq. 5 holds (`_affinities`)
    centres   the solution V of the linear system H V = B (`_move_centres`)
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

# Masses are made for a block of points at a time: it stays in the cache, and memory stays bounded.
_BLOCK_SIZE = 1 << 16
# Keeps the mass of a point that lies on a barycentre finite.
_LEAST_SQUARED_DISTANCE = 1e-12


def focal_sets(clusters: int) -> np.ndarray:
    """The non-empty focal sets by clusters, with 1 for a member: s_kj of eq. 3.

    Section 3.1 allows only the single clusters, their pairs, and the frame of all clusters. That
    makes F(C) - 1 sets, except at C = 2, where the paper's formula counts the frame twice.
    """
    singles = np.eye(clusters)
    pairs = singles[np.array(list(combinations(range(clusters), 2)))].sum(axis=1)
    if clusters == 2:  # The only pair is the frame.
        return np.vstack([singles, pairs])
    return np.vstack([singles, pairs, np.ones(clusters)])


class EvidentialCMeans:
    """A credal partition of `points`, which `converge` improves from the given `centres`.

    `alpha` penalises large focal sets, `beta` softens the masses, and a point farther than `delta`
    from every focal set goes mostly to the empty one.
    """

    def __init__(
        self, points: np.ndarray, centres: np.ndarray, *, alpha: float, beta: float, delta: float
    ) -> None:
        self.focal = focal_sets(len(centres))
        self.sizes = self.focal.sum(axis=1)  # |A_j|
        self._alpha, self._beta = alpha, beta
        self._empty_affinity = delta ** (-2 / (beta - 1))
        # Distances come from inner products, which lose digits far from the origin.
        self._origin = points.mean(axis=0)
        self._centres = centres - self._origin
        z = (points - self._origin).T
        # A column (z, 1, |z|²) for each point. One matrix product with these gives all the costs,
        # since |z - v|² = -2 v.z + |v|² + |z|², and one more gives all the weighted sums.
        self._point_terms = np.vstack([z, np.ones(len(points)), (z**2).sum(axis=0)])

    @property
    def centres(self) -> np.ndarray:
        """V: the centre of each single cluster."""
        return self._centres + self._origin

    @property
    def barycentres(self) -> np.ndarray:
        """The centre of each non-empty focal set."""
        return self._barycentres_of(self.centres)

    def converge(self, tolerance: float = 1e-4, most_updates: int = 100) -> None:
        """Move the centres until the objective changes by at most `tolerance` of its value.

        The paper gives no rule for stopping, so both defaults are ours.
        """
        previous = np.inf
        for _ in range(most_updates):
            objective, weighted_sums = self._objective_and_weighted_sums()
            if abs(previous - objective) <= tolerance * objective:
                return
            previous = objective
            self._move_centres(weighted_sums)

    def masses(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """The credal partition M, a block of points at a time.

        Yields the block, its masses on `focal` (sets by points), and its masses on the empty set.
        """
        for block, affinities, totals in self._affinities():
            yield block, affinities / totals, self._empty_affinity / totals  # eq. 5: they sum to 1

    def _barycentres_of(self, centres: np.ndarray) -> np.ndarray:
        return self.focal @ centres / self.sizes[:, None]  # eq. 3

    def _affinities(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """The best masses before they are normalised, which are cost^(-1 / (beta - 1)).

        Yields a block of points, their affinities (sets by points), and each point's total
        affinity, which includes the empty set's.
        """
        barycentres = self._barycentres_of(self._centres)
        penalties = self.sizes[:, None] ** self._alpha  # |A_j|^alpha
        set_terms = penalties * np.column_stack(
            [-2 * barycentres, (barycentres**2).sum(axis=1), np.ones(len(barycentres))]
        )
        step = max(64, _BLOCK_SIZE // len(barycentres))
        for start in range(0, self._point_terms.shape[1], step):
            block = slice(start, start + step)
            costs = set_terms @ self._point_terms[:, block]  # |A_j|^alpha x d_ij² of eq. 4
            np.maximum(costs, penalties * _LEAST_SQUARED_DISTANCE, out=costs)
            affinities = costs  # They take over its memory.
            affinities **= -1 / (self._beta - 1)
            yield block, affinities, affinities.sum(axis=0) + self._empty_affinity

    def _objective_and_weighted_sums(self) -> tuple[float, np.ndarray]:
        """J at the best masses, and for each focal set the sum over points of m^beta x (z, 1)."""
        objective = 0.0
        weighted_sums = np.zeros((len(self.focal), len(self._point_terms) - 1))
        for block, affinities, totals in self._affinities():
            # At the best masses, a point's terms of eq. 4 add up to its total^(1 - beta).
            objective += (totals ** (1 - self._beta)).sum()
            weights = affinities  # m^beta, computed in place
            weights *= 1 / totals
            weights **= self._beta
            weighted_sums += weights @ self._point_terms[:-1, block].T
        return objective, weighted_sums

    def _move_centres(self, weighted_sums: np.ndarray) -> None:
        """Solve H V = B, which says that the gradient of eq. 4 by the centres V is 0."""
        point_sums, weight_sums = weighted_sums[:, :-1], weighted_sums[:, -1]
        membership = self.focal.T * self.sizes ** (self._alpha - 1)
        h = membership * (weight_sums / self.sizes) @ self.focal
        b = membership @ point_sums
        # A centre that has lost all its mass would make H singular. A faint pull towards the
        # present centres keeps it where it is.
        pull = 1e-14 * h.trace()
        h.flat[:: len(h) + 1] += pull  # the diagonal
        self._centres = np.linalg.solve(h, b + pull * self._centres)
