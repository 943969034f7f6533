"""The compact variant on tables as users bring them."""

import numpy as np
import pandas as pd
import pytest

from rulekit.methods.extensions.compact_hlem2 import balanced_centres
from rulekit.methods.rough.fuzzy_pairs import FuzzyPairs, c_means_centres
from tests.methods.rough.tables import fitted


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal_table(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")


def compact(X, y, **weights):
    return fitted("hlem2-compact", X, y, **weights)


def columns_used(model):
    return {condition.feature for rule in model.rules_ for condition in rule.conditions}


def test_many_noisy_rows_bring_no_useless_column_into_the_rules(rng):
    X = normal_table(rng, 20_000)
    y = (X["x0"] + X["x1"] > 0) ^ (rng.random(len(X)) < 0.15)

    model = compact(X, y)

    assert columns_used(model) == {"x0", "x1"}


def test_a_rule_of_low_degrees_is_not_grown_once_for_each_case(rng, monkeypatch):
    X = normal_table(rng, 6000)
    y = (X["x0"] + X["x1"] * X["x2"] > 0) ^ (rng.random(len(X)) < 0.1)
    scorings, scores = [], FuzzyPairs.scores
    monkeypatch.setattr(FuzzyPairs, "scores", lambda *both: scorings.append(1) or scores(*both))

    model = compact(X, y)

    assert len(scorings) < 10 * sum(rule.size for rule in model.rules_)


@pytest.mark.parametrize("boundary", [20, 100, 500])
def test_a_boundary_in_the_bulk_of_a_skewed_column_is_found(rng, boundary):
    X = normal_table(rng, 2000).assign(amount=rng.lognormal(5, 2.5, 2000))
    y = X["amount"] > boundary

    assert compact(X, y).score(X, y) > 0.9


def test_a_value_that_most_rows_share_becomes_a_centre(rng):
    values = np.where(rng.random(2000) < 0.7, 0.123456, rng.lognormal(5, 2, 2000))

    assert balanced_centres(values, np.ones(2000), 5)[0] == 0.123456


@pytest.mark.parametrize("count", [2, 3, 5, 10])
def test_an_ordinary_column_gets_no_more_centres(rng, count):
    column = rng.normal(size=1000), np.ones(1000), count

    assert balanced_centres(*column) == c_means_centres(*column)


def test_a_column_of_identifiers_is_not_used(rng):
    X = normal_table(rng, 2000).assign(patient=np.arange(2000).astype(str))

    assert "patient" not in columns_used(compact(X, (X["x0"] > 0) ^ (rng.random(2000) < 0.1)))


def test_the_telling_ones_of_many_categories_each_get_a_rule(rng):
    district = rng.integers(60, size=3000)
    X = normal_table(rng, 3000).assign(district=district.astype(str))

    model = compact(X, (district % 4 == 0) ^ (rng.random(3000) < 0.1))

    assert model.score(X, district % 4 == 0) > 0.98


def test_a_class_too_rare_for_any_rule_is_reported_and_weights_bring_it_back(rng):
    X = normal_table(rng, 4000)
    y = (X["x0"] > 2.4).to_numpy()

    with pytest.warns(UserWarning, match="give its rows more weight"):
        assert not compact(X, y).rules_
    assert compact(X, y, sample_weight=np.where(y, 50, 1)).predict(X[y]).all()
