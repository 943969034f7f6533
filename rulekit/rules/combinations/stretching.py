"""FURIA's vote: the rules that fire add up, and where none fires they are stretched.

To stretch a rule is to cut it just before its first failed condition (Hühn and Hüllermeier 2009).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulekit.presentation.wording import counted
from rulekit.rules.combinations.base import Account, SqlAnswer, Votes
from rulekit.rules.combinations.voting import Sum, sql_sums
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.phrases import crisp_notes, vote_text
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule, only
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, as_real, case, constant, greatest, product, total

_STRETCHING = (
    "If no rule fires, each is stretched: cut just before its first condition of degree 0. A "
    "class's score is then the highest degree x weight among its stretched rules."
)


@dataclass(frozen=True)
class Stretching(Sum):
    """Each rule has one class, and a weight for each way to cut it short.

    `weights[r][k - 1]` is that of rule r cut to its first k conditions. The whole rule's weight is
    `Rule.weight`, and is not among them.
    """

    weights: tuple[tuple[float, ...], ...]

    formula = "Each rule adds degree x weight to its class's score. The highest score wins."

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        votes = super().vote(rules, matrix)
        unfired = np.flatnonzero(votes.top_degree == 0)
        for batch in rules.blocks(len(unfired)):
            rows = unfired[batch]
            scores = np.zeros((len(rules.outcomes), len(rows)))
            for rule, (_, degrees, weights) in zip(
                rules, self._stretched(rules, matrix[rows]), strict=True
            ):
                class_scores = scores[rule.leading_outcome]
                np.maximum(class_scores, degrees * weights, out=class_scores)
            votes.scores[rows] = scores.T
        return votes

    def _stretched(
        self, rules: RuleBase, unfired: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each rule and row: how many conditions are kept, their degree and their weight."""
        features = rules.features_by_name
        columns = dict(zip(features, unfired.T, strict=True))
        degree_of = {c: c.degree(columns[c.feature], features[c.feature]) for c in rules.conditions}
        for rule, weights in zip(rules, self.weights, strict=True):
            degrees = [np.ones(len(unfired)), *(degree_of[c] for c in rule.premise[0][:-1])]
            prefixes = np.cumprod(degrees, axis=0)
            kept = np.count_nonzero(prefixes[1:], axis=0)
            yield kept, prefixes[kept, np.arange(len(unfired))], np.take((0.0, *weights), kept)

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        features = rules.features_by_name
        terms = (c.sql(query.columns[c.feature], features[c.feature]) for c in rules.conditions)
        degree_of = dict(
            zip(rules.conditions, query.step("condition", map(as_real, terms)), strict=True)
        )
        degrees = [[degree_of[c] for c in rule.conditions] for rule in rules]
        stretched: list[list[Term]] = [[] for _ in rules.outcomes]
        for rule, parts, weights in zip(rules, degrees, self.weights, strict=True):
            if weights:
                stretched[rule.leading_outcome].append(_sql_stretched(parts, weights))
        votes = sql_sums(rules, lambda place, _: product([*degrees[place], rules[place].weight]))
        sums = query.step("votes", votes)
        fired = query.value("all_votes", total(sums))
        pairs = zip(sums, stretched, strict=True)
        scores = (case((fired > 0, whole), otherwise=greatest(cut)) for whole, cut in pairs)
        return self.sql_answer(rules, query, query.step("score", map(as_real, scores)), fired)

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        votes = self.vote(rules, row)
        if votes.top_degree[0] or not votes.scores.any():
            return super().explain(rules, row)
        cuts = [[part.item() for part in cut] for cut in self._stretched(rules, row)]
        strengths = [degree * weight for _, degree, weight in cuts]
        best_of_class: dict[int, int] = {}
        for place in sorted(np.flatnonzero(strengths).tolist(), key=lambda n: -strengths[n]):
            best_of_class.setdefault(rules[place].leading_outcome, place)
        summary = (
            "No rule fired, so each was cut just before its first failed condition. Of each "
            "class's strongest stretched rule, the highest vote decides; trust the answer less."
        )
        degrees = {place: cuts[place][1] for place in best_of_class.values()}
        roles = {place: _role(rules[place], rules, *cuts[place]) for place in degrees}
        return Account(summary, degrees, "stretch", roles)

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        if (rules.reasoning.conjunction, rules.reasoning.fallback) != ("product", "default"):
            raise ValueError("stretched rules need the conjunction product and no other fallback")
        if [len(weights) + 1 for weights in self.weights] != [rule.size for rule in rules]:
            raise ValueError("each rule needs a weight for each way to cut it short")
        for (position, rule), weights in zip(rules.numbered, self.weights, strict=True):
            one_class = rule.consequent == only(rule.leading_outcome, len(rules.priors))
            if not (one_class and len(rule.premise) == 1 and rule.weight and are_shares(*weights)):
                raise ValueError(f"rule {position} must have one class, no OR and sound weights")

    def heading(self, rules: RuleBase) -> list[str]:
        opening = "Every rule that holds votes for its class, in any order."
        if any(condition.kind == "ramp" for condition in rules.conditions):
            opening += " A bound with (±w) is soft: within w of it, the rule holds in part."
        return [*super().heading(rules), opening] if rules else super().heading(rules)

    def closing(self, rules: RuleBase) -> list[str]:
        if not any(self.weights):
            return super().closing(rules)
        before = "Where no rule fires, their first conditions decide. Only if all of those fail:"
        return [before, *super().closing(rules)]

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        how = super().arithmetic(rules)["How the rules combine"]
        if any(self.weights):
            how.append(_STRETCHING)
        lines = []
        for position, rule in rules.numbered:
            line = f"rule {position}: {number(rule.weight)}"
            if weights := self.weights[position - 1]:
                line += f"; {', '.join(map(number, weights))}"
            lines.append(line)
        return {
            "How the rules combine": how,
            "Weights (of the whole rule; then stretched to its first 1, 2, ... conditions)": lines,
            "Empty cells and new categories": crisp_notes(rules),
        }


def _sql_stretched(degrees: list[Term], weights: tuple[float, ...]) -> Term:
    """A rule's vote where it does not fire."""
    votes = [constant(0.0), *(product([*degrees[:kept], w]) for kept, w in enumerate(weights, 1))]
    cuts = ((degree.equals(0), vote) for degree, vote in zip(degrees[:-1], votes, strict=False))
    return case(*cuts, otherwise=votes[-1])


def _role(
    rule: Rule, rules: RuleBase, kept: int, degree: float, weight: float
) -> dict[str, float | str]:
    """`Combination.role` for a rule that was cut to its first `kept` conditions."""
    words = (
        f"cut to its first {counted(kept, 'condition').removeprefix('1 ')}, for "
        f"{quoted(rules.outcomes[rule.leading_outcome])}: {vote_text(degree, weight)}"
    )
    return {"kept": kept, "weight": weight, "vote": degree * weight, "role": words}
