"""C4.5 as a rule learner: grow and prune its tree (Quinlan 1993), and make each leaf a rule.

After the estimator come growing and pruning (chapters 2 and 4), the choice of a test by gain ratio
(chapter 2, and Quinlan 1996), and the routing of cases, with empty cells (chapter 3). Each of them
handles many nodes of one depth at once, since most nodes hold too few cases to repay a NumPy call.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import betaincinv

from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import warn_if_set
from rulekit.methods.training import Training
from rulekit.rules import Feature, Interval, Is, Reasoning, Rule
from rulekit.rules.numbers import significant

# Gains, ratios and weights this close are equal.
TIE = 1e-9

# The tests on the way to a node, merged into one for each column.
Path = dict[str, Is | Interval]


class Split(NamedTuple):
    """`column <= threshold` or, without a threshold, a branch for each category."""

    column: int
    threshold: float | None


@dataclass(slots=True)
class Node:
    """`counts` is each class's weight, and `size` their sum.

    `children` lacks the branches that no case took. `errors` are the subtree's on its cases once
    it is grown, and its predicted errors once it is pruned.
    """

    counts: list[float]
    size: float
    errors: float
    split: Split | None = None
    children: dict[int, "Node"] = field(default_factory=dict)


# In place of a child that a node does not have.
_NO_SUBTREE = Node([], 0, 0)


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
    """A rule for each leaf below the node, and one for each branch that no case took."""
    if node.split is None:
        yield _rule(path, node, cases=node.size, errors=node.size - max(node.counts))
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
    """The path's tests, with the node's class shares as the consequent."""
    shares = [significant(count / node.size) if count else 0.0 for count in node.counts]
    rounded = {name: round(float(value), 2) for name, value in measures.items()}
    return Rule((tuple(path.values()),), tuple(shares), measures=rounded)


# Growing and pruning

MAX_DEPTH = 200
# A grown subtree must save this many errors on its cases.
LEAST_SAVING = 1e-3
# Pruning takes the smaller tree unless it is predicted to make this many more errors.
ERROR_SLACK = 0.1


class Cases(NamedTuple):
    """Each case is a training row at one of `node_count` nodes, numbered in `nodes`.

    A row whose tested cell is empty goes on to several nodes, with part of its weight at each.
    """

    rows: np.ndarray
    weights: np.ndarray
    nodes: np.ndarray
    node_count: int

    @classmethod
    def at_root(cls, weights: np.ndarray) -> "Cases":
        return cls(np.arange(len(weights)), weights, np.zeros(len(weights), dtype=np.intp), 1)

    def at(self, nodes: Sequence[int] | np.ndarray) -> "Cases":
        """The cases at these nodes, given in rising order, which are then numbered from 0."""
        if len(nodes) == self.node_count:
            return self
        numbers = np.full(self.node_count, -1)
        numbers[nodes] = np.arange(len(nodes))
        renumbered = numbers[self.nodes]
        kept = (renumbered >= 0).nonzero()[0]
        return Cases(self.rows[kept], self.weights[kept], renumbered[kept], len(nodes))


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
        nodes = list(map(Node, counts.tolist(), sizes.tolist(), wrong.tolist()))
        mixed = np.flatnonzero((wrong >= TIE) & (sizes >= 2 * self.min_cases - TIE))
        if not len(mixed) or not self.training.features:
            return nodes
        cases, parents = cases.at(mixed), [nodes[place] for place in mixed.tolist()]
        splits = self.chooser.best(cases)
        if depth == MAX_DEPTH and any(splits):
            message = f"the tree was cut at depth {MAX_DEPTH}; raise min_cases for a shallower one."
            warnings.warn(message, UserWarning, stacklevel=1)
            return nodes
        for origins, part in self.router.branches(splits, cases):
            for (parent, branch), child in zip(origins, self._grow(part, depth + 1), strict=True):
                parents[parent].children[branch] = child
        for node, split in zip(parents, splits, strict=True):
            as_tree = sum(child.errors for child in node.children.values())
            if split and as_tree < node.errors - LEAST_SAVING:
                node.split, node.errors = split, as_tree
            else:
                node.children = {}
        return nodes

    def _prune(self, trees: list[Node], cases: Cases) -> list[Node]:
        """For each node of the cases: its pruned subtree, a leaf, or its largest branch raised.

        The one with the fewest predicted errors is taken, and of nearly equal ones the smallest.
        """
        counts = self._counts(cases)
        as_leaves = predicted_errors(counts, self.confidence).tolist()
        nodes = list(map(Node, counts.tolist(), counts.sum(axis=1).tolist(), as_leaves))
        for origins, part in self.router.branches([tree.split for tree in trees], cases):
            pruned = self._prune(_subtrees(trees, origins), part)
            for (parent, branch), child in zip(origins, pruned, strict=True):
                nodes[parent].children[branch] = child
        largest = [
            max(node.children.values(), key=lambda child: child.size, default=_NO_SUBTREE)
            for node in nodes
        ]
        as_branches = self._predicted_if_raised(largest, cases)
        raised = []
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

    def _predicted_if_raised(self, trees: list[Node], cases: Cases) -> list[float]:
        """The errors predicted for each tree, if all cases of its node were sent down it."""
        reached = list(self._leaves_reached(trees, list(range(len(trees))), cases))
        if not reached:
            return [0.0] * len(trees)
        roots, counts = map(np.concatenate, zip(*reached, strict=True))
        return np.bincount(roots, predicted_errors(counts, self.confidence), len(trees)).tolist()

    def _leaves_reached(
        self, trees: list[Node], roots: list[int], cases: Cases
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        """In batches, each leaf that cases reach: its tree's entry in `roots`, and class counts."""
        for origins, part in self.router.branches([tree.split for tree in trees], cases):
            subtrees = _subtrees(trees, origins)
            subtree_roots = [roots[parent] for parent, _ in origins]
            leaves = [place for place, tree in enumerate(subtrees) if not tree.split]
            if leaves:
                leaf_counts = self._counts(part).take(leaves, axis=0)
                yield [subtree_roots[place] for place in leaves], leaf_counts
            if len(leaves) < len(subtrees):
                yield from self._leaves_reached(subtrees, subtree_roots, part)

    def _counts(self, cases: Cases) -> np.ndarray:
        """The weight of the cases: nodes by classes."""
        classes = len(self.training.classes)
        slots = cases.nodes * classes + self.training.y[cases.rows]
        return np.bincount(slots, cases.weights, cases.node_count * classes).reshape(-1, classes)


