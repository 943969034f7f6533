"""A rule learner is saved as its rule set, and a scorecard as its blocks, lines and scale."""

from __future__ import annotations

from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

import numpy as np
from pydantic import Field, JsonValue, TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from rulekit.methods.saved.base import (
    Answer,
    Context,
    Many,
    Predictor,
    Reasons,
    SavedForm,
    Stored,
    TrainingRows,
    plain_cell,
    require,
)
from rulekit.rules import Forecast, Reasoning, Rule, RuleSet
from rulekit.rules.combinations import COMBINATIONS, Combination
from rulekit.rules.combinations.version2 import Units
from rulekit.rules.conditions import KINDS
from rulekit.rules.covering import with_covers
from rulekit.rules.features import Feature, encode
from rulekit.rules.numbers import number
from rulekit.rules.phrases import condition_text
from rulekit.rules.rule import Covers
from rulekit.rules.rule_set import check_rule_set
from rulekit.rules.scorecard.blocks import Block, ExtraLine, LookUps
from rulekit.rules.scorecard.model import Scorecard
from rulekit.rules.scorecard.printing import EXTRA
from rulekit.rules.scorecard.scales import Amount, ClassWeights, Risks, Score

if TYPE_CHECKING:
    import pandas as pd


class StoredRule(Stored):
    """`premise` holds positions in the shared list of conditions."""

    premise: Many[Many[Annotated[int, Field(ge=0)]]]
    consequent: Many[float]
    weight: float
    measures: dict[str, float] = Field(default_factory=dict)
    covers: Covers | None = None


class SavedRules(SavedForm):
    holds = "rules"

    kind: Literal["rules"] = "rules"
    reasoning: Reasoning
    outcomes: Many[str]
    priors: Many[float]
    forecast: Forecast | None
    conditions: Many[Annotated[Union[*KINDS, Units], Field(discriminator="kind")]]  # type: ignore[valid-type]
    rules: Many[StoredRule]
    otherwise: StoredRule | None = None
    base: Covers | None = None
    # The fitted numbers of the way in which the rules combine, if it has any.
    combination: dict[str, JsonValue] | None = None

    @classmethod
    def of(cls, rules: RuleSet, rows: TrainingRows) -> Self:
        rules = _with_training_counts(rules, rows)
        places = {condition: place for place, condition in enumerate(rules.conditions)}

        def stored(rule: Rule) -> StoredRule:
            premise = [[places[condition] for condition in part] for part in rule.premise]
            return StoredRule(**vars(rule) | {"premise": premise})

        return cls(
            reasoning=rules.reasoning,
            outcomes=rules.outcomes,
            priors=rules.priors,
            forecast=rules.forecast,
            conditions=tuple(places),
            rules=tuple(map(stored, rules)),
            otherwise=stored(rules.otherwise) if rules.otherwise else None,
            base=rules.base,
            combination=to_jsonable_python(rules.fitted),
        )

    def predictor(self, context: Context) -> RulePredictor:
        classes = () if self.forecast else self.outcomes
        require(classes == context.classes, "the rules' outcomes are not the model's classes")
        require(len(self.priors) == len(classes), "each class needs a prior")
        rules = RuleSet(
            context.target,
            self.outcomes,
            self.priors,
            context.features,
            tuple(map(self._rule, self.rules)),
            self.reasoning,
            self.forecast,
            self._fitted(),
            otherwise=self._rule(self.otherwise) if self.otherwise else None,
            base=self.base,
            decision=context.decision,
        )
        check_rule_set(rules)
        return RulePredictor(rules)

    def _fitted(self) -> Combination | None:
        kind: Any = COMBINATIONS.get(self.reasoning.combination)
        if not is_dataclass(kind):
            require(self.combination is None, "the combination takes no numbers")
            return None
        # In a list, since a dataclass alone can't be given a configuration.
        adapter = TypeAdapter(list[kind], config=Stored.model_config)
        try:
            return adapter.validate_json(to_json([self.combination]), strict=True)[0]
        except ValidationError as error:
            raise ValueError(f"combination: {error.errors()[0]['msg']}") from None

    def _rule(self, stored: StoredRule) -> Rule:
        try:
            premise = tuple(tuple(self.conditions[i] for i in part) for part in stored.premise)
        except IndexError:
            raise ValueError("a rule names a condition that is not listed") from None
        return Rule(premise, stored.consequent, stored.weight, stored.measures, stored.covers)


