"""The measures and the votes of found rules on the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulekit.methods.restrictions.coverage import Premise, SetTable, padded
from rulekit.rules import Rule
from rulekit.rules.combinations import Votes
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only


@dataclass(frozen=True)
class Found:
    """Rules whose sets may still change. `memberships` is result sets by rows."""

    table: SetTable
    memberships: np.ndarray
    premises: np.ndarray
    outcomes: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Found":
        return Found(self.table, self.memberships, self.premises[chosen], self.outcomes[chosen])

    def covered(self) -> np.ndarray:
        """Each rule's summed degree."""
        covered = np.zeros(len(self.outcomes))
        for _, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
        return covered

    def measures(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's representativeness and effectiveness, rounded as they are printed."""
        covered, hits = np.zeros((2, len(self.outcomes)))
        for rows, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
            hits += self.table.conjoin(degrees, self.memberships[self.outcomes, rows]).sum(axis=1)
        effectiveness = np.divide(hits, covered, out=np.zeros_like(hits), where=covered > 0)
        return _rounded(covered / self.memberships.shape[1]), _rounded(effectiveness)

    def votes(self) -> Votes:
        outcomes, rows = self.memberships.shape
        weights = np.zeros((len(self.outcomes), outcomes))
        weights[np.arange(len(weights)), self.outcomes] = self.measures()[1]
        votes = Votes(np.empty((rows, outcomes)), np.empty(rows))
        for block, degrees in self.table.premise_degrees(self.premises):
            votes.scores[block] = degrees.T @ weights
            votes.top_degree[block] = degrees.max(axis=0, initial=0.0)
        return votes

    def top_degree(self, rows: np.ndarray) -> np.ndarray:
        top = np.empty(len(rows))
        for block, degrees in self.table.premise_degrees(self.premises, rows):
            top[block] = degrees.max(axis=0, initial=0.0)
        return top

    def rules(self) -> list[Rule]:
        consequents = {k: only(k, len(self.memberships)) for k in set(self.outcomes.tolist())}
        conditions = self.table.conditions
        columns = (self.premises, self.outcomes, *self.measures())
        return [
            Rule(
                tuple(tuple(conditions[number] for number in part) for part in _unpadded(premise)),
                consequents[outcome],
                effectiveness,
                {"representativeness": representativeness, "effectiveness": effectiveness},
            )
            for premise, outcome, representativeness, effectiveness in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]


def gathered(
    table: SetTable, memberships: np.ndarray, by_outcome: Sequence[Sequence[Premise]]
) -> Found:
    premises = padded([premise for premises in by_outcome for premise in premises])
    outcomes = np.repeat(np.arange(len(by_outcome)), [len(premises) for premises in by_outcome])
    return Found(table, memberships, premises, outcomes)


def _unpadded(premise: list[list[int]]) -> Premise:
    return tuple(dict.fromkeys(tuple(dict.fromkeys(part)) for part in premise))


def _rounded(values: np.ndarray) -> np.ndarray:
    # The first rounding removes the noise of summing, which would tip a value such as 0.65625.
    return np.array([significant(value) for value in values.round(12).tolist()])
