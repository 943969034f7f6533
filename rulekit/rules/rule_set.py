"""A whole rule model. Every rule learner predicts from one of these and from nothing else."""

from dataclasses import dataclass

import numpy as np

from rulekit.rules.combinations import COMBINATIONS, Combination, Forecast, Votes
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.wording import escaped


@dataclass(frozen=True)
class RuleSet(RuleBase):
    """A rule base with the combination that `reasoning` names, or else a `forecast`."""

    forecast: Forecast | None = None

    def __post_init__(self) -> None:
        if self.reasoning.combination not in COMBINATIONS:
            raise ValueError(f"there is no combination {self.reasoning.combination!r}")

    def __str__(self) -> str:
        return "\n".join(map(escaped, self.combination.text(self)))

    @property
    def combination(self) -> Combination:
        return self.forecast or COMBINATIONS[self.reasoning.combination]()

    def vote(self, matrix: np.ndarray) -> Votes:
        return self.combination.vote(self, matrix)

    def choose(self, votes: Votes) -> np.ndarray:
        """Each row's position in `outcomes`, or its number."""
        return self.combination.choose(self, votes)

    def probabilities(self, votes: Votes) -> np.ndarray:
        return self.combination.probabilities(self, votes)

    def rule_text(self, rule: Rule) -> str:
        return self.combination.rule_text(rule, self)
