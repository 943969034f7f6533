"""fit, rules, predict and explain, as typed in a shell."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulekit
from rulekit.cli.settings import read_settings
from rulekit.model import applying
from tests.models.tables import as_text_cells, new_patients, patients, patients_model

GRADES = list(enumerate(["Average", "Good"] * 20))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds train.csv, new.csv, and model.json with rules."""
    monkeypatch.chdir(tmp_path)
    patients().to_csv("train.csv", index=False)
    new_patients().drop(index=10).to_csv("new.csv", index=False)
    patients_model("c45").save("model.json")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_fit_says_what_it_read_and_saves_what_python_would(cli):
    done = cli("fit", "train.csv", "--method", "C45", "--out", "mine.json")

    assert (done.status, done.out) == (0, "")
    assert "150 rows, target 'outcome' (3 classes)" in done.err
    assert "2 numeric: Opto(F99)_Q, body mass; 1 nominal: ward" in done.err
    assert cli("rules", "mine.json").out == patients_model("c45").rules_as("text") + "\n"


def test_fit_says_that_a_neighbour_model_holds_the_rows(cli):
    done = cli("fit", "train.csv", "--method", "knn", "--set", "k=3", "--out", "knn.json")

    assert "holds the training rows" in done.err
    assert "nearest 3 of the 150" in cli("explain", "knn.json", "new.csv", "--row", 1).out


def test_fit_says_that_support_vectors_are_rows(cli):
    assert "some training rows" in cli("fit", "train.csv", "--method", "svm", "--out", "m.json").err


def test_a_data_sets_name_serves_as_the_table(cli):
    cli("fit", "iris", "--method", "c45", "--out", "model.json")

    assert (
        "Row 51: class is Iris-versicolor" in cli("explain", "model.json", "iris", "--row", 51).out
    )
    assert "Accuracy 98.00% on the 150 rows" in cli("predict", "model.json", "iris").err


def test_the_target_is_found_in_another_letter_case(cli):
    patients().rename(columns=str.upper).to_csv("rows.csv", index=False)

    assert "on the 150 rows" in cli("predict", "model.json", "rows.csv").err


def test_a_column_forced_to_numbers_is_read_so_in_predict_too(cli):
    table = patients().astype({"body mass": object})
    table.loc[2, "body mass"] = "heavy"
    table.to_csv("train.csv", index=False)
    cli("fit", "train.csv", "--method", "c45", "--numeric", "Body Mass", "--out", "model.json")
    model = rulekit.load("model.json")
    expected = model.predict(table.replace({"heavy": None})).tolist()

    done = cli("predict", "model.json", "train.csv")

    assert as_text_cells(done.out)["prediction"].tolist() == expected
    assert "count as missing in: body mass (1 row)" in done.err
    with pytest.warns(match="count as missing"):
        assert model.predict(table).tolist() == expected


