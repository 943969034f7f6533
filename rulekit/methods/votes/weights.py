"""The weights of 0 or more that give a set of rules the least penalised loss.

Arrays hold a column for each training row. With d_j a rule's degrees and s_jk its share for
output k, the scores are sum_j w_j s_jk d_j.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

# A Newton step moves at most this many weights, and this many that are still 0.
MOST_MOVED, MOST_ENTERING = 300, 25
MOST_STEPS = 500
# The fit ends when a step is expected to gain less than this, in nats over all rows.
TOLERANCE = 1e-3
_BLOCK_ROWS = 4096


class Loss(Protocol):
    """Of scores, which are outputs by rows, with a weight for each row."""

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed loss, and the probabilities or forecasts."""

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        """The derivative of the loss by each score."""

    def hessian(
        self, degrees: np.ndarray, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        """The second derivatives by the weights, over some rows."""

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        """Without the rows' weights."""


@dataclass(frozen=True)
class LogLoss:
    """`truth` is classes by rows, with a 1 for each row's class."""

    truth: np.ndarray
    weights: np.ndarray

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        losses, probabilities = self._losses_and_probabilities(scores)
        return float(losses @ self.weights), probabilities

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        return (fit - self.truth) * self.weights

    def hessian(
        self, degrees: np.ndarray, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        probabilities, degrees = fit[:, rows], degrees * np.sqrt(self.weights[rows])
        expected = degrees * (shares @ probabilities)
        hessian = -(expected @ expected.T)
        for class_shares, roots in zip(shares.T, np.sqrt(probabilities), strict=True):
            backers = np.flatnonzero(class_shares)
            votes = degrees[backers] * roots
            scales = class_shares[backers]
            hessian[backers[:, None], backers] += votes @ votes.T * scales * scales[:, None]
        return hessian

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        return self._losses_and_probabilities(scores)[0]

    def _losses_and_probabilities(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        return np.log(totals) - (scores * self.truth).sum(axis=0), odds / totals


@dataclass(frozen=True)
class SquaredLoss:
    """`truth` is one row: the target, in standard deviations."""

    truth: np.ndarray
    weights: np.ndarray

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        return float(self.row_losses(scores) @ self.weights), scores

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        return (fit - self.truth) * self.weights

    def hessian(
        self, degrees: np.ndarray, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        votes = degrees * shares * np.sqrt(self.weights[rows])
        return votes @ votes.T

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        return (scores[0] - self.truth[0]) ** 2 / 2


@dataclass(frozen=True)
class WeightProblem:
    """Minimise the loss plus sum_j (price_j w_j + ridge_j w_j^2), over w >= 0.

    `degrees` is rules by rows, and `shares` is rules by outputs. `spreads` says how much each
    rule's degrees vary, and only steers the search.
    """

    degrees: sparse.csr_array
    shares: np.ndarray
    loss: Loss
    ridge: np.ndarray
    spreads: np.ndarray

    def solve(self, prices: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Projected Newton steps, each on the weights that are furthest from their optimum.

        An infinite price keeps a weight at 0. L-BFGS-B finds the same minimum, but takes several
        times as long on the 30 small problems of one fit.
        """
        weights = start.copy()
        scores = self.scores(weights, self.degrees)
        loss, fit = self.loss.value_and_fit(scores)
        for _ in range(MOST_STEPS):
            pulls = (self.degrees @ self.loss.residuals(fit).T * self.shares).sum(axis=1)
            gradient = pulls + prices + 2 * self.ridge * weights
            moved = self._to_move(weights, gradient)
            if not len(moved):
                break
            degrees, shares = self.degrees[moved], self.shares[moved]
            step = self._newton_step(moved, degrees, fit, gradient[moved], weights[moved])
            slope = gradient[moved] @ step
            shift = (degrees.T @ (shares * step[:, None])).T.copy()
            linear = (gradient[moved] - pulls[moved]) @ step
            quadratic = self.ridge[moved] @ step**2
            # Armijo's rule: halve the step until it gains a part of what its slope promises.
            for length in 0.5 ** np.arange(30):
                new_loss, fit = self.loss.value_and_fit(scores + length * shift)
                change = new_loss - loss + length * linear + length**2 * quadratic
                if change <= 0.1 * length * slope + 1e-9:
                    break
            weights[moved] += length * step
            scores, loss = scores + length * shift, new_loss
            if -change < TOLERANCE:
                break
        return weights

    def scores(self, weights: np.ndarray, degrees: sparse.csr_array) -> np.ndarray:
        return (degrees.T @ (self.shares * weights[:, None])).T.copy()

    def _to_move(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        urgency = np.abs(gradient) / self.spreads
        entering = np.flatnonzero((weights == 0) & (gradient < 0))
        entering = entering[np.argsort(-urgency[entering], kind="stable")[:MOST_ENTERING]]
        movable = np.concatenate([np.flatnonzero(weights), entering])
        return movable[np.argsort(-urgency[movable], kind="stable")[:MOST_MOVED]]

    def _newton_step(
        self,
        moved: np.ndarray,
        degrees: sparse.csr_array,
        fit: np.ndarray,
        gradient: np.ndarray,
        weights: np.ndarray,
    ) -> np.ndarray:
        """To the least of the quadratic model at which no weight is negative."""
        hessian, row_count = np.diag(2 * self.ridge[moved]), degrees.shape[1]
        for first in range(0, row_count, _BLOCK_ROWS):
            rows = slice(first, first + _BLOCK_ROWS)
            block = degrees if row_count <= _BLOCK_ROWS else degrees[:, rows]
            hessian += self.loss.hessian(block.toarray(), self.shares[moved], fit, rows)
        root = cholesky(hessian, check_finite=False)
        target = root @ weights - solve_triangular(root, gradient, trans="T", check_finite=False)
        return nnls(root, target, maxiter=30 * len(moved))[0] - weights
