"""The estimator `cbrbcs-refined`."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.labels import label
from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import Seed
from rulekit.methods.refined.bells import learn_bells
from rulekit.methods.refined.encoding import learn_encoding
from rulekit.methods.refined.export import exported, ordered_by_use
from rulekit.methods.refined.sample import training_sample
from rulekit.methods.refined.screening import promising_features
from rulekit.methods.refined.search import Search
from rulekit.methods.refined.tuning import MAX_CONDITIONS
from rulekit.methods.training import Training
from rulekit.rules import Reasoning, Rule

REASONING = Reasoning(conjunction="product", combination="committed")
# Time grows with the square of the number of classes.
MAX_CLASSES = 200

MaxRules = Annotated[
    int | None, Field(ge=1, description="The most rules; unset, as many as pay their price.")
]
MaxConditions = Annotated[
    int | None,
    Field(ge=1, description=f"The most conditions in one rule; unset, {MAX_CONDITIONS}."),
]
Variant = Annotated[
    Literal["short", "bells"],
    Field(description="short has soft thresholds; bells has the paper's Gaussian conditions."),
]
Sparsity = Annotated[
    float, Field(ge=0, le=1000, description="The price of size: higher gives a smaller model.")
]
ClassWeight = Annotated[
    Literal["balanced"] | dict[Any, Annotated[float, Field(gt=0)]] | None,
    Field(description="`balanced` makes all classes count alike; or give a weight by class."),
]


class RefinedCBRBCS(RuleClassifier):
    """A few short belief rules, tuned by gradient descent.

    rulekit's own extension of CBRBCS, not the paper's method. A tie goes to the largest class.
    """

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "weights are relative, whereas repeated rows are more evidence and buy more rules"
        )
    }

    def __init__(
        self,
        *,
        max_rules: MaxRules = None,
        max_conditions: MaxConditions = None,
        sparsity: Sparsity = 1.0,
        class_weight: ClassWeight = None,
        variant: Variant = "short",
        random_state: Seed = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.sparsity = sparsity
        self.class_weight = class_weight
        self.variant = variant
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        if self.variant == "bells" and (self.max_rules or self.max_conditions):
            raise InputError(
                "the variant bells has no max_rules or max_conditions; raise its sparsity, or use "
                "the variant short."
            )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight)
        if len(training.classes) > MAX_CLASSES:
            raise InputError(
                f"{training.target} has {len(training.classes):,} classes, and cbrbcs-refined "
                f"takes {MAX_CLASSES}; merge the rare ones, or choose another target."
            )
        learnable = training.features and np.ptp(training.y)
        rules = self._learn(training) if learnable else []
        self.rules_ = ordered_by_use(training.rule_set(rules, REASONING), training)
        return self

    def _learn(self, training: Training) -> list[Rule]:
        weights = training.weights * self._class_weights(training)[training.y]
        weights = np.maximum(weights / weights.mean(), 1e-12)
        if self.variant == "bells":
            return learn_bells(training, weights, self.sparsity, self.random_state)
        rng = np.random.default_rng(self.random_state)
        features = promising_features(training, weights, rng)
        encoding = learn_encoding(training, weights, features, robust=True)
        sample = training_sample(training, weights, encoding, rng)
        limits = self.max_rules, self.max_conditions or MAX_CONDITIONS
        rules = Search(sample, encoding, self.sparsity, *limits, rng).run()
        return exported(rules, encoding, training)

    def _class_weights(self, training: Training) -> np.ndarray:
        """(classes,) the factor on the weight of each class's rows."""
        if self.class_weight == "balanced":
            return 1 / np.where(training.priors > 0, training.priors, 1)
        given = {label(name): weight for name, weight in (self.class_weight or {}).items()}
        unknown = [label for label in given if label not in training.classes]
        # A training fold may lack a rare class, so a spare name alone is no mistake.
        if unknown and not given.keys() >= set(training.classes):
            remedy = suggest(unknown[0], training.classes)
            raise InputError(f"class_weight names {unknown[0]!r}, which is no class; {remedy}")
        return np.array([given.get(label, 1) for label in training.classes], dtype=float)
