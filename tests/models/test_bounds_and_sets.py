"""`predict --bounds` and `--sets`, of a saved model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from tests.models.tables import as_text_cells, new_patients, patients, patients_model

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")
STORED = Path(__file__).parent


@pytest.mark.parametrize("method", ["scorecard", "linear", "c45", "frnn-frs", "cbrbcs"])
def test_sets_reach_their_level_on_new_rows(method):
    rows = patients(seed=5, rows=1000)

    found = patients_model(method).predict(rows, sets=0.9)

    sets = found["set"].str.split(" | ", regex=False)
    # A cutoff from 150 rows gives a coverage with a standard deviation of 0.025.
    assert 0.825 < np.mean(list(map(list.__contains__, sets, rows["outcome"]))) < 0.975
    assert all(map(list.__contains__, sets, found["prediction"]))
    assert (found.filter(like="in_set_").sum(axis=1) == sets.str.len()).all()
    assert found["prediction"].equals(patients_model(method).predict(rows))


def test_utility_acts_on_the_calibrated_probabilities():
    model = patients_model("frnn-frs")

    found = model.predict(patients(seed=5), sets="utility")

    assert model.predict_proba(patients(seed=5)).max(axis=1).median() < 0.5
    assert found.filter(like="in_set_").sum(axis=1).median() == 1


def test_a_set_holds_the_class_that_a_cost_flags():
    found = patients_model("c45").predict(
        new_patients(), sets="utility", positive="Fatal", miss_cost=30
    )

    assert found.loc[found["prediction"] == "Fatal", "in_set_Fatal"].all()


@pytest.mark.parametrize("method", ["brbcs", "frnn-owa"])
def test_explain_and_an_empty_table_agree_with_predict(method, cli, tmp_path):
    (model := patients_model(method)).save(path := tmp_path / "model.json")
    new_patients()[:0].to_csv(tmp_path / "none.csv", index=False)

    found = model.predict(new_patients(), bounds=True, sets="dominance")
    explanation = model.explain(new_patients(), 21)
    empty = cli("predict", path, tmp_path / "none.csv", "--bounds", "--sets", "dominance")

    bounds, row = json.loads(explanation.to_json())["bounds"], found.iloc[20]
    assert bounds["upper"]["Mild"] == pytest.approx(row["upper_Mild"])
    assert bounds["conflict"] == pytest.approx(row.get("conflict"))
    assert f"Ignorance: {row['ignorance']:.3f}" in str(explanation)
    assert list(as_text_cells(empty.out).columns[3:]) == list(found.columns)


@pytest.mark.parametrize(
    ("method", "task", "asked", "message"),
    [
        ("c45", "classification", {"bounds": True}, "c45 model has no bounds"),
        ("c45", "classification", {"sets": "dominance"}, "has no bounds"),
        ("c45", "classification", {"sets": 0.995}, "takes 199 held-out rows.*0.99 or less"),
        ("svm", "classification", {"sets": "utility"}, "gives no probabilities"),
        ("frnn-frs", "regression", {"bounds": True}, "a regression"),
        ("linear", "regression", {"sets": 0.9}, "a regression"),
    ],
)
def test_what_a_model_lacks_is_refused(method, task, asked, message):
    with pytest.raises(rulekit.InputError, match=message):
        patients_model(method, task).predict(new_patients(), **asked)


def test_a_fitted_vote_has_sets_but_no_bounds():
    model = rulekit.fit(patients(rows=60), "brbcs", params={"vote": "fitted", "n_sets": 2})

    assert "set" in model.predict(new_patients(), sets=0.8)
    with pytest.raises(rulekit.InputError, match="vote=plain"):
        model.predict(new_patients(), bounds=True)


def test_an_older_model_gives_what_needs_no_held_out_rows():
    old = rulekit.load(STORED / "version1/cbrbcs.json")
    rows = pd.read_csv(STORED / "version1/rows.csv")

    assert {"conflict", "set"} < set(old.predict(rows, bounds=True, sets="dominance"))
    for rule in ("utility", 0.9):
        with pytest.raises(rulekit.InputError, match="fit it again"):
            old.predict(rows, sets=rule)
