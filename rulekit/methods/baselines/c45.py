"""C4.5 as a rule learner: grow and prune its tree (Quinlan 1993), and make each leaf a rule."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import betaincinv

from rulekit.methods.base import RuleClassifier
from rulekit.methods.baselines.splits import TIE, Cases, Router, Split, SplitChooser
from rulekit.methods.parameters import warn_if_set
from rulekit.methods.training import Training
from rulekit.rules import Feature, Interval, Is, Reasoning, Rule
from rulekit.rules.numbers import significant

MAX_DEPTH = 200
# A grown subtree must save this many errors on its cases.
LEAST_SAVING = 1e-3
# Pruning takes the smaller tree unless it is predicted to make this many more errors.
ERROR_SLACK = 0.1


Path = dict[str, Is | Interval]


@dataclass(slots=True)
class Node:
    """`counts` is each class's weight, and `size` their sum.

    `children` lacks the branches that no case took. `errors` are the subtree's on its cases once
    it is grown, and its predicted errors once it is pruned.
    """

    counts: np.ndarray
    size: float
    errors: float
    split: Split | None = None
    children: dict[int, "Node"] = field(default_factory=dict)


class C45(RuleClassifier):
    """The C4.5 decision tree, with a rule for each leaf.

    Gain ratio, a branch for each category, and error-based pruning with subtree raising. A row
    with an empty cell or an unseen category takes every branch in part. Of equal tests the first
    column and the lowest cut are taken; tied classes go to the larger in training.
    """

    confidence: Annotated[
        float, Field(gt=0, le=0.5, description="The confidence factor; lower prunes more.")
    ] = 0.25
    min_cases: Annotated[
        int, Field(ge=1, description="A test needs two branches with this many cases.")
    ] = 2
    prune: Annotated[bool, Field(description="Prune the grown tree.")] = True

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight, fill=None, unseen_is_missing=True)
        if not self.prune:
            warn_if_set(self, ["confidence"], "without pruning")
        training = training.with_sorted_rows()
        tree = TreeLearner(training, self.min_cases, self.confidence).learn(prune=self.prune)
        rules = _leaf_rules(tree, {}, training.features) if tree.split else ()
        self.rules_ = training.rule_set(rules, Reasoning(conjunction="product"))
        return self


def _leaf_rules(node: Node, path: Path, features: tuple[Feature, ...]) -> Iterator[Rule]:
    if node.split is None:
        yield _rule(path, node, cases=node.size, errors=node.size - max(node.counts.tolist()))
        return
    feature, threshold = features[node.split.column], node.split.threshold
    for branch in range(len(feature.categories or (0, 1))):
        child = node.children.get(branch)
        share = significant(child.size / node.size) if child else 0.0
        condition: Is | Interval
        if feature.categories:
            condition = Is(feature.name, feature.categories[branch], share)
        else:
            low, high = (threshold, None) if branch else (None, threshold)
            condition = _narrowed(path.get(feature.name), Interval(feature.name, low, high, share))
        longer = path | {feature.name: condition}
        if child:
            yield from _leaf_rules(child, longer, features)
        else:
            yield _rule(longer, node, cases=0)


def _narrowed(outer: Is | Interval | None, inner: Interval) -> Interval:
    """Both tests of a column as one. An empty cell takes a share of a share."""
    if not isinstance(outer, Interval):
        return inner
    low = outer.low if inner.low is None else inner.low
    high = outer.high if inner.high is None else inner.high
    return Interval(inner.feature, low, high, significant(outer.if_missing * inner.if_missing))


def _rule(path: Path, node: Node, **measures: float) -> Rule:
    shares = tuple(
        significant(count / node.size) if count else 0.0 for count in node.counts.tolist()
    )
    rounded = {name: round(float(value), 2) for name, value in measures.items()}
    return Rule((tuple(path.values()),), shares, measures=rounded)


_NO_SUBTREE = Node(np.empty(0), 0, 0)


def errors(counts: np.ndarray) -> np.ndarray:
    """For each leaf, the weight outside its largest class. The last axis has the classes."""
    return counts.sum(axis=-1) - counts.max(axis=-1)


def predicted_errors(counts: np.ndarray, confidence: float) -> np.ndarray:
    """Each leaf's cases times the upper confidence limit of its binomial error rate."""
    size, right = counts.sum(axis=-1), counts.max(axis=-1)
    return size * betaincinv(size - right + 1, right, 1 - confidence)


