"""From a table to a credal partition, and from that to rules with Gaussian conditions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rulekit.methods.belief.consequents import Antecedent, belief_rules
from rulekit.methods.belief.ecm import EvidentialCMeans
from rulekit.methods.hooks import checked
from rulekit.methods.training import Training
from rulekit.rules import Bell, Feature, Rule
from rulekit.rules.matching import Matcher
from rulekit.rules.numbers import round_to_scale, significant

_MERGED = 0.05  # centres nearer than this, in standard deviations of the cloud, count as one
_LEAST_SIGMA = 0.01  # of a feature's range
_OUTLIER = -1
_TINY = np.finfo(float).tiny


class Partition(NamedTuple):
    """`centres` and `sigmas` are non-empty focal sets by features, in the scaled features."""

    centres: np.ndarray
    sigmas: np.ndarray
    set_of_row: np.ndarray  # the one of highest mass (eq. 10)
    entropy: float
    distinct_centres: int  # of the single clusters
    clustering: EvidentialCMeans


class ProductSpace:
    """The rows as points: their features beside their class, times `weight` (eq. 6)."""

    def __init__(
        self, training: Training, *, one_hot: bool, scale: bool, weight: float | None
    ) -> None:
        self._training = training
        self._low = training.matrix.min(axis=0)
        # A left-out row may be the only one in which a feature differs.
        spans = np.ptp(training.matrix, axis=0)
        self._range = np.where(spans > 0, spans, 1)
        self._unit = self._range if scale else np.ones_like(spans)
        self._scaled = (training.matrix - self._low) / self._unit
        labels = training.y[:, None]
        if one_hot:
            labels = labels == np.arange(len(training.classes))
        if weight is None:  # eq. 7
            weight = np.sqrt(self._scaled.var(axis=0).sum() / (labels.var(axis=0).sum() or 1))
        self.points = np.hstack([self._scaled, weight * labels])

    def distinct_points(self, limit: int) -> int:
        """How many there are, counting no further than `limit`."""
        seen = set()
        for point in self.points:
            seen.add(point.tobytes())
            if len(seen) == limit:
                break
        return len(seen)

    def partition(self, ecm: EvidentialCMeans, *, hard_widths: bool) -> Partition:
        return summarise(ecm, self._scaled, spread_of(self.points), hard_widths)

    def rules(self, partition: Partition, weigh: Callable[..., float]) -> list[Rule]:
        """One for each focal set that wins a row. The others would have weight 0."""
        training = self._training
        kept = partition.set_of_row != _OUTLIER
        matrix, y = training.matrix[kept], training.y[kept]
        live, rule_of_row = np.unique(partition.set_of_row[kept], return_inverse=True)
        if not len(live):
            return []
        centres = self._low + self._unit * partition.centres[live]
        sigmas = np.maximum(self._unit * partition.sigmas[live], _LEAST_SIGMA * self._range)
        antecedents = [
            _bells(training.features, c, s) for c, s in zip(centres, sigmas, strict=True)
        ]
        matching, weights = np.empty(len(y)), np.empty(len(antecedents))
        for rule, antecedent in enumerate(antecedents):
            own = rule_of_row == rule
            matcher = Matcher([Rule((antecedent,), ())], training.features)
            matching[own] = matcher.degrees(matrix[own], "geometric-mean")[0]  # eq. 11
            weights[rule] = checked("rule_weight", weigh(matching[own], y[own]), (), 0, np.inf)
        return belief_rules(antecedents, rule_of_row, matching, y, len(training.classes), weights)


def spread_of(points: np.ndarray) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


def summarise(
    ecm: EvidentialCMeans, features: np.ndarray, spread: float, hard_widths: bool
) -> Partition:
    """All that rules need of the masses. `features` are the leading columns of ECM's points."""
    rows, width = features.shape
    clusters = ecm.focal.shape[1]
    set_of_row = np.empty(rows, dtype=np.intp)
    moments = np.zeros((len(ecm.focal), 1 + 2 * width))
    nats = 0.0
    for block, masses, empty in ecm.masses():
        set_of_row[block] = np.where(empty >= masses.max(axis=0), _OUTLIER, masses.argmax(axis=0))
        values = features[block]
        weights = set_of_row[block] == np.arange(len(masses))[:, None] if hard_widths else masses**2
        moments += weights @ np.column_stack([np.ones(len(values)), values, values**2])
        # In eq. 22 the empty set counts as large as the frame.
        nats += _entropy(masses, ecm.sizes) + _entropy(empty[None], np.array([clusters]))
    centres = ecm.barycentres[:, :width]
    means, squares = np.hsplit(moments[:, 1:] / np.maximum(moments[:, :1], _TINY), 2)
    sigmas = np.sqrt(np.maximum(squares - 2 * centres * means + centres**2, 0))
    entropy = float(nats / rows / np.log(clusters))
    repeats = np.tril(cdist(ecm.centres, ecm.centres) < _MERGED * spread, -1).any(axis=1)
    return Partition(centres, sigmas, set_of_row, entropy, clusters - int(repeats.sum()), ecm)


def _entropy(masses: np.ndarray, sizes: np.ndarray) -> float:
    """The sum of mass x log(size / mass), with 0 log 0 = 0."""
    return masses.sum(axis=1) @ np.log(sizes) - np.vdot(masses, np.log(masses + _TINY))


def _bells(features: tuple[Feature, ...], centres: np.ndarray, sigmas: np.ndarray) -> Antecedent:
    return tuple(
        Bell(feature.name, round_to_scale(centre, sigma), sigma, sigma)
        for feature, centre, sigma in zip(
            features, centres.tolist(), map(significant, sigmas.tolist()), strict=True
        )
    )
