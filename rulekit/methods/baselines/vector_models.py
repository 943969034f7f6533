"""The baselines lda, linear, svm and mlp.

Each codes the table as vectors, fits a model, and keeps that as plain arrays (machines.py).
"""

import warnings
from abc import abstractmethod
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import linalg
from sklearn import neural_network
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import SVC, SVR

from rulekit.methods.base import OwnEstimator, ProbabilityClassifier
from rulekit.methods.baselines.machines import (
    Coding,
    KernelMachine,
    Machine,
    Network,
    mean_and_spread,
)
from rulekit.methods.parameters import Seed
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.vectors import SavedVectors, VectorPredictor


class VectorEstimator(OwnEstimator):
    """A subclass gives `_learn`, which gets class numbers or the target's z-scores."""

    least_spread = 0.02

    @abstractmethod
    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Machine: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        # A solver stops short of the optimum, at a point that depends on the order of its rows.
        training = self._training(X, y).with_sorted_rows()
        coding = Coding.learn(training, scale=getattr(self, "scale", True))
        mean, spread = (0.0, 1.0) if training.classes else mean_and_spread(training.y)
        target = training.y if training.classes else (training.y - mean) / spread
        vectors = coding.vectors(training.matrix)
        if not training.features or target.min() == target.max():
            bias = np.log(training.priors) if training.classes else np.zeros(1)
            machine: Machine = Network((np.zeros((vectors.shape[1], len(bias))),), (bias,))
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                machine = self._learn(vectors, target)
        self.predictor_ = VectorPredictor(
            features=training.features,
            classes=len(training.classes),
            coding=coding,
            machine=machine,
            target_mean=mean,
            target_scale=spread,
            gives_probabilities=hasattr(self, "predict_proba"),
        )
        return self

    def answer(self, X: ArrayLike) -> Answer:
        frame = self._fitted_frame(X)
        return self._labelled(self.predictor_.answer(frame))

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedVectors.of(self.predictor_)


# Linear models

# scikit-learn's LDA drops a direction that has no spread within the classes, although that is
# where they separate best. This much added variance keeps it.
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


# Support vector machines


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


# Perceptrons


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
