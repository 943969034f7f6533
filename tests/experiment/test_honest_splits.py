"""Splits and tests that must not flatter, on the tables in `failing/` and others of their kinds."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.experiment.cells.splits import k_folds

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
