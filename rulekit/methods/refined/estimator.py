"""The estimator `cbrbcs-refined`."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.labels import label
from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import Seed
from rulekit.methods.refined.columns import learn_columns
from rulekit.methods.refined.dense import bell_rules
from rulekit.methods.refined.export import exported_bells, exported_soft, ordered_by_use
from rulekit.methods.refined.sample import sample_rows
from rulekit.methods.refined.screening import promising_features
from rulekit.methods.refined.search import LONGEST, Search
from rulekit.methods.training import Training
from rulekit.rules import Reasoning, Rule

REASONING = Reasoning(conjunction="product", combination="committed")
# Time grows with the square of the number of classes.
MOST_CLASSES = 200

MaxRules = Annotated[
    int | None, Field(ge=1, description="The most rules; unset, as many as pay their price.")
]
MaxConditions = Annotated[
    int | None, Field(ge=1, description=f"The most conditions in one rule; unset, {LONGEST}.")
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
        if len(training.classes) > MOST_CLASSES:
            raise InputError(
                f"{training.target} has {len(training.classes):,} classes, and cbrbcs-refined "
                f"takes {MOST_CLASSES}; merge the rare ones, or choose another target."
            )
        learnable = training.features and np.ptp(training.y)
        rules = self._learn(training) if learnable else []
        self.rules_ = ordered_by_use(training.rule_set(rules, REASONING), training)
        return self

    def _learn(self, training: Training) -> list[Rule]:
        rng, short = np.random.default_rng(self.random_state), self.variant == "short"
        weights = training.weights * self._class_weights(training)[training.y]
        weights = np.maximum(weights / weights.mean(), 1e-12)
        features = np.arange(len(training.features))
        if short:
            features = promising_features(training, weights, rng)
        columns = learn_columns(training, weights, features, robust=short)
        rows = sample_rows(training, weights, columns, rng)
        if short:
            search = Search(rows, columns, self.sparsity, self.max_rules, self.max_conditions, rng)
            return exported_soft(search.run(), columns, training)
        bells = bell_rules(rows, columns, self.sparsity, rng, self.random_state)
        return exported_bells(bells, columns, training)

    def _class_weights(self, training: Training) -> np.ndarray:
        if self.class_weight == "balanced":
            return 1 / np.where(training.priors > 0, training.priors, 1)
        given = {label(name): weight for name, weight in (self.class_weight or {}).items()}
        unknown = [label for label in given if label not in training.classes]
        # A training fold may lack a rare class, so a spare name alone is no mistake.
        if unknown and not given.keys() >= set(training.classes):
            remedy = suggest(unknown[0], training.classes)
            raise InputError(f"class_weight names {unknown[0]!r}, which is no class; {remedy}")
        return np.array([given.get(label, 1) for label in training.classes], dtype=float)