def _with_training_counts(rules: RuleSet, rows: TrainingRows) -> RuleSet:
    """The rules, each with a record of the training rows that it covers."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    counted = weights > 0
    X = rows.X[counted]
    if rules.priors:
        y = Feature("", rules.outcomes).encode(rows.y)[counted].astype(np.intp)
    else:
        y = Feature("").encode(rows.y)[counted].astype(float)
    filled = {
        f.name: X[f.name].isna().to_numpy() for f in rules.used_features if f.fill is not None
    }
    empty = {name: cells for name, cells in filled.items() if cells.any()}
    return with_covers(rules, encode(X, rules.features), y, weights[counted], empty)


class RulePredictor(Predictor):
    rules: RuleSet

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.unused = frozenset(rules.features_by_name) - {c.feature for c in rules.conditions}

    def encoded(self, frame: pd.DataFrame) -> np.ndarray:
        """The frame as a matrix. Columns that no rule uses may be missing from it."""
        absent = dict.fromkeys(self.unused - set(frame.columns), np.nan)
        return encode(frame.assign(**absent) if absent else frame, self.rules.features)

    def answer(self, frame: pd.DataFrame) -> Answer:
        votes, bounds = self.rules.combination.vote_with_bounds(self.rules, self.encoded(frame))
        probabilities = self.rules.probabilities(votes) if self.rules.priors else None
        unfired = float(np.mean(votes.top_degree == 0))
        return Answer(self.rules.choose(votes), probabilities, {"unfired": unfired}, bounds=bounds)

    def reasons(self, row: pd.DataFrame) -> Reasons:
        rules = self.rules
        matrix = self.encoded(row)
        account = rules.combination.explain(rules, matrix)
        cells = {name: plain_cell(value) for name, value in row.iloc[0].items()}
        columns = {f.name: (matrix[:, i], f) for i, f in enumerate(rules.features)}
        records = [
            {
                "rule": place + 1,
                **rules.combination.role(rules[place], rules, degree),
                "text": rules.rule_text(rules[place]),
                **(account.roles or {}).get(place, {}),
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


class SavedCard(SavedForm):
    holds = "a scorecard"

    kind: Literal["card"] = "card"
    priors: Many[float]
    base: Covers
    blocks: Many[Block]
    extra_lines: Many[ExtraLine] = ()
    scale: Annotated[Risks | Score | ClassWeights | Amount, Field(discriminator="kind")]

    @classmethod
    def of(cls, rules: RuleSet) -> Self:
        card = rules.fitted
        assert isinstance(card, Scorecard)
        return cls(priors=rules.priors, base=rules.base, scale=card.scale, **vars(card.look_ups))

    def predictor(self, context: Context) -> CardPredictor:
        require(len(self.priors) == len(context.classes), "each class needs a prior")
        bands = {(b.column, place) for b in self.blocks for place in range(len(b.bands))}
        joined = {band for line in self.extra_lines for band in line.bands}
        require(joined <= bands, "an extra line names a band that the card does not have")
        widths = {len(band.points) for block in self.blocks for band in block.bands}
        require(len(widths) <= 1, "each band needs points for each total")
        card = Scorecard(LookUps(self.blocks, self.extra_lines), self.scale)
        rules = card.rule_set(
            context.target,
            context.classes,
            self.priors,
            context.features,
            self.base,
            context.decision,
        )
        check_rule_set(rules)
        return CardPredictor(rules)


class CardPredictor(RulePredictor):
    def reasons(self, row: pd.DataFrame) -> Reasons:
        """The band of each block that the row falls in, with a table of them to print."""
        reasons, table = super().reasons(row), [["column", "here", "band", "points"]]
        for record in reasons.records:
            value = record["conditions"][0]["value"]
            record["conditions"] = [band for band in record["conditions"] if band["degree"]]
            if value is None:
                value = "empty"
            here = value if isinstance(value, str) else number(value)
            opening = [record["column"], here] if record["column"] else [EXTRA, ""]
            table.append([*opening, record["band"], record["role"].removeprefix("which gives ")])
        return reasons._replace(table=table) if reasons.records else reasons
