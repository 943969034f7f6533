"""FURIA: unordered rules for every class, with soft bounds."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rulekit.methods.ripper.base import CoveringClassifier
from rulekit.methods.ripper.covering import Covering
from rulekit.methods.ripper.fuzzification import outer_points
from rulekit.methods.ripper.premises import plain_condition, short_edge, tightest
from rulekit.methods.ripper.rows import BinnedRows, Bound, Premise
from rulekit.methods.training import Training
from rulekit.rules import Condition, Reasoning, Rule
from rulekit.rules.combinations.stretching import Stretching
from rulekit.rules.conditions.ramp import Ramp
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only

# A rule's certainty starts from this many cases at the class's prior.
PRIOR_CASES = 2


class FURIA(CoveringClassifier):
    """Unordered fuzzy rules: RIPPER's for each class against all others, with soft bounds.

    The rules vote by degree times certainty. Where none fires, they are stretched: each is cut
    before its first failed condition. An empty cell or a new category fails every condition.
    Tied classes go to the larger in training.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._checked_training(X, y, sample_weight)
        rows, settings = BinnedRows(training), self._settings(early_pruning=False)
        whole = ~(training.matrix % 1 > 0).any(axis=0)
        rules, stretched = [], []
        for target, prior in enumerate(training.priors.tolist()):
            positive = training.y == target
            for premise in Covering(rows, positive, rows.all, prior, settings).learn():
                conditions = _fuzzified(tightest(premise, rows), rows, training, positive, whole)
                *prefixes, certainty = _certainties(conditions, training, positive, prior)
                consequent = only(target, len(training.classes))
                rules.append(Rule((conditions,), consequent, significant(certainty)))
                stretched.append(_stretched_weights(prefixes))
        reasoning = Reasoning(conjunction="product", combination="stretching")
        self.rules_ = training.rule_set(rules, reasoning, fitted=Stretching(tuple(stretched)))
        return self


def _fuzzified(
    premise: Premise, rows: BinnedRows, training: Training, positive: np.ndarray, whole: np.ndarray
) -> tuple[Condition, ...]:
    """The conditions in the order learned. `whole` marks the columns of whole numbers."""
    conditions: dict[object, Condition] = {
        s: plain_condition(s, rows, training.features[s.column]) for s in premise
    }
    bounds = {selector: bound for selector in premise if (bound := rows.bound(selector))}
    near = rows.mask(rows.covered(selector for selector in premise if selector not in bounds))
    points = outer_points(
        list(bounds.values()), training.matrix[near], positive[near], training.weights[near]
    )
    for (selector, bound), point in zip(bounds.items(), points, strict=True):
        outer = Bound(
            bound.column, rows.next_value(bound) if point is None else point, not bound.upper
        )
        # From one whole number to the next, a slope would hold no value.
        if not (whole[bound.column] and abs(outer.value - bound.value) == 1):
            name = training.features[bound.column].name
            conditions[selector] = Ramp(name, short_edge(bound, rows), short_edge(outer, rows))
    return tuple(conditions.values())


def _certainties(
    conditions: tuple[Condition, ...], training: Training, positive: np.ndarray, prior: float
) -> list[float]:
    """Those of the rule's first 1, 2, ... conditions."""
    places = {feature.name: place for place, feature in enumerate(training.features)}
    cases, certainties = training.weights, []
    for condition in conditions:
        column = places[condition.feature]
        cases = cases * condition.degree(training.matrix[:, column], training.features[column])
        certainties.append((PRIOR_CASES * prior + cases @ positive) / (PRIOR_CASES + cases.sum()))
    return certainties


def _stretched_weights(certainties: list[float]) -> tuple[float, ...]:
    """A rule of m conditions that keeps k counts for (k + 1) / (m + 2) of their certainty."""
    size = len(certainties) + 1
    return tuple(significant(c * (kept + 1) / (size + 2)) for kept, c in enumerate(certainties, 1))
