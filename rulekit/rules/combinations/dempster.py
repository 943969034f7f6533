"""Votes pooled by Dempster's rule, whose arithmetic is in `rules/evidence.py`.

`Pignistic` and `Committed` differ only in how they turn the pooled masses into probabilities.
"""

import numpy as np

from rulekit.evaluation.uncertainty import Bounds
from rulekit.rules.combinations.base import Votes
from rulekit.rules.combinations.voting import Sum, sql_sums
from rulekit.rules.evidence import (
    CAP,
    FLOOR,
    belief_bounds,
    committed,
    pignistic,
    summed_commitment,
    summed_evidence,
    weights_of_evidence,
)
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, call, case, greatest, least, total


class Pignistic(Sum):
    """The mass that is left on no single class is shared equally among the classes."""

    formula = (
        "With a = degree x weight, each rule adds log(1 + a x share / (1 - a x sum of its shares)) "
        "to a class's score (Dempster's rule). The highest score wins."
    )
    probability_formula = (
        "A class's probability is in proportion to exp(score) - 1 + 1 / (number of classes)."
    )
    pooling = "their votes are pooled by Dempster's rule"

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        return weights_of_evidence(votes, consequents)

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        return summed_evidence(rules, rows, votes, consequents, rows.max(initial=-1) + 1)

    def vote_with_bounds(self, rules: RuleBase, matrix: np.ndarray) -> tuple[Votes, Bounds]:
        sums, top_degree = _EvidenceAndCommitment().vote(rules, matrix)
        evidence, commitment = np.ascontiguousarray(sums[:, :-1]), sums[:, -1]
        return Votes(evidence, top_degree), belief_bounds(evidence, commitment)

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

    def undecided_share(self, rules: RuleBase) -> float:
        """How much of the mass on no class each one gets."""
        return 1 / len(rules.outcomes)

    def sql_shares(self, rules: RuleBase, query: Query, scores: list[Term]) -> list[Term]:
        top = query.value("top_score", greatest(scores))
        # Relative to the top, so that nothing overflows.
        scaled = (call("EXP", greatest([score - top, -600.0])) for score in (*scores, 0.0))
        *classes, frame = query.step("scaled", scaled)
        masses = query.step(
            "mass", (c - frame + frame * self.undecided_share(rules) for c in classes)
        )
        whole = query.value("all_masses", total(masses))
        return [mass / whole for mass in masses]

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        return rule.main_outcomes

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        """A rule whose belief is divided names its main classes, each with its share."""
        if len(backed := self.quoted_classes(rule, rules)) < 2:
            return super().outcome_text(rule, rules)
        return " or ".join(
            f"{quoted(rules.outcomes[k])} ({rule.consequent[k]:.0%})" for k in backed
        )


class Committed(Pignistic):
    """The mass that is left on no single class is ignored."""

    probability_formula = f"A class's probability is in proportion to exp(score) - 1 + {FLOOR}."

    def shares(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
        return committed(scores)

    def undecided_share(self, rules: RuleBase) -> float:
        return FLOOR


class _EvidenceAndCommitment(Sum):
    """Scores for the bounds: each class's weight of evidence, and then `summed_commitment`."""

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        rules, rows = np.nonzero(votes)
        return self._sums(rules, rows, votes[rules, rows], consequents, votes.shape[1])

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        return self._sums(rules, rows, votes, consequents, rows.max(initial=-1) + 1)

    def _sums(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, beliefs: np.ndarray, size: int
    ) -> np.ndarray:
        evidence = summed_evidence(rules, rows, votes, beliefs, size)
        commitment = summed_commitment(rules, rows, votes, beliefs, size)
        return np.column_stack([evidence, commitment])

    def _score_count(self, rules: RuleBase) -> int:
        return len(rules.outcomes) + 1
