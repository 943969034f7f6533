"""The estimator `cbrbcs-refined`."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import Seed
from rulekit.methods.refined.bells import learn_bells
from rulekit.methods.refined.export import exported, ordered_for_reading
from rulekit.methods.refined.inputs import (
    as_inputs,
    learn_encoding,
    promising_features,
    training_sample,
)
from rulekit.methods.refined.search import MAX_CONDITIONS, Search
from rulekit.methods.refined.wording import CrispReader
from rulekit.methods.sizing import ClassWeight, Sparsity, class_weighted, refuse_many_classes
from rulekit.methods.training import Training
from rulekit.rules import Reasoning, Rule
from rulekit.weights import design_effect

REASONING = Reasoning(conjunction="product", combination="committed")
# Time grows with the square of the number of classes.
MOST_COPIES = 20_000
MAX_CLASSES = 200

MaxRules = Annotated[
    int | None,
    Field(ge=1, description="The most rules; unset, as many as gain more than their penalty."),
]
MaxConditions = Annotated[
    int | None,
    Field(ge=1, description=f"The most conditions in one rule; unset, {MAX_CONDITIONS}."),
]
Variant = Annotated[
    Literal["short", "bells"],
    Field(description="short has soft thresholds; bells has the paper's Gaussian conditions."),
]


class RefinedCBRBCS(RuleClassifier):
    """A few short belief rules, tuned by gradient descent.

    rulekit's own extension of CBRBCS, not the paper's method. A tie goes to the largest class.
    """

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "the check also shuffles the rows, which changes the random draws"
        )
    }

    max_rules: MaxRules = None
    max_conditions: MaxConditions = None
    sparsity: Sparsity = 1.0
    class_weight: ClassWeight = None
    variant: Variant = "short"
    random_state: Seed = None

    def check_params(self) -> None:
        super().check_params()
        if self.variant == "bells" and (self.max_rules or self.max_conditions):
            raise InputError(
                "the variant bells has no max_rules or max_conditions; raise its sparsity, or use "
                "the variant short."
            )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight, empty_is_value=self.variant == "short")
        training = training.with_copies(MOST_COPIES)
        refuse_many_classes(training, "cbrbcs-refined", MAX_CLASSES)
        learnable = training.features and np.ptp(training.y)
        rules = self._learn(training) if learnable else []
        if not rules:
            # The priors alone then answer, so they must bear the classes' weights.
            training = replace(training, weights=class_weighted(training, self.class_weight))
        self.rules_ = ordered_for_reading(training.rule_set(rules, REASONING), training)
        return self

    def _learn(self, training: Training) -> list[Rule]:
        weights = class_weighted(training, self.class_weight)
        weights = np.maximum(weights / weights.mean(), 1e-12)
        unevenness = design_effect(training.weights)
        sparsity = self.sparsity * unevenness
        if self.variant == "bells":
            inputs = training.in_canonical_order()
            return learn_bells(inputs, weights, sparsity, self.random_state)
        rng, inputs = np.random.default_rng(self.random_state), as_inputs(training)
        features = promising_features(inputs, weights, rng)
        encoding = learn_encoding(inputs, weights, features, robust=True)
        sample, reader = (
            training_sample(inputs, weights, encoding, rng),
            CrispReader(inputs, encoding),
        )
        limits = self.max_rules, self.max_conditions or MAX_CONDITIONS
        return exported(Search(sample, reader, sparsity, *limits, rng, unevenness).run(), reader)
