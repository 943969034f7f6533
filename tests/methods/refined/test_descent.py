"""The loss against Dempster's rule on explicit sets, and its gradients by finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from rulekit.methods.extensions.refined import gaussian, thresholds
from rulekit.methods.extensions.refined.inputs import Sample, draw
from rulekit.methods.extensions.refined.search import needed_rules
from rulekit.methods.extensions.refined.thresholds import (
    FAINT_MASS,
    log_loss,
    loss_gradient,
    loss_with_a_rule,
    odds_of,
    rule_beliefs,
    rule_weights,
)
from tests.methods.belief import plain

RULES, CLASSES, NUMERIC, FLAGS, ROWS = 4, 3, 2, 3, 12


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    flags = np.eye(FLAGS)[rng.integers(FLAGS, size=ROWS)]
    targets = np.eye(CLASSES)[rng.integers(CLASSES, size=ROWS)].T * rng.uniform(0.5, 2, ROWS)
    return Sample(np.hstack([rng.normal(size=(ROWS, NUMERIC)), flags]), targets)


@pytest.fixture
def consequents(rng):
    return rng.normal(size=RULES), rng.normal(size=(RULES, CLASSES))


@pytest.fixture
def short(rng, consequents):
    owners, columns = np.array([0, 0, 1, 3, 3]), np.array([0, 1, 1, 0, 0])
    bounds = thresholds.bounds_of(
        owners, columns, rng.normal(size=5), np.array([2, -1, 3, 1.5, -0.5]), rng.normal(size=5)
    )
    return thresholds.ThresholdRules(bounds, rng.random((RULES, FLAGS)), *consequents)


def full_loss(evidence, targets, coverage):
    total = evidence.sum(axis=0)
    return log_loss(total, targets) + coverage * np.sum(
        targets * np.log1p(FAINT_MASS / np.expm1(total))
    )


def differences(loss, array):
    """Central differences of `loss()`, by each entry of an array that it reads."""
    slopes = np.zeros(array.shape)
    for place in np.ndindex(array.shape):
        for step in (1e-6, -1e-6):
            array[place] += step
            slopes[place] += loss() / (2 * step)
            array[place] -= step
    return slopes


def test_the_loss_is_that_of_dempsters_rule(short, rows):
    expected = 0
    for values, targets in zip(rows.values, rows.targets.T, strict=True):
        degrees = np.exp(-short.costs @ values[NUMERIC:])
        for rule, column, threshold, slope, *_ in short.bounds:
            degrees[rule] *= expit(slope * (values[column] - threshold))
        votes = degrees * rule_weights(short.weight_logits)
        masses = plain.dempster(votes[:, None] * rule_beliefs(short.belief_logits), CLASSES)
        expected -= targets @ np.log(masses / masses.sum())

    assert_allclose(log_loss(short.evidence(rows.values).sum(axis=0), rows.targets), expected)


def test_gradient_of_bells(rng, rows, consequents):
    centres, steepness = rng.normal(size=(RULES, NUMERIC)), rng.random((RULES, NUMERIC + FLAGS))
    bells, terms = (
        gaussian.GaussianRules(centres, steepness, *consequents),
        gaussian.with_quadratic_terms(rows, NUMERIC),
    )

    def loss():
        return full_loss(bells.evidence(terms.values), rows.targets, coverage=0)

    for found, array in zip(bells.gradient(terms, 0), vars(bells).values(), strict=True):
        assert_allclose(found, differences(loss, array), atol=1e-6)


def test_gradient_of_short_rules(short, rows):
    rows.values[::4, 0] = np.nan

    def loss():
        return full_loss(short.evidence(rows.values), rows.targets, coverage=0.3)

    found = short.gradient(short.incidence, rows, 0.3)

    slopes, cuts = short.bounds["slope"], short.bounds["threshold"]
    expected = [differences(loss, slopes) * slopes, differences(loss, cuts) / slopes]
    others = short.bounds["if_empty"], short.costs, short.weight_logits, short.belief_logits
    expected += [differences(loss, array) for array in others]
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(("most", "classes_backed"), [(4, [0, 1, 2]), (2, [0, 1])])
def test_pruning_drops_a_copy_and_then_the_rule_of_the_smallest_class(most, classes_backed):
    y, backs = np.repeat([0, 1, 2], [30, 20, 5]), np.array([0, 0, 1, 2])
    targets = np.eye(3)[y].T
    evidence = 0.01 + 5 * (backs[:, None] == np.arange(3))[:, :, None] * targets

    kept = needed_rules(evidence, targets, np.full(4, 2.0), most)

    assert backs[kept].tolist() == classes_backed


def test_a_sample_keeps_a_rare_class_and_the_shares_of_all(rng):
    y = np.repeat([0, 1, 2], [90_000, 9_980, 20])

    chosen, factors = draw(y, np.ones(len(y)), 3000, rng)

    assert_allclose(len(chosen), 3000, rtol=0.1)
    assert (y[chosen] == 2).sum() >= 15
    assert_allclose(np.bincount(y[chosen], factors), np.bincount(y), rtol=0.1)


def test_the_quick_loss_with_one_more_rule_is_the_loss(short, rows):
    evidence = short.evidence(rows.values)
    odds = odds_of(short.distances(rows.values), rule_weights(short.weight_logits))

    loss = loss_with_a_rule(
        evidence[1:].sum(axis=0), rule_beliefs(short.belief_logits)[0], rows.targets
    )

    assert_allclose(loss(odds[0]), log_loss(evidence.sum(axis=0), rows.targets))


@pytest.mark.parametrize("distance", [0, 5, 10, 16, 30])
def test_single_precision_keeps_the_gradient_of_faint_rules(rng, rows, consequents, distance):
    distances = distance + rng.random((RULES, ROWS))

    single, double = (
        loss_gradient(
            distances.astype(targets.dtype), *consequents, Sample(rows.values, targets), 0.1
        )[0]
        for targets in (rows.targets.astype(np.float32), rows.targets)
    )

    assert_allclose(single, double, atol=2e-3 * np.abs(double).max())
