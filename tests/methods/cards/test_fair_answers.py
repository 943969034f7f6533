"""What an applicant, a lender or a scoring engine is told must be true, and must matter."""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame
from rulekit.errors import InputError
from rulekit.methods.prepared import with_numbered_categories
from rulekit.model.fitting import saved_text
from tests.methods.cards.tables import blocks_of
from tests.rules.databases import in_database

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LOANS = pd.read_csv(Path(__file__).parents[2] / "failing" / "loans.csv")


def outcomes(rng, log_odds):
    return np.where(rng.logistic(size=len(log_odds)) < log_odds, "bad", "good")


@cache
def applicants():
    """A blank in `marks` is safer than none, and eight of the ten jobs are equally risky."""
    rng, rows = np.random.default_rng(0), 3000
    marks = np.where(rng.random(rows) < 0.3, np.nan, rng.poisson(0.2, rows))
    job = rng.choice([f"job{letter}" for letter in "abcdefghij"], rows)
    owner = rng.choice(["yes", "no"], rows)
    risk = np.nan_to_num(marks, nan=-2) + 1.5 * (job > "jobb") + (owner == "no") - 2.5
    return pd.DataFrame({"marks": marks, "job": job, "owner": owner, "y": outcomes(rng, risk)})


@cache
def card_of_applicants():
    return rulekit.fit(applicants())


@pytest.mark.parametrize("more", [{}, {"pdo": 20}, {"target": "debt"}])
def test_empty_worst_changes_nothing_for_a_filled_row(more):
    plain, steered = (
        rulekit.fit(LOANS, params={"max_conditions": 1}, **more, **flags)
        for flags in ({}, {"empty_worst": "all"})
    )
    filled, worse = LOANS.dropna(), steered.fitted.card.scale.worse

    assert steered.predict(filled, points=True).equals(plain.predict(filled, points=True))
    for block in blocks_of(steered).values():
        (of_empty,) = (band.points[0] for band in block.bands if band.empty)
        assert worse * of_empty == (worse * block.points).max()


def test_empty_worst_drops_a_block_that_only_rewarded_a_blank():
    table = applicants().assign(marks=lambda t: t["marks"] * 0 + np.arange(len(t)) % 7)

    with pytest.warns(UserWarning, match="empty_worst keeps 'marks' off the card"):
        assert "marks" not in blocks_of(rulekit.fit(table, empty_worst="marks"))


def test_the_best_filled_band_is_no_reason_and_a_reason_has_the_rows_own_category():
    model, table = card_of_applicants(), applicants()
    assert blocks_of(model)["marks"].mean_points[0] < blocks_of(model)["marks"].bands[0].points[0]

    found = model.predict(table, reasons=4).filter(like="reason_").astype(object)

    told = found.stack().dropna().droplevel(1)
    assert (table["marks"][told[told.str.startswith("marks")].index] > 0).all()
    of_job = told[told.str.startswith("job")]
    assert len(of_job) and of_job.equals(("job is " + table["job"][of_job.index]).astype(object))
    in_sql = in_database("sqlite", model.rules_as("sql", reasons=4), table)
    assert in_sql["reason_1"].fillna("").tolist() == found["reason_1"].fillna("").tolist()


def test_the_words_say_only_what_can_occur():
    model = card_of_applicants()
    bands = model.rules.to_frame().groupby("column")["band"].agg(list)

    assert bands["marks"][0] == "0"
    assert sorted(words.removesuffix(", or empty") for words in bands["owner"]) == ["no", "yes"]
    assert "An empty cell in marks can earn" in model.rules_as()
    assert "An empty cell" not in rulekit.fit(applicants().dropna()).rules_as()


def test_a_column_that_was_negative_keeps_its_open_end():
    table = applicants().assign(marks=lambda t: t["marks"].mask(t.index < 3, -1))

    assert "0 or less" in rulekit.fit(table).rules_as()


@pytest.mark.parametrize("seed", range(4))
def test_no_knot_stands_for_a_few_rows(seed):
    rng = np.random.default_rng(seed)
    fee = np.r_[rng.uniform(0, 10, 299), 26].round(2)
    price = np.r_[40 + 3 * fee[:-1] + rng.normal(0, 3, 299), 140].round(2)

    block = blocks_of(rulekit.fit(pd.DataFrame({"fee": fee, "price": price})))["fee"]

    assert block.knots and min(band.figures.rows for band in block.bands) >= 10


def test_an_amount_that_is_0_until_the_outcome_is_named():
    rng = np.random.default_rng(0)
    is_charged = (LOANS["default"] == "yes") & (rng.random(len(LOANS)) < 0.6)
    table = LOANS.assign(fee=is_charged * rng.integers(1, 90, len(LOANS)))

    (caution,) = from_frame(table, target="default").cautions

    assert caution.startswith("'fee' is above 0") and "probably gives the target" in caution
    assert not from_frame(LOANS).cautions


