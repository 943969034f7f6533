"""Votes for outcomes such as "low" become a number: their centres, drawn to the mean."""

from dataclasses import dataclass

import numpy as np

from rulekit.rules.combinations.base import SqlAnswer, Votes
from rulekit.rules.combinations.voting import Sum
from rulekit.rules.numbers import number
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, call, total


@dataclass(frozen=True)
class Forecast(Sum):
    centres: tuple[float, ...]
    mean: float

    formula = (
        "The forecast is the weighted mean of the rules' centres, each with degree x weight, and "
        "of the ELSE value, with 1 minus the highest degree."
    )
    pooling = "the forecast weighs their centres and the mean"
    plainly = "the answer is an average of what they say"
    default_words = "the mean"

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        # The mean's vote keeps one faint rule from pulling the forecast to an extreme.
        whole = votes.scores.sum(axis=1) + 1 - votes.top_degree
        offset = votes.scores @ (np.array(self.centres) - self.mean)
        return self.mean + np.divide(offset, whole, out=np.zeros_like(offset), where=whole > 0)

    def sql_answer(self, rules: RuleBase, query: Query, scores: list[Term], top: Term) -> SqlAnswer:
        offset = total(s * (c - self.mean) for s, c in zip(scores, self.centres, strict=True))
        shift = offset / call("NULLIF", total(scores) + 1 - top, 0)
        return SqlAnswer(call("COALESCE", shift, 0) + self.mean)

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        if not self.centres or len(self.centres) != len(rules.outcomes):
            raise ValueError("the forecast needs a centre for each outcome")

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        return rules.outcomes[rule.leading_outcome]

    def default(self, rules: RuleBase) -> float:
        return self.mean

    def closing(self, rules: RuleBase) -> list[str]:
        return [f"ELSE {quoted(rules.target)} = {number(self.mean)}"]

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        pairs = zip(rules.outcomes, self.centres, strict=True)
        centres = [f"{quoted(rules.target)} is {name}: {number(at)}" for name, at in pairs]
        return super().arithmetic(rules) | {"Centres": centres}
