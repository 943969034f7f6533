"""What svm, lda, mlp and linear share: code the table, fit a machine, predict from its arrays."""

import warnings
from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from rulekit.methods.base import OwnEstimator
from rulekit.methods.baselines.coding import Coding, mean_and_spread
from rulekit.methods.baselines.machines import Machine, Network
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.vectors import SavedVectors, VectorPredictor


class VectorEstimator(OwnEstimator):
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
        parts = training.features, len(training.classes), coding, machine, (mean, spread)
        self.predictor_ = VectorPredictor(*parts, hasattr(self, "predict_proba"))
        return self

    def answer(self, X: ArrayLike) -> Answer:
        frame = self._fitted_frame(X)
        return self._labelled(self.predictor_.answer(frame))

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedVectors.of(self.predictor_)
