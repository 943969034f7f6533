"""LEM2, on columns that CAIM has cut."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier, is_unchanged
from rulekit.methods.rough.cases import LERS
from rulekit.methods.rough.characteristic_sets import FILLS, Missing
from rulekit.methods.rough.covering import Covering, local_covering
from rulekit.methods.rough.granules import Approximation
from rulekit.methods.rough.levels import Levels, caim_cuts
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import RuleSet
from rulekit.rules.covering import with_rough_measures

Kind = Annotated[
    Approximation,
    Field(description="upper gives possible rules; lower, certain rules without counterexamples."),
]


class LEM2(RuleClassifier):
    """Crisp rough-set rules that cover each class exactly.

    Numeric columns are first cut by CAIM. A rule grows by the condition that keeps most of the
    uncovered cases: on a tie the one that fewest cases meet, then the first. Rules vote with
    strength times length, by partial matching if none fires. Tied votes go to the largest class.
    """

    approximation: Kind = "upper"
    missing: Missing = "fill"
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        training = self._training(X, y, fill=FILLS[self.missing])
        rules = with_vote(self.vote, self._find(training), training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        levels = Levels(training, caim_cuts, do_not_care=self.missing == "do-not-care")
        pairs = [(level, level + 1) for span in levels.spans for level in range(*span)]
        own = None if is_unchanged(self, "condition_scores") else self.condition_scores
        rules = local_covering(levels, Covering(levels, pairs, own).cover, self.approximation)
        return training.rule_set(rules, LERS)

    def condition_scores(self, hits: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """Replaceable: a score for each condition that the rule could add. The highest wins.

        With it, the rule would cover `covered` rows, of which `hits` are still to be covered.
        """
        return hits
