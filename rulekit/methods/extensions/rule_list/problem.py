"""From a training table to what the search works on: a sample, its bins and its soft targets.

Soft targets are what three larger reference models predict for the training rows. Searching on
these, and not on the labels, keeps the search from fitting noise. The reference models see only the
training rows, and are not kept. Labels and soft targets are (rows, classes), or (rows, 1).
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import ThreadpoolController

from rulekit.methods.extensions.rule_list.conditions import (
    BinnedColumn,
    Candidates,
    Terms,
    learn_column,
)
from rulekit.methods.training import Training, canonical_order

SEARCHED_ROWS = 40_000
# A condition's penalty, in log-likelihood. Beyond FLAT_PENALTY_ROWS, it grows with the square root
# of the number of rows.
PENALTY_FOR_CLASSES, PENALTY_FOR_NUMBERS = 0.2, 0.3
FLAT_PENALTY_ROWS = 1000
# The penalty is also at least this share of what the reference models gain.
LEAST_SHARE_OF_GAIN = 0.0004
# Below this z-score, the reference models may have found nothing but noise.
LEAST_Z_SCORE = 3.0
LEAST_UNEXPLAINED = 0.001
MANY_CLASSES = 12

# The reference models.
BOOSTED_TREES = 120
FOREST_TREES = 40
RIDGES = np.logspace(-1, 4, 11)
MOST_COLUMNS = 40
MOST_CATEGORIES = 50
MOST_BOOSTED_CATEGORIES = 250
GUIDE_LEAVES = 24  # of the tree that suggests thresholds
HELD_OUT = 0.15  # the share of rows on which boosting stops early
SHARE_OF_BOOSTING, SHARE_OF_LINEAR, SHARE_OF_FOREST = 0.5, 0.25, 0.25


@dataclass(frozen=True)
class Limits:
    rules: int
    conditions: int
    rows: int  # the fewest that a rule covers
    penalty: float  # of a plain condition, in log-likelihood


@dataclass(frozen=True)
class Sample:
    """The rows that are searched."""

    rows: np.ndarray
    weights: np.ndarray  # with the classes' weights, and a mean of 1
    labels: np.ndarray
    soft_targets: np.ndarray


@dataclass(frozen=True)
class Problem:
    """What the search needs, and all rows for the final fit.

    A numeric target is searched as (y - `centre`) / `noise`, where `noise` is the residual standard
    deviation of the reference models.
    """

    training: Training
    weights: np.ndarray  # of all rows, with the classes' weights, and a mean of 1
    sample: Sample
    candidates: Candidates
    limits: Limits
    positive: int  # the output that monotone columns are about
    centre: float
    noise: float

    @property
    def labels(self) -> np.ndarray:
        """The labels of all rows, encoded as the sample's are."""
        return _labels(self.training, self.centre, self.noise, slice(None))

    @property
    def columns(self) -> list[BinnedColumn]:
        return list(self.candidates.columns)

    def holds(self, premise: Terms) -> np.ndarray:
        """Whether each row of the whole table meets the premise."""
        held = np.ones(len(self.weights), dtype=bool)
        for term in premise:
            column = self.candidates.columns[term.column]
            if term.column not in self._bins:
                self._bins[term.column] = column.bins(self.training.matrix)
            held &= column.holds(term.bins, self._bins[term.column])
        return held

    @cached_property
    def _bins(self) -> dict[int, np.ndarray]:
        return {}