def _subtrees(trees: list[Node], origins: list[tuple[int, int]]) -> list[Node]:
    return [trees[parent].children.get(branch, _NO_SUBTREE) for parent, branch in origins]


def errors(counts: np.ndarray) -> np.ndarray:
    """For each leaf, the weight outside its largest class. The last axis has the classes."""
    return counts.sum(axis=-1) - counts.max(axis=-1)


def predicted_errors(counts: np.ndarray, confidence: float) -> np.ndarray:
    """Each leaf's cases times the upper confidence limit of its binomial error rate."""
    size, right = counts.sum(axis=-1), counts.max(axis=-1)
    return size * betaincinv(size - right + 1, right, 1 - confidence)


# The choice of a test

# Columns are scored in blocks of about this many values, which stay in the processor's cache.
BLOCK_VALUES = 1 << 14
# The most counts in a table of nodes by categories by classes.
MOST_COUNTS = 1 << 20
# A test may fall this many bits short of the mean gain.
GAIN_SLACK = 1e-3
# Each side of a cut needs this share of the node's cases per class, up to so many cases.
SIDE_SHARE, MOST_SIDE_CASES = 0.1, 25
# A column with categories for this share of the cases is nearly an id.
ID_SHARE = 0.3


class SplitChooser:
    """Finds the best test for many nodes at once. `sizes` is each column's number of categories."""

    def __init__(self, training: Training, min_cases: int) -> None:
        self.y, self.classes = training.y, len(training.classes)
        self.min_cases = min_cases
        self.sizes = np.array([len(feature.categories or ()) for feature in training.features])
        self.numeric, self.nominal = np.flatnonzero(self.sizes == 0), np.flatnonzero(self.sizes)
        # Columns by rows: the value's place among the column's values. Empty cells come last.
        self.ranks = np.empty(training.matrix.shape[::-1], dtype=np.int32)
        self.distinct = {}
        self.empty_ranks = np.full(len(self.sizes), self.sizes.max(initial=0), dtype=np.int32)
        for column, values in enumerate(training.matrix.T):
            if self.sizes[column]:
                self.ranks[column] = np.fmin(values, self.empty_ranks[column])
            else:
                self.distinct[column], self.ranks[column] = np.unique(values, return_inverse=True)
                self.empty_ranks[column] = self.distinct[column].searchsorted(np.nan)
        # A column that is nearly an id gains much by chance, and must not raise the bar for others.
        ordinary = self.sizes < ID_SHARE * training.weights.sum()
        self.in_mean = ordinary if ordinary.any() else ~ordinary

    def best(self, cases: Cases) -> list[Split | None]:
        """For each node: of the tests with at least the mean gain, the first of highest ratio."""
        table = self.classes * (self.sizes.max() + 1) if len(self.nominal) else 0
        if cases.node_count > 1 and cases.node_count * table > MOST_COUNTS:
            halves = np.array_split(np.arange(cases.node_count), 2)
            return [split for half in halves for split in self.best(cases.at(half))]
        totals = np.bincount(cases.nodes, cases.weights)
        gains, information = np.full((2, len(self.sizes), cases.node_count), np.nan)
        gaps = np.zeros((2, *gains.shape), dtype=np.intp)
        for columns in _blocks(self.nominal, len(cases.rows) + cases.node_count * table):
            gains[columns], information[columns] = self._categories(columns, cases, totals)
        for columns in _blocks(self.numeric, len(cases.rows)):
            gains[columns], information[columns], gaps[:, columns] = self._cuts(
                columns, cases, totals
            )
        counted = self.in_mean[:, None] & ~np.isnan(gains)
        tests = counted.sum(axis=0)
        means = gains.sum(axis=0, where=counted) / np.where(tests, tests, np.nan)
        enough = gains >= means - GAIN_SLACK
        ratios = np.divide(gains, information, out=np.zeros_like(gains), where=enough)
        highest = ratios.max(axis=0)
        chosen = (ratios >= highest - TIE).argmax(axis=0)
        places = zip(
            chosen.tolist(), gaps[:, chosen, np.arange(cases.node_count)].T.tolist(), strict=True
        )
        return [
            Split(column, self._threshold(column, *gap)) if gainful else None
            for (column, gap), gainful in zip(places, (highest > TIE).tolist(), strict=True)
        ]

    def _categories(
        self, columns: np.ndarray, cases: Cases, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Columns by nodes: the gain (NaN if the column can't be tested) and split information."""
        # The axes to sum over come first, where NumPy sums fastest.
        shape = (self.classes, self.sizes.max() + 1, len(columns), cases.node_count)
        tests = len(columns) * cases.node_count
        slots = self._ranks(columns, cases) * np.intp(tests)
        slots += self.y[cases.rows] * (shape[1] * tests) + cases.nodes
        slots += np.arange(0, tests, cases.node_count)[:, None]
        weights = np.tile(cases.weights, len(columns))
        counts = np.bincount(slots.ravel(), weights, shape[0] * shape[1] * tests).reshape(shape)
        sizes, known = counts.sum(axis=0), counts[:, :-1]
        before = xlog2(sizes[:-1].sum(axis=0)) - xlog2(known.sum(axis=1)).sum(axis=0)
        after = xlog2(sizes[:-1]).sum(axis=0) - xlog2(known).sum(axis=(0, 1))
        usable = (sizes[:-1] >= self.min_cases - TIE).sum(axis=0) >= 2
        return np.where(usable, (before - after) / totals, np.nan), _entropy(sizes, totals)

    def _cuts(
        self, columns: np.ndarray, cases: Cases, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the best cut, columns by nodes: its gain, its split information and its gap.

        The gain is NaN if no cut gains. The gap is the ranks of the values below and above the cut.
        """
        # One sort orders each column's cases by node, then by value, and tells where each was.
        # Its keys are bit fields: the node, the value's rank and the case's position.
        position_bits = len(cases.rows).bit_length()
        rank_bits = int(self.empty_ranks[columns].max()).bit_length()
        keys = np.left_shift(self._ranks(columns, cases), position_bits, dtype=np.int64)
        keys |= (cases.nodes << (rank_bits + position_bits)) | np.arange(len(cases.rows))
        keys.sort(axis=1)
        order = keys & ((1 << position_bits) - 1)
        ranks = (keys >> position_bits) & ((1 << rank_bits) - 1)
        weights = cases.weights.take(order)
        weights[ranks == self.empty_ranks[columns, None]] = 0

        # A cut may follow a case if the next value differs, and both sides are heavy enough.
        lengths = np.bincount(cases.nodes)
        left, right = _sides(weights, lengths)
        starts = lengths.cumsum() - lengths
        known = left[:, starts + lengths - 1]
        per_class = np.minimum(SIDE_SHARE * known / self.classes, MOST_SIDE_CASES)
        least = np.maximum(per_class, self.min_cases) - TIE
        allowed = np.minimum(left, right) >= least.repeat(lengths, axis=1)
        allowed[:, :-1] &= ranks[:, :-1] < ranks[:, 1:]

        # The best cut leaves the fewest bits of class entropy, and is the lowest on a tie.
        groups = cases.nodes * self.classes + self.y[cases.rows]
        purity = _running_sums(_class_changes(groups, order, weights), lengths)
        bits_after = np.where(allowed, xlog2(left) + xlog2(right) - purity, np.inf)
        fewest = np.minimum.reduceat(bits_after, starts, axis=1)
        tied = np.flatnonzero(bits_after <= (fewest + TIE * totals).repeat(lengths, axis=1))
        place = tied[tied.searchsorted(starts + np.arange(0, keys.size, len(groups))[:, None])]

        # Quinlan (1996): the gain pays for naming one of the possible cuts.
        naming = np.log2(np.maximum(np.add.reduceat(allowed, starts, axis=1, dtype=float), 1))
        gains = (xlog2(known) - bits_after.take(place) - naming) / totals
        sizes = np.array([left.take(place), right.take(place), totals - known])
        gap = ranks.take([place, place + 1], mode="clip")
        return np.where(gains > TIE, gains, np.nan), _entropy(sizes, totals), gap

    def _ranks(self, columns: np.ndarray, cases: Cases) -> np.ndarray:
        return self.ranks.take(columns[:, None] * len(self.y) + cases.rows)

    def _threshold(self, column: int, below: int, above: int) -> float | None:
        """The largest training value up to the middle of the gap, so that it reads naturally."""
        if (distinct := self.distinct.get(column)) is None:
            return None
        low, high = distinct.item(below), distinct.item(above)
        middle = low / 2 + high / 2 + (high - low) * TIE
        position = min(int(distinct.searchsorted(middle, side="right")), above)
        value, following = distinct[position - 1 : position + 1].tolist()
        if significant(value, 6) == value:
            return value
        room = (following - value) / 100
        shortened = (significant(value + room / 2, digits) for digits in range(1, 16))
        return next((short for short in shortened if 0 <= short - value <= room), value)


def _blocks(columns: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    step = max(1, BLOCK_VALUES // values_each)
    return (columns[start : start + step] for start in range(0, len(columns), step))


def _entropy(sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return -xlog2(sizes / totals).sum(axis=0)


def _running_sums(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Cumulative sums along each row, which start anew in each stretch of these lengths."""
    sums = values.cumsum(axis=1)
    earlier = sums.take(lengths[:-1].cumsum() - 1, axis=1)
    sums[:, lengths[0] :] -= earlier.repeat(lengths[1:], axis=1)
    return sums


def _sides(values: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within each stretch of these lengths along a row: the sums up to each value, and after it."""
    left = _running_sums(values, lengths)
    right = left.take(lengths.cumsum() - 1, axis=1).repeat(lengths, axis=1)
    right -= left
    return left, right


def _class_changes(groups: np.ndarray, order: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How each sorted case changes the sum of xlog2 over both sides' class weights as it crosses.

    It changes its own class alone, so many classes cost no more than two. `groups` numbers the
    unsorted cases by node and class.
    """
    lengths = np.bincount(groups)
    small = groups.astype(np.min_scalar_type(len(lengths)))
    by_class = small.take(order).argsort(axis=1, kind="stable")
    by_class += np.arange(0, order.size, len(groups))[:, None]
    lengths = lengths[lengths > 0]
    left, right = _sides(weights.take(by_class), lengths)
    terms = xlog2(left) + xlog2(right)
    earlier = np.empty_like(terms)
    earlier[:, 1:] = terms[:, :-1]
    # Before a class's first case crosses, as after its last, the class lies wholly on one side.
    ends = lengths.cumsum()
    earlier[:, ends - lengths] = terms[:, ends - 1]
    changes = np.empty(order.size)
    changes[by_class] = terms - earlier
    return changes.reshape(order.shape)


def xlog2(x: np.ndarray) -> np.ndarray:
    """x log2(x), which is 0 at 0."""
    return x * np.log2(np.maximum(x, 1e-300))


# Routing cases down the branches

# Nodes are handled together up to about this many cases, which bounds memory and rounding error.
BATCH_CASES = 1 << 14


class Branches(NamedTuple):
    """The cases at some child nodes. `origins` has each child's parent and branch number."""

    origins: list[tuple[int, int]]
    cases: Cases


class Router:
    def __init__(self, training: Training) -> None:
        self._values, self._rows = training.matrix.ravel(order="F"), len(training.y)
        self._widths = np.array([len(f.categories or (0, 1)) for f in training.features])
        self._has_empty_cells = bool(np.isnan(self._values).any())

    def branches(self, splits: Sequence[Split | None], cases: Cases) -> Iterator[Branches]:
        """In batches, the branches that some case takes from the nodes that have a split.

        A case with an empty cell takes every branch, in the shares of the other cases.
        """
        inner = {node: split for node, split in enumerate(splits) if split}
        if not inner:
            return
        cases = cases.at(list(inner))
        rows, weights, nodes = cases.rows, cases.weights, cases.nodes
        columns = np.array([split.column for split in inner.values()])
        thresholds = np.array([split.threshold for split in inner.values()], dtype=float)
        values = self._values.take((columns * self._rows).take(nodes) + rows)
        # A nominal column's value is the number of its branch. Its threshold is NaN.
        cuts = thresholds.take(nodes)
        branches = np.where(np.isnan(cuts), values, values > cuts)
        empty = np.isnan(values)
        divided = self._has_empty_cells and empty.any()
        if divided:
            branches[empty] = 0

        # Every branch of every node has a slot. Those that a case takes become the children.
        widths = self._widths.take(columns)
        firsts = widths.cumsum() - widths
        slots = firsts.take(nodes) + branches.astype(np.intp)
        sizes = np.bincount(slots, np.where(empty, 0, weights) if divided else weights)
        taken = sizes.nonzero()[0]
        parents = firsts.searchsorted(taken, side="right") - 1
        numbers = np.array(list(inner)).take(parents)
        origins = list(zip(numbers.tolist(), (taken - firsts[parents]).tolist(), strict=True))
        child_of_slot = np.zeros(len(sizes), dtype=np.intp)
        child_of_slot[taken] = np.arange(len(taken))
        children = child_of_slot.take(slots)
        if not divided and len(rows) <= BATCH_CASES:
            yield Branches(origins, Cases(rows, weights, children, len(origins)))
            return

        # A case goes to the children from `starts` up to `stops`: all of its node's if its cell is
        # empty. The copies are made for one batch of children at a time.
        bounds = parents.searchsorted(np.arange(len(inner) + 1))
        starts = np.where(empty, bounds[nodes], children)
        stops = np.where(empty, bounds[nodes + 1], children + 1)
        shares = sizes[taken] / np.bincount(parents, sizes[taken])[parents]
        changes = [np.bincount(ends, minlength=len(origins) + 1) for ends in (starts, stops)]
        for first, stop in _batches(np.subtract(*changes).cumsum()[:-1]):
            lows = starts.clip(first, stop)
            copies = stops.clip(first, stop) - lows
            sources = np.arange(len(rows)).repeat(copies)
            reached = np.arange(len(sources)) + (lows + copies - copies.cumsum())[sources]
            parts = np.where(empty[sources], shares[reached], 1) if divided else 1
            batch = Cases(rows[sources], weights[sources] * parts, reached - first, stop - first)
            yield Branches(origins[first:stop], batch)


def _batches(cases: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of nodes, from each node's number of cases. A large node has one to itself."""
    before = cases.cumsum() - cases
    is_first = (np.diff(before // BATCH_CASES, prepend=-1) > 0) | (cases > BATCH_CASES)
    return pairwise([*is_first.nonzero()[0].tolist(), len(cases)])
