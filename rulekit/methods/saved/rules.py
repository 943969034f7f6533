"""A rule learner is saved as its rule set."""

from typing import Annotated, Literal, Self, Union

import numpy as np
import pandas as pd
from pydantic import Field

from rulekit.methods.saved.base import (
    Answer,
    Context,
    Many,
    Predictor,
    Reasons,
    SavedForm,
    Stored,
    plain_cell,
    require,
)
from rulekit.rules import Forecast, Reasoning, Rule, RuleSet
from rulekit.rules.conditions import KINDS
from rulekit.rules.consistency import check_rule_set
from rulekit.rules.features import encode
from rulekit.rules.phrases import condition_text


class StoredRule(Stored):
    """`premise` holds positions in the shared list of conditions."""

    premise: Many[Many[Annotated[int, Field(ge=0)]]]
    consequent: Many[float]
    weight: float
    measures: dict[str, float] = Field(default_factory=dict)


class SavedRules(SavedForm):
    holds = "rules"

    kind: Literal["rules"] = "rules"
    reasoning: Reasoning
    outcomes: Many[str]
    priors: Many[float]
    forecast: Forecast | None
    conditions: Many[Annotated[Union[KINDS], Field(discriminator="kind")]]  # type: ignore[valid-type]  # noqa: UP007
    rules: Many[StoredRule]

    @classmethod
    def of(cls, rules: RuleSet) -> Self:
        places = {condition: place for place, condition in enumerate(rules.conditions)}
        stored = (
            StoredRule(**vars(rule) | {"premise": [[places[c] for c in a] for a in rule.premise]})
            for rule in rules
        )
        return cls(
            reasoning=rules.reasoning,
            outcomes=rules.outcomes,
            priors=rules.priors,
            forecast=rules.forecast,
            conditions=tuple(places),
            rules=tuple(stored),
        )

    def predictor(self, context: Context) -> "RulePredictor":
        classes = () if self.forecast else self.outcomes
        require(classes == context.classes, "the rules' outcomes are not the model's classes")
        require(len(self.priors) == len(classes), "each class needs a prior")
        head = context.target, self.outcomes, self.priors, context.features
        rules = RuleSet(*head, tuple(map(self._rule, self.rules)), self.reasoning, self.forecast)
        check_rule_set(rules)
        return RulePredictor(rules)

    def _rule(self, stored: StoredRule) -> Rule:
        try:
            premise = tuple(tuple(self.conditions[i] for i in part) for part in stored.premise)
        except IndexError:
            raise ValueError("a rule names a condition that is not listed") from None
        return Rule(premise, stored.consequent, stored.weight, stored.measures)


class RulePredictor(Predictor):
    rules: RuleSet

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.unused = frozenset(rules.features_by_name) - {c.feature for c in rules.conditions}

    def answer(self, frame: pd.DataFrame) -> Answer:
        votes = self.rules.vote(encode(frame, self.rules.features))
        probabilities = self.rules.probabilities(votes) if self.rules.priors else None
        unfired = float(np.mean(votes.top_degree == 0))
        return Answer(self.rules.choose(votes), probabilities, {"unfired": unfired})

    def reasons(self, row: pd.DataFrame) -> Reasons:
        rules = self.rules
        matrix = encode(row, rules.features)
        account = rules.combination.explain(rules, matrix)
        cells = {name: plain_cell(value) for name, value in row.iloc[0].items()}
        columns = {f.name: (matrix[:, i], f) for i, f in enumerate(rules.features)}
        records = [
            {
                "rule": place + 1,
                "class": rules.outcomes[rules[place].leading_outcome],
                "degree": degree,
                "weight": rules[place].weight,
                "vote": degree * rules[place].weight,
                "text": rules.rule_text(rules[place]),
                "shares": dict(zip(rules.outcomes, rules[place].consequent, strict=True)),
                "conditions": [
                    {
                        "text": condition_text(condition, rules),
                        "column": condition.feature,
                        "value": cells[condition.feature],
                        "degree": float(condition.degree(*columns[condition.feature])[0]),
                    }
                    for condition in rules[place].conditions
                ],
            }
            for place, degree in account.degrees.items()
        ]
        return Reasons("rules", account.summary, records, account.fallback)
