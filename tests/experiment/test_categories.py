"""The config key `categories`."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import DatasetSpec, load_dataset
from rulekit.rules.features import labelled_codes

pytestmark = pytest.mark.usefixtures("no_workers")

GRADES = ["a", "b", "c", "d", "e"]
METHODS = """
  - knn
  - c45
  - svm
  - scorecard
  - cbrbcs
  - {method: c45, name: cut, steps: [caim]}
  - {method: knn, name: cut-knn, steps: [caim]}
"""


@pytest.fixture
def graded():
    """Written twice: with letters, and with each letter's position."""
    random = np.random.default_rng(0)
    grade, size = random.integers(0, 5, 90), random.normal(size=90).round(2)
    y = np.where(grade + size + random.normal(size=90) > 2, "yes", "no")
    numbers = pd.DataFrame({"grade": grade * 1.0, "size": size, "y": y})
    numbers.loc[[3, 40], "grade"] = np.nan
    letters = numbers.assign(grade=numbers["grade"].map(dict(enumerate(GRADES))))
    numbers.to_csv("numbers.csv", index=False)
    letters.to_csv("letters.csv", index=False)
    return letters


def scores(run, text):
    assert run(f"cv: {{folds: 2}}\n{text}").status == 0
    return rulekit.Results("results/mine").scores()


def test_every_kind_of_method_scores_as_on_a_table_numbered_beforehand(run, graded):
    others = "  - sklearn.naive_bayes.GaussianNB\n  - {method: fnn, sweep: {k: [1, 5]}}"
    text = f"datasets: [letters.csv, numbers.csv]\ncategories: positions\nmethods:{METHODS}{others}"
    found = scores(run, text)
    assert found.loc["letters"].tolist() == found.loc["numbers"].tolist()


def test_a_method_may_keep_its_categories_and_stored_scores_are_not_mixed_up(run):
    plain = scores(run, "datasets: [lymphography]\nmethods: [fnn]").iloc[0, 0]
    found = scores(
        run,
        """datasets: [lymphography]
categories: positions
methods:
  - fnn
  - {method: fnn, name: key, categories: nominal}
  - {method: fnn, name: parameter, params: {categories: nominal}}""",
    ).iloc[0]
    assert found["key"] == found["parameter"] == plain != found["fnn"]


def test_kept_models_read_the_categories(run, graded):
    text = "datasets: [letters.csv]\ncategories: positions\nkeep: [models, predictions]"
    scores(run, f"{text}\nmethods:{METHODS}")
    results = rulekit.Results("results/mine")
    answers = results.predictions("letters").query("fold == 0")
    for method, rows in answers.groupby("method"):
        model = rulekit.load(Path("results/mine/models/letters", method, "repeat0-fold0.json"))
        test = graded.iloc[rows["row"] - 1]
        assert list(model.predict(test)) == rows["prediction"].tolist(), method


@pytest.mark.parametrize("method", ["c45", "scorecard", "{method: c45, steps: caim}"])
def test_a_kept_model_prints_the_positions_and_its_sql_agrees(run, cli, graded, method):
    scores(run, f"datasets: [letters.csv]\ncategories: positions\nkeep: models\nmethods: {method}")
    (path,) = Path("results/mine/models/letters").glob("*/repeat0-fold0.json")
    assert "a = 0, b = 1, c = 2" in cli("rules", path).out
    rows = graded.drop(columns="y").assign(grade=[*graded["grade"][:-1], "new"])
    with sqlite3.connect(":memory:") as database:
        rows.to_sql("data", database, index=False)
        found = pd.read_sql(cli("rules", path, "--format", "sql").out, database)
    with pytest.warns(UserWarning, match="new"):
        assert found["prediction"].tolist() == list(rulekit.load(path).predict(rows))


def test_the_key_and_the_parameter_together_are_refused(run):
    method = "{method: fnn, categories: positions, params: {categories: nominal}}"
    done = run(f"datasets: [zoo]\nmethods: [{method}]")
    assert done.status == 2
    assert "keep one" in done.err


@pytest.mark.parametrize(
    ("last", "order"), [("20", ["1", "2", "10", "20"]), ("x", ["1", "10", "2", "x"])]
)
def test_categories_that_are_all_numbers_are_sorted_by_value(write, last, order):
    sizes = ["10", "2", last, "1"] * 5
    write("sizes.csv", "size,class\n" + "".join(f"{size},k{len(size)}\n" for size in sizes))
    dataset = load_dataset(DatasetSpec(path="sizes.csv", nominal=["size"]))
    assert list(dataset.X["size"].cat.categories) == order
    assert labelled_codes(pd.Series(sizes))[1] == order
