"""Perceptrons with one hidden layer."""

from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn import neural_network
from sklearn.base import RegressorMixin, is_classifier

from rulekit.methods.base import ProbabilityClassifier
from rulekit.methods.baselines.machines import Network
from rulekit.methods.baselines.vectors import VectorEstimator
from rulekit.methods.parameters import Seed


class _MLP(VectorEstimator):
    hidden: Annotated[int, Field(ge=1, le=10_000, description="Hidden units.")] = 32
    alpha: Annotated[float, Field(ge=0, description="The L2 penalty on the weights.")] = 1.0
    steps: Annotated[int, Field(ge=1, description="The most steps of L-BFGS.")] = 200
    random_state: Seed = None

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Network:
        kind = neural_network.MLPClassifier if is_classifier(self) else neural_network.MLPRegressor
        fitted = kind(
            hidden_layer_sizes=(self.hidden,),
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.steps,
            random_state=self.random_state,
        ).fit(vectors, y)
        return Network(tuple(fitted.coefs_), tuple(fitted.intercepts_))


class MLPClassifier(ProbabilityClassifier, _MLP):
    """Perceptron with one hidden layer.

    Rectified units on z-scores, fitted by L-BFGS. Each category is a 0/1 column. A tie goes to
    the first class.
    """


class MLPRegressor(RegressorMixin, _MLP):
    """Perceptron with one hidden layer.

    Rectified units, fitted by L-BFGS, with z-scores for the numeric columns and the target. Each
    category is a 0/1 column.
    """
