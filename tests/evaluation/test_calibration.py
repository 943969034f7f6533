"""The calibration's fit, and the inner folds that it is fitted on."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import rulekit
from rulekit.data import Dataset
from rulekit.evaluation import calibration
from rulekit.evaluation.calibration import calibration_of, held_out_fit, inner_fits
from rulekit.evaluation.predictions import Predictions


def held(outcomes, probabilities, weights=None):
    weights = np.ones(len(outcomes)) if weights is None else weights
    classes = tuple("abcdef"[: probabilities.shape[1]])
    return Predictions(outcomes, probabilities.argmax(axis=1), weights, classes, probabilities)


def test_for_two_classes_it_is_a_logistic_regression_on_the_log_odds():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 0.05, 4000)
    y = (rng.random(4000) < expit(30 * odds - 1)).astype(int)
    timid, weights = softmax(np.c_[np.zeros(4000), odds], axis=1), rng.uniform(0.2, 2, 4000)

    found = calibration_of(held(y, timid, weights)).apply(timid)

    peer = LogisticRegression(C=1e9, tol=1e-8).fit(odds[:, None], y, weights)
    assert found == pytest.approx(peer.predict_proba(odds[:, None]), abs=0.003)


def test_for_more_it_undoes_a_temperature_and_a_shift_of_the_classes():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(8000, 4))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    bent = softmax(2 * scores + [1, 0, 0, -1], axis=1)

    found = calibration_of(held(y, bent)).apply(bent)

    assert np.abs(found - softmax(scores, axis=1)).mean() < 0.01


@pytest.mark.parametrize(("right", "expected"), [(80, 0.8), (100, 101 / 102), (20, 0.5)])
def test_votes_of_0_and_1_become_the_rates_that_they_bear_out(right, expected):
    said = np.repeat([0, 1], 100)
    y = np.where(np.arange(200) % 100 < right, said, 1 - said)

    found = calibration_of(held(y, np.eye(2)[said]))

    assert found.apply(np.eye(2))[1, 1] == pytest.approx(expected, abs=0.007) and found.slope > 0


def table(rows=90, **roles):
    X = pd.DataFrame({"x": np.arange(float(rows))})
    return Dataset("t", X, pd.Series(np.resize(list("aab"), rows), dtype="category"), **roles)


def parts(dataset, **options):
    fits = inner_fits(
        dataset,
        lambda rows: SimpleNamespace(rows=rows),
        lambda *_: [],
        0,
        **options,
    )
    return [(fit.estimator.rows, fit.unseen) for fit in fits]


def test_inner_folds_keep_groups_together():
    found = parts(table(groups=np.arange(90) // 9))

    assert len(found) == 3 and all(set(a.groups).isdisjoint(b.groups) for a, b in found)


def test_inner_folds_test_only_later_rows():
    found = parts(table(times=np.arange(90.0)))

    assert len(found) == 3 and all(a.times.max() < b.times.min() for a, b in found)


def test_relative_weights_stay_with_their_rows_and_no_row_is_on_both_sides():
    for learnt, unseen in parts(table(weights=np.arange(90) / 7)):
        assert unseen.weights == pytest.approx(unseen.X["x"] / 7) and unseen.weights.all()
        assert set(learnt.X["x"]).isdisjoint(unseen.X["x"])


def test_the_rows_spent_are_capped_and_keep_the_classes_shares(monkeypatch):
    monkeypatch.setattr(calibration, "MOST_ROWS", 45)

    for dataset in (table(900), table(weights=np.full(90, 1e9))):
        unseen = pd.concat([rows.y for _, rows in parts(dataset)])
        assert unseen.value_counts().to_dict() == {"a": 30, "b": 15}


@pytest.mark.parametrize("roles", [{"groups": np.zeros(90, int)}, {"times": np.zeros(90)}])
def test_rows_that_allow_no_folds_give_no_fits(roles):
    assert parts(table(**roles)) == []


def test_a_neighbour_method_learns_from_all_rows_and_is_asked_about_a_few(monkeypatch):
    monkeypatch.setattr(calibration, "MOST_ROWS", 45)

    found = parts(table(900), learn_from_all=True)

    assert [(len(learnt.y), len(unseen.y)) for learnt, unseen in found] == [(600, 15)] * 3


def constant_fit(risk, positives):
    return held((np.arange(100) < positives).astype(int), np.tile([1 - risk, risk], (100, 1)))


def test_differences_between_the_inner_fits_base_rates_give_no_slope():
    folds = Predictions.of_folds([constant_fit(0.020, 4), constant_fit(0.021, 12)])

    found = calibration_of(folds).apply(np.array([[0.92, 0.08]]))

    assert found[0, 1] == pytest.approx(0.08, abs=0.01)


def test_a_slope_that_the_final_fit_does_not_bear_out_is_not_extrapolated():
    inner = [constant_fit(0.020, 4), constant_fit(0.021, 12)]
    outcomes = np.concatenate([part.outcomes for part in inner])
    one_fold = held(outcomes, np.vstack([part.probabilities for part in inner]))
    final = constant_fit(0.08, 8)

    unchecked = held_out_fit(one_fold, calibrate=True).calibrated(final.probabilities)
    checked = held_out_fit(one_fold, calibrate=True, final=final).calibrated(final.probabilities)

    assert unchecked[0, 1] > 0.9 and checked[0, 1] == pytest.approx(0.08, abs=0.01)


@pytest.mark.parametrize("method", ["c45", "frnn-frs"])
@pytest.mark.parametrize("start", [110, 160, 260])
def test_a_class_that_starts_late_keeps_a_mean_risk_near_its_rate(method, start):
    rng, day = np.random.default_rng(3), np.arange(300)
    x = rng.normal(size=300)
    is_ill = (x + rng.normal(0, 0.7, 300) > 0.7) & (day > start)
    rows = pd.DataFrame({"x": x, "day": day, "y": np.where(is_ill, "yes", "no")})

    model = rulekit.fit(rows, method, target="y", time="day", miss_cost=3)

    assert model.predict_proba(rows)["yes"].mean() == pytest.approx(is_ill.mean(), rel=0.25)
