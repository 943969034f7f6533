"""What the card and the list learn, and what their parameters promise."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import r2_score, roc_auc_score

import rulekit
from rulekit.methods.binning import round_cuts
from tests.methods.cards.tables import KINDS, customers, default_model, fitted, strangers

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen", "error::FutureWarning")

both = pytest.mark.parametrize("method", ["scorecard", "rule-list"])


def test_a_card_ranks_as_well_as_boosting_and_its_risks_come_true():
    train, test = (
        t.astype({"region": "category"}) for t in (customers(), customers(seed=1, rows=8000))
    )
    leaves = test.pop("outcome") == "leaves"
    boosting = HistGradientBoostingClassifier(learning_rate=0.05, max_depth=3, random_state=0)
    boosting.fit(train.drop(columns="outcome"), train["outcome"] == "leaves")

    risks = default_model("scorecard", "two").predict_proba(test)["leaves"]

    assert (
        roc_auc_score(leaves, risks)
        > roc_auc_score(leaves, boosting.predict_proba(test)[:, 1]) - 0.01
    )
    bands = pd.qcut(risks, 4, labels=False)
    assert_allclose(risks.groupby(bands).mean(), leaves.groupby(bands).mean(), atol=0.06)


def test_a_card_finds_the_amount_for_each_unit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"area": rng.uniform(50, 200, 600), "garden": rng.integers(0, 2, 600)})
    price = 1000 * table["area"] + 20_000 * table["garden"]

    model = fitted("scorecard", "number", table.assign(price=price + rng.normal(0, 5000, 600)))

    assert r2_score(price, model.predict(table)) > 0.998
    assert len(model.rules) <= 4


@both
@pytest.mark.parametrize("kind", KINDS)
def test_random_labels_give_next_to_nothing(method, kind):
    table = customers(kind)
    table["outcome"] = np.random.default_rng(0).permutation(table["outcome"].to_numpy())

    assert len(fitted(method, kind, table).rules) <= 2


@both
@pytest.mark.parametrize("kind", KINDS)
def test_the_limits_are_hard(method, kind):
    rules = fitted(method, kind, params={"max_rules": 3, "max_conditions": 1, "sparsity": 0}).rules

    assert len(rules) == 3
    assert all(len(alternative) == 1 for rule in rules for alternative in rule.premise)


@both
def test_sparsity_shrinks_the_model(method):
    small, usual = fitted(method, "two", params={"sparsity": 15}), default_model(method, "two")

    assert 0 < sum(r.size for r in small.rules) < sum(r.size for r in usual.rules)


@both
@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_columns_plays_no_part(method, kind):
    model = fitted(method, kind, customers(kind).iloc[:, ::-1], target="outcome")

    assert model.predict(strangers()).equals(default_model(method, kind).predict(strangers()))


@both
@pytest.mark.parametrize("how", ["class_weight", "rows"])
def test_weights_move_the_answers(method, how):
    table = customers()
    if how == "rows":
        weighted = table.assign(w=np.where(table["outcome"] == "leaves", 6, 1))
        model = fitted(method, "two", weighted, target="outcome", weights="w", weights_are="counts")
    else:
        model = fitted(method, "two", params={"class_weight": {"leaves": 6}})

    flagged = [(m.predict(table) == "leaves").mean() for m in (model, default_model(method, "two"))]

    assert flagged[0] > flagged[1] + 0.1


@both
@settings(max_examples=10)
@given(
    st.integers(0, 1000),
    st.sampled_from(["two", "number"]),
    st.fixed_dictionaries(
        dict.fromkeys(["tenure", "bill", "debt", "senior"], st.sampled_from([1, -1]))
    ),
)
def test_monotone_holds_for_every_possible_row(method, seed, kind, signs):
    """Even against the data, which here also have a hump."""
    table = customers(kind, seed, rows=300)
    table["bill"] = table["bill"].where(table["tenure"] > 20, 60.0)
    monotone = {name: "increasing" if sign > 0 else "decreasing" for name, sign in signs.items()}
    model, rows = fitted(method, kind, table, {"monotone": monotone}), strangers()[:100]
    rarer = table["outcome"].value_counts().index[-1]

    for name, sign in signs.items():
        values = np.union1d(np.nanquantile(table[name], np.linspace(0, 1, 60)), [-1e6, 0.5, 1e6])
        grid = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
        answers = model.predict(grid) if kind == "number" else model.predict_proba(grid)[rarer]
        assert (sign * np.diff(answers.to_numpy().reshape(len(rows), -1)) >= -1e-7).all()


@both
@pytest.mark.parametrize(
    ("kind", "monotone", "message"),
    [
        ("two", {"tenur": "increasing"}, "did you mean 'tenure'"),
        ("two", {"region": "increasing"}, "holds categories"),
        ("three", {"tenure": "increasing"}, "needs two classes.* or a number"),
    ],
)
def test_a_monotone_that_cannot_hold_is_refused(method, kind, monotone, message):
    with pytest.raises(rulekit.InputError, match=f"(?i){message}"):
        fitted(method, kind, params={"monotone": monotone})


def test_the_cuts_of_a_count_all_name_their_upper_value():
    cuts = round_cuts(np.repeat([0.0, 1, 2, 3, 4], 10), bins=24)

    assert [(cut.value, cut.opens) for cut in cuts] == [(0, False), (2, True), (3, True), (4, True)]


def test_a_list_reads_a_column_of_ones_and_twos_as_a_flag():
    table = pd.DataFrame({"sex": [1, 2] * 50, "outcome": ["well", "ill"] * 50})

    assert re.search("sex is [12]", str(rulekit.fit(table, "rule-list").rules))
