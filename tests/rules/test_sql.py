"""The query, run in SQLite, gives the answers of `predict`."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rulekit
from rulekit.rules import Feature, Interval, Reasoning, Rule, RuleSet
from rulekit.rules.sql.export import MOST_COLUMNS, rules_as_sql
from tests.models.tables import RULE_LEARNERS, new_patients, patients, patients_model

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")

AWKWARD_NAMES = {"Opto(F99)_Q": 'se"lect; --', "body mass": "x1", "ward": "Größe 'from' */"}
AWKWARD_CELLS = {
    "north": "O'Brien",
    "south": "07",
    "east": '"; DROP TABLE data; --',
    "Mild": "it's",
    "Severe": "007",
    "Fatal": "重い --",
}


def in_sqlite(query, rows, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


def awkward(table):
    return table.replace(AWKWARD_CELLS).rename(columns=AWKWARD_NAMES)


@pytest.mark.parametrize("method", RULE_LEARNERS)
def test_awkward_names_and_labels_with_empty_cells_and_unseen_categories(method):
    model, rows = rulekit.fit(awkward(patients()), method), awkward(new_patients())

    result = in_sqlite(model.rules_as("sql", table='new "rows"'), rows, 'new "rows"')

    assert list(result.columns) == [*rows.columns, "prediction"]
    assert result["prediction"].tolist() == model.predict(rows).tolist()
    assert result["prediction"].nunique() > 1


@pytest.mark.parametrize("method", RULE_LEARNERS)
def test_a_table_imported_as_text_gives_the_same_answers(method):
    model, rows = patients_model(method), new_patients()
    spellings = np.resize(["", " ", "?", "NA", "n/a", "#DIV/0!"], (len(rows), 1))
    text = rows.map(lambda cell: f" {cell} ".title()).mask(rows.isna(), spellings.repeat(3, axis=1))

    result = in_sqlite(model.rules_as("sql"), text)

    assert result["prediction"].tolist() == model.predict(rows).tolist()


def test_forecasts():
    model, rows = patients_model("effective-restrictions", "regression"), new_patients()

    assert_allclose(in_sqlite(model.rules_as("sql"), rows)["prediction"], model.predict(rows))


def test_a_missing_value_spelled_as_a_number():
    model = rulekit.fit(patients(), "c45", missing=[-999])
    rows = new_patients()

    result = in_sqlite(model.rules_as("sql"), rows.fillna({"body mass": -999, "ward": "-999"}))

    assert result["prediction"].tolist() == model.predict(rows).tolist()


def test_categories_that_the_database_holds_as_numbers():
    rows = pd.DataFrame({"code": [1.0, 2.0, 3.0] * 20, "flag": [True, False] * 30})
    labels = np.where(rows["flag"] ^ (rows["code"] == 2), "a", "b")
    model = rulekit.fit(rows.assign(y=labels), "lem2", nominal=["code"])

    assert in_sqlite(model.rules_as("sql"), rows)["prediction"].tolist() == labels.tolist()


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
