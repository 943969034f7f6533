"""The headline of a validation says what its figures show, and no more."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.methods.cards.tables import customers, default_model


def card(kind="two"):
    return default_model("scorecard", kind)


def fresh(kind="two", rows=1500):
    return customers(kind, seed=7, rows=rows)


def headline(validation):
    return validation.text(width=500).splitlines()[1].strip()


def content(validation):
    return json.loads(validation.to_json())["models"][0]


def tripod(validation):
    section = validation.html.partition('id="tripod"')[2]
    rows = re.findall(r"</th><td.*?>(.*?)</td><td.*?>(.*?)</td>", section)
    return {about.split(",")[0] for about, here in rows if here == "<b>covered</b>"}


@pytest.mark.parametrize(("method", "kind"), [("scorecard", "number"), ("cart", "two")])
def test_a_model_that_does_no_better_than_guessing_is_flagged(method, kind):
    table = fresh(kind)
    predictions = default_model(method, kind).predict(table)
    reversed_outcomes = table["outcome"].to_numpy()[predictions.argsort().to_numpy()[::-1]]
    table = table.iloc[predictions.argsort()].assign(outcome=reversed_outcomes)

    found = default_model(method, kind).validate(table)

    assert found.flagged and "no better than guessing" in headline(found)


def test_a_negative_r2_in_few_rows_is_not_passed_over():
    table = fresh("number", rows=20)
    table["outcome"] = table["outcome"].to_numpy()[::-1]

    assert "no better than guessing" in headline(default_model("cart", "number").validate(table))


def test_groups_whose_errors_cancel_out_are_flagged():
    table = fresh().assign(site=lambda t: np.where(t["outcome"] == "leaves", "north", "south"))

    found = card().validate(table, by="site")

    assert found.flagged and not card().validate(table).flagged
    assert headline(found) == "Flagged: the model is not calibrated within groups of site."


@pytest.mark.parametrize("change", ["outcome", "tenure"])
@pytest.mark.parametrize(("later_rows", "stays_flagged"), [(1, True), (15, True), (600, False)])
def test_only_a_period_that_can_be_judged_clears_the_flag_before_it(
    change, later_rows, stays_flagged
):
    years = np.repeat([2020, 2021, 2022], [4000, 60, later_rows])
    table = fresh(rows=len(years)).assign(year=years)
    if change == "tenure":
        table = table.drop(columns="outcome")
    table.loc[years == 2021, change] = {"outcome": "leaves", "tenure": 70}[change]

    found = card().validate(table, period="year")

    assert found.flagged == stays_flagged
    assert headline(found).startswith("Flagged" if stays_flagged else "Note")


def test_the_check_fails_even_if_nobody_reads_the_output(tmp_path):
    card().save(tmp_path / "m.json")
    fresh().assign(tenure=1).to_csv(tmp_path / "new.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    files = [tmp_path / "m.json", tmp_path / "new.csv"]

    command = [sys.executable, "-m", "rulekit", "validate", *files, "--json", "--check"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)

    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("events", [1, 3])
def test_few_events_give_no_interval_and_no_winner(events):
    table = fresh()
    stays, leaves = (table[table["outcome"] == name] for name in ("stays", "leaves"))
    table = pd.concat([stays[:60], leaves[:events]])

    found = card().validate(table, against=default_model("cart", "two"))

    overall = content(found)["overall"]
    assert [overall[name]["low"] for name in ("auc", "gini")] == [None, None]
    assert json.loads(found.to_json())["differences"][0]["auc"] is None
    assert "model and other can't be compared" in str(found)
    assert "discrimination" not in tripod(found)


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("2024-01-01T00:00:00+01:00", "2024-01-31T23:30:00-05:00"),
        ("2024-01-01 00:00:00.250+0530", "20240131T233000-0500"),
        ("1 Jan 2024 12:10 am +01:00", "31/01/2024 23:30 -05"),
        (pd.Timestamp("2024-01-01", tz="Asia/Tokyo"), pd.Timestamp("2024-01-31", tz="Asia/Tokyo")),
    ],
)
def test_a_period_follows_the_time_as_written(first, last):
    table = fresh(rows=100).assign(at=[first, last] * 50)

    assert list(content(card().validate(table, period="at:month"))["periods"]) == ["2024-01"]


def censored(table):
    """Half of those who stay have not been followed long enough to know it."""
    unknown = (table["outcome"] == "stays") & (np.arange(len(table)) % 2 == 0)
    return table.assign(outcome=table["outcome"].mask(unknown))


def test_censoring_is_not_blamed_on_the_model():
    table = censored(fresh()).assign(site=np.repeat(["north", "south"], 750))

    found = card().validate(table, by="site")

    assert card().validate(table.dropna(subset="outcome")).flagged
    assert not found.flagged and headline(found).startswith("These rows can't tell")
    assert "too low" not in str(found) and "discrimination" not in tripod(found)


def test_a_fault_that_no_missing_outcome_could_explain_stays_flagged():
    table = fresh()
    table.loc[:900, "outcome"] = "leaves"

    assert headline(card().validate(censored(table))).startswith("Flagged: the model is not cal")


def test_the_checklist_covers_what_the_page_shows_and_never_fairness():
    table = fresh().assign(site=np.resize(["north", "south"], 1500), everyone="x")

    by_site, by_nothing = (tripod(card().validate(table, by=name)) for name in ("site", "everyone"))

    assert by_site - by_nothing == {"performance in groups"}
    assert "discrimination" in by_site and "fairness" not in by_site
