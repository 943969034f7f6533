"""The query, run in the real engines, gives the answers of `predict`."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rulekit
from rulekit.rules import Feature, Interval, Reasoning, Rule, RuleSet
from rulekit.rules.sql.export import MOST_COLUMNS, rules_as_sql
from tests.models.tables import (
    BY_HAND,
    RULE_LEARNERS,
    RULE_TASKS,
    fitted,
    new_patients,
    patients,
    patients_model,
)
from tests.rules.databases import DIALECTS, every_dialect, in_database

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")

AWKWARD_NAMES = {"Opto(F99)_Q": 'se"lect; --', "body mass": "total", "ward": "Größe 'from' */"}
AWKWARD_CELLS = {
    "north": "O'Brien",
    "south": "07",
    "east": '"; DROP TABLE data; --',
    "Mild": "it's",
    "Severe": "007",
    "Fatal": "重い --",
}


def in_sqlite(query, rows, table="data"):
    return in_database("sqlite", query, rows, table)


def awkward(table):
    return table.replace(AWKWARD_CELLS).rename(columns=AWKWARD_NAMES)


@cache
def awkward_model(method, task):
    return fitted(awkward(patients(task=task)), method, task)


@every_dialect
@pytest.mark.parametrize(("method", "task"), RULE_TASKS)
def test_awkward_names_with_nulls_and_unseen_categories(method, task, dialect):
    model, rows = awkward_model(method, task), awkward(new_patients())
    classifies = task == "classification"
    query = model.rules_as("sql", table='new "rows"', dialect=dialect, proba=classifies)

    result = in_database(dialect, query, rows, 'new "rows"')

    assert result["prediction"].nunique() > 1
    if classifies:
        shares = model.predict_proba(rows).add_prefix("probability_")
        assert list(result.columns) == [*rows.columns, "prediction", *shares.columns]
        assert result["prediction"].tolist() == model.predict(rows).tolist()
        assert_allclose(result[shares.columns].astype(float), shares, atol=1e-7)
    else:
        assert_allclose(result["prediction"], model.predict(rows), atol=1e-9)


@every_dialect
@pytest.mark.parametrize("method", ["cbrbcs", "cbrbcs-refined"])
def test_degrees_too_small_for_a_double_are_zero(method, dialect):
    model = patients_model(method)
    rows = pd.DataFrame(
        {"Opto(F99)_Q": np.geomspace(5, 2000, 600), "body mass": 70.0, "ward": "east"}
    )

    result = in_database(dialect, model.rules_as("sql", dialect=dialect, proba=True), rows)

    assert_allclose(result.iloc[:, 4:].astype(float), model.predict_proba(rows), atol=1e-7)


@every_dialect
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["c45", "cbrbcs-refined", *BY_HAND])
@pytest.mark.filterwarnings("ignore:The probabilities of")
def test_a_cost_decides_alike(method, classes, dialect):
    model, rows = costly_model(method, classes), new_patients(200)

    result = in_database(dialect, model.rules_as("sql", dialect=dialect), rows)

    assert result["prediction"].tolist() == model.predict(rows).tolist()
    assert (result["prediction"] != model.predict_proba(rows).idxmax(axis=1)).any()


@cache
def costly_model(method, classes):
    table = patients(rows=300).replace({"Mild": "Severe"} if classes == 2 else {})
    return rulekit.fit(table, method, positive="Fatal", miss_cost=9)


@pytest.mark.parametrize(
    ("method", "dialect"),
    [*((method, "sqlite") for method in RULE_LEARNERS), *(("c45", name) for name in DIALECTS[1:])],
)
def test_a_table_imported_as_text_gives_the_same_answers(method, dialect):
    model, rows = patients_model(method), new_patients()
    spellings = np.resize(["", " ", "?", "NA", "n/a", "#DIV/0!"], (len(rows), 1))
    text = rows.map(lambda cell: f" {cell} ".title()).mask(rows.isna(), spellings.repeat(3, axis=1))

    with warnings.catch_warnings(action="error"):
        result = in_database(dialect, model.rules_as("sql", dialect=dialect), text)

    assert result["prediction"].tolist() == model.predict(rows).tolist()


@every_dialect
def test_a_missing_value_spelled_as_a_number(dialect):
    model, rows = rulekit.fit(patients(), "c45", missing=[-999]), new_patients()
    coded = rows.fillna({"body mass": -999, "ward": "-999"})

    result = in_database(dialect, model.rules_as("sql", dialect=dialect), coded)

    assert result["prediction"].tolist() == model.predict(rows).tolist()


@every_dialect
def test_categories_that_the_database_holds_as_numbers(dialect):
    rows = pd.DataFrame({"code": [1.0, 2.0, 3.0] * 20, "flag": [True, False] * 30})
    labels = np.where(rows["flag"] ^ (rows["code"] == 2), "a", "b")
    query = rulekit.fit(rows.assign(y=labels), "lem2", nominal=["code"]).rules_as(
        "sql", dialect=dialect
    )

    assert in_database(dialect, query, rows)["prediction"].tolist() == labels.tolist()


@every_dialect
@pytest.mark.filterwarnings("ignore")
def test_a_model_without_rules(dialect):
    rows = pd.DataFrame({"x": [1.0] * 4})
    query = rulekit.fit(rows.assign(y=list("abbb")), "c45").rules_as(
        "sql", dialect=dialect, proba=True
    )

    assert in_database(dialect, query, rows).iloc[0].tolist() == [1, "b", 0.25, 0.75]


def saved_as(tmp_path, header, cells):
    """A file whose one feature decides the class, and its model."""
    table = pd.DataFrame({header: cells * 5, "y": (["low"] * 4 + ["high"] * 5) * 5})
    table.to_csv(tmp_path / "table.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        rulekit.fit(tmp_path / "table.csv", "c45").save(tmp_path / "model.json")
    return table


@pytest.mark.parametrize("spelling", ["{}0%", "${}", "{},200.5", "{},5", "{}\u2009000", "\u2212{}"])
def test_numbers_that_sql_cannot_read_are_named_twice(spelling, cli, tmp_path):
    saved_as(tmp_path, "rate", [spelling.format(n) for n in range(1, 10)])

    done = cli("rules", tmp_path / "model.json", "--format", "sql")

    assert "Column 'rate' must hold plain numbers" in done.err
    assert "-- Column 'rate' must hold plain numbers" in done.out


@every_dialect
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("body\nmass", list("123456789")),
        ("body  mass ", list("123456789")),
        ("kind", ["yes", "Yes", "YES.", " yes ", "no  way", "No way", "no way", "Ähm", "ähm"]),
    ],
)
def test_names_and_labels_as_the_file_spelt_them(header, cells, dialect, cli, tmp_path):
    table = saved_as(tmp_path, header, cells)

    query = cli("rules", tmp_path / "model.json", "--format", "sql", "--dialect", dialect).out

    assert in_database(dialect, query, table)["prediction"].tolist() == table["y"].tolist()


@pytest.mark.parametrize("method", BY_HAND)
def test_a_card_or_a_list_is_a_short_query(method):
    query = patients_model(method).rules_as("sql", dialect="duckdb")

    assert query.count("\n") < 200
    assert "EXP(" not in query


def test_an_absent_column_is_an_error_and_not_a_string():
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        in_sqlite(patients_model("c45").rules_as("sql"), new_patients().drop(columns="body mass"))


def steps(count):
    """Rule n holds for x = n alone, and the classes alternate."""
    shares = [(1.0, 0.0), (0.0, 1.0)]
    rules = tuple(Rule(((Interval("x", n - 1, n),),), shares[n % 2]) for n in range(count))
    return RuleSet("y", ("even", "odd"), (0.5, 0.5), (Feature("x"),), rules, Reasoning())


@pytest.mark.parametrize("combination", ["sum", "winner", "pignistic"])
def test_a_model_at_the_size_limit_runs(combination):
    rules = replace(steps(MOST_COLUMNS), reasoning=Reasoning(combination=combination))

    result = in_sqlite(rules_as_sql(rules), pd.DataFrame({"x": [1, 2, MOST_COLUMNS - 1]}))

    assert result["prediction"].tolist() == ["odd", "even", "odd"]


def test_a_model_past_the_size_limit_is_refused():
    with pytest.raises(rulekit.InputError, match=r"1,901 rules.*takes 1,900; use `rulekit predict"):
        rules_as_sql(steps(MOST_COLUMNS + 1))


def test_columns_that_differ_only_in_case_are_refused():
    rules = replace(steps(2), features=(Feature("x"), Feature("X")))

    with pytest.raises(rulekit.InputError, match="can't tell column 'x' from 'X'"):
        rules_as_sql(rules)
