"""Whole weights are counts or exposures, and exposures buy neither rules nor names."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame
from rulekit.data.weights import as_counts, evident_meaning
from rulekit.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXPOSURES = pd.read_csv(Path(__file__).parent / "failing" / "exposure-weights.csv")
MONTHS = EXPOSURES.assign(exposure=EXPOSURES["exposure"] % 12 + 1)
SKEWED = EXPOSURES.assign(exposure=np.random.default_rng(0).lognormal(7, 1.5, 400).round() + 10)
DOSES = pd.DataFrame(
    [
        (dose, outcome, 45 if (outcome == "ill") == (dose > 5) else 5)
        for dose in range(1, 9)
        for outcome in ("well", "ill")
    ],
    columns=["dose", "outcome", "n"],
)


def expanded(table, column):
    return table.loc[table.index.repeat(table[column])].drop(columns=column)


@pytest.mark.parametrize("method", ["scorecard", "rule-list"])
@pytest.mark.parametrize(
    ("table", "stated"), [(EXPOSURES, None), (SKEWED, None), (MONTHS, "relative")]
)
def test_exposures_on_noise_give_no_rule_and_no_name(method, table, stated):
    model = rulekit.fit(table, method, weights="exposure", weights_are=stated)

    assert not len(model.rules)
    assert not any(job in model.fitted.file.text() for job in ("bishop", "astronaut", "senator"))
    assert model.fitted.file.profile.size < len(table)


@pytest.mark.parametrize("method", ["scorecard", "c45", "ripper"])
def test_an_estimator_takes_exposures_as_ratios(method):
    X, y, weights = EXPOSURES[["a", "b", "job"]], EXPOSURES["bad"], EXPOSURES["exposure"]
    seed = {"random_state": 0} if method == "ripper" else {}

    fits = (rulekit.make_method(method, **seed).fit(X, y, w) for w in (weights, weights / 2**20))

    assert len({str(fit.rules_) for fit in fits}) == 1


@pytest.mark.parametrize("method", ["scorecard", "rule-list", "c45"])
def test_a_frequency_table_acts_as_its_expanded_table(method):
    counted = rulekit.fit(DOSES, method, target="outcome", weights="n")
    plain = rulekit.fit(expanded(DOSES, "n"), method, target="outcome", independent_rows=True)

    assert len(counted.rules) and str(counted.rules) == str(plain.rules)
    assert counted.fitted.file.profile.columns["dose"].cuts == (
        plain.fitted.file.profile.columns["dose"].cuts
    )


def test_where_the_table_cannot_tell_it_asks(cli, tmp_path):
    MONTHS.to_csv(tmp_path / "t.csv", index=False)

    for command in ("fit", "compare"):
        done = cli(command, tmp_path / "t.csv", "--weights", "exposure", "--out", tmp_path / "m")
        assert done.status == 2 and "--weights-are counts" in done.err
        assert done.err.count("\n") == 1


def test_an_estimator_asks_about_large_weights_and_can_be_told():
    X, y, weights = EXPOSURES[["a"]][:50], EXPOSURES["bad"][:50], EXPOSURES["exposure"][:50]

    with pytest.raises(InputError, match="as_counts"):
        rulekit.make_method("scorecard").fit(X, y, weights)
    with as_counts():
        assert rulekit.make_method("scorecard").fit(X, y, weights).rules_.base.rows == weights.sum()


def test_validation_takes_weights_as_training_did_and_else_asks():
    def width(model, **more):
        found = json.loads(model.validate(MONTHS, **more).to_json())
        accuracy = found["models"][0]["overall"]["accuracy"]
        return accuracy["high"] - accuracy["low"]

    weighted = rulekit.fit(MONTHS, weights="exposure", weights_are="relative")
    plain = rulekit.fit(MONTHS, ignore="exposure")

    assert (
        width(weighted) > width(plain) > 2 * width(plain, weights="exposure", weights_are="counts")
    )
    with pytest.raises(InputError, match="--weights-are"):
        width(plain, weights="exposure")


def test_counts_stay_counts_in_the_folds_of_a_run(no_workers, tmp_path):
    DOSES.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "c.yaml").write_text(
        "{datasets: [{path: t.csv, weights: n}], methods: [scorecard], cv: {folds: 2}}"
    )

    assert set(rulekit.run(tmp_path / "c.yaml", tmp_path / "out").folds["status"]) == {"ok"}


def test_fractions_are_no_counts():
    with pytest.raises(InputError, match="holds fractions"):
        from_frame(DOSES.assign(n=DOSES["n"] / 2), weights="n", weights_are="counts")


def test_no_fold_of_relative_weights_looks_like_counts():
    table = EXPOSURES.astype({"exposure": float})
    table.loc[0, "exposure"] = 700.5

    data = from_frame(table, weights="exposure")

    assert (data.weights[1:] % 1).any()
    assert data.given_weights.tolist() == table["exposure"].tolist()


@pytest.mark.parametrize(
    ("values", "weights", "meaning"),
    [
        (range(30), [1, 1, 1, 3, 1] * 6, "counts"),
        (range(30), [900] * 30, None),
        ([1, 2, 3] * 10, [1, 1, 1, 3, 1] * 6, None),
        ([1, 2, 3] * 40, [900, 50] * 60, "relative"),
    ],
)
def test_what_a_table_shows(values, weights, meaning):
    X, y = pd.DataFrame({"x": values}), np.arange(len(weights)) % 2

    assert evident_meaning(np.array(weights, dtype=float), X, y) == meaning


@pytest.mark.parametrize(("method", "steps"), [("lem2", ["mdlp"]), ("lem2", []), ("knn", [])])
def test_counts_reach_a_method_that_takes_no_weights(method, steps):
    model = rulekit.fit(DOSES, method, target="outcome", weights="n", steps=steps)

    copies = rulekit.fit(expanded(DOSES, "n"), method, target="outcome", steps=steps)
    assert model.predict_proba(DOSES).equals(copies.predict_proba(DOSES))


def test_counts_that_are_too_many_to_copy_are_refused():
    with pytest.raises(InputError, match="would add over 100,000 copies"):
        rulekit.fit(DOSES.assign(n=DOSES["n"] * 10**9), "knn", target="outcome", weights="n")
