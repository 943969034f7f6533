"""A validator's figures, against statsmodels' and dcurves' values, a bootstrap and the formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rulekit.evaluation import validation
from rulekit.evaluation.intervals import Sample, shift
from rulekit.evaluation.predictions import Predictions

TABLE = pd.read_csv(Path(__file__).parents[1] / "oracles" / "validation.csv")
ONES = np.ones(len(TABLE))
WITH_INTERVALS = ["auc", "brier", "calibration_slope", "calibration_intercept"]


def held(column="risk_a", weights=ONES):
    risk = TABLE[column].to_numpy()
    answers = TABLE["outcome"].to_numpy(), (risk >= 0.5) * 1, weights
    return Predictions(*answers, ("no", "yes"), np.c_[1 - risk, risk])


def figures(rows, counts=True, groups=None):
    return validation.figures(rows, Sample(rows.weights, counts, groups), "yes", None)


def value_and_error(figure):
    return {"value": figure["value"], "se": (figure["high"] - figure["value"]) / 1.959964}


def test_the_figures_are_the_oracles(oracle):
    found, wanted, sample = figures(held()), oracle("validation"), Sample(ONES)
    paired = validation.differences(held(), held("risk_b"), sample, "yes")["auc"]
    curve = validation.curves_of(held(), sample, "yes")["decision_curve"]

    for name in ("auc", "calibration_slope", "calibration_intercept"):
        assert value_and_error(found[name]) == pytest.approx(wanted[name], abs=1e-6)
    for name in ("ks", "brier", "observed_over_expected"):
        assert found[name]["value"] == pytest.approx(wanted[name], abs=1e-6)
    assert value_and_error(paired) == pytest.approx(wanted["auc_minus_risk_b"], abs=1e-6)
    benefits = {str(point["threshold"]): point["net_benefit"] for point in curve}
    assert {t: benefits[t] for t in wanted["net_benefit"]} == pytest.approx(
        wanted["net_benefit"], abs=1e-6
    )
    events = TABLE["outcome"].sum()
    jeffreys = stats.beta(events + 0.5, len(TABLE) - events + 0.5).interval(0.95)
    assert (found["rate"]["low"], found["rate"]["high"]) == pytest.approx(jeffreys)


def test_whole_weights_are_copies_of_their_rows():
    copies = np.random.default_rng(0).integers(1, 4, len(TABLE))

    weighted = figures(held(weights=1.0 * copies))
    repeated = figures(held().at(np.repeat(np.arange(len(TABLE)), copies)))

    for name in (*WITH_INTERVALS, "observed_over_expected", "miss_rate"):
        assert weighted[name] == pytest.approx(repeated[name])


def test_with_other_weights_the_intervals_are_those_of_a_bootstrap():
    rng = np.random.default_rng(0)
    rows = held(weights=rng.lognormal(0, 0.7, len(TABLE)))

    found = figures(rows, counts=False)

    drawn = [figures(rows.at(rng.integers(0, len(rows), len(rows))), False) for _ in range(200)]
    for name in WITH_INTERVALS:
        spread = np.std([own[name]["value"] for own in drawn])
        assert value_and_error(found[name])["se"] == pytest.approx(spread, rel=0.2)


def test_copies_within_a_group_add_no_precision():
    places = np.repeat(np.arange(len(TABLE)), 9)

    grouped, plain = figures(held().at(places), groups=places), figures(held())

    for name in ("auc", "rate", "brier"):
        assert value_and_error(grouped[name]) == pytest.approx(
            value_and_error(plain[name]), rel=0.01
        )


def test_a_figure_that_is_undefined_has_its_reason():
    found = figures(held().at(TABLE["outcome"].to_numpy() == 0))

    assert found["auc"] is None and found["undefined"]["auc"] == "all rows are of one class"
    assert found["too_small"] and found["miscalibrated"]


def test_the_psi_gives_a_band_without_rows_half_a_row():
    found = shift(np.array([0.5, 0.5, 0, 0]), 1000, np.array([0.2, 0.6, 0.2, 0]), 100)

    wanted = -0.3 * np.log(0.2 / 0.5) + 0.1 * np.log(0.6 / 0.5) + 0.1995 * np.log(0.2 / 0.0005)
    assert found.psi == pytest.approx(wanted) and found.passes(0.1, 10)
    assert not shift(np.array([0.5, 0.5]), 1000, np.array([0.2, 0.8]), 5).passes(0.1, 1)
