"""MLEM2: LEM2 that chooses its cuts as it grows each rule."""

from collections.abc import Iterator
from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.rough.cases import LERS
from rulekit.methods.rough.characteristic_sets import FILLS, Missing
from rulekit.methods.rough.covering import Complexes, Covering, local_covering
from rulekit.methods.rough.levels import Levels, Span, every_midpoint
from rulekit.methods.rough.peeling import PeeledCovering
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import RuleSet
from rulekit.rules.covering import with_rough_measures

# With fewer cases than this for each cut, peeling is quicker than scoring every pair.
CASES_PER_CUT = 20
MOST_CUTS = 10_000_000
# A large table may be easy, so a class gets a few rules before its size is held against it.
TRIAL_RULES = 5
MOST_CASES_TIMES_CUTS = 5_000_000_000
# The same where empty cells rule out peeling, and every pair is scored at each step.
MOST_UNPEELED = 20_000_000


class MLEM2(RuleClassifier):
    """LEM2 that finds its own cuts on numeric columns.

    Any midpoint between two values of a column may bound a rule. Rules cover each class's upper
    approximation; ties and votes are those of lem2. On noisy numbers its time grows with the square
    of the rows, and it refuses from about 40,000 rows of six such columns.
    """

    missing: Missing = "fill"
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        training = self._training(X, y, fill=FILLS[self.missing])
        rules = with_vote(self.vote, self._find(training), training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        numbers = training.matrix.T[~training.nominal]
        cuts = sum(len(np.unique(values[~np.isnan(values)])) - 1 for values in numbers)
        if cuts > MOST_CUTS:
            _refuse(cuts, f"its limit is {MOST_CUTS:,}")
        levels = Levels(training, every_midpoint, do_not_care=self.missing == "do-not-care")
        many_cuts = cuts * CASES_PER_CUT > len(levels.cases.y)
        can_peel = not levels.is_empty.any()
        if many_cuts and not can_peel and cuts > (most := MOST_UNPEELED // len(levels.cases.y)):
            _refuse(cuts, f"with missing={self.missing} its limit is {most:,} on so many rows")
        covering: Covering | PeeledCovering
        if many_cuts and can_peel:
            covering = PeeledCovering(levels)
        else:
            covering = Covering(levels, list(_pairs(levels)))
        rules = local_covering(
            levels, lambda concept: _within_limit(covering.cover(concept), concept, cuts), "upper"
        )
        return training.rule_set(rules, LERS)


def _pairs(levels: Levels) -> Iterator[Span]:
    for feature, (start, stop) in zip(levels.cases.features, levels.spans, strict=True):
        if feature.nominal or stop == start + 1:
            yield from ((level, level + 1) for level in range(start, stop))
        else:
            for cut in range(start + 1, stop):
                yield from ((start, cut), (cut, stop))


def _within_limit(premises: Complexes, concept: np.ndarray, cuts: int) -> Complexes:
    left = concept.copy()
    for number, (spans, rows) in enumerate(premises, 1):
        left[rows] = False
        if number == TRIAL_RULES and (uncovered := int(left.sum())) * cuts > MOST_CASES_TIMES_CUTS:
            most = MOST_CASES_TIMES_CUTS // cuts
            _refuse(cuts, f"a class has {uncovered:,} rows to cover where its limit is {most:,}")
        yield spans, rows


def _refuse(cuts: int, limit: str) -> NoReturn:
    raise InputError(
        f"mlem2 has {cuts:,} cuts to choose from, and {limit}; round the numbers, use a sample of "
        "the rows, or use hlem2 with variant=compact."
    )
