"""Backward elimination of the conditions and rules that save less log loss than their price."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulekit.methods.refined import loss
from rulekit.methods.refined.sample import Sample
from rulekit.methods.refined.thresholds import ThresholdRules, bound_distances
from rulekit.methods.refined.words import Words

# The cosine between two rules' evidence above which the weaker is a copy.
COPY_COSINE = 0.95


def needed_rules(
    evidence: np.ndarray, targets: np.ndarray, prices: np.ndarray, most: int
) -> np.ndarray:
    """The positions of the rules that stay, when the one least worth its price goes each time.

    `evidence` is (rules, classes, rows) and `prices` (rules,). From one to `most` rules stay.
    """
    # In single precision, subtracting a strong rule would drown the faint ones.
    total = evidence.sum(axis=0, dtype=float)

    def loss_without(rule: int) -> float:
        return float(loss.log_loss((total - evidence[rule]).astype(evidence.dtype), targets))

    before = float(loss.log_loss(total.astype(evidence.dtype), targets))
    worth = {rule: loss_without(rule) - before - price for rule, price in enumerate(prices)}
    while len(worth) > 1:
        # A rule seldom loses worth when another goes, so only the cheapest is measured again.
        rule = min(worth, key=worth.__getitem__)
        after = loss_without(rule)
        worth[rule] = after - before - prices[rule]
        if worth[rule] > min(worth.values()):
            continue
        if worth[rule] >= 0 and len(worth) <= most:
            break
        total -= evidence[rule]
        before = after
        del worth[rule]
    return np.array(list(worth))


def copies(evidence: np.ndarray) -> np.ndarray:
    """(rules,) true where a rule says much the same as a stronger one, and so only adds clutter."""
    flat = evidence.reshape(len(evidence), -1)
    products = (flat @ flat.T).astype(float)
    norms = np.sqrt(products.diagonal())
    ranks = norms.argsort().argsort()
    alike = products > COPY_COSINE * np.outer(norms, norms)
    return (alike & (ranks[:, None] < ranks)).any(axis=1)


def shortened(
    rules: ThresholdRules, sample: Sample, words: Words, price: float, most: int, *, strict: bool
) -> ThresholdRules:
    """Prune each rule in turn, from the weakest, to conditions on at most `most` features.

    If `strict`, no part stays whose words are idle.
    """
    encoding = words.encoding
    weights, beliefs = rules.weights, loss.rule_beliefs(rules.belief_logits)
    evidence = rules.evidence(sample.values)
    total = evidence.sum(axis=0, dtype=float)
    costs, kept_bounds = rules.costs.copy(), np.ones(len(rules.bounds), bool)
    one_hot, owners = sample.values[:, encoding.numeric :], encoding.feature_of[encoding.numeric :]
    for rule in np.argsort(evidence.sum(axis=(1, 2))):
        own = rules.bounds["rule"] == rule
        bounds, nominal = rules.bounds[own], np.unique(owners[costs[rule] > 0])
        graded = ((owners == nominal[:, None]) * costs[rule]).astype(one_hot.dtype)
        parts = np.vstack([bound_distances(bounds, sample.values), graded @ one_hot.T])
        features = np.concatenate([encoding.feature_of[bounds["column"]], nominal])
        total -= evidence[rule]
        others = total.astype(evidence.dtype)
        idle = words.read(rules, rule).idle if strict else np.zeros_like
        kept, weights[rule], new_evidence = _needed_parts(
            parts, features, weights[rule], beliefs[rule], others, sample.targets, price, most, idle
        )
        total += new_evidence
        kept_bounds[own] = kept[: len(bounds)]
        costs[rule] *= kept[len(bounds) :] @ (graded > 0)
    logits = loss.weight_logits_of(weights)
    return replace(rules, bounds=rules.bounds[kept_bounds], costs=costs, weight_logits=logits)


def _needed_parts(
    parts: np.ndarray,
    features: np.ndarray,
    weight: float,
    beliefs: np.ndarray,
    others: np.ndarray,
    targets: np.ndarray,
    price: float,
    most: int,
    find_idle: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, float, np.ndarray]:
    """Backward elimination within one rule, whose parts are its bounds and its nominal features.

    `parts` is their distances (parts, rows), `features` (parts,) says what each reads, and `others`
    is the other rules' total evidence. Returns a mask of the parts that stay, and the rule's new
    weight and evidence (classes, rows).
    """
    kept, backed = np.ones(len(parts), bool), beliefs.astype(parts.dtype) @ targets
    loss_at = loss.loss_with_a_rule(others, beliefs, targets)
    while True:
        used = np.unique(features[kept])
        if must_drop := len(used) > most:
            drops = features == used[:, None]
        elif must_drop := bool((idle := find_idle(kept)).any()):
            drops = np.diag(idle)[idle]
        else:
            drops = np.diag(kept)[kept]
        options = np.vstack([kept, kept & ~drops])
        distances = options @ parts
        # A shorter rule fires more, so its weight falls until its classes get the same support.
        support = np.exp(-distances.clip(0, loss.MAX_DISTANCE)) @ backed + 1e-30
        weights = weight * support[0] / support
        losses = loss_at(loss.odds_of(distances, weights))
        losses[0] += np.inf if must_drop else price
        best = losses.argmin()
        if not best:
            return kept, weight, loss.evidence_of(distances[:1], weights[:1], beliefs[None])[0]
        kept, weight = options[best], weights[best]
