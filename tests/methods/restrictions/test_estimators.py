"""Predictions, notices and limits, as a user meets them."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.errors import InputError
from rulekit.methods import make_method
from tests.methods.restrictions.plain_vote import PlainClassifier, PlainRegressor


def noise(rows, features, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), rng.integers(2, size=rows)


def doses(rows, seed, widen=1):
    rng = np.random.default_rng(seed)
    dose, mass = (rng.random((2, rows)) - 0.5) * widen + 0.5
    X = pd.DataFrame({"dose": 1e-6 + 1.9e-5 * dose, "body mass": 50 + 40 * mass})
    X[["u", "v", "w"]] = rng.random((rows, 3))
    return X, (dose - 0.4) * (mass - 0.5) + rng.normal(0, 0.03, rows)


def votes_by_hand(text, X):
    """Each outcome's vote and each row's top degree, from the printed model alone."""
    degree = {}
    for name, label, corners in re.findall(r"^  (.+) is (.+): ([01] (?:at|up to) .+)$", text, re.M):
        points = [
            (float(x), int(corner[0]))
            for corner in corners.split(", ")
            for x in re.findall(r"-?\d[\d.e+-]*", corner[1:])
        ]
        degree[f"{name} is {label}"] = np.interp(X[name], *zip(*points, strict=True))
    votes, top = {}, np.zeros(len(X))
    for number, premise, outcome in re.findall(r"(\d+)\. IF (.+) THEN \w+ is (.+)", text):
        parts = [part.strip("()").split(" AND ") for part in premise.split(" OR ")]
        fired = np.max([np.min([degree[c] for c in part], axis=0) for part in parts], axis=0)
        weight = float(re.search(rf"rule {number}: weight (.+);", text)[1])
        votes[outcome] = votes.get(outcome, 0) + fired * weight
        top = np.maximum(top, fired)
    return pd.DataFrame(votes), top


@pytest.mark.parametrize("fit_shapes", [False, True])
def test_the_printed_rules_give_the_probabilities(fit_shapes):
    X, target = doses(250, seed=0)
    model = PlainClassifier(fit_shapes=fit_shapes)
    text = str(model.fit(X, np.where(target > 0, "yes", "no")).rules_)
    new, _ = doses(200, seed=1, widen=1.5)

    votes, top = votes_by_hand(text, new)

    assert " AND " in text and " OR " in text
    shares = votes[["no", "yes"]].div(votes.sum(axis=1), axis=0)
    assert_allclose(model.predict_proba(new)[top > 0], shares[top > 0], atol=1e-7)


@pytest.mark.parametrize("fit_shapes", [False, True])
def test_the_printed_rules_give_the_forecast(fit_shapes):
    X, y = doses(400, seed=0)
    model = PlainRegressor(fit_shapes=fit_shapes).fit(X, y)
    new, _ = doses(200, seed=1, widen=1.5)
    text = str(model.rules_)
    mean = float(re.search(r"ELSE target = (.+)", text)[1])
    centres = {k: float(v) for k, v in re.findall(r"^  target is (.+): (.+)$", text, re.M)}

    votes, top = votes_by_hand(text, new)

    total = votes @ pd.Series(centres)[votes.columns] + (1 - top) * mean
    assert_allclose(model.predict(new), total / (votes.sum(axis=1) + 1 - top), atol=1e-9)


def test_a_centre_is_the_mean_of_the_target_in_its_set():
    X = pd.DataFrame({"site": np.repeat(["a", "b"], 30)})

    model = PlainRegressor().fit(X, np.repeat([10.0, 30.0], 30))

    assert_allclose(model.predict(pd.DataFrame({"site": ["a", "b", "new"]})), [10, 30, 20])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_forecast_lies_within_the_training_range(seed):
    X, _ = noise(200, 3, seed)
    y = np.exp(3 * X[:, 0]) if seed % 2 else np.where(X[:, 0] > 0, 1 / 3, 2 / 3)

    forecast = PlainRegressor().fit(X, y).predict(np.vstack([X, 100 * X]))

    assert y.min() - 1e-12 <= forecast.min() < forecast.max() <= y.max() + 1e-12


def test_an_unseen_category_gets_the_priors_and_an_empty_cell_the_commonest():
    X = pd.DataFrame({"site": np.repeat(["a", "b", "c"], [40, 30, 30])})
    model = PlainClassifier().fit(X, np.where(X["site"] == "a", "ill", "well"))

    probabilities = model.predict_proba(pd.DataFrame({"site": ["new", None]}))

    assert_allclose(probabilities, [[0.4, 0.6], [1, 0]])


@pytest.mark.parametrize(
    ("X", "y", "remedy"),
    [
        (np.arange(40.0), [1] * 40, "give rows that differ"),
        (np.ones(40), [0] * 10 + [1] * 30, "give rows that differ"),
        (np.arange(4.0), [0, 1, 1, 1], "(add rows|lower min_representativeness)"),
        (np.arange(1.0), [1], "give rows that differ"),
    ],
)
def test_without_rules_the_answer_is_the_largest_class_or_the_mean(X, y, remedy):
    X = X[:, None]
    with pytest.warns(UserWarning, match=f"no rule .* the largest class; .*{remedy}"):
        assert_array_equal(PlainClassifier().fit(X, y).predict(X), 1)
    with pytest.warns(UserWarning, match=f"no rule .* the mean; .*{remedy}"):
        assert_allclose(PlainRegressor().fit(X, y).predict(X), np.mean(y))


@pytest.mark.parametrize(
    ("params", "remedy"),
    [
        ({"correction": "bonferroni"}, "set correction=none"),
        ({"min_certainty": 0.95}, "lower min_certainty"),
        ({"min_representativeness": 0.9}, "lower min_representativeness"),
    ],
)
def test_an_option_that_leaves_no_rule_is_named(params, remedy):
    X, y = noise(500, 10)
    assert len(PlainClassifier().fit(X, y).rules_) > 100

    with pytest.warns(UserWarning, match=f"no rule .*; {remedy}.$"):
        assert not PlainClassifier(**params).fit(X, y).rules_


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_forecast_of_noise_has_few_rules():
    # With the paper's minimum in place of the product, every table gives hundreds.
    tables = [noise(500, 11, seed)[0] for seed in range(3)]

    assert max(len(PlainRegressor().fit(t[:, 1:], t[:, 0]).rules_) for t in tables) < 30


def test_on_500_columns_the_search_stops_keeps_its_rules_and_says_so():
    X, _ = noise(300, 500)
    y = X[:, 7] > 0

    with pytest.warns(UserWarning, match="before rules of 2 conditions.*max_candidates=1000000"):
        model = PlainClassifier().fit(X, y)

    assert "IF x7 is very high THEN class is True" in str(model.rules_)
    assert model.rules_ == PlainClassifier(max_order=1).fit(X, y).rules_


@pytest.mark.filterwarnings("error")
def test_an_order_of_exactly_max_candidates_is_searched():
    X, y = noise(300, 6)
    full = PlainClassifier().fit(X, y)
    most = max(step["candidates"] for step in full.search_)

    assert PlainClassifier(max_candidates=most).fit(X, y).rules_ == full.rules_
    with pytest.warns(UserWarning, match="before rules of 3 conditions"):
        PlainClassifier(max_candidates=most - 1).fit(X, y)


def test_max_rules_keeps_the_first_rules_of_each_class():
    X, y = noise(500, 10)
    full = PlainClassifier().fit(X, y).rules_

    with pytest.warns(UserWarning, match="stopped at max_rules=20"):
        cut = PlainClassifier(max_rules=20).fit(X, y).rules_

    assert list(cut) == [r for k in (0, 1) for r in [r for r in full if r.consequent[k]][:20]]


@pytest.mark.parametrize("none", ["none", "None", None])
def test_none_means_the_same_however_it_is_spelt(none):
    model = make_method("effective-restrictions", correction=none, min_representativeness=none)

    assert model.get_params() == make_method("effective-restrictions").get_params()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"correction": "bonferoni"}, "did you mean 'bonferroni'"),
        ({"correction": None}, "write 'none'"),
        ({"alpha": 5}, "alpha can't be 5"),
        ({"core": 1}, "core can't be 1"),
        ({"min_certainty": 50}, "min_certainty can't be 50"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        PlainClassifier(**params).fit(*noise(50, 2))
