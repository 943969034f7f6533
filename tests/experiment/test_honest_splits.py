"""Splits and tests that must not flatter, on the tables in `failing/` and others of their kinds."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame
from rulekit.evaluation.folds import k_folds

FAILING = Path(__file__).parents[1] / "failing"


@pytest.fixture(autouse=True)
def failing_tables(in_an_empty_folder, no_workers):
    for name in ("five-sites", "holdouts", "holdouts-splits", "panel"):
        shutil.copy(FAILING / f"{name}.csv", ".")


def t_test():
    tests = rulekit.Results("results/mine").compare().corrected_t_test
    return tests and tests.pairs[0]


@pytest.mark.parametrize("seed", range(12))
def test_no_fold_of_groups_is_empty(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(5 + seed % 3), rng.integers(2, 80, 5 + seed % 3))
    y = pd.Series(np.where(rng.random(len(groups)) < groups % 3 / 2, "a", "b"), dtype="category")

    folds = list(k_folds(y, groups, 5, seed))

    assert [len(test) > 0 for _, test in folds] == [True] * 5
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_five_sites_make_five_folds_however_often_they_are_repeated(run, table):
    config = "{datasets: [{path: five-sites.csv, groups: site}], methods: [lda, knn], cv: %s}"
    run(config % "{folds: 5}")
    once = t_test()

    done = run(config % "{folds: 5, repeats: 3}")

    assert len(table("folds")) == 2 * 5 and t_test() == once and once.df == 4
    assert "only 5 of its 15 splits differ" in done.err


@pytest.mark.parametrize("keys", ["time: month", "time: month, groups: customer_id"])
def test_a_panel_in_time_order_is_not_scored_on_a_remnant(run, keys):
    panel = pd.read_csv("panel.csv")
    panel.loc[panel.index[-4:], "customer_id"] = ["C9001", "C9002", "C9003", "C9004"]
    panel.to_csv("panel.csv", index=False)

    done = run(f"{{datasets: [{{path: panel.csv, {keys}}}], methods: [knn]}}")

    assert done.status == 2 and "too few to test" in done.err and "--independent-rows" in done.err


def test_given_groups_that_part_a_customer_are_refused_with_both_columns(run):
    config = "{datasets: [{path: panel.csv, groups: site%s}], methods: [knn], cv: {folds: 5}}"

    done = run(config % "")

    assert done.status == 2 and "'customer_id'" in done.err and "'site'" in done.err
    assert run(config % ", independent_rows: true").status == 0


def test_given_groups_that_share_a_customer_are_joined():
    panel = pd.read_csv("panel.csv")
    panel["site"] = pd.factorize(panel["customer_id"])[0] % 8
    nested = from_frame(panel, groups="site")
    panel.loc[0, "site"] = 1

    crossed = from_frame(panel, groups="site")

    assert len(set(nested.groups)) == 8 and nested.grouping is None
    assert len(set(crossed.groups)) == 7
    assert (panel.assign(g=crossed.groups).groupby("customer_id")["g"].nunique() == 1).all()


def test_an_id_that_is_given_as_groups_may_cross_a_lesser_one():
    panel = pd.read_csv("panel.csv").assign(doctor_id=lambda t: t.index % 7 + 100)

    assert len(set(from_frame(panel, groups="customer_id", target="y").groups)) == 41


@pytest.mark.parametrize("one_row_each", [False, True])
def test_the_overlap_of_a_test_file_is_counted(run, one_row_each):
    panel = pd.read_csv("panel.csv")
    training, test = panel[:400], panel[400:].copy()
    test.iloc[:30, 1] = "C7777"
    if one_row_each:
        training = training.drop_duplicates("customer_id")
    training.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    known = test["customer_id"].isin(training["customer_id"]).sum()

    done = run("{datasets: [{path: train.csv, test: test.csv}], methods: [knn]}")

    assert f"{known} of the 200 test rows have a training row with the same 'cust" in done.err
    assert "one side" not in done.err + done.out
    assert f"{known} of the 200 test rows" in done.out


def test_a_candidate_that_fails_loses_with_one_notice(run, table):
    config = "{datasets: [iris], cv: {folds: 3}, methods: [{method: %s, tune: {n_neighbors: %s}}]}"
    method = "sklearn.neighbors.KNeighborsClassifier"
    run(config % (method, [5, 15]))
    expected = table("tuning")

    done = run(config % (method, [90, 5, 15]))

    assert done.status == 0 and table("tuning").equals(expected)
    assert done.err.count("passed over n_neighbors = 90 (failed)") == 1
    assert run(config % (method, [90, 95])).status == 1
    assert table("folds")["error"].str.contains("n_neighbors = 90").all()


def test_a_candidate_without_a_score_loses(run, write, table):
    write(
        "own.py", "def kinds(y, answers):\n    return 1 if len(set(answers)) > 1 else float('nan')"
    )

    done = run("""
        datasets: [iris]
        cv: {folds: 3}
        metrics: ['own.py:kinds']
        metric: kinds
        methods: [{method: sklearn.dummy.DummyClassifier, tune: {strategy: [prior, uniform]}}]
    """)

    assert set(table("tuning")["value"]) == {"uniform"}
    assert done.err.count("passed over strategy = prior (no kinds)") == 1


HOLDOUTS = "{datasets: [holdouts.csv], methods: [lda, knn], cv: %s}"


def as_of_version_3():
    path = Path("results/mine/manifest.json")
    manifest = json.loads(path.read_text()) | {"format_version": 3}
    del manifest["datasets"][0]["test_train_ratio"]
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("numbered_by", ["fold", "repeat"])
def test_the_t_test_takes_the_ratio_of_the_real_splits(run, cli, numbered_by):
    splits = pd.read_csv("holdouts-splits.csv")
    if numbered_by == "repeat":
        splits.assign(repeat=splits["fold"], fold=0).to_csv("holdouts-splits.csv", index=False)

    run(HOLDOUTS % "{splits: holdouts-splits.csv}")

    assert (abs(t_test().statistic), t_test().p_value) == pytest.approx((1.777, 0.086), abs=5e-4)
    (chances,) = rulekit.Results("results/mine").compare(rope=0).bayesian.pairs
    assert min(chances.p_better, chances.p_worse) == pytest.approx(0.043, abs=5e-4)
    assert "30 splits with 0.25 test rows" in cli("stats", "results/mine").out
    as_of_version_3()
    assert t_test() is None and "No t-test is made" in cli("stats", "results/mine").out


def test_an_earlier_folder_keeps_the_t_test_of_distinct_folds_only(run, monkeypatch):
    run(HOLDOUTS % "{folds: 3, repeats: 2}")
    expected = t_test().p_value
    as_of_version_3()
    assert t_test().p_value == pytest.approx(expected)

    monkeypatch.setattr("rulekit.experiment.planning.datasets.without_recurrences", list)
    sites = "datasets: [{path: five-sites.csv, groups: site}]"
    run(f"{{{sites}, methods: [lda, knn], cv: {{folds: 5, repeats: 2}}}}")
    as_of_version_3()
    assert t_test() is None


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("one_row_each", [False, True])
def test_validate_groups_the_rows_as_fit_did(one_row_each):
    panel = pd.read_csv("panel.csv").drop(columns="month")
    training = panel.drop_duplicates("customer_id") if one_row_each else panel[:300]
    rulekit.fit(training, "cart").save("m.json")
    model, later = rulekit.load("m.json"), panel[300:]
    later.to_csv("later.csv", index=False)

    expected = model.validate(later, groups="customer_id").overall

    for table in (later, "later.csv"):
        pd.testing.assert_frame_equal(model.validate(table).overall, expected)
    assert not model.validate(later.drop(columns="customer_id")).overall.equals(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_models_page_counts_the_overlap_of_its_test_table():
    panel = pd.read_csv("panel.csv").drop(columns="month")
    training, test = panel[:300], panel[300:400].copy()
    test.iloc[:30, 0] = "C7777"
    test.to_csv("test.csv", index=False)

    page = rulekit.fit(training, "cart", params={"max_depth": 2}).report(training, test="test.csv")

    assert "70 of the 100 test rows have a training row" in page.html
