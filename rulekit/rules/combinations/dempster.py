"""Votes are pooled by Dempster's rule. The two kinds differ only in their probabilities."""

import numpy as np

from rulekit.rules.combinations.voting import Sum, sql_sums
from rulekit.rules.evidence import CAP, committed, pignistic, summed_evidence, weights_of_evidence
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, call, case, least

_MOST_NAMED = 3


class Pignistic(Sum):
    formula = (
        "With a = degree x weight, each rule adds log(1 + a x share / (1 - a x sum of its shares)) "
        "to a class's score (Dempster's rule). The highest score wins."
    )
    pooling = "their votes are pooled by Dempster's rule"

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        return weights_of_evidence(votes, consequents)

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        return summed_evidence(rules, rows, votes, consequents, rows.max(initial=-1) + 1)

    def sql_scores(self, rules: RuleBase, query: Query, votes: list[Term]) -> list[Term]:
        capped = query.step("discount", (least([vote, CAP]) for vote in votes))
        pairs = zip(capped, rules, strict=True)
        odds = query.step("odds", (a / (1 - a * min(sum(r.consequent), 1)) for a, r in pairs))

        def weight_of_evidence(place: int, share: float) -> Term:
            # ln(1 + v) would lose a faint rule's vote to rounding.
            v, half = odds[place] * share, odds[place] * (share / 2)
            return case((v < 1e-5, v * (1 - half)), otherwise=call("LN", 1 + v))

        return sql_sums(rules, weight_of_evidence)

    def shares(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
        return pignistic(scores)

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        """A divided belief says so, with each class that has a third of the leader's share."""
        shares = rule.consequent
        backed = [k for k, share in enumerate(shares) if share > max(shares) / 3]
        if len(backed) < 2:
            return super().outcome_text(rule, rules)
        backed.sort(key=lambda k: -shares[k])
        return " or ".join(f"{rules.outcomes[k]} ({shares[k]:.0%})" for k in backed[:_MOST_NAMED])


class Committed(Pignistic):
    def shares(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
        return committed(scores)
