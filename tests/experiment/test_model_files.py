"""A model file as a method in a config."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# By position, these classes and wards would be the table's the other way round.
EXPERT = {
    "format": "rulekit-model",
    "format_version": 4,
    "method": "rule-list",
    "params": {},
    "task": "classification",
    "target": "Outcome",
    "classes": ["Well", "Ill"],
    "training_rows": 1,
    "features": [{"name": "Ward", "categories": ["South", "North"]}, {"name": "Age"}],
    "body": {
        "kind": "rules",
        "reasoning": {"combination": "first"},
        "outcomes": ["Well", "Ill"],
        "priors": [0.5, 0.5],
        "forecast": None,
        "conditions": [
            {"kind": "interval", "feature": "Age", "low": 50, "high": None},
            {"kind": "is", "feature": "Ward", "value": "North"},
        ],
        "rules": [{"premise": [[0, 1]], "consequent": [0.1, 0.9], "weight": 1}],
        "otherwise": {"premise": [[]], "consequent": [0.9, 0.1], "weight": 1},
    },
}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"age": random.uniform(20, 90, 80).round(2), "ward": random.choice(["north", "south"], 80)}
    )
    rows["outcome"] = np.where((rows["age"] > 50) & (rows["ward"] == "north"), "ill", "well")
    rows.to_csv("rows.csv", index=False)
    return rows


def run(folder, model=None, data="rows.csv", more=""):
    if model:
        (folder / "expert.json").write_text(model)
    config = f"{{datasets: [{data}], cv: {{folds: 2}}, methods: [{{method: expert.json, {more}}}]}}"
    (folder / "c.yaml").write_text(config)
    return rulekit.run("c.yaml", "out", jobs=1)


def test_it_is_matched_by_name_keyed_by_content_and_repeats(table, tmp_path, no_workers):
    with pytest.warns(UserWarning, match="fair only if"):
        first = run(tmp_path, json.dumps(EXPERT))
    assert first.scores().loc["rows", "expert"] == 100
    assert first.sizes().loc["rows", "expert"] == 1
    assert any("not fitted in the folds" in note for note in first.compare().notes)

    with pytest.warns(UserWarning):
        edited = run(tmp_path, json.dumps(EXPERT).replace('"low": 50', '"low": 99')).scores()
    assert edited.loc["rows", "expert"] == pytest.approx(100 * (table["outcome"] == "well").mean())

    (tmp_path / "expert.json").unlink()
    for source in ("out", "out/config.yaml"):
        with pytest.warns(UserWarning):
            assert rulekit.run(source, jobs=1).scores().equals(edited)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Age", "Height", "needs the column 'Height'"),
        ("Ill", "Sick", "its class 'Sick' is not among"),
        ("th", "d", "expects 'Soud', 'Nord' in 'Ward'"),
        ("Outcome", "Cost", "it predicts 'Cost'"),
    ],
)
def test_one_that_does_not_suit_the_table_is_refused(table, tmp_path, old, new, message):
    model = json.dumps(EXPERT).replace(f'{old}"', f'{new}"')

    with pytest.raises(rulekit.InputError, match=message):
        run(tmp_path, model)


def test_it_gives_sets_of_classes(table, tmp_path, no_workers):
    results = run(tmp_path, json.dumps(EXPERT), more="sets: 0.8")

    assert results.scores("set_size").loc["rows", "expert"] == 1


def test_it_takes_no_parameters(table, tmp_path):
    with pytest.raises(rulekit.InputError, match="not fitted again; remove `tune`"):
        run(tmp_path, json.dumps(EXPERT), more="tune: {k: [1]}")


def test_it_is_not_tested_on_its_own_training_rows(table, tmp_path):
    table[:50].to_csv("early.csv", index=False)
    table[50:].to_csv("late.csv", index=False)
    table[:50][::-1].to_csv("reversed.csv", index=False)
    model = rulekit.fit("early.csv", method="knn")
    model.save("expert.json")

    for data in ("reversed.csv", "rows.csv", "{path: late.csv, test: early.csv}"):
        with pytest.raises(rulekit.InputError, match="fitted on rows that would test it"):
            run(tmp_path, data=data)
    results = run(tmp_path, data="{path: early.csv, test: late.csv}")
    right = np.asarray(model.predict("late.csv")) == table["outcome"][50:]
    assert results.scores().iloc[0, 0] == pytest.approx(100 * right.mean())
    assert "fair only" not in (tmp_path / "out/notices.txt").read_text()


def run_with(methods, dataset="rows.csv", **keys):
    config = {"datasets": [dataset], "methods": methods, "cv": {"folds": 3}} | keys
    name = "kept" if "keep" in keys else "again"
    Path(f"{name}.yaml").write_text(json.dumps(config))
    return rulekit.run(f"{name}.yaml", jobs=1)


@pytest.mark.parametrize("categories", ["nominal", "positions"])
def test_a_kept_model_is_refused_on_the_data_set_of_its_run(table, categories, no_workers):
    run_with(["c45"], keep=["models"], categories=categories)
    kept = "results/kept/models/rows/c45/repeat0-fold0.json"
    grown = pd.concat([table, table.assign(age=table["age"] + 0.001)])
    grown.to_csv("grown.csv", index=False)
    for dataset in ("rows.csv", "grown.csv"):
        with pytest.raises(InputError, match="fitted on rows that would test it"):
            run_with([kept], dataset, cv={"folds": 3, "seed": 1})
    grown.tail(80).to_csv("new.csv", index=False)
    assert run_with([kept], {"path": "rows.csv", "test": "new.csv"}).failures.empty


def test_a_kept_model_may_be_tested_on_the_rows_that_were_held_out_from_it(table, no_workers):
    held_out = {"path": "rows.csv", "train_rows": 50}
    first = run_with(["c45"], held_out, keep=["models"])
    [kept] = map(str, first.folder.glob("models/*/*/*.json"))
    assert run_with([kept], held_out).scores().iat[0, 0] == first.scores().iat[0, 0]
