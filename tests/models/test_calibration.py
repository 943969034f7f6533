"""A cost acts on calibrated probabilities, and every form of the model gives one answer."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rulekit
from rulekit.methods import make_method
from rulekit.methods.probabilities import needs_calibration
from rulekit.model.fitting import unfitted
from tests.models.tables import as_text_cells, new_patients, patients_model
from tests.rules.databases import every_dialect, in_database

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")
SMOTE = "imblearn.over_sampling.SMOTE"
TESTS = Path(__file__).parents[1]


def risks(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)).round(2), columns=["a", "b"])
    return table.assign(y=np.where(rng.random(rows) < expit(2 * table["a"] - 1.5), "bad", "good"))


@cache
def model_of(method, **decision):
    return rulekit.fit(risks(), method, **decision)


@cache
def after_smote(method):
    table = pd.read_csv(TESTS / "failing/loans.csv")
    return rulekit.fit(table[:500], method, steps=[SMOTE], miss_cost=3), table[500:700]


@pytest.mark.parametrize("method", ["frnn-frs", "frnn-owa", "brbcs"])
def test_a_cost_beats_flagging_all_or_none(method):
    rows = risks(1, 2000)
    bad, flagged = rows["y"] == "bad", model_of(method, miss_cost=2).predict(rows) == "bad"

    cost = 2 * (bad & ~flagged).sum() + (flagged & ~bad).sum()

    assert cost < 0.75 * min(2 * bad.sum(), (~bad).sum())


def test_without_a_decision_the_answers_are_the_methods_own():
    table, rows = risks(), risks(1)
    estimator = make_method("frnn-owa").fit(table[["a", "b"]], table["y"])

    found = model_of("frnn-owa").predict_proba(rows).to_numpy()

    assert found == pytest.approx(estimator.predict_proba(rows[["a", "b"]]))
    assert "calibrated" not in str(model_of("c45").rules)


def test_a_cost_given_later_acts_as_one_given_to_fit(cli, tmp_path):
    model, rows = tmp_path / "model.json", tmp_path / "rows.csv"
    model_of("brbcs").save(model)
    risks(1).to_csv(rows, index=False)
    costly = model_of("brbcs", miss_cost=2)

    table = as_text_cells(cli("predict", model, rows, "--miss-cost", 2, "--proba").out)

    shares = table["probability_bad"].astype(float)
    assert shares.tolist() == pytest.approx(costly.predict_proba(rows)["bad"].tolist())
    assert (table["prediction"] == "bad").equals(shares >= 1 / 3)
    assert model_of("brbcs").predict(rows, miss_cost=2).tolist() == table["prediction"].tolist()
    assert cli("rules", model, "--miss-cost", 2).out.strip() == str(costly.rules)
    explained = cli("explain", model, rows, "--row", 3, "--miss-cost", 2).out
    assert explained.strip() == str(costly.explain(rows, 3))


def test_the_printed_formula_gives_the_probabilities():
    rows, costly = risks(1), model_of("brbcs", miss_cost=2)
    p = model_of("brbcs").predict_proba(rows)["bad"]

    for text in (str(costly.rules), str(costly.explain(rows))):
        found = re.search(r"log odds (\S+) \+ (\S+) x ln\(\(p \+ (\S+)\)", text)
        b, a, s = map(float, found.groups())
        by_hand = expit(b + a * np.log((p + s) / (1 - p + s)))
        assert by_hand.tolist() == pytest.approx(costly.predict_proba(rows)["bad"].tolist())


@every_dialect
@pytest.mark.parametrize("method", ["c45", "cbrbcs", "lem2", "ripper+smote", "rule-list+smote"])
def test_sql_gives_the_same_answers(method, dialect):
    if "+" in method:
        model, rows = after_smote(method.removesuffix("+smote"))
    else:
        model = patients_model(method).with_decision(positive="Severe", miss_cost=3)
        rows = new_patients()
    query = model.rules_as("sql", dialect=dialect, proba=True)

    found = in_database(dialect, query, rows)

    assert "probabilities are calibrated" in query
    assert found["prediction"].tolist() == model.predict(rows).tolist()
    shares = found.filter(like="probability_").to_numpy(float)
    assert shares == pytest.approx(model.predict_proba(rows).to_numpy(), abs=1e-6)


@pytest.mark.parametrize("method", ["ripper", "rule-list"])
def test_after_a_sampler_the_deciding_rule_names_the_prediction(method):
    model, rows = after_smote(method)

    for row in range(1, 16):
        why = json.loads(model.explain(rows, row).to_json())
        text = why["rules"][0]["text"] if why["rules"] else why["summary"]
        label, percent = re.search(r"default is (\w+) \(probability\D*([\d.]+)%", text).groups()
        assert label == why["prediction"]
        assert float(percent) == pytest.approx(100 * why["probabilities"]["yes"], abs=0.01)


def test_the_order_of_the_rows_changes_no_calibration():
    shuffled = rulekit.fit(risks().sample(frac=1, random_state=0), "frnn-owa")

    assert shuffled.fitted.file.calibration == model_of("frnn-owa").fitted.file.calibration


def test_counts_are_calibrated_as_the_expanded_table():
    table = pd.read_csv(TESTS / "failing/dose-counts.csv")
    expanded = table.loc[table.index.repeat(table["n"])].drop(columns="n")

    counted = rulekit.fit(table, "c45", weights="n", weights_are="counts", miss_cost=2)

    same = rulekit.fit(expanded, "c45", miss_cost=2)
    assert counted.fitted.file.calibration == same.fitted.file.calibration
    assert counted.predict_proba(table).max(axis=1).tolist() == pytest.approx([0.9] * 16, abs=0.01)


def test_a_cost_is_no_drift():
    found = model_of("frnn-frs").validate(risks(1), miss_cost=2).to_json()
    plain = model_of("frnn-frs").validate(risks(1)).to_json()

    assert json.loads(found)["models"][0]["drift"] == json.loads(plain)["models"][0]["drift"]


def test_a_model_without_a_calibration_warns_of_a_threshold():
    old = rulekit.load(TESTS / "models/version1/frnn-frs.json")

    with pytest.warns(match="probabilities of frnn-frs are not calibrated"):
        old.with_decision(positive=old.fitted.file.classes[0], threshold=0.2)
    with pytest.warns(match="enough rows for inner folds"):
        rulekit.fit(pd.DataFrame({"x": [1.5, 2.5], "y": ["a", "b"]}), "knn", miss_cost=2)


@pytest.mark.parametrize("damage", [{"slope": -1}, {"smoothing": 0}, {"intercepts": [0]}])
def test_a_damaged_calibration_is_refused(damage, tmp_path):
    content = json.loads(model_of("c45").fitted.file.text())
    content["calibration"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(content))

    with pytest.raises(rulekit.InputError, match="the calibration is not sound"):
        rulekit.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("method", "params", "steps", "needed"),
    [
        ("lem2", {}, [], True),
        ("svm", {}, [], False),
        ("rule-list", {}, ["mdlp"], False),
        ("rule-list", {}, ["fris"], True),
        ("rule-list", {"class_weight": "balanced"}, [], True),
        ("sklearn.naive_bayes.GaussianNB", {}, [], True),
        ("sklearn.linear_model.LogisticRegression", {}, [], False),
        ("sklearn.linear_model.LogisticRegression", {"class_weight": "balanced"}, [], True),
    ],
)
def test_which_methods_are_calibrated(method, params, steps, needed):
    assert needs_calibration(unfitted(method, "classification", params, steps)) == needed


def test_the_page_shows_the_calibration_and_judges_calibrated_refits():
    page = model_of("brbcs", miss_cost=2).report(risks())

    assert "probabilities are calibrated" in page.html
    assert page.scores["log_loss"] < model_of("brbcs").report(risks()).scores["log_loss"] - 0.01
