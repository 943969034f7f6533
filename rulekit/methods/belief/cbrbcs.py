"""The compact belief rule base of Jiao, Geng and Pan (2019), whose equations the comments name."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rulekit.errors import InputError
from rulekit.methods.base import Answer, RuleClassifier
from rulekit.methods.belief.ecm import EvidentialCMeans
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.parameters import Seed, checked
from rulekit.methods.training import Training
from rulekit.rules import Bell, Condition, Feature, Reasoning, Rule, RuleSet, evidence
from rulekit.rules.matching import Matcher
from rulekit.rules.numbers import round_to_scale, significant

# Belief consequents and weights, from the training rows that each rule was built on.


# Of shares and weights. Grid rules differ little, and fewer digits would make them tie.
DIGITS = 6

Antecedent = tuple[Condition, ...]


def belief_rules(
    antecedents: Sequence[Antecedent],
    rule_of_row: np.ndarray,
    matching: np.ndarray,
    y: np.ndarray,
    classes: int,
    weights: np.ndarray | None = None,
) -> list[Rule]:
    """Each row bears witness to its class in one rule, as far as it matches (eqs. 12-17)."""
    shape = (len(antecedents), classes)
    matching = np.minimum(matching, evidence.CAP)
    counts = class_totals(rule_of_row, y, shape)
    beliefs, _ = evidence.masses(class_totals(rule_of_row, y, shape, -np.log1p(-matching)))
    if weights is None:
        weights = rule_weights(class_totals(rule_of_row, y, shape, matching), counts.sum(axis=1))
    return finished_rules(
        antecedents, _rounded_down(beliefs), weights / (weights.max() or 1), counts
    )


def rule_weights(matching: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Confidence times support, from each class's summed matching in each rule (eqs. 15-17)."""
    return (1 - _conflict(matching, rows)) * rows


def class_totals(
    rule_of_row: np.ndarray, y: np.ndarray, shape: tuple[int, int], values: np.ndarray | None = None
) -> np.ndarray:
    """Rules by classes: the sum of the rows' values or, without any, their number."""
    return np.bincount(rule_of_row * shape[1] + y, values, shape[0] * shape[1]).reshape(shape)


