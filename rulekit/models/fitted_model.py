"""A model file, ready to answer."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

from rulekit.decision import Decision, rarer_class
from rulekit.errors import InputError
from rulekit.methods.saved.base import Predictor
from rulekit.methods.table import gives_bounds, is_trained_for_probabilities
from rulekit.models.model_file import ModelFile, damaged, read_model_file
from rulekit.rules import RuleSet
from rulekit.rules.card.model import Scorecard, card_of
from rulekit.uncertainty import HeldOutFit, SetRule, no_bounds_for


@dataclass(frozen=True)
class FittedModel:
    file: ModelFile
    predictor: Predictor

    @classmethod
    def of(cls, file: ModelFile) -> "FittedModel":
        return cls(file, file.predictor())

    @classmethod
    def read(cls, path: Path) -> "FittedModel":
        file = read_model_file(path)
        try:
            return cls.of(file)
        except ValueError as error:
            raise damaged(path, str(error)) from None

    @property
    def rules(self) -> RuleSet:
        if self.predictor.rules is None:
            raise InputError(
                f"this {self.file.method} model holds {self.file.body.holds}, not rules; "
                "use `explain` on a row, or fit a rule learner such as cbrbcs-refined or c45."
            )
        return self.predictor.rules

    @property
    def card(self) -> Scorecard | None:
        return None if self.predictor.rules is None else card_of(self.predictor.rules)

    @property
    def class_shares(self) -> tuple[float, ...]:
        """In proportion to the classes' weights in training. Empty if they were not saved."""
        rules = self.predictor.rules
        return self.file.class_sizes if rules is None else rules.priors

    @property
    def positive(self) -> str | None:
        """The class that figures are about: the one that `fit` recorded, or else the rarer."""
        if self.file.decision.positive is not None or len(self.class_shares) != 2:
            return self.file.decision.positive
        if (rules := self.predictor.rules) is not None:
            card = self.card
            return rules.outcomes[card.scale.rated_classes(rules)[0] if card else rules.focus or 0]
        return rarer_class(self.file.classes, self.class_shares)

    def deciding(
        self, positive: object, threshold: float | None, miss_cost: float | None = None
    ) -> "FittedModel":
        """The same model with another positive class, threshold or cost."""
        if positive is None and threshold is None and miss_cost is None:
            return self
        file, decision = self.file, self.file.decision
        if positive is not None:
            named = Decision.asked(positive).among(file.classes, self.class_shares)
            # The model's cost and threshold were for its own positive class.
            decision = decision if named.positive == decision.positive else named
        else:
            decision = replace(decision, positive=self.positive)
        decision = decision.at(threshold, miss_cost).among(file.classes, self.class_shares)
        if threshold is not None or miss_cost is not None:
            if not self.predictor.gives_probabilities:
                raise no_threshold_for(file.method)
            warn_if_uncalibrated(file)
        return FittedModel.of(file.model_copy(update={"decision": decision}))

    def require_probabilities(self) -> None:
        if not self.file.classes:
            raise InputError("a regression has no probabilities; ask for its predictions alone.")
        if not self.predictor.gives_probabilities:
            raise InputError(
                f"{self.file.method} gives no probabilities; ask for its predictions alone, "
                "or fit another method."
            )

    @property
    def held_out_fit(self) -> HeldOutFit:
        return HeldOutFit(self.file.calibration, self.file.cutoffs)

    def require_bounds(self) -> None:
        if not self.file.classes:
            raise InputError("a regression has no classes to bound; a scorecard has --interval.")
        if not gives_bounds(self.file.method, self.file.params):
            raise no_bounds_for(f"this {self.file.method} model")

    def require_sets(self, rule: SetRule) -> None:
        file = self.file
        if not file.classes:
            raise InputError("a regression has no sets of classes; a scorecard has --interval.")
        if rule == "dominance":
            self.require_bounds()
            return
        self.require_probabilities()
        if rule != "utility" and file.cutoffs:
            self.held_out_fit.require_level(rule)
        elif rule != "utility" or not (
            file.calibration or is_trained_for_probabilities(file.method, file.params)
        ):
            if file.cutoffs:
                raise InputError(
                    "sets by utility need calibrated probabilities, which class_weight undoes; "
                    "ask for a level such as 0.9, or fit without it."
                )
            raise InputError(
                "these sets need figures from held-out rows, and the model has none; fit it again "
                "with `rulekit fit`, on enough rows for inner folds."
            )


def no_threshold_for(method: str) -> InputError:
    return InputError(
        f"{method} gives no probabilities, so it takes no cost or threshold; "
        "fit another method, such as scorecard."
    )


def warn_if_uncalibrated(file: ModelFile) -> None:
    """For a model that is about to decide by a threshold."""
    if file.calibration or is_trained_for_probabilities(file.method, file.params):
        return
    if file.method == "scorecard":
        cause, remedy = " with class_weight", "leave that out"
    else:
        cause, remedy = "", "fit it again, on enough rows for inner folds"
    warnings.warn(
        f"The probabilities of {file.method}{cause} are not calibrated, so the threshold may not "
        f"mean what it says; check the cost on new rows, or {remedy}.",
        stacklevel=4,
    )
