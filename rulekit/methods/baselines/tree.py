"""Growing and pruning a C4.5 tree (Quinlan 1993, chapters 2 to 4).

Each step takes many nodes of one depth, since most hold too few cases to repay a NumPy call.
"""

import warnings
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from rulekit.methods.baselines.branching import Cases, Router, Split
from rulekit.methods.baselines.gain_ratio import TIE, SplitChooser
from rulekit.methods.training import Training

MAX_DEPTH = 200
# A grown subtree must save this many errors on its cases.
LEAST_SAVING = 1e-3
# Pruning takes the smaller tree unless it is predicted to make this many more errors.
ERROR_SLACK = 0.1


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
