"""In a run, a cost acts on probabilities that were calibrated within each training fold."""

import numpy as np
import pytest

import rulekit
from rulekit.experiment.jobs import job
from tests.models.test_calibration import risks

pytestmark = pytest.mark.usefixtures("no_workers")


def config(*methods, more="miss_cost: 2"):
    risks(rows=450).to_csv("risks.csv", index=False)
    return f"{{datasets: [risks.csv], cv: {{folds: 3}}, methods: [{', '.join(methods)}], {more}}}"


def test_every_kind_of_entrant_costs_less_than_flagging_all_or_none(run, table):
    outside = "{method: sklearn.linear_model.LogisticRegression, params: {class_weight: {bad: 50}}}"
    tuned = "{method: frnn-owa, name: tuned, tune: {k: [1, 30]}}"

    done = run(config("frnn-frs", outside, tuned))

    share = (risks(rows=450)["y"] == "bad").mean()
    costs = table("cost").set_index("dataset").iloc[0]
    assert done.status == 0 and (costs < 0.8 * min(2 * share, 1 - share)).all()
    assert set(table("tuning")["value"]) == {30}


def test_a_sweep_from_one_fit_is_calibrated_as_separate_fits_are(run, table):
    swept = "{method: frnn-owa, name: swept, sweep: {k: [3, 30]}}"
    each = [f"{{method: frnn-owa, name: k{k}, params: {{k: {k}}}}}" for k in (3, 30)]

    run(config(swept, *each))

    separate = table("log_loss")[["k3", "k30"]].iloc[0].tolist()
    assert table("sweeps")["log_loss"].tolist() == pytest.approx(separate, abs=1e-4)


def test_a_kept_model_has_the_calibration_that_was_scored(run, table):
    run(config("c45", more="miss_cost: 2, keep: [models, predictions]"))

    model = rulekit.load("results/mine/models/risks/c45/repeat0-fold0.json")
    scored = rulekit.Results("results/mine").predictions("risks").query("fold == 0")
    rows = risks(rows=450).iloc[scored["row"] - 1]
    assert model.fitted.file.calibration is not None
    np.testing.assert_allclose(model.predict_proba(rows)["bad"], scored["p(bad)"], 1e-4)


def test_a_run_without_a_decision_makes_no_inner_fit(run, monkeypatch):
    monkeypatch.setattr(job, "inner_fits", None)

    assert run(config("frnn-frs", more="positive: bad")).status == 0


def test_a_setting_that_fails_on_inner_folds_is_scored_with_a_notice(run):
    many = "{method: sklearn.neighbors.KNeighborsClassifier, params: {n_neighbors: 250}}"

    done = run(config(many))

    assert done.status == 0 and "nothing to calibrate on" in done.err