def test_an_import_path_is_refused_before_it_is_imported(cli, monkeypatch):
    Path("my_method.py").write_text("")
    monkeypatch.syspath_prepend(Path.cwd())

    done = cli("fit", "absent.csv", "--method", "my_method.Mine", "--out", "mine.json")

    assert done.status == 2
    assert "my_method.Mine can't be saved" in done.err
    assert "my_method" not in sys.modules


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit train.csv --method c45 --out train.csv", "would overwrite train.csv"),
        ("fit train.csv --method c45 --out link", "would overwrite train.csv"),
        ("fit train.csv --method c45 --out new.csv", "name it new.json"),
        ("fit train.csv --method c45 --out .", "is a folder"),
        ("fit train.csv --method c54 --out model.json", "did you mean 'c45'"),
        ("fit train.csv --method c45 --task regression --out model.json", "can't do regression"),
        ("fit train.csv --method knn --set k=0 --out model.json", "k can't be 0"),
        ("fit train.csv --method knn --set k --out model.json", "not KEY=VALUE"),
        ("fit train.csv --method knn --set k=1,000 --out model.json", "without a comma"),
        ("fit train.csv --method c45 --target outcom --out model.json", "did you mean 'outcome'"),
        ("predict model.json train.csv --out ./train.csv", "would overwrite train.csv"),
        ("predict model.json train.csv --out link", "would overwrite train.csv"),
        ("predict model.json link --out train.csv", "would overwrite link"),
        ("predict model.json new.csv --out model.json", "would overwrite model.json"),
        ("predict model.json new.csv --out scored.ods", "name it scored.csv"),
        ("predict model.json short.csv --out new.csv", "'ward'"),
        ("predict model.json typo.csv --out new.csv", "7O"),
        ("predict model.json absent.csv --out new.csv", "absent.csv"),
        ("predict new.csv model.json", "not a model file"),
        ("predict svm.json new.csv --proba", "svm gives no probabilities"),
        ("rules svm.json --format sql", "not rules"),
        ("explain model.json new.csv --row 0", "count from 1"),
        ("explain model.json new.csv --row 60", "it has 59 rows"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(command, words, cli):
    Path("link").symlink_to("train.csv")
    Path("short.csv").write_text("Opto(F99)_Q,body mass\n1,70\n")
    Path("typo.csv").write_text("Opto(F99)_Q,body mass,ward\n1,70,east\n1,7O,east\n")
    patients_model("svm").save("svm.json")
    before = files()

    done = cli(*command.split())

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert words in done.err
    assert files() == before


def test_predict_keeps_the_users_cells_as_typed(cli):
    lines = ["id,ward,body mass,prediction,Opto(F99)_Q", "007,west,70.50,old,-1e0", "1.10,,?,,NA"]
    Path("rows.csv").write_text("\n".join(lines))

    done = cli("predict", "model.json", "rows.csv")

    header, *rows = done.out.splitlines()
    assert header == "id,ward,body mass,prediction_input,Opto(F99)_Q,prediction"
    assert [row.rpartition(",")[0] for row in rows] == lines[1:]
    assert "ward (1 row, such as 'west')" in done.err


@pytest.mark.filterwarnings("ignore")
def test_formulas_stay_text_and_negative_numbers_stay_numbers(cli):
    notes = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-3.5", "-1e-3"]
    table = pd.DataFrame({"=note": notes * 5, "x": [-1.5, -9] * 15, "y": ["=A1", "-1"] * 15})
    table.to_csv("rows.csv", index=False)

    rulekit.fit(table[["x", "y"]], "c45").save("model.json")

    written = as_text_cells(cli("predict", "model.json", "rows.csv").out)

    assert written["'=note"][:6].tolist() == [*(f"'{n}" for n in notes[:4]), "-3.5", "-1e-3"]
    assert written["x"][:2].tolist() == ["-1.5", "-9.0"]
    assert written["prediction"][:2].tolist() == ["'=A1", "-1"]


@pytest.mark.parametrize("cells_at_a_time", [applying.PART_SIZE, 20])
def test_scores_agree_with_scikit_learn(cells_at_a_time, cli, monkeypatch):
    monkeypatch.setattr(applying, "PART_SIZE", cells_at_a_time)
    table = patients(2, 80)
    table.loc[:4, "outcome"] = [None, None, None, "Other", "Other"]
    table.to_csv("rows.csv", index=False)

    done = cli("predict", "model.json", "rows.csv", "--out", "scored.csv")

    written = pd.read_csv("scored.csv")
    assert written["prediction"].tolist() == patients_model("c45").predict(table).tolist()
    pair = written["outcome"][3:], written["prediction"][3:]
    assert f"Accuracy {metrics.accuracy_score(*pair):.2%} on the 77 rows" in done.out
    heading, _, *rows = (line.split() for line in done.out.splitlines()[1:])
    labels = heading[3:-1]
    assert sorted(labels) == ["Fatal", "Mild", "Other", "Severe"]
    counts = metrics.confusion_matrix(*pair, labels=labels)
    recalls = metrics.recall_score(*pair, labels=labels, average=None)
    expected = zip(labels, counts, recalls, strict=True)
    assert rows == [[label, *map(str, row), f"{recall:.1%}"] for label, row, recall in expected]
    assert "never saw: 'Other'" in done.err


def test_a_forecast_is_scored_as_by_scikit_learn(cli, monkeypatch):
    monkeypatch.setattr(applying, "PART_SIZE", 7)
    patients(task="regression").to_csv("train.csv", index=False)
    patients(2, task="regression").to_csv("rows.csv", index=False)
    cli("fit", "train.csv", "--method", "linear", "--task", "regression", "--out", "model.json")

    done = cli("predict", "model.json", "rows.csv")

    pair = as_text_cells(done.out)[["outcome", "prediction"]].astype(float).to_numpy().T
    rmse, mae = metrics.root_mean_squared_error(*pair), metrics.mean_absolute_error(*pair)
    assert f"RMSE {rmse:.5g}, MAE {mae:.5g}, R² {metrics.r2_score(*pair):.3f}" in done.err
    assert np.min(pair[1]) < 0


def test_many_classes_are_listed_by_their_mistakes(cli):
    table = pd.DataFrame({"x": np.arange(400) / 10, "y": [f"c{n // 10}" for n in range(400)]})
    rulekit.fit(table, "knn", params={"k": 1}).save("model.json")
    table.assign(x=table["x"].mask(table["y"] == "c7", 8.5)).to_csv("rows.csv", index=False)

    lines = cli("predict", "model.json", "rows.csv", "--out", "scored.csv").out.splitlines()

    assert lines[3].split() == ["c7", "10", "0.0%", "c8", "(10)"]
    assert lines[-1] == "and 10 more, with a recall of 100.0% or above"


def test_a_header_alone_gives_a_header_alone(cli):
    Path("rows.csv").write_text("ward,body mass,Opto(F99)_Q\n")

    done = cli("predict", "model.json", "rows.csv")

    assert (done.status, done.out) == (0, "ward,body mass,Opto(F99)_Q,prediction\n")


def test_explain_names_the_rules_as_the_printout_does(cli):
    printed = cli("rules", "model.json").out

    content = json.loads(cli("explain", "model.json", "new.csv", "--row", 1, "--json").out)

    assert content["cells"]["ward"] == "west"
    assert content["unseen"] == ["ward"]
    assert content["rules"]
    for rule in content["rules"]:
        assert f"{rule['rule']}. {rule['text']}\n" in printed


@pytest.mark.parametrize(
    ("setting", "params"),
    [
        ("k = 5", {"k": 5}),
        ("k-fraction=10%", {"k_fraction": 0.1}),
        ("alpha=0,05", {"alpha": 0.05}),
        ("C=1e3", {"C": 1000}),
        ("k=None", {"k": None}),
        ("hidden=(8, 4)", {"hidden": [8, 4]}),
        ("borders={age: [18, 65]}", {"borders": {"age": [18, 65]}}),
    ],
)
def test_settings_as_people_type_them(setting, params):
    assert read_settings([setting]) == params


@pytest.mark.filterwarnings("ignore")
def test_a_last_row_that_looks_like_a_total_is_predicted(cli, tmp_path):
    rows = "".join(f"{grade},{n},{'yes' if grade == 'Good' else 'no'}\n" for n, grade in GRADES)
    (tmp_path / "train.csv").write_text(f"grade,x,y\n{rows}")
    (tmp_path / "new.csv").write_text("grade,x\nGood,1\nGood,3\nAverage,2\n")
    rulekit.fit(tmp_path / "train.csv", "c45").save(tmp_path / "model.json")

    done = cli("predict", tmp_path / "model.json", tmp_path / "new.csv")

    assert as_text_cells(done.out)["prediction"].tolist() == ["yes", "yes", "no"]


@pytest.mark.filterwarnings("ignore")
def test_a_column_made_numeric_by_position_stays_lenient(tmp_path):
    rows = "".join(f"{grade},{n % 7 or 'pending'},{n % 7 > 3}\n" for n, grade in GRADES)
    (tmp_path / "train.csv").write_text(f"grade,x,y\n{rows}")

    named, placed = (rulekit.fit(tmp_path / "train.csv", "c45", numeric=[c]) for c in ("x", 2))

    assert placed.predict(tmp_path / "train.csv").equals(named.predict(tmp_path / "train.csv"))


def test_like_input_keeps_the_separator_and_the_decimal_mark(cli):
    pd.read_csv("new.csv").to_csv("german.csv", sep=";", decimal=",", index=False)

    cli("predict", "model.json", "new.csv", "--proba", "--out", "plain.csv")
    cli("predict", "model.json", "german.csv", "--proba", "--like-input", "--out", "like.csv")

    like = pd.read_csv("like.csv", sep=";", decimal=",")
    pd.testing.assert_frame_equal(like, pd.read_csv("plain.csv"))


def test_a_workbook_holds_numbers_as_numbers_and_formulas_as_text(cli):
    notes = ["=1+1", "007", "-2,5", "12345678901234567890"]
    table = pd.read_csv("new.csv").head(4).assign(note=notes)
    table.to_csv("german.csv", sep=";", decimal=",", index=False)

    done = cli("predict", "model.json", "german.csv", "--proba", "--out", "scored.xlsx")

    assert done.status == 0, done.err
    # This reader gives a formula's value, so a formula would come back empty.
    book = pd.read_excel("scored.xlsx", engine="calamine", dtype=object)
    assert book["note"].tolist() == ["=1+1", "007", -2.5, notes[3]]
    assert book["body mass"].tolist() == pytest.approx(table["body mass"].tolist(), nan_ok=True)
    assert book["prediction"].tolist() == patients_model("c45").predict(table).tolist()
    assert book.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 4, abs=1e-5)


@pytest.mark.parametrize("text", ["{age: increasing}", "{age:increasing}", "{age=increasing}"])
def test_a_mapping_needs_no_space(text):
    assert read_settings([f"monotone={text}"]) == {"monotone": {"age": "increasing"}}
