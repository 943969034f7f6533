"""How large a fitted model is: its rules and conditions, or a tree's leaves."""

from collections.abc import Callable, Iterable, Mapping, Sized
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rulekit.errors import InputError
from rulekit.methods.prepared import Prepared
from rulekit.methods.steps.stepped import Stepped

_COUNTS = {"rules", "conditions"}


@runtime_checkable
class _SizedRule(Protocol):
    """rulekit's `Rule`, or a user's that is modelled on it."""

    premise: Any
    size: Any


def model_size(estimator: Any, count: Callable[[Any], Any] | None = None) -> dict[str, float]:
    """The counts of `rules` and `conditions` with `rule_length`, or of `leaves`; {} if unknown.

    `count` is a function of the fitted estimator, which a config may give as its `size`.
    """
    model = estimator
    while isinstance(model, Prepared | Stepped):
        model = model.estimator_
    if count:
        size = _checked(count(model))
    elif callable(getattr(model, "model_size", None)):
        size = _checked(model.model_size())
    else:
        size = _count_rules(model) or _count_leaves(model)
    if size.get("rules") and "conditions" in size:
        size["rule_length"] = size["conditions"] / size["rules"]
    return size


def _checked(size: Any) -> dict[str, float]:
    """A size that a user's code gave: a number of rules, or a mapping with the counts."""
    counts = dict(size) if isinstance(size, Mapping) else {"rules": size}
    are_counts = all(isinstance(n, Real) and 0 <= float(n) < np.inf for n in counts.values())
    if not (are_counts and "rules" in counts and counts.keys() <= _COUNTS):
        raise InputError(f"the size is {size!r:.60}; return {{'rules': N, 'conditions': M}}.")
    return counts


def _count_rules(model: Any) -> dict[str, float]:
    if (rules := getattr(model, "rules_", None)) is None:
        return {}
    if isinstance(rules, str) or not (isinstance(rules, Sized) and isinstance(rules, Iterable)):
        remedy = "make it a list, with an item a rule, or give the method a `size`"
        raise InputError(f"`rules_` is of type {type(rules).__name__}; {remedy}.")
    size: dict[str, float] = {"rules": len(rules)}
    if all(isinstance(rule, _SizedRule) and isinstance(rule.size, Real) for rule in rules):
        size["conditions"] = sum(rule.size for rule in rules)
    return size


def _count_leaves(model: Any) -> dict[str, float]:
    """The leaves of a scikit-learn tree, or of all the trees in an ensemble."""
    trees = np.array(getattr(model, "estimators_", [model]), dtype=object).ravel()
    if len(trees) and all(hasattr(tree, "get_n_leaves") for tree in trees):
        return {"leaves": sum(tree.get_n_leaves() for tree in trees)}
    return {}
