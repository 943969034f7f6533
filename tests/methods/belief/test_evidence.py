"""Consequents, weights and reasoning against a worked example and Dempster's rule on sets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rulekit.methods.belief.brbcs import belief_rules
from rulekit.rules import Bell, Feature, Reasoning, Rule, RuleSet, evidence
from tests.methods.belief import plain


@pytest.fixture
def example(oracle):
    return oracle("belief_small")


@pytest.fixture
def worked_rules(example):
    given, expected = example["input"], example["expected"]
    sigma = given["sigma"]
    rules = tuple(
        Rule(((Bell("a", a, sigma, sigma), Bell("b", b, sigma, sigma)),), tuple(masses[:3]), weight)
        for (a, b), masses, weight in zip(
            given["centres"], expected["eq13_consequents"], expected["eq17_weights"], strict=True
        )
    )
    priors = tuple(np.bincount(given["y"]) / 6)
    reasoning = Reasoning("geometric-mean", "pignistic", ties="first")
    return RuleSet("y", tuple("012"), priors, (Feature("a"), Feature("b")), rules, reasoning)


def built(rule_of_row, matching, y, classes=3):
    antecedents = [()] * (max(rule_of_row) + 1)
    rules = belief_rules(antecedents, *map(np.array, (rule_of_row, matching, y)), classes)
    return np.array([rule.consequent for rule in rules]), [rule.weight for rule in rules]


def test_the_worked_example_gives_its_consequents_and_weights(example, worked_rules):
    given, expected = example["input"], example["expected"]
    degrees, _ = worked_rules.activations(np.array(given["X"], dtype=float))
    matching = degrees[given["rule_of_row"], np.arange(6)]

    beliefs, weights = built(given["rule_of_row"], matching, given["y"])

    assert_allclose(matching, expected["eq11_matching"])
    assert_allclose(beliefs, np.array(expected["eq13_consequents"])[:, :3], atol=1e-6)
    assert_allclose(weights, expected["eq17_weights"], atol=1e-6)


@pytest.mark.parametrize("position", range(4))
def test_the_worked_example_gives_its_answers(example, worked_rules, position):
    query = example["queries"][position]

    votes = worked_rules.vote(np.array([query["x"]], dtype=float))

    assert_allclose(votes.scores[0], query["weights_of_evidence"], atol=1e-9)
    assert_allclose(np.hstack(evidence.masses(votes.scores))[0], query["combined"], atol=1e-9)
    assert_allclose(worked_rules.probabilities(votes)[0], query["pignistic"], atol=1e-8)
    assert worked_rules.choose(votes) == query["predicted"]
    assert (votes.top_degree > 0) == query["covered"]


def test_rules_too_faint_to_move_the_probabilities_still_decide(worked_rules):
    votes = worked_rules.vote(np.array([[0.0, 20]]))

    assert 0 < votes.top_degree < 1e-80
    assert worked_rules.choose(votes) == worked_rules.probabilities(votes).argmax() == 2


witnesses = st.tuples(st.floats(0.01, 0.99), st.integers(0, 2))


@given(st.lists(st.lists(witnesses, min_size=1, max_size=6), min_size=1, max_size=4))
def test_consequents_and_weights_are_those_of_dempsters_rule_on_sets(groups):
    rows = [(rule, *witness) for rule, group in enumerate(groups) for witness in group]
    expected_beliefs, expected_weights = plain.consequents_and_weights(groups, 3)

    beliefs, weights = built(*zip(*rows, strict=True))

    assert_allclose(beliefs, expected_beliefs, atol=1.1e-6)
    assert_allclose(weights, expected_weights, atol=1e-6)
    assert beliefs.sum(axis=1).max() <= 1


def test_thousands_of_certain_rows_in_conflict_leave_the_larger_class():
    beliefs, _ = built([0] * 9001, [1.0] * 9001, [0] * 4500 + [1] * 4501)

    assert_allclose(beliefs, [[0, 1, 0]], atol=1e-6)


def test_two_certain_rules_in_conflict_share_the_probability():
    scores = evidence.weights_of_evidence(np.ones((2, 1)), np.eye(2))

    assert_allclose(evidence.pignistic(scores), [[0.5, 0.5]])
