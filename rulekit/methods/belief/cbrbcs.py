"""CBRBCS, the compact belief rule base of Jiao, Geng and Pan (2019), section 3.

For each number of clusters C:

3.1    Cluster the rows by their features and class (eq. 6, eq. 7), with evidential c-means.
3.2    Make a rule of each focal set, that is, of each cluster, each pair of them, and the frame:
3.2.1  its antecedent is a Gaussian on each feature (eq. 8, eq. 9);
3.2.2  its consequent combines the classes of the rows that it wins (eq. 10 to eq. 13);
3.2.3  its weight is confidence times support (eq. 14 to eq. 17).
3.3    Score the rules by their error (eq. 18) and the partition's entropy (eq. 22).

The C with the lowest score (eq. 23) is kept. The class `CBRBCS` takes these steps, and the
equations follow it, in the paper's order. "Our reading" marks what the paper leaves open.

Three defaults differ from the paper:

    default                   the paper                        for the paper's, set
    features are scaled       eq. 6 mentions no scaling        scale=False
    a 0/1 column per class    the class is one number (eq. 6)  class_coding="integer"
    error on training rows    leave-one-out error (eq. 18)     leave_one_out=the number of rows

`vote="fitted"` and `widths="members"` are options of our own. A subclass may override the methods
marked "Replaceable", so their results are `checked` for shape and range.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field
from scipy.spatial.distance import cdist
from sklearn import config_context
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
from rulekit.rules.numbers import round_to_scale, significant

# Time grows with the cube of the clusters, since each pair of them is a focal set.
MOST_CLUSTERS = 128
# Our reading: C runs from the number of classes to this many more. Every count of rules in
# Table 5 implies a C in that range.
_EXTRA_CLUSTERS = 3
# Our reading: ECM's delta is this many standard deviations of all the points, so outliers are rare.
_OUTLIER_DISTANCE = 10
# Centres nearer than this many standard deviations of all the points count as merged.
_MERGED_DISTANCE = 0.05
# The narrowest Gaussian, as a share of its feature's range.
_LEAST_SIGMA = 0.01
# The digits kept of beliefs and weights. Grid rules differ little, and fewer would make them tie.
DIGITS = 6

_EMPTY_SET = -1  # in place of a position among the non-empty focal sets
_TINY = np.finfo(float).tiny
# The belief reasoning method, as this folder's __init__.py describes it.
_REASONING = Reasoning("geometric-mean", "pignistic", ties="first")

Antecedent = tuple[Condition, ...]


def _as_list(value: Any) -> Any:
    return [value] if np.isscalar(value) else value


ClusterCounts = Annotated[
    Annotated[list[Annotated[int, Field(ge=2, le=MOST_CLUSTERS)]], Field(min_length=1)] | None,
    BeforeValidator(_as_list),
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


@dataclass(frozen=True)
class _Trial:
    """What one number of clusters gave. `record` is its entry in `search_`."""

    rules: RuleSet
    record: dict[str, float]
    ecm: EvidentialCMeans | None


class CBRBCS(RuleClassifier):
    """A few belief rules from evidential clustering.

    Rows are clustered by features and class. Each cluster, or pair of clusters, that wins a row
    gives a rule with Gaussian conditions, and Dempster's rule joins the rules. The number of
    clusters with the lowest mix of error and partition entropy is kept, the smallest on a tie.
    A tie between classes goes to the first of `classes_`.
    """

    least_spread = 0.02  # `fit` warns if a column's middle half spans less of its range.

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
        best, self.search_ = self._search(training)
        self._ecm = best.ecm
        self._row_labels = X.index if isinstance(X, pd.DataFrame) else None
        _warn_if_centres_merged(best.record, len(training.classes), self.beta)
        # The default vote keeps the paper's rules and weights as they are.
        self.rules_ = with_vote(self.vote, best.rules, training, self._best_rules)
        return self

    def _search(self, training: Training) -> tuple[_Trial, list[dict[str, float]]]:
        """The trial of the best number of clusters, and a record of each number tried."""
        # Without a feature that varies there is nothing to cluster, and the largest class answers.
        if not training.features:
            return _Trial(training.rule_set([], _REASONING), record={}, ecm=None), []
        wanted = self._cluster_counts(len(training.classes))
        space = self._product_space(training)
        # There can't be more clusters than distinct points.
        distinct_points = space.count_distinct_points(up_to=max(wanted))
        counts = sorted({min(clusters, distinct_points) for clusters in wanted})
        trials = [self._trial(space, clusters) for clusters in counts]
        best = min(trials, key=lambda trial: trial.record["objective"])
        return best, [trial.record | {"chosen": trial is best} for trial in trials]

    def _trial(self, space: "ProductSpace", clusters: int) -> _Trial:
        """The whole method, for one number of clusters."""
        training = space.training
        ecm = self._cluster(space, clusters)  # section 3.1
        rules = training.rule_set(self._build_rules(space, ecm), _REASONING)  # section 3.2

        # Section 3.3. Eq. 18 leaves each row out in turn, which costs a clustering for each row.
        # Above `leave_one_out` rows, the error on the training rows stands in for it.
        if clusters < len(training.y) <= self.leave_one_out:
            scores = self._leave_one_out_scores(training, clusters)
        else:
            scores = rules.vote(training.matrix).scores
        mse = _mean_squared_error(scores, training.y)  # eq. 18
        entropy = _evidential_partition_entropy(ecm)  # eq. 22
        objective = self.accuracy_weight * mse + (1 - self.accuracy_weight) * entropy  # eq. 23
        record = {
            "clusters": clusters,
            "mse": mse,
            "entropy": entropy,
            "objective": objective,
            "live_rules": len(rules),
            "nominal_rules": len(ecm.focal),  # F(C) - 1, the paper's count of rules
            "distinct_centres": _count_distinct_centres(ecm, space.points),
        }
        return _Trial(rules, record, ecm)

    # Section 3.1: credal partition with supervised ECM

    def _product_space(self, training: Training) -> "ProductSpace":
        one_hot = self.class_coding == "one-hot"
        return ProductSpace(training, one_hot=one_hot, scale=self.scale, weight=self.label_weight)

    def _cluster(self, space: "ProductSpace", clusters: int) -> EvidentialCMeans:
        """The credal partition. Its masses follow from the centres, even a subclass's."""
        centres = self.cluster_centres(space.points, clusters)
        shape = (clusters, space.points.shape[1])
        centres = checked("cluster_centres", centres, shape, -np.inf, np.inf)
        return self._make_ecm(space.points, centres)

    def cluster_centres(self, points: np.ndarray, clusters: int) -> np.ndarray:
        """Replaceable: `clusters` centres for `points`, which are scaled features and the class."""
        ecm = self._make_ecm(points, _k_means_centres(points, clusters, self.random_state))
        ecm.converge()
        return ecm.centres

    def _make_ecm(self, points: np.ndarray, centres: np.ndarray) -> EvidentialCMeans:
        delta = self.delta or _OUTLIER_DISTANCE * _standard_deviation(points)
        return EvidentialCMeans(points, centres, alpha=self.alpha, beta=self.beta, delta=delta)

    # Section 3.2: belief rule base construction

    def _build_rules(self, space: "ProductSpace", ecm: EvidentialCMeans) -> list[Rule]:
        """A rule for each focal set that wins a row. The others would have weight 0 (eq. 16)."""
        training = space.training
        set_of_row = _hard_partition(ecm)  # eq. 10
        kept = set_of_row != _EMPTY_SET  # Section 3.1 discards the outliers.
        if not kept.any():
            return []
        matrix, y = training.matrix[kept], training.y[kept]
        live_sets, rule_of_row = np.unique(set_of_row[kept], return_inverse=True)
        rows_of_rule = [np.flatnonzero(rule_of_row == rule) for rule in range(len(live_sets))]
        counts = class_totals(rule_of_row, y, (len(live_sets), len(training.classes)))

        # Section 3.2.1: antecedents
        partition_for_widths = set_of_row if self.widths == "members" else None
        centres, sigmas = _gaussian_parameters(space, ecm, partition_for_widths)  # eq. 8
        antecedents = [
            _gaussian_antecedent(training.features, centres[focal_set], sigmas[focal_set])  # eq. 9
            for focal_set in live_sets
        ]

        # Section 3.2.2: consequents
        matching = np.empty(len(y))
        for antecedent, rows in zip(antecedents, rows_of_rule, strict=True):  # eq. 11
            matching[rows] = _matching_degrees(antecedent, training.features, matrix[rows])
        beliefs = consequent_beliefs(rule_of_row, matching, y, counts.shape)  # eq. 12, eq. 13

        # Section 3.2.3: rule weights
        weights = np.empty(len(antecedents))
        for rule, rows in enumerate(rows_of_rule):
            weight = self.rule_weight(matching[rows], y[rows])  # eq. 14 to eq. 16
            weights[rule] = checked("rule_weight", weight, (), 0, np.inf)
        return make_rules(antecedents, beliefs, relative_to_largest(weights), counts)  # eq. 17

    def rule_weight(self, matching: np.ndarray, classes: np.ndarray) -> float:
        """Replaceable: a rule's weight, from the matching degree and class number of its rows.

        The weights are then divided by the largest.
        """
        class_matching = np.bincount(classes, np.minimum(matching, evidence.CAP))
        return float(confidence_times_support(class_matching[None], np.array([len(classes)]))[0])

    # Section 3.3: the choice of the number of clusters

    def _cluster_counts(self, classes: int) -> list[int]:
        if self.clusters is not None:
            return [int(count) for count in _as_list(self.clusters)]
        if classes + _EXTRA_CLUSTERS > MOST_CLUSTERS:
            raise InputError(
                f"cbrbcs takes at most {MOST_CLUSTERS - _EXTRA_CLUSTERS} classes, not {classes}; "
                "check the target column, or set clusters."
            )
        return list(range(max(classes, 2), classes + _EXTRA_CLUSTERS + 1))

    def _leave_one_out_scores(self, training: Training, clusters: int) -> np.ndarray:
        """Each row's class scores for eq. 18, from clusters and rules learned without the row."""
        rows = np.arange(len(training.y))
        scores = []
        for row in rows:
            others = rows != row
            without_row = replace(
                training,
                matrix=training.matrix[others],
                y=training.y[others],
                weights=training.weights[others],
            )
            space = self._product_space(without_row)
            rules = self._build_rules(space, self._cluster(space, clusters))
            scores.append(training.rule_set(rules, _REASONING).vote(training.matrix[[row]]).scores)
        return np.vstack(scores)

    def _best_rules(self, training: Training) -> RuleSet:
        """The search again, which `vote="fitted"` runs on each of its inner folds."""
        best, _ = self._search(training)
        return best.rules

    # After the fit

    def answer(self, X: ArrayLike) -> Answer:
        # Beside the predictions, a run records the count of rules that Table 5 reports, F(C) - 1.
        answer = super().answer(X)
        nominal = sum(record["nominal_rules"] for record in self.search_ if record["chosen"])
        return replace(answer, measures=answer.measures | {"nominal_rules": float(nominal)})

    def credal_partition(self) -> pd.DataFrame:
        """Each training row's mass on each set of clusters, such as "{1, 3}". "{}" is for outliers.

        The clusters are those of the features together with the class, and not classes.
        """
        check_is_fitted(self)
        if self._ecm is None:
            raise InputError("no feature varies, so nothing was clustered; fit on other columns.")
        names = ["{}"]
        for members in self._ecm.focal:
            numbers = np.flatnonzero(members) + 1
            names.append("{" + ", ".join(map(str, numbers)) + "}")
        blocks = [np.vstack([on_empty, on_sets]) for _, on_sets, on_empty in self._ecm.masses()]
        return pd.DataFrame(np.hstack(blocks).T, index=self._row_labels, columns=names)