def make_problem(
    training: Training,
    weights: np.ndarray,
    directions: dict[str, int],
    *,
    positive: int,
    rules: int,
    conditions: int,
    sparsity: float,
    seed: int,
) -> Problem:
    """Sample the rows, fit the reference models, bin the columns, and set the penalty.

    `weights` include the class weights. `rules` and `conditions` are the limits on the list.
    """
    weights = np.maximum(weights / weights.mean(), 1e-12)
    rows, stands_for = _sampled(training, np.random.default_rng(seed))
    searched = weights[rows] * stands_for
    searched /= searched.mean()
    centre, noise = (0.0, 1.0) if training.classes else _centre_and_spread(training.y, weights)
    labels = _labels(training, centre, noise, rows)

    matrix = training.matrix if len(rows) == len(weights) else training.matrix[rows]
    order = canonical_order(matrix, training.features, searched)
    order = order[~np.isnan(matrix).all(axis=0)[order]]
    reference = Reference(order[:0], [], labels, unexplained=1.0, z_score=0.0)
    if len(order) and np.ptp(labels, axis=0).any():
        reference = fit_reference_models(
            matrix[:, order], training.nominal[order], labels, searched, seed
        )
    columns = []
    for number in reference.columns:
        feature, values = training.features[order[number]], matrix[:, order[number]]
        direction, wanted = directions.get(feature.name, 0), reference.thresholds[number]
        column = learn_column(feature, int(order[number]), values, direction, wanted)
        if column.size > 1 or column.keeps_empty:
            columns.append(column)
    bins = np.array([column.bins(matrix) for column in columns]).reshape(len(columns), len(rows))
    candidates = Candidates(columns, bins)

    soft_targets = reference.soft_targets
    if not training.classes:
        # In units of the noise, half a squared error is a Gaussian log-likelihood.
        unit = np.sqrt(max(reference.unexplained, LEAST_UNEXPLAINED))
        labels, soft_targets, noise = labels / unit, soft_targets / unit, float(noise * unit)
    penalty = _penalty(soft_targets, searched)
    if reference.z_score < LEAST_Z_SCORE:
        # Search on the labels, and ask of a rule more than the best candidate gains by chance.
        soft_targets, penalty = labels, max(penalty, np.log(len(candidates) + 1) / 2)
    fewest = int(np.clip(len(rows) / 50, 2, max(10, len(rows) / 200)))
    if len(training.classes) > MANY_CLASSES:
        # The reference models blur so many classes, and each class must be able to get a rule.
        soft_targets = (soft_targets + labels) / 2
        fewest = min(fewest, max(2, len(rows) // (4 * len(training.classes))))
    sample = Sample(rows, searched, labels, soft_targets)
    limits = Limits(rules, conditions, fewest, float(penalty * sparsity))
    return Problem(training, weights, sample, candidates, limits, positive, centre, noise)


def _centre_and_spread(y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    centre = float(np.average(y, weights=weights)) if np.ptp(y) else float(y[0])
    # Scaled first, so that the squares of huge numbers don't overflow.
    reach = float(np.abs(y - centre).max()) or 1.0
    spread = float(np.sqrt(np.average(((y - centre) / reach) ** 2, weights=weights)))
    return centre, reach * (spread or 1.0)


def _labels(
    training: Training, centre: float, noise: float, rows: np.ndarray | slice
) -> np.ndarray:
    y = training.y[rows]
    if training.classes:
        return np.eye(len(training.classes))[y]
    return ((y - centre) / noise)[:, None]


def _penalty(soft_targets: np.ndarray, weights: np.ndarray) -> float:
    """The penalty of a plain condition, before `sparsity`."""
    if soft_targets.shape[1] == 1:
        penalty, gain = PENALTY_FOR_NUMBERS, weights @ soft_targets[:, 0] ** 2 / 2
    else:
        mean = np.maximum(weights @ soft_targets / len(weights), 1e-12)
        penalty, gain = PENALTY_FOR_CLASSES, weights @ rel_entr(soft_targets, mean).sum(axis=1)
    return max(
        penalty * max(1, np.sqrt(len(weights) / FLAT_PENALTY_ROWS)), LEAST_SHARE_OF_GAIN * gain
    )


def _sampled(training: Training, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most SEARCHED_ROWS rows, and how many each stands for. Rare classes are kept whole."""
    total = len(training.y)
    if total <= SEARCHED_ROWS:
        return np.arange(total), np.ones(total)
    groups = training.y if training.classes else np.zeros(total, dtype=np.intp)
    sizes = np.bincount(groups)
    # Half of the sample follows the classes' sizes, and half is shared equally.
    quotas = np.minimum(sizes, np.ceil(SEARCHED_ROWS * (sizes / total + 1 / len(sizes)) / 2))
    drawn = [
        rng.choice(np.flatnonzero(groups == group), int(quota), replace=False)
        for group, quota in enumerate(quotas)
    ]
    rows = np.sort(np.concatenate(drawn))
    return rows, sizes[groups[rows]] / quotas[groups[rows]]


# The reference models


class Reference(NamedTuple):
    """What the search takes from the reference models."""

    columns: np.ndarray  # the most important ones, which alone are searched
    thresholds: list[list[float]]  # for each column of the matrix, where a small tree cuts it
    soft_targets: np.ndarray  # shaped like the labels
    unexplained: float  # the share of the labels' variance that remains in held-out rows
    z_score: float  # of the covariance between held-out predictions and the labels


class Design(NamedTuple):
    """A design matrix of scaled numbers and indicators, and the way back to the table's units."""

    values: np.ndarray  # (rows, regressors)
    sources: np.ndarray  # each regressor's column in the table
    origins: np.ndarray  # a table's value is origin + unit * regressor
    units: np.ndarray  # 0 for an indicator


def fit_reference_models(
    matrix: np.ndarray, nominal: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int
) -> Reference:
    """Blend gradient boosting, a linear model and a forest, on the most important columns."""
    design = _design(matrix, nominal)
    forest, importance = _forest(design.values, labels, weights, seed)
    by_column = np.bincount(design.sources, importance, matrix.shape[1])
    kept = np.sort(np.argsort(-by_column, kind="stable")[:MOST_COLUMNS])
    design = Design(*(part[..., np.isin(design.sources, kept)] for part in design))
    linear, left_out = _linear(design.values, labels, weights)
    boosted = _boosted(matrix[:, kept], nominal[kept], labels, weights, seed)
    soft_targets = SHARE_OF_BOOSTING * boosted + SHARE_OF_LINEAR * linear + SHARE_OF_FOREST * forest

    mean, held_out = np.average(labels, axis=0, weights=weights), (forest + left_out) / 2
    variance, *errors = (
        weights @ ((labels - guess) ** 2).sum(axis=1)
        for guess in (mean, forest, left_out, held_out)
    )
    agreement = ((held_out - mean) * (labels - mean)).sum(axis=1) * weights
    z_score = agreement.sum() / np.sqrt((agreement**2).sum() + 1e-12)
    thresholds = _thresholds(design, labels, weights, matrix.shape[1])
    unexplained = min(1, min(errors) / variance)
    return Reference(kept, thresholds, soft_targets, unexplained, z_score)


def _design(matrix: np.ndarray, nominal: np.ndarray) -> Design:
    """Winsorise and scale numbers. Common categories and empty cells get indicators."""
    columns: list[tuple[np.ndarray, int, float, float]] = []
    for source, values in enumerate(matrix.T):
        empty = np.isnan(values)
        indicators = [empty] if empty.sum() > 2 else []
        if nominal[source]:
            codes, counts = np.unique(values[~empty], return_counts=True)
            common = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, len(counts) - 1)]
            indicators += [values == code for code in codes[common[: max(1, (counts > 2).sum())]]]
        else:
            low, median, high = np.quantile(values[~empty], [0.005, 0.5, 0.995])
            if low == high:
                low, high = np.nanmin(values), np.nanmax(values)
            span = (high - low) or 1
            scaled = (np.clip(np.where(empty, median, values), low, high) - median) / span
            # Two standard deviations make a number weigh like a 0/1 column (Gelman 2008).
            unit = 2 * scaled.std() or 1
            columns.append((scaled / unit, source, median, unit * span))
        columns += [(indicator, source, 0, 0) for indicator in indicators]
    # A constant, so that there is always a column.
    regressors, *parts = zip(*columns or [(np.zeros(len(matrix)), 0, 0, 0)], strict=True)
    return Design(np.array(regressors, dtype=float).T, *map(np.array, parts))


def _forest(
    design: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A forest's out-of-bag predictions, and each regressor's importance.

    Each tree is fitted on a random half of the rows.
    """
    rows, width = design.shape
    outputs = np.ascontiguousarray(labels[:, 1:] if labels.shape[1] == 2 else labels)
    design = np.asfortranarray(design, dtype=np.float32)
    # A row that no tree leaves out gets the mean.
    counts, importance = np.full((rows, 1), 0.01), np.zeros(width)
    sums = counts * np.average(outputs, axis=0, weights=weights)
    rng = np.random.default_rng(seed)
    tree = DecisionTreeRegressor(
        max_features=int(max(np.sqrt(width), min(width / 3, 20))),
        min_samples_leaf=int(np.clip(rows // 300, 1, 5)),
        random_state=np.random.RandomState(seed),
    )
    for _ in range(FOREST_TREES):
        out_of_bag = np.asarray(rng.random(rows) >= 0.5)
        if out_of_bag.all() or not out_of_bag.any():
            continue
        tree.fit(design, outputs, weights * ~out_of_bag, check_input=False)
        sums[out_of_bag] += tree.predict(design[out_of_bag], check_input=False).reshape(
            out_of_bag.sum(), -1
        )
        counts[out_of_bag] += 1
        importance += tree.feature_importances_
    means = sums / counts
    return np.c_[1 - means, means] if labels.shape[1] == 2 else means, importance


def _thresholds(
    design: Design, labels: np.ndarray, weights: np.ndarray, columns: int
) -> list[list[float]]:
    """For each column, the values at which one small decision tree splits it."""
    leaves = max(GUIDE_LEAVES, 3 * labels.shape[1] // 2)
    guide = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=3, random_state=0)
    tree = guide.fit(design.values, labels, weights).tree_
    thresholds: list[list[float]] = [[] for _ in range(columns)]
    for split, threshold in zip(tree.feature, tree.threshold, strict=True):
        if split >= 0 and (unit := design.units[split]):
            thresholds[design.sources[split]].append(
                float(design.origins[split] + threshold * unit)
            )
    return thresholds


def _linear(
    design: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The predictions of a ridge or logistic regression, and the ridge's leave-one-out predictions.

    The ridge penalty is chosen by leave-one-out error, which one eigendecomposition gives for all.
    """
    mean = np.average(labels, axis=0, weights=weights)
    centred = design - np.average(design, axis=0, weights=weights)
    eigenvalues, eigenvectors = np.linalg.eigh((centred.T * weights) @ centred)
    components = centred @ eigenvectors
    moments, squares = (components.T * weights) @ (labels - mean), components**2

    def with_ridge(ridge: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The penalty, the fitted values and the leave-one-out residuals."""
        shrink = 1 / (np.abs(eigenvalues) + ridge)
        fitted = mean + components @ (moments * shrink[:, None])
        leverage = np.minimum(weights * (squares @ shrink + 1 / weights.sum()), 0.999)
        return ridge, fitted, (labels - fitted) / (1 - leverage)[:, None]

    fits = map(with_ridge, RIDGES)
    ridge, fitted, errors = min(fits, key=lambda fit: weights @ (fit[2] ** 2).sum(axis=1))
    if labels.shape[1] > 1:
        # The penalty divides the weights, since scikit-learn's parameter for it changes its name.
        penalty = ridge * np.mean(errors**2) + 1e-3
        model = LogisticRegression(max_iter=40, tol=1e-3)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(design, labels.argmax(axis=1), weights / penalty)
        fitted = model.predict_proba(design) @ np.eye(labels.shape[1])[model.classes_]
    return fitted, labels - errors


# On trees this small, threads gain nothing, and on a busy machine they wait long for each other.
@ThreadpoolController().wrap(limits=1, user_api="openmp")
def _boosted(
    matrix: np.ndarray, nominal: np.ndarray, labels: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """The predictions of gradient boosting for its training rows."""
    rows, classes = labels.shape
    trees_in_a_round = classes if classes > 2 else 1
    # Boosting fails on a column whose only values are in its validation rows, so nearly empty
    # columns are filled.
    matrix = np.where(np.isnan(matrix) & ((~np.isnan(matrix)).sum(axis=0) < 20), -1.0, matrix)
    sizes = np.bincount(labels.argmax(axis=1))
    settings = {
        "learning_rate": min(0.3, 0.08 * np.sqrt(trees_in_a_round)),
        "max_iter": max(5, BOOSTED_TREES // trees_in_a_round),
        "max_leaf_nodes": 12,
        "min_samples_leaf": int(np.clip(rows // 20, 2, 20)),
        "l2_regularization": 1.0,
        "max_features": 0.5,
        "categorical_features": nominal & (np.nanmax(matrix, axis=0) < MOST_BOOSTED_CATEGORIES),
        # The validation split is stratified, which needs two rows of each class.
        "early_stopping": bool(1 not in sizes and rows * HELD_OUT > max(classes, 2)),
        "validation_fraction": HELD_OUT,
        "n_iter_no_change": 5,
        "random_state": seed,
    }
    uneven = weights if np.ptp(weights) else None
    if classes == 1:
        regressor = HistGradientBoostingRegressor(**settings).fit(matrix, labels[:, 0], uneven)
        return regressor.predict(matrix)[:, None]
    model = HistGradientBoostingClassifier(**settings).fit(matrix, labels.argmax(axis=1), uneven)
    return model.predict_proba(matrix) @ np.eye(classes)[model.classes_]
