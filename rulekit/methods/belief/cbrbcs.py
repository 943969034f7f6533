"""The compact belief rule base of Jiao, Geng and Pan (2019), whose equations the comments name."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rulekit.errors import InputError
from rulekit.methods.base import Answer, RuleClassifier
from rulekit.methods.belief.clusters import Partition, ProductSpace, spread_of
from rulekit.methods.belief.consequents import rule_weights
from rulekit.methods.belief.ecm import EvidentialCMeans
from rulekit.methods.hooks import checked
from rulekit.methods.parameters import Seed
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import Reasoning, RuleSet, evidence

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