# Section 3.1: the weighted product space


class ProductSpace:
    """The training rows as `points` z: their features, beside their class times a weight W.

    Two defaults depart from eq. 6. With `scale`, features are scaled to their ranges, or else their
    units would decide the clusters. With `one_hot` the class is a 0/1 column for each class, so
    that the classes' order does not matter, and eq. 7 takes those columns' summed variance.
    """

    def __init__(
        self, training: Training, *, one_hot: bool, scale: bool, weight: float | None
    ) -> None:
        self.training = training
        spans = np.ptp(training.matrix, axis=0)
        # A span can be 0 when a row is left out, if that was the only row with another value.
        self.ranges = np.where(spans > 0, spans, 1)
        self.low = training.matrix.min(axis=0)
        self.units = self.ranges if scale else np.ones_like(spans)
        self.scaled = (training.matrix - self.low) / self.units

        labels = training.y[:, None]
        if one_hot:
            labels = labels == np.arange(len(training.classes))
        if weight is None:
            class_variance = labels.var(axis=0).sum() or 1
            weight = np.sqrt(self.scaled.var(axis=0).sum() / class_variance)  # eq. 7
        self.points = np.hstack([self.scaled, weight * labels])  # eq. 6

    def count_distinct_points(self, up_to: int) -> int:
        seen = set()
        for point in self.points:
            seen.add(point.tobytes())
            if len(seen) == up_to:
                break
        return len(seen)


