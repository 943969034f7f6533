"""Rules with a Gaussian condition on every feature: one for each cluster of each class.

Both variants start from these.
"""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from rulekit.methods.extensions.refined.inputs import Encoding, Sample
from rulekit.methods.extensions.refined.thresholds import (
    Adam,
    evidence_of,
    loss_gradient,
    rule_beliefs,
    rule_weights,
)

LEARNING_RATE = 0.05
# A rule starts with this belief logit for its cluster's class, and 0 for the others.
GAUSSIAN_START_LOGIT = 3


@dataclass(frozen=True)
class GaussianRules:
    """A rule's distance is the sum over columns of (steepness * (value - centre)) squared.

    centres: (rules, numeric columns). The centre of a category's indicator is 0.
    steepness: (rules, columns), never negative. At 0 a rule ignores the column.
    weight_logits: (rules,).
    belief_logits: (rules, classes).
    """

    centres: np.ndarray
    steepness: np.ndarray
    weight_logits: np.ndarray
    belief_logits: np.ndarray

    def only(self, rules: np.ndarray) -> Self:
        """The rules at these positions."""
        return type(self)(*(array[rules] for array in vars(self).values()))

    def distances(self, terms: np.ndarray) -> np.ndarray:
        """(rules, rows), from the values of a sample `with_quadratic_terms`."""
        squares = self.steepness**2
        linear = squares[:, : self.centres.shape[1]] * self.centres
        constant = (linear * self.centres).sum(axis=1, keepdims=True)
        coefficients = np.concatenate([squares, -2 * linear, constant], axis=1, dtype=terms.dtype)
        return coefficients @ terms.T

    def evidence(self, terms: np.ndarray) -> np.ndarray:
        """(rules, classes, rows)."""
        weights, beliefs = rule_weights(self.weight_logits), rule_beliefs(self.belief_logits)
        return evidence_of(self.distances(terms), weights, beliefs)

    def gradient(self, batch: Sample, coverage: float) -> list[np.ndarray]:
        """The gradient of the loss by each of the four fields, in their order and shapes."""
        by_log_degree, *by_logits = loss_gradient(
            self.distances(batch.values), self.weight_logits, self.belief_logits, batch, coverage
        )
        sums = (by_log_degree @ batch.values).astype(float)
        width, numeric = self.steepness.shape[1], self.centres.shape[1]
        squares, plain, total = sums[:, :width], sums[:, width:-1], sums[:, -1:]
        offsets = plain - self.centres * total
        squares[:, :numeric] -= self.centres * (plain + offsets)
        by_centre = 2 * self.steepness[:, :numeric] ** 2 * offsets
        return [by_centre, -2 * self.steepness * squares, *by_logits]


def with_quadratic_terms(sample: Sample, numeric: int) -> Sample:
    """Expand each row to its squares, its numeric values and a 1: distances are linear in these."""
    values, ones = sample.values, np.ones((len(sample), 1), sample.values.dtype)
    return replace(sample, values=np.hstack([values**2, values[:, :numeric], ones]))


def from_clusters(
    sample: Sample, encoding: Encoding, per_class: int, norm: float, seed: int | None
) -> GaussianRules:
    """A rule at each of at most `per_class` k-means centres of each class.

    `norm` is the length of a rule's vector of steepness, which all features share equally.
    """
    found, classes, numeric = [], [], encoding.numeric
    for label, weights in enumerate(sample.targets):
        if (members := weights > 0).any():
            found.append(_k_means(sample.values[members], weights[members], per_class, seed))
            classes += [label] * len(found[-1])
    centres = np.vstack(found).astype(float)
    steepness = np.full(centres.shape, norm / math.sqrt(numeric + len(encoding.indicators)))
    # The rarer a category is in the cluster, the farther it is from the rule.
    steepness[:, numeric:] *= np.sqrt(2 * (1 - centres[:, numeric:]) + 0.01)
    belief_logits = GAUSSIAN_START_LOGIT * np.eye(len(sample.targets))[classes]
    return GaussianRules(centres[:, :numeric], steepness, np.zeros(len(centres)), belief_logits)


def _k_means(values: np.ndarray, weights: np.ndarray, most: int, seed: int | None) -> np.ndarray:
    """(clusters, columns) centres: `most` of them, or fewer for few rows."""
    clusters = min(most, math.ceil(math.sqrt(len(values)) / 2))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(clusters, n_init=1, random_state=seed).fit(values, sample_weight=weights)
    # With fewer distinct rows than clusters, some clusters stay empty.
    return means.cluster_centers_[np.unique(means.labels_)]


def descend(
    rules: GaussianRules,
    start: GaussianRules,
    sample: Sample,
    steps: int,
    rng: np.random.Generator,
    l1_penalty: float = 0,
    coverage: float = 0,
) -> GaussianRules:
    """Minimise the loss plus the squared distance from `start`, on a sample of quadratic terms.

    With an `l1_penalty`, the steepness is penalised by its size in place of its distance from
    `start`. The change is gradual, over the first half of the steps. `loss_gradient` explains
    `coverage`.
    """
    adam = Adam(list(vars(rules).values()), steps, LEARNING_RATE)
    rules, total = GaussianRules(*adam.parameters), sample.total
    for step, batch in enumerate(sample.batches(steps, rng), 1):
        ramp = min(1, 2 * step / steps) if l1_penalty else 0
        by_centre, by_steepness, *by_logits = rules.gradient(batch, coverage)
        by_centre += 2 / total * (rules.centres - start.centres)
        by_steepness += 2 * (1 - ramp) / total * (rules.steepness - start.steepness)
        by_steepness += ramp * l1_penalty / total
        adam.step([by_centre, by_steepness, *by_logits])
        np.maximum(rules.steepness, 0, out=rules.steepness)
    return rules
