"""The printed rules are the model, and they say what they do."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulekit.data import load_dataset
from rulekit.rules import Feature, Grades, SoftRange
from rulekit.rules.features import encode
from rulekit.rules.sql.export import rules_as_sql
from tests.methods.refined.tables import clinic, fitted
from tests.rules.by_hand import Printed

X, y = clinic()


@pytest.fixture(scope="module", params=["short", "bells"])
def model(request):
    return fitted(X, y, variant=request.param)


@pytest.fixture(scope="module")
def queries():
    rows, _ = clinic(seed=1)
    rows.loc[::7, "ward"] = "new"
    rows.loc[::11, ["year", "ward"]] = np.nan
    rows.loc[::13, "year"] += 15
    return rows


def test_the_text_alone_gives_every_prediction(model, queries):
    by_hand = Printed(str(model.rules_)).predict(queries, seen=X)

    assert by_hand == model.predict(queries).tolist()
    assert set(by_hand) == set(y)


def test_the_query_gives_every_prediction(model, queries):
    with closing(sqlite3.connect(":memory:")) as database:
        queries.to_sql("data", database)
        answers = pd.read_sql(rules_as_sql(model.rules_), database)["prediction"]

    assert answers.tolist() == model.predict(queries).tolist()


def test_the_most_used_rule_comes_first_and_the_counts_add_up(model):
    counts = np.array(re.findall(r"decides (\d+), right (\d+)", str(model.rules_)), dtype=int)

    assert len(counts) == len(model.rules_)
    assert (np.diff(counts[:, 0]) <= 0).all()
    assert counts.sum(axis=0).tolist() == [len(y), (model.predict(X) == y).sum()]


def test_a_rule_fires_well_on_the_rows_that_it_decides():
    data = load_dataset("vehicle")
    rules = fitted(data.X, data.y).rules_

    top_degrees = rules.vote(encode(data.X, rules.features)).top_degree

    assert np.mean(top_degrees > 0.25) > 0.85


def test_every_threshold_lies_within_the_data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 4, (400, 4)), columns=list("abcd"))
    rules = fitted(table, table.sum(axis=1) + rng.normal(0, 1, 400) > 6).rules_

    thresholds = [at for rule in rules for c in rule.conditions for at, _ in c.ends]

    assert 0 <= min(thresholds) <= max(thresholds) <= 3


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (SoftRange("x", (40, 3.1), None), "above about 40"),
        (SoftRange("x", None, (1.23e-5, 2e-7)), "below about 1.23e-05"),
        (
            SoftRange("x", (2.48, 0.1), (1234, 150), between=(2.5, 1200)),
            "between about 2.5 and 1200",
        ),
        (SoftRange("x", (7, 2), (5, 2)), "about 6"),
        (Grades("x", (("a", 1), ("b", 0.9), ("c", 0.2)), 0.01), "a or b"),
        (Grades("x", (("a", 0.1), ("b", 0.8)), 1), "not a"),
        (Grades("x", (("a", 0.1), ("b", 0.2)), 1), "neither a nor b"),
        (Grades("x", (("a", 1),), 0.6), "preferably a"),
    ],
)
def test_a_condition_reads_aloud(condition, words):
    assert condition.text() == f"x is {words}"


def test_a_soft_range_is_half_at_its_ends_and_finite_far_away():
    values = np.array([-1e308, 10, 10 + np.log(3), 50, 100, 1e308])

    degrees = SoftRange("x", (10, 1), (100, 0.5)).degree(values, Feature("x"))

    assert_allclose(degrees, [0, 0.5, 0.75, 1, 0.5, 0])


def test_is_not_holds_for_a_category_never_seen():
    feature = Feature("x", ("a", "b", "c"))
    codes = encode(pd.DataFrame({"x": ["a", "b", "new"]}), [feature])[:, 0]

    assert Grades("x", (("a", 0.1),), 1).degree(codes, feature).tolist() == [0.1, 1, 1]


@pytest.mark.parametrize(
    ("shares", "words"),
    [((0.1, 0.8, 0.1), "{1}"), ((0.42, 0.54, 0.04), "{1} (54%) or {0} (42%)")],
)
def test_a_divided_belief_says_so(model, shares, words):
    rule = replace(model.rules_[0], consequent=shares)

    assert model.rules_.rule_text(rule).endswith(f" is {words.format(*model.rules_.outcomes)}")


def test_every_rule_has_a_condition_where_one_class_is_the_usual():
    data = load_dataset("adult")

    assert min(rule.size for rule in fitted(data.X, data.y).rules_) > 0
