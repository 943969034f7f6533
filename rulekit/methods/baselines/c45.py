"""C4.5 as a rule learner: each leaf of its tree is a rule."""

import warnings
from collections.abc import Iterator
from typing import Annotated, Self

from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier
from rulekit.methods.baselines.tree import Node, TreeLearner
from rulekit.rules import Feature, Interval, Is, Reasoning, Rule
from rulekit.rules.numbers import significant

Path = dict[str, Is | Interval]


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
        if training.weights.mean() < 0.1:
            message = (
                "a weight counts as that many cases, so these keep the tree small; scale them."
            )
            warnings.warn(message, UserWarning, stacklevel=2)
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
