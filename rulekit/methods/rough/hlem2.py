"""HLEM2: weighted fuzzy rules on numeric and nominal columns."""

import warnings
from typing import Annotated, Literal, Self

from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.rough.cases import LERS
from rulekit.methods.rough.compact import VOTING, compact_rules
from rulekit.methods.rough.fuzzy_covering import covering_rules
from rulekit.methods.rough.fuzzy_pairs import (
    FuzzyPairs,
    centres_of,
    centres_without_crowds,
    ramps,
    triangles,
)
from rulekit.methods.rough.granules import Approximation
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import RuleSet
from rulekit.rules.covering import with_rough_measures

Alpha = Annotated[
    float,
    Field(ge=0, lt=1, description="Share of a rule's cases that may lie outside its class."),
]
K = Annotated[float, Field(ge=0, lt=1, description="Share of a class that may stay uncovered.")]
Sets = Annotated[
    int | None,
    Field(ge=2, le=50, description="Centres on each numeric column; unset, 3 (compact: 5)."),
]
Kind = Annotated[
    Approximation,
    Field(description="Cover each class's lower or upper approximation (paper variant only)."),
]
Variant = Annotated[
    Literal["paper", "compact"],
    Field(description="paper is the published method; compact gives far fewer, shorter rules."),
]


class HLEM2(RuleClassifier):
    """Weighted fuzzy rough-set rules for mixed columns.

    Fuzzy c-means places the sets on each numeric column. A larger `alpha` shortens the rules, and
    a larger `k` makes them fewer. For your own table use variant=compact, which is rulekit's own
    and reads case weights as counts. Of tied conditions the paper variant takes the narrowest,
    then the first; compact goes by the columns' contents. Tied votes go to the largest class.
    """

    alpha: Alpha = 0.05
    k: K = 0.05
    n_sets: Sets = None
    approximation: Kind = "lower"
    variant: Variant = "paper"
    vote: Vote = "plain"

    @property
    def least_spread(self) -> float:  # type: ignore[override]
        return 0.03 if self.variant == "paper" else 0.0

    def check_params(self) -> None:
        super().check_params()
        if self.variant == "compact" and self.approximation == "upper":
            raise InputError(
                "approximation has no effect on the compact variant, which covers each class "
                "itself; leave it out, or use variant=paper."
            )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        compact = self.variant == "compact"
        training = self._training(X, y, sample_weight, fill="mean", empty_is_value=compact)
        found = self._find(training)
        if compact and not found and len(training.classes) > 1:
            warnings.warn(
                "hlem2 found no rule that does better than always answering the largest class; "
                "to find a rare class, give its rows more weight or raise n_sets.",
                stacklevel=2,
            )
        rules = with_vote(self.vote, found, training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        if self.variant == "paper":
            pairs = FuzzyPairs(training, self.n_sets or 3, centres_of, triangles)
            rules = covering_rules(pairs, self.alpha, self.k, self.approximation)
            return training.rule_set(rules, LERS)
        pairs = FuzzyPairs(
            training.in_canonical_order(), self.n_sets or 5, centres_without_crowds, ramps
        )
        return training.rule_set(compact_rules(pairs, self.alpha, self.k), VOTING)