@pytest.mark.parametrize("method", ["scorecard", "rule-list"])
def test_fit_says_what_monotone_removed(method):
    with pytest.warns(UserWarning, match="monotone removed 'debt'.*risk that default is yes"):
        rulekit.fit(LOANS, method, params={"monotone": {"debt": "decreasing"}})


@pytest.mark.parametrize("labels", [(0, 1), ("No", "Yes"), (False, True)])
def test_yes_is_positive_even_if_it_is_commoner(labels, cli, tmp_path):
    repaid = np.where(LOANS["default"] == "no", labels[1], labels[0])
    LOANS.drop(columns="default").assign(repaid=repaid).to_csv(tmp_path / "t.csv", index=False)

    done = cli(
        "fit", tmp_path / "t.csv", "--set", "monotone={debt: decreasing}", "--out", tmp_path / "m"
    )

    model = rulekit.load(tmp_path / "m")
    assert model.fitted.positive == str(labels[1]) and "debt" in blocks_of(model)
    assert "positive class" in done.err and "removed" not in done.err
    assert rulekit.fit(tmp_path / "t.csv", "c45").fitted.positive == str(labels[1])


def test_a_saved_card_brings_its_cost_and_scale(tmp_path):
    saved = rulekit.fit(LOANS, miss_cost=4, pdo=40, base_score=500, empty_worst="all")
    saved.save(tmp_path / "card.json")

    again = rulekit.fit(LOANS, card=tmp_path / "card.json", refit="base")

    assert again.rules.decision == saved.rules.decision
    assert again.fitted.card.scale == saved.fitted.card.scale
    assert (again.predict(LOANS) != saved.predict(LOANS)).mean() < 0.01
    assert rulekit.fit(LOANS, card=saved, miss_cost=2).rules.decision.miss_cost == 2


@pytest.mark.parametrize(("rows", "highest"), [(40, 0.95), (2000, 0.99)])
def test_an_interval_needs_enough_rows(rows, highest):
    model = rulekit.fit(LOANS[:rows], target="debt")

    assert "upper" in model.predict(LOANS, interval=highest)
    with pytest.raises(InputError, match=f"the highest level is {highest}"):
        model.predict(LOANS, interval=0.999)


def test_pmml_refuses_the_flags_of_sql():
    with pytest.raises(InputError, match="are for SQL"):
        card_of_applicants().rules_as("pmml", proba=True)


def test_diff_refuses_two_targets():
    other = rulekit.fit(applicants().rename(columns={"y": "z"}))

    with pytest.raises(InputError, match="one target"):
        card_of_applicants().diff(other)


def test_jpmml_reads_cells_as_predict_does(tmp_path):
    if not shutil.which("java") and os.environ.get("CI") != "true":
        pytest.skip("needs java")
    jpmml = pytest.importorskip("jpmml_evaluator")
    rng, rows = np.random.default_rng(0), 800
    table = pd.DataFrame(
        {
            "insured": rng.random(rows) < 0.5,
            "branch": rng.integers(1, 4, rows),
            "home": rng.choice(["Own", "Rent", "Étage"], rows),
            "age ": rng.integers(20, 70, rows),
        }
    )
    risk = 2 * table["insured"] + 2 * (table["branch"] == 2) + 2 * (table["home"] == "Own")
    table.assign(y=outcomes(rng, risk + table["age "] / 10 - 8)).to_csv(
        tmp_path / "t.csv", index=False
    )
    model = rulekit.fit(tmp_path / "t.csv", nominal="branch")
    assert len(blocks_of(model)) == 4
    (path := tmp_path / "card.pmml").write_text(model.rules_as("pmml"), "utf-8")
    homes = ["OWN", " own ", "Own.", "Rent", "ÉTAGE", "boat", None, " NA", " ", "Own"]
    new = table[:40].assign(branch=[1.0, 2.0, np.nan, 7.0] * 10, home=homes * 4)

    found = jpmml.make_evaluator(str(path)).evaluateAll(new)

    wanted = model.predict(new, points=True, reasons=1)
    assert found["total"].tolist() == wanted["total"].tolist()
    assert (
        found["reason_1"].fillna("").tolist()
        == wanted["reason_1"].astype(object).fillna("").tolist()
    )


def test_a_card_that_reads_categories_as_positions_names_them_in_its_reasons(tmp_path):
    table = applicants()[["job", "y"]]
    training = from_frame(table)
    positions, numbered, _ = with_numbered_categories(training.X, training.X)
    card = rulekit.make_method("scorecard").fit(numbered, training.y)
    (tmp_path / "card.json").write_text(saved_text(card, training, positions=positions))

    reasons = rulekit.load(tmp_path / "card.json").predict(table, reasons=1)["reason_1"]

    given = reasons.notna()
    assert given.any() and reasons[given].tolist() == ("job is " + table["job"][given]).tolist()