class TreeLearner:
    def __init__(self, training: Training, min_cases: int, confidence: float) -> None:
        self.training = training
        self.min_cases = min_cases
        self.confidence = confidence
        self.chooser = SplitChooser(training, min_cases)
        self.router = Router(training)

    def learn(self, *, prune: bool) -> Node:
        cases = Cases.at_root(self.training.weights)
        trees = self._grow(cases, depth=0)
        return (self._prune(trees, cases) if prune else trees)[0]

    def _grow(self, cases: Cases, depth: int) -> list[Node]:
        """The subtree for each node of the cases."""
        counts = self._counts(cases)
        sizes, wrong = counts.sum(axis=1), errors(counts)
        nodes = list(map(Node, counts, sizes.tolist(), wrong.tolist()))
        mixed = np.flatnonzero((wrong >= TIE) & (sizes >= 2 * self.min_cases - TIE))
        if not len(mixed) or not self.training.features:
            return nodes
        cases, parents = cases.at(mixed), [nodes[place] for place in mixed.tolist()]
        splits = self.chooser.best(cases)
        if depth == MAX_DEPTH and any(splits):
            message = f"the tree was cut at depth {MAX_DEPTH}; raise min_cases for a shallower one."
            warnings.warn(message, UserWarning, stacklevel=1)
            return nodes
        for ways, part in self.router.branches(splits, cases):
            for (parent, branch), child in zip(ways, self._grow(part, depth + 1), strict=True):
                parents[parent].children[branch] = child
        for node, split in zip(parents, splits, strict=True):
            as_tree = sum(child.errors for child in node.children.values())
            if split and as_tree < node.errors - LEAST_SAVING:
                node.split, node.errors = split, as_tree
            else:
                node.children = {}
        return nodes

    def _prune(self, trees: list[Node], cases: Cases) -> list[Node]:
        """For each node of the cases, the best of its subtree, a leaf and its largest branch."""
        counts = self._counts(cases)
        as_leaves = predicted_errors(counts, self.confidence).tolist()
        nodes = list(map(Node, counts, counts.sum(axis=1).tolist(), as_leaves))
        for ways, part in self.router.branches([tree.split for tree in trees], cases):
            pruned = self._prune(_subtrees(trees, ways), part)
            for (parent, branch), child in zip(ways, pruned, strict=True):
                nodes[parent].children[branch] = child
        largest = [
            max(node.children.values(), key=lambda child: child.size, default=_NO_SUBTREE)
            for node in nodes
        ]
        as_branches, raised = self._predicted_below(largest, cases), []
        for place, node in enumerate(nodes):
            as_tree = sum(child.errors for child in node.children.values())
            as_branch = as_branches[place] if largest[place].split else node.errors
            if not node.children or node.errors <= min(as_tree, as_branch) + ERROR_SLACK:
                node.children = {}
            elif as_branch <= as_tree + ERROR_SLACK:
                raised.append(place)
            else:
                node.split, node.errors = trees[place].split, as_tree
        if raised:
            again = self._prune([largest[place] for place in raised], cases.at(raised))
            for place, node in zip(raised, again, strict=True):
                nodes[place] = node
        return nodes

    def _predicted_below(self, trees: list[Node], cases: Cases) -> list[float]:
        """The errors predicted for each tree's branches if its node's cases were sent down them."""
        totals = [0.0] * len(trees)
        for ways, part in self.router.branches([tree.split for tree in trees], cases):
            subtrees = _subtrees(trees, ways)
            predicted = self._predicted_below(subtrees, part)
            if leaves := [place for place, tree in enumerate(subtrees) if not tree.split]:
                at_leaves = predicted_errors(self._counts(part)[leaves], self.confidence)
                for place, value in zip(leaves, at_leaves.tolist(), strict=True):
                    predicted[place] = value
            for (parent, _), value in zip(ways, predicted, strict=True):
                totals[parent] += value
        return totals

    def _counts(self, cases: Cases) -> np.ndarray:
        """Nodes by classes."""
        classes = len(self.training.classes)
        cells = cases.nodes * classes + self.training.y[cases.rows]
        return np.bincount(cells, cases.weights, cases.node_count * classes).reshape(-1, classes)


def _subtrees(trees: list[Node], ways: list[tuple[int, int]]) -> list[Node]:
    return [trees[parent].children.get(branch, _NO_SUBTREE) for parent, branch in ways]
