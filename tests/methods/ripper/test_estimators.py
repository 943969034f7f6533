"""RIPPER and FURIA as a whole: planted rules, their reasoning by hand, and their limit."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.methods.baselines import ripper
from tests.methods.ripper.tables import random_table
from tests.rules.plain_words import holds

both = pytest.mark.parametrize("method", ["ripper", "furia"])


def planted(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 10, (600, 3)), columns=list("abn"))
    X["c"] = rng.choice(list("xyz"), 600)
    return X, np.where((X["a"] > 6) & (X["c"] == "x") | (X["b"] < 2), "yes", "no")


@both
def test_it_finds_planted_rules(method):
    model = rulekit.make_method(method, random_state=0).fit(*planted(0))

    X, y = planted(1)
    assert (model.predict(X) == y).all()
    for_yes = [rule for rule in model.rules_ if rule.leading_outcome == 1]
    assert sorted(sorted(c.feature for c in rule.conditions) for rule in for_yes) == [
        ["a", "c"],
        ["b"],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_rippers_first_rule_that_holds_answers(seed):
    X, y = random_table(seed, rows=300, classes=3)
    model, rows = rulekit.fit(X.assign(y=y), "ripper"), random_table(seed + 10)[0]

    answers = np.full(len(rows), model.rules.outcomes[model.rules.otherwise.leading_outcome])
    for rule in reversed(model.rules.rules):
        held = np.all([holds(condition.text(), rows) for condition in rule.conditions], axis=0)
        answers[held] = model.rules.outcomes[rule.leading_outcome]

    assert len(model.rules) > 1 and answers.tolist() == model.predict(rows).tolist()


def test_furias_certainty_is_the_m_estimate_on_its_fuzzy_rows():
    X, y = random_table(0, rows=300, classes=3)
    rules = rulekit.make_method("furia", random_state=0).fit(X, y).rules_
    features = {feature.name: feature for feature in rules.features}

    for rule in rules:
        degrees = np.prod(
            [
                c.degree(features[c.feature].encode(X[c.feature]), features[c.feature])
                for c in rule.conditions
            ],
            axis=0,
        )
        own = y == rules.outcomes[rule.leading_outcome]
        expected = (2 * own.mean() + degrees @ own) / (2 + degrees.sum())
        assert rule.weight == pytest.approx(expected, rel=1e-3)
    assert any(condition.kind == "ramp" for condition in rules.conditions)


@both
def test_past_its_limit_it_names_another_method(method, monkeypatch):
    monkeypatch.setattr(ripper, "MAX_SIZE", 1000)

    with pytest.raises(rulekit.InputError, match="limit of 1,000; use rule-list"):
        rulekit.make_method(method).fit(*planted(0))
