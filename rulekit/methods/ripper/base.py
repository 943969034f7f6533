"""What RIPPER and FURIA share: their parameters, their limit, and the first step of `fit`."""

import warnings
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import Seed
from rulekit.methods.ripper.covering import Settings
from rulekit.methods.training import Training

# Rows times columns times classes: each class's rules are grown on all cells.
MAX_SIZE = 20_000_000
# Below this mean weight, a rule needs many times the usual number of rows.
SMALL_WEIGHT = 0.1


class CoveringClassifier(RuleClassifier):
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "a weighted row is grown on or pruned on whole, whereas its copies are split at random"
        )
    }

    folds: Annotated[
        int, Field(ge=2, description="One in this many rows is held out to prune a rule.")
    ] = 3
    min_cases: Annotated[
        float, Field(gt=0, description="A condition must keep this many cases of the class.")
    ] = 2.0
    passes: Annotated[
        int, Field(ge=0, le=100, description="How many times the rules are optimised.")
    ] = 2
    random_state: Seed = None

    def _checked_training(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Training:
        training = self._training(X, y, sample_weight, fill=None)
        (rows, columns), classes = training.matrix.shape, len(training.classes)
        if rows * columns * classes > MAX_SIZE:
            raise InputError(
                f"{rows:,} rows x {columns:,} columns x {classes:,} classes is past this method's "
                f"limit of {MAX_SIZE:,}; use rule-list, or fewer rows or columns."
            )
        if training.weights.mean() < SMALL_WEIGHT:
            message = "a weight counts as that many cases, so these leave few rules; scale them."
            warnings.warn(message, UserWarning, stacklevel=3)
        return training

    def _settings(self, *, early_pruning: bool) -> Settings:
        rng = np.random.default_rng(self.random_state)
        return Settings(self.folds, self.min_cases, self.passes, early_pruning, rng)
