"""scikit-learn's decision tree as a rule learner: each leaf is a rule."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier, RuleEstimator, RuleRegressor
from rulekit.methods.parameters import Seed
from rulekit.methods.training import Training, one_hot
from rulekit.rules import Feature, Interval, Is, OneOf, Reasoning, Rule
from rulekit.rules.numbers import midpoint, round_to_scale, significant

MOST_LEAVES = 50_000
# Rows times columns, with a column for each category.
MOST_CELLS = 200_000_000
# Weights that are counts become copies of their rows, up to this many rows.
MOST_COPIES = 20_000

Test = Is | OneOf | Interval
# The tests on the way to a node, merged into one for each column.
Path = dict[str, Test]


class CART(RuleEstimator):
    """The parameters and their defaults are scikit-learn's."""

    max_leaf_nodes: Annotated[int | None, Field(ge=2, description="The most leaves.")] = None
    max_depth: Annotated[int | None, Field(ge=1, description="The most tests on a path.")] = None
    min_samples_leaf: Annotated[int, Field(ge=1, description="The fewest rows in a leaf.")] = 1
    ccp_alpha: Annotated[
        float, Field(ge=0, description="The price of a leaf in cost-complexity pruning.")
    ] = 0.0
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight)
        self._refuse_large(training)
        # Rounding error decides between tied splits, and differs between a weight and its copies.
        room = MOST_CELLS // max(len(_split_columns(training.features)), 1)
        training = training.with_copies(min(MOST_COPIES, room)).with_sorted_rows()
        rules: list[Rule] = []
        spread = float(np.ptp(training.y))
        if training.features:
            learner = DecisionTreeClassifier if training.classes else DecisionTreeRegressor
            # Squares of a target far from 0 would lose its variance to rounding.
            far = not training.classes and np.abs(training.y).min() > 1000 * spread
            y = training.y - training.y.min() if far else training.y
            tree = learner(**self.get_params()).fit(_ranks(training), y, training.weights)
            rules = [
                Rule((tuple(path.values()),), _consequent(rows, training, spread))
                for path, rows in _leaves(tree.tree_, training)
                if path
            ]
        root = Rule(((),), _consequent(np.arange(len(training.y)), training, spread))
        self.rules_ = training.rule_set(rules, Reasoning(combination="leaves"), otherwise=root)
        return self

    def _refuse_large(self, training: Training) -> None:
        rows, columns = len(training.y), len(_split_columns(training.features))
        by_depth = 2 ** min(self.max_depth or 64, 64)
        leaves = min(rows // self.min_samples_leaf, self.max_leaf_nodes or math.inf, by_depth)
        if leaves > MOST_LEAVES:
            raise InputError(
                f"a tree of {rows:,} rows may pass cart's limit of {MOST_LEAVES:,} leaves; "
                "set max_leaf_nodes, or use rule-list."
            )
        if rows * columns > MOST_CELLS:
            raise InputError(
                f"{rows:,} rows x {columns:,} columns and categories is past cart's limit of "
                f"{MOST_CELLS:,}; use rule-list, or fewer rows or columns."
            )


class CARTClassifier(CART, RuleClassifier):
    """scikit-learn's classification tree, with a rule for each leaf.

    A test cuts a number or sets one category apart. Empty cells get the median or the commonest
    category. Unless it is limited, the tree grows until its leaves are pure.
    """


class CARTRegressor(CART, RuleRegressor):
    """scikit-learn's regression tree, with a rule for each leaf.

    A test cuts a number or sets one category apart. Empty cells get the median or the commonest
    category. Unless it is limited, the tree grows until each leaf holds one value.
    """


def _ranks(training: Training) -> np.ndarray:
    """The tree's input: ranks for numbers, and a 0/1 column for each category.

    The tree works in single precision, which would merge close values but not their ranks.
    """
    ranks = np.array(training.matrix, dtype=np.float32, order="F")
    for column in np.flatnonzero(~training.nominal):
        ranks[:, column] = rankdata(training.matrix[:, column], "dense")
    return one_hot(ranks, training.features)


def _split_columns(features: tuple[Feature, ...]) -> list[tuple[int, int]]:
    """For each column that the tree sees, the places of its feature and its category."""
    return [
        (column, code)
        for column, feature in enumerate(features)
        for code in range(len(feature.categories or (0,)))
    ]


def _leaves(tree: Any, training: Training) -> Iterator[tuple[Path, np.ndarray]]:
    """Each leaf's tests and training rows, from left to right."""
    columns = _split_columns(training.features)
    lefts, rights, splits, thresholds = (
        part.tolist()
        for part in (tree.children_left, tree.children_right, tree.feature, tree.threshold)
    )
    distinct = [np.unique(values) for values in training.matrix.T]
    waiting: list[tuple[int, Path, np.ndarray]] = [(0, {}, np.arange(len(training.y)))]
    while waiting:
        node, path, rows = waiting.pop()
        if lefts[node] < 0:
            yield path, rows
            continue
        column, code = columns[splits[node]]
        feature, values = training.features[column], training.matrix[rows, column]
        if feature.categories:
            left = values != code
            tests = _category_tests(feature, feature.categories[code], path.get(feature.name))
        else:
            left = values <= distinct[column][int(thresholds[node]) - 1]
            cut = midpoint(values[left].max(), values[~left].min())
            tests = _number_tests(feature, cut, path.get(feature.name))
        waiting.append((rights[node], path | {feature.name: tests[1]}, rows[~left]))
        waiting.append((lefts[node], path | {feature.name: tests[0]}, rows[left]))


def _category_tests(feature: Feature, value: str, earlier: Test | None) -> tuple[Test, Test]:
    excluded = earlier.values if isinstance(earlier, OneOf) else ()
    return OneOf(feature.name, (*excluded, value), negated=True), Is(feature.name, value)


def _number_tests(feature: Feature, cut: float, earlier: Test | None) -> tuple[Test, Test]:
    low, high = (earlier.low, earlier.high) if isinstance(earlier, Interval) else (None, None)
    return Interval(feature.name, low, cut), Interval(feature.name, cut, high)


def _consequent(rows: np.ndarray, training: Training, spread: float) -> tuple[float, ...]:
    """A leaf's class shares, or its mean. `spread` is the target's range."""
    y, weights = training.y[rows], training.weights[rows]
    if training.classes:
        counts = np.bincount(y, weights, len(training.classes))
        return tuple(significant(share) for share in counts / counts.sum())
    mean = float(np.average(y, weights=weights))
    return (round_to_scale(mean, min(abs(mean), spread or abs(mean)), digits=8),)
