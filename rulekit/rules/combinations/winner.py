"""The rule with the strongest vote decides alone."""

import numpy as np

from rulekit.rules.combinations.voting import Sum, sql_sums
from rulekit.rules.reasoning import TIE
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, case, greatest


class Winner(Sum):
    formula = "The rule with the highest degree x weight decides, the first of them on a tie."
    pooling = plainly = "the strongest decides"

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        strongest = votes.max(axis=0)
        return consequents[(votes >= strongest * (1 - TIE)).argmax(axis=0)] * strongest[:, None]

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        size = rows.max(initial=-1) + 1
        strongest, winner = np.zeros(size), np.full(size, len(consequents))
        np.maximum.at(strongest, rows, votes)
        strong = votes >= strongest[rows] * (1 - TIE)
        np.minimum.at(winner, rows[strong], rules[strong])
        return consequents[winner] * strongest[:, None]

    def sql_scores(self, rules: RuleBase, query: Query, votes: list[Term]) -> list[Term]:
        strongest = query.value("strongest", greatest(votes))
        strong = ((vote >= strongest * (1 - TIE), place) for place, vote in enumerate(votes))
        winner = query.value("winner", case(*strong, otherwise=None))
        return sql_sums(rules, lambda n, x: case((winner.equals(n), strongest * x), otherwise=0.0))

    def tie_words(self, rules: RuleBase) -> str:
        return ""