def finished_rules(
    antecedents: Sequence[Antecedent], shares: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> list[Rule]:
    """Rules that tell the reader how many rows they were built on, and how many had their class."""
    rows = counts.sum(axis=1).tolist()
    correct = counts[np.arange(len(counts)), shares.argmax(axis=1)].tolist()
    return [
        Rule((antecedent,), tuple(share), significant(weight, DIGITS), {"rows": n, "correct": k})
        for antecedent, share, weight, n, k in zip(
            antecedents, shares.tolist(), weights.tolist(), rows, correct, strict=True
        )
    ]


def _conflict(matching: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Eq. 15, over ordered pairs of rows, from each class's summed matching."""
    across_classes = matching.sum(axis=1) ** 2 - (matching**2).sum(axis=1)
    return across_classes / np.maximum(rows * (rows - 1), 1)


def _rounded_down(beliefs: np.ndarray) -> np.ndarray:
    """Down, so that they add up to at most 1; the slack keeps float noise from parting equals."""
    return np.floor((beliefs + 1e-10) * 10**DIGITS) / 10**DIGITS


# From a table to a credal partition, and from that to rules with Gaussian conditions.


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


# Time grows with the cube of the clusters, since each pair of them is a focal set.
MOST_CLUSTERS = 128
_EXTRA_CLUSTERS = 3
_OUTLIER_DISTANCE = 10  # ECM's delta, in standard deviations of the whole cloud
_REASONING = Reasoning("geometric-mean", "pignistic", ties="first")


def _listed(value: Any) -> Any:
    return [value] if np.isscalar(value) else value


ClusterCounts = Annotated[
    Annotated[list[Annotated[int, Field(ge=2, le=MOST_CLUSTERS)]], Field(min_length=1)] | None,
    BeforeValidator(_listed),
    Field(description="Cluster counts to try; by default the number of classes and the next 3."),
]
AccuracyWeight = Annotated[
    float, Field(ge=0, le=1, description="Lambda: the weight of error against partition entropy.")
]
Alpha = Annotated[float, Field(ge=0, le=10, description="Penalty on focal sets of many clusters.")]
Beta = Annotated[float, Field(ge=1.1, le=10, description="Softness of the masses.")]
ClassCoding = Annotated[
    Literal["one-hot", "integer"], Field(description="How the class enters the clustering.")
]
LabelWeight = Annotated[
    float | None,
    Field(ge=0, le=1e12, description="W, the class's weight in the clustering; unset: eq. 7."),
]
Delta = Annotated[
    float | None,
    Field(
        ge=1e-6,
        le=1e12,
        description="A row this far from all clusters is an outlier; unset: 10 x the rows' spread.",
    ),
]
Scale = Annotated[bool, Field(description="Scale each column to its range before clustering.")]
Widths = Annotated[
    Literal["masses", "members"],
    Field(description="A Gaussian's width comes from all rows, by mass, or from the rule's own."),
]
LeaveOneOut = Annotated[
    int,
    Field(ge=0, description="Up to this many rows, the error leaves each out in turn; it is slow."),
]


class _Trial(NamedTuple):
    """What one number of clusters gave."""

    rules: RuleSet
    record: dict[str, float]
    clustering: EvidentialCMeans | None


class CBRBCS(RuleClassifier):
    """A few belief rules from evidential clustering.

    Rows are clustered by features and class. Each cluster, or pair of clusters, that wins a row
    gives a rule with Gaussian conditions, and Dempster's rule joins the rules. The number of
    clusters with the lowest mix of error and partition entropy is kept, the smallest on a tie.
    A tie between classes goes to the first of `classes_`.
    """

    least_spread = 0.02

    clusters: ClusterCounts = None
    accuracy_weight: AccuracyWeight = 0.5
    alpha: Alpha = 2.0
    beta: Beta = 2.0
    class_coding: ClassCoding = "one-hot"
    label_weight: LabelWeight = None
    delta: Delta = None
    scale: Scale = True
    widths: Widths = "masses"
    leave_one_out: LeaveOneOut = 0
    vote: Vote = "plain"
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, unseen_is_missing=True)
        (found, _, self._clustering), self.search_ = self._find(training)
        self._row_labels = X.index if isinstance(X, pd.DataFrame) else None
        best = next((record for record in self.search_ if record["chosen"]), None)
        # A surplus cluster that joins another does no harm.
        if best and best["distinct_centres"] < min(best["clusters"], len(training.classes)):
            warnings.warn(
                f"at beta={self.beta:g} cbrbcs's cluster centres have merged into fewer than "
                "there are classes, so its rules can't tell them all apart; lower beta, such "
                "as to 1.2, or use cbrbcs-refined.",
                stacklevel=2,
            )
        self.rules_ = with_vote(self.vote, found, training, lambda rows: self._find(rows)[0].rules)
        return self

    def _find(self, training: Training) -> tuple[_Trial, list[dict[str, float]]]:
        """The trial of the best number of clusters, and a record of each number tried."""
        # Without a feature that varies there is nothing to cluster, and the largest class answers.
        if not training.features:
            return _Trial(training.rule_set([], _REASONING), {}, None), []
        counts = self._cluster_counts(len(training.classes))
        space = self._space(training)
        most = space.distinct_points(limit=max(counts))
        trials = [self._trial(training, space, c) for c in sorted({min(c, most) for c in counts})]
        best = min(trials, key=lambda trial: trial.record["objective"])
        return best, [trial.record | {"chosen": trial is best} for trial in trials]

    def credal_partition(self) -> pd.DataFrame:
        """Each training row's mass on each set of clusters, such as "{1, 3}". "{}" is for outliers.

        The clusters are those of the features together with the class, and not classes.
        """
        check_is_fitted(self)
        if (clustering := self._clustering) is None:
            raise InputError("no feature varies, so nothing was clustered; fit on other columns.")
        sets = (", ".join(map(str, np.flatnonzero(members) + 1)) for members in clustering.focal)
        masses = np.hstack([np.vstack([empty, rest]) for _, rest, empty in clustering.masses()])
        return pd.DataFrame(masses.T, self._row_labels, ["{}", *(f"{{{s}}}" for s in sets)])

    def answer(self, X: ArrayLike) -> Answer:
        answer = super().answer(X)
        nominal = sum(record["nominal_rules"] for record in self.search_ if record["chosen"])
        return replace(answer, measures=answer.measures | {"nominal_rules": float(nominal)})

    def cluster_centres(self, points: np.ndarray, clusters: int) -> np.ndarray:
        """Replaceable: so many centres for `points`, which hold scaled features and the class."""
        with warnings.catch_warnings():
            # Points that differ only by float noise share a centre, which does no harm.
            warnings.simplefilter("ignore", ConvergenceWarning)
            start = KMeans(clusters, n_init=1, random_state=self.random_state).fit(points)
        ecm = self._ecm(points, start.cluster_centers_)
        ecm.converge()
        return ecm.centres

    def rule_weight(self, matching: np.ndarray, classes: np.ndarray) -> float:
        """Replaceable: from how far each of a rule's rows matches it, and each one's class number.

        The weights are then divided by the largest.
        """
        totals = np.bincount(classes, np.minimum(matching, evidence.CAP))
        return float(rule_weights(totals[None], np.array([len(classes)]))[0])

    def _cluster_counts(self, classes: int) -> list[int]:
        if self.clusters is not None:
            return [int(count) for count in _listed(self.clusters)]
        if classes + _EXTRA_CLUSTERS > MOST_CLUSTERS:
            raise InputError(
                f"cbrbcs takes at most {MOST_CLUSTERS - _EXTRA_CLUSTERS} classes, not {classes}; "
                "check the target column, or set clusters."
            )
        return list(range(max(classes, 2), classes + _EXTRA_CLUSTERS + 1))

    def _space(self, training: Training) -> ProductSpace:
        one_hot = self.class_coding == "one-hot"
        return ProductSpace(training, one_hot=one_hot, scale=self.scale, weight=self.label_weight)

    def _partition(self, space: ProductSpace, clusters: int) -> Partition:
        points = space.points
        found, shape = self.cluster_centres(points, clusters), (clusters, points.shape[1])
        centres = checked("cluster_centres", found, shape, -np.inf, np.inf)
        return space.partition(self._ecm(points, centres), hard_widths=self.widths == "members")

    def _ecm(self, points: np.ndarray, centres: np.ndarray) -> EvidentialCMeans:
        delta = self.delta or _OUTLIER_DISTANCE * spread_of(points)
        return EvidentialCMeans(points, centres, alpha=self.alpha, beta=self.beta, delta=delta)

    def _trial(self, training: Training, space: ProductSpace, clusters: int) -> _Trial:
        partition = self._partition(space, clusters)
        rules = training.rule_set(space.rules(partition, self.rule_weight), _REASONING)
        if clusters < len(training.y) <= self.leave_one_out:
            scores = np.vstack([*self._left_out_scores(training, clusters)])
        else:
            scores = rules.vote(training.matrix).scores
        mse = _mean_squared_error(scores, training.y)
        weight = self.accuracy_weight
        record = {
            "clusters": clusters,
            "mse": mse,
            "entropy": partition.entropy,
            "objective": weight * mse + (1 - weight) * partition.entropy,  # eq. 23
            "live_rules": len(rules),
            "nominal_rules": len(partition.centres),
            "distinct_centres": partition.distinct_centres,
        }
        return _Trial(rules, record, partition.clustering)

    def _left_out_scores(self, training: Training, clusters: int) -> Iterator[np.ndarray]:
        """Each row's class scores, from clusters and rules that were learned without it."""
        rows = np.arange(len(training.y))
        for left_out in (rows == row for row in rows):
            rest = replace(
                training,
                matrix=training.matrix[~left_out],
                y=training.y[~left_out],
                weights=training.weights[~left_out],
            )
            space = self._space(rest)
            found = space.rules(self._partition(space, clusters), self.rule_weight)
            rules = training.rule_set(found, _REASONING)
            yield rules.vote(training.matrix[left_out]).scores


def _mean_squared_error(scores: np.ndarray, y: np.ndarray) -> float:
    """Eq. 18."""
    errors = evidence.pignistic(scores)
    errors[np.arange(len(errors)), y] -= 1
    return float((errors**2).sum() / len(errors))
