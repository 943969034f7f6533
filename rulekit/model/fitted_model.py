"""A model file with the predictor that is built from it, and what may be asked of the two."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rulekit.data.spec import Reading
from rulekit.data.values import MISSING, NO_NUMBER
from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision, rarer_class
from rulekit.evaluation.uncertainty import HeldOutFit, SetRule, no_bounds_for
from rulekit.methods.saved.base import Predictor
from rulekit.methods.table import gives_bounds, is_trained_for_probabilities
from rulekit.model.file import ModelFile, damaged, read_model_file
from rulekit.presentation.wording import joined
from rulekit.rules import RuleSet
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.sql.export import Source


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
        """In proportion to each class's weight in training. Empty if that was not saved."""
        rules = self.predictor.rules
        return self.file.class_sizes if rules is None else rules.priors

    @property
    def positive(self) -> str | None:
        """The class that figures are about: the one that `fit` recorded, or else the rarer."""
        if self.file.decision.positive is not None or len(self.class_shares) != 2:
            return self.file.decision.positive
        if card := self.card:
            return self.rules.outcomes[card.scale.rated_classes(self.rules)[0]]
        if (rules := self.predictor.rules) is not None:
            return rules.outcomes[rules.focus or 0]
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
        """Refuse a rule for sets of classes if the model lacks what that rule needs."""
        file = self.file
        if not file.classes:
            raise InputError("a regression has no sets of classes; a scorecard has --interval.")
        if rule == "dominance":
            self.require_bounds()
            return
        self.require_probabilities()
        if rule == "utility":
            if file.calibration or is_trained_for_probabilities(file.method, file.params):
                return
            if file.cutoffs:
                raise InputError(
                    "sets by utility need calibrated probabilities, which class_weight undoes; "
                    "ask for a level such as 0.9, or fit without it."
                )
        elif file.cutoffs:
            self.held_out_fit.require_level(rule)
            return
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
    """Warn before a threshold is set on probabilities that are not calibrated."""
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


# What an SQL query must know of the training table


# What a column must hold in place of each way to write a number that SQL does not read.
_PLAIN = {
    "percent": "0.1 for 10%",
    "currency": "5 for $5",
    "thousands separators": "1200 with no thousands separator",
    "decimal comma": "1.5 for 1,5",
    "accounting sign": "-5 for (5) or 5-",
    "duration": "a duration as a number, in the unit of the rules",
    "special characters": "only the digits 0 to 9, a point and a hyphen for minus",
}


def sql_source(file: ModelFile, rules: RuleSet, table: str) -> Source:
    """How a query must read `table`, so that it gives the answers that `predict` would."""
    reading, used = file.reading, {feature.name for feature in rules.used_features}
    typed = list(reading.headers.values())
    # A header that is empty or repeated names no column, so the model's own name must serve.
    headers = {
        name: header
        for name, header in reading.headers.items()
        if name in used and header.strip() and typed.count(header) == 1
        if header not in rules.features_by_name
    }
    return Source(
        table,
        gaps=sorted(MISSING),
        no_number=sorted(NO_NUMBER),
        missing={name: (*reading.missing, *reading.missing_in.get(name, ())) for name in used},
        headers=headers,
        spellings=reading.spellings or {},
        lenient=reading.lenient,
        demands=list(_demands(reading, rules, headers)),
        taken=[*file.offered, *rules.features_by_name, file.target],
    )


def _demands(reading: Reading, rules: RuleSet, headers: dict[str, str]) -> Iterator[str]:
    """What the database's table must be like, where SQL can't read what the training file held."""
    numeric = [feature.name for feature in rules.used_features if not feature.cell_categories]
    if numeric and reading.notations is None:
        yield (
            "This model does not know how its table wrote numbers. The query reads neither 10% "
            f"nor 1,200, so plain numbers must fill {joined(list(map(repr, numeric)))}."
        )
    for name in numeric:
        notations = (reading.notations or {}).get(name, ())
        if examples := "; ".join(_PLAIN[notation] for notation in notations if notation in _PLAIN):
            yield f"Column {name!r} must hold plain numbers, unlike the training table: {examples}."
    for name in (feature.name for feature in rules.used_features):
        if name in headers:
            yield f"Column {name!r} must be named {headers[name]!r}, as in the training table."
        elif name in reading.headers or reading.header is False:
            yield f"A column must be named {name!r}, which the training table's header did not."
