"""Support vector machines with a Gaussian kernel."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.svm import SVC, SVR

from rulekit.methods.baselines.machines import KernelMachine
from rulekit.methods.baselines.vectors import VectorEstimator


class _SVM(VectorEstimator):
    C: Annotated[float, Field(gt=0, description="The cost of an error in training.")] = 100.0
    gamma: Annotated[
        float, Field(gt=0, description="The kernel is exp(-gamma x squared distance).")
    ] = 0.01
    scale: Annotated[bool, Field(description="Turn numeric columns into z-scores.")] = True

    def _arrays(self, fitted: SVC | SVR) -> KernelMachine:
        support = fitted.support_vectors_
        counts = fitted.n_support_ if len(fitted.intercept_) > 1 else np.array([len(support)])
        return KernelMachine(self.gamma, support, counts, fitted.dual_coef_, fitted.intercept_)


class SVMClassifier(ClassifierMixin, _SVM):
    """Support vector machine with a Gaussian kernel.

    Each pair of classes has a machine, and the class with most wins is predicted. A tie goes to
    the larger total margin. Each category is a 0/1 column. It gives no probabilities.
    """

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> KernelMachine:
        return self._arrays(SVC(C=self.C, gamma=self.gamma, random_state=0).fit(vectors, y))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        matrix = self._encoded(X)
        scores = self.predictor_.scores(matrix)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class SVMRegressor(RegressorMixin, _SVM):
    """Support vector regression with a Gaussian kernel.

    The target is standardised, so errors under 0.1 standard deviations cost nothing, whatever
    its unit. Each category is a 0/1 column.
    """

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> KernelMachine:
        return self._arrays(SVR(C=self.C, gamma=self.gamma).fit(vectors, y))