def _k_means_centres(points: np.ndarray, clusters: int, seed: int | None) -> np.ndarray:
    """Our reading: ECM starts from the centres of k-means."""
    # The inputs are checked already, and checking them again is slow beside a small clustering.
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings():
        # Points that differ only by float noise share a centre, which does no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(clusters, n_init=1, random_state=seed).fit(points).cluster_centers_


def _standard_deviation(points: np.ndarray) -> float:
    """The root mean square distance of the points from their mean, or 1 if they are all equal."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


# Section 3.2.1: antecedents


def _gaussian_parameters(
    space: ProductSpace, ecm: EvidentialCMeans, set_of_row: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sigmas (focal sets by features) that approximate the projections of eq. 8.

    A centre is the set's barycentre (eq. 3). The paper does not say how to estimate sigma. Our
    reading is the rows' root mean square distance from the centre, weighted by their squared
    masses, which are ECM's weights at beta = 2. Given `set_of_row`, the rows that the set wins
    count equally, and the others not at all. No sigma is below `_LEAST_SIGMA` of the range.
    """
    sets, features = len(ecm.focal), space.scaled.shape[1]
    sums = np.zeros((sets, 1 + 2 * features))  # each set's weighted sums of 1, x and x²
    for block, masses, _ in ecm.masses():
        weights = masses**2 if set_of_row is None else set_of_row[block] == np.arange(sets)[:, None]
        x = space.scaled[block]
        sums += weights @ np.column_stack([np.ones(len(x)), x, x**2])
    averages = sums[:, 1:] / np.maximum(sums[:, :1], _TINY)
    mean, mean_square = averages[:, :features], averages[:, features:]
    centres = ecm.barycentres[:, :features]
    # The mean of (x - centre)², expanded.
    sigmas = np.sqrt(np.maximum(mean_square - 2 * centres * mean + centres**2, 0))
    # Back to the table's units, in which the rules are read.
    return (
        space.low + space.units * centres,
        np.maximum(space.units * sigmas, _LEAST_SIGMA * space.ranges),
    )


