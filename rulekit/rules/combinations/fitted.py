"""Rules whose weights were fitted together: each adds degree x weight to a starting score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulekit.rules.combinations.base import Account, SqlAnswer, Votes
from rulekit.rules.combinations.voting import Sum, tie_order
from rulekit.rules.numbers import number, signed, significant
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule, best_class, break_ties
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, as_real, call, greatest, least, total

# Databases refuse an exponential that underflows.
_LOWEST_EXPONENT = -600.0
# An explanation gives the scores of this many classes.
_MOST_NAMED = 3


@dataclass(frozen=True)
class FittedVote(Sum):
    """`start` has each class's score before any rule adds to it. Scores are log odds."""

    start: tuple[float, ...]

    formula = (
        "Each rule adds degree x its points to a class's starting score. The highest score wins. "
        "A class's probability is in proportion to exp(score)."
    )
    probability_formula = ""
    default_words = "the class with the highest starting score, as fitted"

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return best_class(self._odds(votes), -np.argsort(tie_order(rules)))

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        odds = self._odds(votes)
        return break_ties(odds / odds.sum(axis=1, keepdims=True), self.choose(rules, votes))

    def _odds(self, votes: Votes) -> np.ndarray:
        """Each class's odds against the likeliest class of its row."""
        scores = votes.scores + self.start
        return np.exp(scores - scores.max(axis=1, keepdims=True))

    def sql_answer(self, rules: RuleBase, query: Query, scores: list[Term], top: Term) -> SqlAnswer:
        pairs = zip(scores, self.start, strict=True)
        totals = query.step("total", (as_real(score + start) for score, start in pairs))
        highest = query.value("top_total", greatest(totals))
        odds = (call("EXP", greatest([score - highest, _LOWEST_EXPONENT])) for score in totals)
        return super().sql_answer(rules, query, query.step("odds", odds), top)

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        account = super().explain(rules, row)
        scores = self.vote(rules, row).scores[0] + self.start
        leading = np.argsort(-scores, kind="stable")[:_MOST_NAMED]
        sums = ", ".join(
            f"{quoted(rules.outcomes[k])} {number(round(scores[k], 2))} "
            f"(from {number(self.start[k])})"
            for k in leading
        )
        return account._replace(summary=f"{account.summary} Scores: {sums}.")

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        if not rules.priors or len(self.start) != len(rules.priors):
            raise ValueError("a fitted vote needs a starting score for each class")

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        return rule.main_outcomes

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        return ", ".join(
            f"{signed(significant(rule.weight * rule.consequent[k]))} for "
            f"{quoted(rules.outcomes[k])}"
            for k in self.quoted_classes(rule, rules)
        )

    def exact_numbers(self, rules: RuleBase) -> list[str]:
        """Left out of the legend if the printed rules already show every number."""
        divided = any(max(rule.consequent) != 1 for rule in rules)
        unnamed = any(c.definition() and not c.shared_under for c in rules.conditions)
        return super().exact_numbers(rules) if divided or unnamed else []

    def _starting_scores(self, rules: RuleBase) -> str:
        pairs = zip(rules.outcomes, self.start, strict=True)
        return ", ".join(f"{quoted(name)} {number(score)}" for name, score in pairs)

    def heading(self, rules: RuleBase) -> list[str]:
        how = "Each rule adds its points as far as it fits the row, and the highest score wins."
        opening = [f"Starting scores: {self._starting_scores(rules)}.", how]
        return super().heading(rules) + (opening if rules else opening[:1])

    def directions(self, rules: RuleBase) -> list[str]:
        if not rules:
            return super().directions(rules)
        return [
            f"The scores start at {self._starting_scores(rules)}.",
            "Every rule that fits a row adds its points, or a part of them if it fits in part.",
            "A lead of 0.7 points makes a class twice as likely as another.",
        ]


@dataclass(frozen=True)
class FittedForecast(Sum):
    """A rule's consequent is its direction, 1 or -1. The forecast stays from `low` to `high`."""

    start: float
    low: float
    high: float

    formula = "Each rule adds degree x its amount to the starting value."
    pooling = "their amounts add up"
    default_words = "the starting value, as fitted"

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        votes = Votes(np.empty((len(matrix), 1)), np.empty(len(matrix)))
        amounts = np.array(list(map(_amount, rules)))
        for block in rules.blocks(len(matrix)):
            degrees, votes.top_degree[block] = rules.activations(matrix[block])
            votes.scores[block, 0] = amounts @ degrees
        return votes

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return (self.start + votes.scores[:, 0]).clip(self.low, self.high)

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        degrees, _ = rules.sql_activations(query)
        amounts = (degree * _amount(rule) for degree, rule in zip(degrees, rules, strict=True))
        forecast = query.value("total", as_real(total([self.start, *amounts])))
        return SqlAnswer(least([greatest([forecast, self.low]), self.high]))

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        account = super().explain(rules, row)
        added = self.vote(rules, row).scores[0, 0]
        sums = f"The start is {number(self.start)}, and the rules add {_short(added)}."
        if not self.low <= self.start + added <= self.high:
            sums += f" {self._limits}"
        return account._replace(summary=f"{account.summary} {sums}")

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        vote, amount = degree * _amount(rule), signed(_amount(rule))
        words = f"which gives {_short(vote)} (degree {number(significant(degree, 3))} x {amount})"
        figures = {"degree": degree, "weight": rule.weight, "vote": vote}
        return {"class": None, "shares": {}, **figures, "role": words}

    def check(self, rules: RuleBase) -> None:
        if rules.outcomes or any(rule.consequent not in ((1,), (-1,)) for rule in rules):
            raise ValueError("a fitted forecast has no outcomes, and 1 or -1 for each consequent")
        if self.low > self.high:
            raise ValueError("the lowest forecast must not be above the highest")

    def default(self, rules: RuleBase) -> float:
        return min(max(self.start, self.low), self.high)

    def outcome(self, rule: Rule, rules: RuleBase) -> None:
        return None

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        return signed(_amount(rule))

    @property
    def _limits(self) -> str:
        return f"The answer is kept between {number(self.low)} and {number(self.high)}."

    def _opening(self, rules: RuleBase) -> str:
        return (
            f"To predict {quoted(rules.target)}, start at {number(self.start)}. "
            "Each rule adds its amount as far as it fits the row."
        )

    def heading(self, rules: RuleBase) -> list[str]:
        return super().heading(rules) + ([self._opening(rules)] if rules else [])

    def closing(self, rules: RuleBase) -> list[str]:
        otherwise = f"ELSE {quoted(rules.target)} = {number(self.default(rules))}"
        return [otherwise, self._limits] if rules else [otherwise]

    def directions(self, rules: RuleBase) -> list[str]:
        return [self._opening(rules), self._limits] if rules else super().directions(rules)

    def exact_numbers(self, rules: RuleBase) -> list[str]:
        return []


def _amount(rule: Rule) -> float:
    return rule.weight * rule.consequent[0]


def _short(amount: float) -> str:
    return signed(significant(amount, 6))
