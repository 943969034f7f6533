"""A saved model answers exactly as the estimator that it was made from."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rulekit
from rulekit.data import from_frame
from rulekit.methods.table import seeded
from rulekit.model.fitting import saved_text
from tests.models.tables import EVERY_TASK, QUICK, new_patients, patients, patients_model

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")


@pytest.mark.parametrize(("method", "task"), EVERY_TASK)
def test_a_loaded_model_gives_the_estimators_answers(method, task, tmp_path):
    training, rows = from_frame(patients(task=task), task=task), new_patients()
    estimator = seeded(rulekit.make_method(method, task, **QUICK.get(method, {})), 0).fit(
        training.X, training.y
    )
    patients_model(method, task).save(tmp_path / "model.json")

    loaded = rulekit.load(tmp_path / "model.json")

    assert_array_equal(loaded.predict(rows), estimator.predict(rows))
    assert loaded.predict(rows).nunique() > 1
    if hasattr(estimator, "predict_proba"):
        shares = loaded.predict_proba(rows)
        assert list(shares.columns) == list(estimator.classes_)
        assert_allclose(shares, estimator.predict_proba(rows), rtol=0, atol=1e-12)
    saved = json.loads((tmp_path / "model.json").read_text("utf-8"))
    assert json.loads(saved_text(estimator, training)) == saved | {
        "calibration": None,
        "cutoffs": {},
        "choices": None,
        "digests": {"table": saved["digests"]["table"]},
    }


@pytest.mark.parametrize(("method", "task"), EVERY_TASK)
def test_explain_gives_the_answer_of_predict(method, task):
    model, rows = patients_model(method, task), new_patients()
    predictions = model.predict(rows)

    for row in (1, 11, 30):
        explanation = model.explain(rows, row)
        assert json.loads(explanation.to_json())["prediction"] == pytest.approx(
            predictions.iloc[row - 1]
        )
        assert str(explanation).startswith(f"Row {row}: outcome ")


@pytest.mark.parametrize(("method", "task"), EVERY_TASK)
@pytest.mark.filterwarnings("ignore")
def test_a_table_without_a_useful_column_still_gives_a_model(method, task):
    table = patients(rows=12).assign(x=1.0, outcome=[3] * 11 + [7])[["x", "outcome"]]

    model = rulekit.fit(table, method, task=task, keep=["x"])

    assert_allclose(model.predict(table), 3, atol=0 if task == "classification" else 0.5)
    assert "Row 1: outcome" in str(model.explain(table))


def test_parameters_survive_where_loading_fits_again(tmp_path):
    training, rows = from_frame(patients()), new_patients()
    rulekit.fit(patients(), "fnn", params={"k": 3, "m": 1.5}).save(tmp_path / "model.json")
    estimator = rulekit.make_method("fnn", k=3, m=1.5).fit(training.X, training.y)

    shares = rulekit.load(tmp_path / "model.json").predict_proba(rows)

    assert_array_equal(shares, estimator.predict_proba(rows))
    assert not np.allclose(shares, patients_model("fnn").predict_proba(rows))


def test_weights_reach_the_method_or_a_warning_says_that_they_do_not():
    table = patients().assign(w=lambda t: np.where(t["outcome"] == "Severe", 1000.0, 1.0))
    choices = {"target": "outcome", "weights": "w", "weights_are": "counts"}

    empty_row = new_patients().loc[[10]]

    assert patients_model("c45").predict(empty_row).item() != "Severe"
    assert rulekit.fit(table, "c45", **choices).predict(empty_row).item() == "Severe"
    with pytest.warns(match="fnn can't take weights"):
        rulekit.fit(table, "fnn", **choices | {"weights_are": "relative"})


def test_an_estimator_from_elsewhere_has_no_model_file():
    name, training = "sklearn.tree.DecisionTreeClassifier", from_frame(patients())

    with pytest.warns(UserWarning, match="its models are not kept"):
        assert saved_text(rulekit.make_method(name).fit(training.X, training.y), training) is None
