"""FURIA (Hühn and Hüllermeier 2009): unordered fuzzy rules for every class.

Crisp rules are learned as in ripper.py. Each bound then becomes a slope, which reaches as far as
keeps the rule purest.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rulekit.methods.baselines.ripper import (
    TIE,
    BinnedRows,
    Bound,
    Covering,
    CoveringClassifier,
    Selectors,
    plain_condition,
    short_edge,
    tightest,
)
from rulekit.methods.training import Training
from rulekit.rules import Condition, Reasoning, Rule
from rulekit.rules.combinations.stretching import Stretching
from rulekit.rules.conditions.fuzzy import Ramp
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
    premise: Selectors,
    rows: BinnedRows,
    training: Training,
    positive: np.ndarray,
    whole: np.ndarray,
) -> tuple[Condition, ...]:
    """The conditions in the order learned, with slopes in place of bounds.

    `whole` marks the columns of whole numbers.
    """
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
    """The certainty factor of the rule's first condition, of its first two, and so on."""
    places = {feature.name: place for place, feature in enumerate(training.features)}
    cases, certainties = training.weights, []
    for condition in conditions:
        column = places[condition.feature]
        cases = cases * condition.degree(training.matrix[:, column], training.features[column])
        certainties.append((PRIOR_CASES * prior + cases @ positive) / (PRIOR_CASES + cases.sum()))
    return certainties


def _stretched_weights(certainties: list[float]) -> tuple[float, ...]:
    """A rule of m conditions that is cut to k votes with (k + 1) / (m + 2) of their certainty."""
    size = len(certainties) + 1
    return tuple(significant(c * (kept + 1) / (size + 2)) for kept, c in enumerate(certainties, 1))


def outer_points(
    bounds: Sequence[Bound], matrix: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> list[float | None]:
    """Where each bound's degree reaches 0, or None if no row lies far enough beyond it.

    `matrix` (rows, columns) holds the rows that meet the rule's nominal conditions. The bounds
    are widened one at a time, the purest first (Hühn and Hüllermeier 2009, algorithm 1).
    """
    points: list[float | None] = [None] * len(bounds)
    if not bounds:
        return points
    # With lower bounds mirrored, every bound is an upper one.
    signs = np.array([1.0 if bound.upper else -1.0 for bound in bounds])
    edges = signs * [bound.value for bound in bounds]
    values = signs[:, None] * matrix.T[[bound.column for bound in bounds]]
    known = ~np.isnan(values).any(axis=0)
    values, weights = values[:, known], np.array([weights * positive, weights])[:, known]
    fails = values > edges[:, None]
    unfinished, last_purity = list(range(len(bounds))), 0.0
    while unfinished:
        failures = fails.sum(axis=0)
        inside = weights[:, failures == 0].sum(axis=1)
        near = (failures == 1).nonzero()[0]
        best, best_purity, best_point = None, -1.0, 0.0
        for place in unfinished:
            beyond = near[fails[place, near]]
            if len(beyond):
                purity, point = _purest(
                    edges[place], values[place, beyond], weights[:, beyond], inside
                )
                if purity > best_purity + TIE:
                    best, best_purity, best_point = place, purity, point
        if best is None or best_purity < last_purity - TIE:
            break
        points[best], last_purity = float(signs[best] * best_point), best_purity
        fails[best] = values[best] >= best_point
        unfinished.remove(best)
    return points


def _purest(
    edge: float, values: np.ndarray, weights: np.ndarray, inside: np.ndarray
) -> tuple[float, float]:
    """The best purity, and the farthest of `values` that gives it as the outer point.

    `weights` (2, values) and `inside` (2,) hold the weight of the positives, then of all rows.
    """
    order = values.argsort()
    distances, weights = values[order] - edge, weights[:, order]
    # A row at distance d has degree 1 - d / D for the outer point at D, so running sums serve.
    faded = weights.cumsum(axis=1) - (weights * distances).cumsum(axis=1) / distances
    purities = (inside[0] + faded[0]) / (inside[1] + faded[1])
    widest = (purities >= purities.max() - TIE).nonzero()[0][-1]
    return float(purities[widest]), float(values[order[widest]])