def _gaussian_antecedent(
    features: Sequence[Feature], centres: np.ndarray, sigmas: np.ndarray
) -> tuple[Bell, ...]:
    """A Gaussian (eq. 9) on each feature, rounded so that the printed rule is the model."""
    conditions = []
    for feature, centre, exact_sigma in zip(
        features, centres.tolist(), sigmas.tolist(), strict=True
    ):
        sigma = significant(exact_sigma)
        conditions.append(Bell(feature.name, round_to_scale(centre, sigma), sigma, sigma))
    return tuple(conditions)


# Section 3.2.2: consequents


def _hard_partition(ecm: EvidentialCMeans) -> np.ndarray:
    """For each row, the focal set with the highest mass (eq. 10), which may be `_EMPTY_SET`."""
    return np.concatenate(
        [
            np.where(on_empty >= on_sets.max(axis=0), _EMPTY_SET, on_sets.argmax(axis=0))
            for _, on_sets, on_empty in ecm.masses()
        ]
    )


def _matching_degrees(
    antecedent: Sequence[Bell], features: Sequence[Feature], matrix: np.ndarray
) -> np.ndarray:
    """For each row, the geometric mean of its memberships of the Gaussians (eq. 11)."""
    log_product = sum(
        gaussian.log_degree(values, feature)
        for gaussian, feature, values in zip(antecedent, features, matrix.T, strict=True)
    )
    return np.exp(log_product / len(features))


