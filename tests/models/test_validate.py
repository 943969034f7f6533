"""`rulekit validate`, and what `predict` notices by itself."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rulekit
from tests.browser import opened
from tests.methods.cards.tables import customers, default_model, fitted

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    default_model("scorecard", "two").save("m.json")


def later(kind="two"):
    """Three years of rows from the same source."""
    table = customers(kind, seed=7, rows=1500)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index * 0.73, "D").floor("D")
    return table.assign(day=days.strftime("%d/%m/%Y"), sex=np.resize(["f", "M", "m", "F"], 1500))


def in_the_last_year_all_leave():
    table = later()
    return table.assign(outcome=table["outcome"].mask(table["day"].str.endswith("2022"), "leaves"))


def validated(cli, table, *flags):
    table.to_csv("new.csv", index=False)
    done = cli("validate", "m.json", "new.csv", "--json", "--check", *flags)
    return done.status, json.loads(done.out)["models"][0]


def test_rows_from_the_same_source_pass_and_each_part_has_its_own_figures(cli):
    table = later()
    status, found = validated(cli, table, "--by", "SEX", "--period", "day:year")

    risks = default_model("scorecard", "two").predict_proba(table)["leaves"]
    leaves, women = table["outcome"] == "leaves", table["sex"].str.lower() == "f"
    assert status == 0 and list(found["periods"]) == ["2020", "2021", "2022"]
    assert found["overall"]["auc"]["value"] == pytest.approx(roc_auc_score(leaves, risks))
    (of_women,) = (group for name, group in found["by"]["SEX"].items() if name.lower() == "f")
    assert of_women["flagged_rate"]["value"] == pytest.approx((risks[women] > 0.5).mean())
    assert of_women["miss_rate"]["value"] == pytest.approx((risks[women & leaves] <= 0.5).mean())
    first = table["day"].str.endswith("2020")
    assert found["periods"]["2020"]["rate"]["value"] == pytest.approx(leaves[first].mean())


def test_a_change_in_the_outcome_is_flagged_in_its_period(cli):
    status, found = validated(cli, in_the_last_year_all_leave(), "--period", "day:year")

    assert status == 1 and not found["drift"]["prediction"]["flagged"]
    assert [period["miscalibrated"] for period in found["periods"].values()] == [False, False, True]
    assert found["periods"]["2022"]["auc"] is None


def test_drift_needs_no_outcomes_and_names_what_moved_the_score(cli):
    model, table = default_model("scorecard", "two"), later().drop(columns="outcome")
    broken = table.assign(tenure=table["tenure"] / 12)

    status, found = validated(cli, broken)

    columns = found["drift"]["columns"]
    assert status == 1 and found["overall"]["rows_without_outcome"] == 1500
    assert [name for name, drift in columns.items() if drift["flagged"]] == ["tenure"]
    with pytest.warns(UserWarning, match="far from those"):
        now, then = (
            model.predict(table, points=True)["points_tenure"] for table in (broken, customers())
        )
    assert columns["tenure"]["moved_score"] == pytest.approx(now.mean() - then.mean())


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("tenure", lambda x: x * np.nan, "in tenure, 100% are empty"),
        ("tenure", lambda x: x / 12, r"in tenure, 100% are under \d\b"),
        ("senior", lambda x: x * 100, r"in senior, \d+% are \d or more, against 0% in training"),
    ],
)
def test_predict_notices_a_broken_column(column, change, words):
    table = later().head(100)

    with pytest.warns(UserWarning, match=words):
        default_model("scorecard", "two").predict(table.assign(**{column: change(table[column])}))


@pytest.mark.parametrize("size", [1, 10, 300])
def test_predict_is_silent_on_fresh_rows(size):
    model, rows = default_model("scorecard", "two"), customers(seed=9, rows=40 * size + 3)[3:]

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for start in range(0, len(rows), size):
            model.predict(rows[start : start + size])

    assert sum("far from" in str(warning.message) for warning in caught) <= 2


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("scorecard", "three"),
        ("scorecard", "price"),
        ("svm", "two"),
        ("knn", "number"),
        ("lem2", "two"),
    ],
)
def test_any_model_is_validated_beside_another(method, kind):
    model, table = default_model(method, kind), later(kind)

    found = model.validate(
        table, against=default_model("cart", kind), by="sex", period="day:quarter"
    )

    figures = found.overall.query("model == 'model'").set_index("figure")["value"]
    name = "accuracy" if "accuracy" in figures else "rmse"
    other = default_model("cart", kind).evaluate(table).scores[name]
    assert figures[name] == pytest.approx(model.evaluate(table).scores[name])
    assert found.differences.set_index("figure")["value"][name] == pytest.approx(
        figures[name] - other
    )
    assert len(found.periods) == 24 and len(found.by) == 4 and not found.drift["flagged"].any()
    assert "Side by side" in str(found) and "TRIPOD+AI" in found.html
    json.loads(found.to_json())


def test_weights_and_rows_without_an_outcome_are_counted():
    table = later().assign(w=np.resize([0.5, 2.5, 1], 1500))
    table.loc[:299, "outcome"] = None
    model = default_model("scorecard", "two")

    found = model.validate(table, weights="w")

    known = table[300:]
    risks = model.predict_proba(known)["leaves"]
    auc = roc_auc_score(known["outcome"] == "leaves", risks, sample_weight=known["w"])
    assert found.overall.set_index("figure")["value"]["auc"] == pytest.approx(auc)
    assert "300 of the 1,500 rows (20%) have no outcome" in " ".join(str(found).split())


def test_the_training_rows_are_known_for_what_they_are():
    assert "rows that the model learnt from" in str(
        default_model("scorecard", "two").validate(customers())
    )


def test_an_older_model_says_that_it_has_no_training_shares():
    content = json.loads(Path("m.json").read_text())
    del content["profile"]
    Path("m.json").write_text(json.dumps(content))

    assert "no training shares" in str(rulekit.load("m.json").validate(later()))


def test_the_page_tells_it_plainly_and_holds_no_row(cli):
    table = in_the_last_year_all_leave().assign(tenure=lambda t: t["tenure"] + 30)
    table.loc[0, "sex"], table.loc[1:20, "sex"] = "Only Person", "<script>alert(1)</script>"
    table.to_csv("new.csv", index=False)

    cli("validate", "m.json", "new.csv", "--by", "sex", "--period", "day", "--out", "page.html")

    with opened(Path("page.html").resolve(), pictures=5) as page:
        text = page.locator("body").inner_text()
    assert "Flagged: the model is not calibrated" in text and "<script>alert(1)</script> †" in text
    assert "Only Person" not in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("m.json", "then a table"),
        ("m.json new.csv --by sx", "did you mean 'sex'"),
        ("m.json new.csv --by noise", "a column of bands"),
        ("m.json new.csv --period day:week", "no period 'week'"),
        ("m.json new.csv --period sex", "is no date"),
        ("m.json one.csv", "one class"),
        ("m.json few.csv", "no column 'tenure'"),
        ("m.json three.json new.csv", "different things"),
        ("m.json new.csv --out new.csv", "overwrite"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, cli):
    table = later()
    table.to_csv("new.csv", index=False)
    table.query("outcome == 'stays'").to_csv("one.csv", index=False)
    table.drop(columns="tenure").to_csv("few.csv", index=False)
    fitted("c45", "three", customers("three", rows=60)).save("three.json")

    done = cli("validate", *arguments.split())

    assert done.status == 2 and words in done.err and done.err.count("\n") == 1
