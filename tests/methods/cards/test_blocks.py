"""What a validator expects of a card's blocks."""

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.rules.features import encode
from rulekit.rules.scorecard import statistics
from tests.methods.cards.tables import CARD_KINDS, blocks_of, customers, default_model, fitted

GRADES = ["poor", "fair", "good", "fine", "ideal"]


@pytest.mark.parametrize("kind", CARD_KINDS)
def test_rows_and_columns_in_any_order_give_the_same_card(kind):
    table = customers(kind).sample(frac=1, random_state=1).iloc[:, ::-1]

    model = fitted("scorecard", kind, table, {}, target="outcome")

    assert model.rules_as() == default_model("scorecard", kind).rules_as()


@pytest.mark.parametrize("kind", CARD_KINDS)
def test_random_labels_give_an_empty_card(kind):
    table = customers(kind)
    table["outcome"] = table["outcome"].sample(frac=1, random_state=0).array

    assert len(fitted("scorecard", kind, table).rules) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_block_is_round_thick_and_follows_its_own_rates(seed):
    blocks = blocks_of(fitted("scorecard", "two", customers(seed=seed), {"max_bands": 3}))

    assert {"tenure", "debt", "region"} <= blocks.keys()
    for block in blocks.values():
        figures, points = [band.figures for band in block.bands], block.points[:, 0]
        rows, rates = [own.rows for own in figures], [own.shares[0] for own in figures]
        cuts = [band.low for band in block.bands if band.low is not None]
        assert sum(not band.only_empty for band in block.bands) <= 3
        assert min(rows) >= 10 and points.min() == 0 and not (points % 1).any()
        assert np.cov(points, rates, fweights=rows)[0, 1] > 0
        assert all(cut == float(f"{cut:.2g}") for cut in cuts)


def test_a_column_of_noise_seldom_gets_a_block():
    cards = [fitted("scorecard", "two", customers(seed=seed)) for seed in range(20)]

    assert sum("noise" in blocks_of(card) for card in cards) <= 3


def gems():
    """The better grades are the smaller stones, and one grade fetches less than its place."""
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 5, 2000)
    size = rng.lognormal(-0.1 * grade, 0.5)
    price = 1000 * size**2 * np.array([1, 1.5, 1.2, 2, 3])[grade] * rng.lognormal(0, 0.15, 2000)
    return pd.DataFrame({"size": size, "grade": np.take(GRADES, grade), "price": price})


@pytest.mark.parametrize("as_flag", [False, True])
def test_the_bands_of_an_ordered_column_are_runs_and_can_be_monotone(as_flag):
    table, choices = gems(), {"order": "grade=" + ",".join(GRADES)} if as_flag else {}
    if not as_flag:
        table["grade"] = pd.Categorical(table["grade"], GRADES, ordered=True)

    model = rulekit.fit(table, params={"monotone": {"grade": "increasing"}}, **choices)

    block = blocks_of(model)["grade"]
    assert [name for band in block.bands for name in band.categories] == GRADES
    assert len(block.bands) > 2 and (np.diff(block.points[:, 0]) >= 0).all()


def test_a_target_that_was_never_negative_is_never_predicted_so():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((800, 2)), columns=["a", "b"])
    table["y"] = (30 - 20 * table["a"] - 20 * table["b"]).clip(0)
    corner = pd.DataFrame({"a": [1.0, 9.0], "b": [1.0, 9.0]})

    assert (rulekit.fit(table).predict(corner, interval=0.9) >= 0).all(axis=None)


@pytest.mark.filterwarnings("ignore:Categories not seen")
@pytest.mark.parametrize("kind", ["number", "price"])
def test_an_interval_holds_its_share_of_new_rows_in_each_quarter(kind):
    new = customers(kind, seed=5, rows=6000)

    found = default_model("scorecard", kind).predict(new, interval=0.9)

    inside = new["outcome"].between(found["lower"], found["upper"])
    assert 0.87 < inside.mean() < 0.93
    assert inside.groupby(pd.qcut(found["prediction"], 4, labels=False)).mean().min() > 0.82


def test_the_evidence_is_that_of_the_textbook_formula():
    table, model = customers(), default_model("scorecard", "two")
    block = blocks_of(model)["tenure"]
    bands = pd.cut(table["tenure"], [-1, *(b.low for b in block.bands[1:]), 99], right=False)
    parts = pd.crosstab(bands, table["outcome"], normalize="columns")
    weights = np.log(parts["stays"] / parts["leaves"])

    found = statistics.evidence(block, model.rules.outcomes.index("leaves"))

    assert found.weights_of_evidence == pytest.approx(weights.tolist())
    assert found.information_value == pytest.approx((parts["stays"] - parts["leaves"]) @ weights)


def test_steadiness_is_the_share_of_steps_with_a_match():
    table = customers()
    cards = [
        fitted("scorecard", "two", params={"max_rules": 1}, cuts={"tenure": cuts}).rules
        for cuts in ([20, 50], [21, 35, 65])
    ]

    steps = [statistics.steps(rules, encode(table, rules.features)) for rules in cards]

    assert statistics.steadiness(steps) == pytest.approx(2 / 5)