def consequent_beliefs(
    rule_of_row: np.ndarray, matching: np.ndarray, y: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """The belief degrees beta_k (eq. 13), in the `shape` rules by classes.

    Each row belongs to one rule, which it matches to the degree in `matching`.
    """
    # Not in the paper: a degree stays just below 1, since eq. 2 would divide by 0 if two rows of
    # different classes were both certain.
    matching = np.minimum(matching, evidence.CAP)
    # A row puts the mass `matching` on its class and the rest on the frame (eq. 12). On such
    # masses, Dempster's rule (eq. 2) adds each class's weights of evidence, -log(1 - matching).
    class_evidence = class_totals(rule_of_row, y, shape, -np.log1p(-matching))
    beliefs, _ = evidence.masses(class_evidence)  # eq. 13
    return _rounded_down(beliefs)


def _rounded_down(beliefs: np.ndarray) -> np.ndarray:
    """Down, so that they add up to at most 1. The 1e-10 keeps equal beliefs equal despite noise."""
    return np.floor((beliefs + 1e-10) * 10**DIGITS) / 10**DIGITS


# Section 3.2.3: rule weights


def confidence_times_support(class_matching: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The numerator of eq. 17, for each rule.

    `class_matching` is rules by classes: the summed matching degrees of the rule's rows of that
    class. `rows` is each rule's number of rows.
    """
    # The sum in eq. 15, over ordered pairs of rows, which are what its denominator counts: all
    # pairs, less those within one class.
    conflicting_pairs = class_matching.sum(axis=1) ** 2 - (class_matching**2).sum(axis=1)
    average_conflict = conflicting_pairs / np.maximum(rows * (rows - 1), 1)  # eq. 15
    confidence = 1 - average_conflict  # eq. 14
    support = rows  # eq. 16, without the division by N, which cancels in eq. 17
    return confidence * support


def relative_to_largest(weights: np.ndarray) -> np.ndarray:
    """The rule weights theta (eq. 17), from each rule's confidence times support."""
    return weights / (weights.max() or 1)


# Section 3.3: accuracy and interpretability


def _mean_squared_error(scores: np.ndarray, y: np.ndarray) -> float:
    """MSE (eq. 18). Our reading of its P is the pignistic probability."""
    errors = evidence.pignistic(scores)
    errors[np.arange(len(errors)), y] -= 1
    return float((errors**2).sum() / len(errors))


def _evidential_partition_entropy(ecm: EvidentialCMeans) -> float:
    """EPE (eq. 22), which extends the fuzzy partition entropy of eq. 19 to sets of clusters."""
    clusters = ecm.focal.shape[1]
    empty_size = np.array([clusters])  # The empty set counts as being as large as the frame.
    total, rows = 0.0, 0
    for _, on_sets, on_empty in ecm.masses():
        total += _summed_entropy(on_sets, ecm.sizes) + _summed_entropy(on_empty[None], empty_size)
        rows += len(on_empty)
    return float(total / rows / np.log(clusters))  # The logarithms' base cancels.


def _summed_entropy(masses: np.ndarray, sizes: np.ndarray) -> float:
    """The rows' total aggregated entropy AE (eq. 20). `masses` is focal sets by rows."""
    nonspecificity = masses.sum(axis=1) @ np.log(sizes)
    conflict = -np.vdot(masses, np.log(masses + _TINY))  # with 0 log 0 = 0
    return nonspecificity + conflict  # eq. 21


# Counting rows and assembling rules, here and in brbcs.py


def class_totals(
    rule_of_row: np.ndarray, y: np.ndarray, shape: tuple[int, int], values: np.ndarray | None = None
) -> np.ndarray:
    """Rules by classes: the sum of the rows' `values` or, without those, the number of rows."""
    rules, classes = shape
    return np.bincount(rule_of_row * classes + y, values, rules * classes).reshape(shape)


def make_rules(
    antecedents: Sequence[Antecedent],
    consequents: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> list[Rule]:
    """Rules that tell the reader how many rows they were built on, and how many had their class.

    `consequents` and `counts`, the numbers of rows, are rules by classes.
    """
    rows = counts.sum(axis=1).tolist()
    correct = counts[np.arange(len(counts)), consequents.argmax(axis=1)].tolist()
    return [
        Rule(
            (antecedent,),
            tuple(consequent),
            significant(weight, DIGITS),
            {"rows": n_rows, "correct": n_correct},
        )
        for antecedent, consequent, weight, n_rows, n_correct in zip(
            antecedents, consequents.tolist(), weights.tolist(), rows, correct, strict=True
        )
    ]


# Not in the paper: a check that ECM's centres have stayed apart


def _count_distinct_centres(ecm: EvidentialCMeans, points: np.ndarray) -> int:
    are_close = cdist(ecm.centres, ecm.centres) < _MERGED_DISTANCE * _standard_deviation(points)
    repeats_an_earlier_one = np.tril(are_close, -1).any(axis=1)
    return len(are_close) - int(repeats_an_earlier_one.sum())


def _warn_if_centres_merged(record: dict[str, float], classes: int, beta: float) -> None:
    """A surplus cluster that joins another does no harm, so long as there is one for each class."""
    if record and record["distinct_centres"] < min(record["clusters"], classes):
        warnings.warn(
            f"at beta={beta:g} cbrbcs's cluster centres have merged into fewer than "
            "there are classes, so its rules can't tell them all apart; lower beta, such "
            "as to 1.2, or use cbrbcs-refined.",
            stacklevel=3,
        )
