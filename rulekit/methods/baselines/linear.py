"""Linear models."""

import numpy as np
from scipy import linalg
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression

from rulekit.methods.base import ProbabilityClassifier
from rulekit.methods.baselines.machines import Network
from rulekit.methods.baselines.vectors import VectorEstimator

# scikit-learn's LDA drops a direction that has no spread within the classes, although that is
# where they part best. This much added variance keeps it.
RIDGE = 1e-6


class LDA(ProbabilityClassifier, VectorEstimator):
    """Linear discriminant analysis.

    Gaussian classes with one covariance, and their shares in training as priors. Each category
    is a 0/1 column. A tie goes to the first class.
    """

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Network:
        sizes = np.bincount(y)
        means = np.array([vectors[y == label].mean(axis=0) for label in range(len(sizes))])
        within = vectors - means[y]
        covariance = within.T @ within / len(y)
        covariance[np.diag_indices_from(covariance)] += RIDGE
        weights = linalg.cho_solve(linalg.cho_factor(covariance), means.T)
        return Network((weights,), (np.log(sizes / len(y)) - (means.T * weights).sum(axis=0) / 2,))


class LinearClassifier(ProbabilityClassifier, VectorEstimator):
    """Logistic regression.

    Multinomial, on z-scores, with scikit-learn's default penalty (L2, C = 1). Each category is a
    0/1 column. A tie goes to the first class.
    """

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Network:
        fitted = LogisticRegression(max_iter=1000).fit(vectors, y)
        return Network((fitted.coef_.T.copy(),), (fitted.intercept_,))


class LinearRegressor(RegressorMixin, VectorEstimator):
    """Least squares.

    No penalty; of equally good fits, the one with the smallest weights on z-scores. Each category
    is a 0/1 column.
    """

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Network:
        fitted = LinearRegression().fit(vectors, y[:, None])
        return Network((fitted.coef_.T.copy(),), (fitted.intercept_,))
