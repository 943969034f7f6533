"""What an author must know of a run reaches the files that go into the article."""

import json
import re
import runpy
from pathlib import Path

import pytest

import rulekit
from rulekit.cli import exit_status
from rulekit.data import load_dataset
from rulekit.experiment.report.contents import run_document
from rulekit.methods.prepared import with_numbered_categories
from rulekit.presentation.document import ReportTable

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch, no_workers):
    monkeypatch.chdir(tmp_path)


def run(only=(), **config):
    Path("mine.yaml").write_text(json.dumps({"cv": {"folds": 2}} | config))
    return rulekit.run("mine.yaml", jobs=1, datasets=only)


def tables_of(results):
    parts = run_document(results, results.compare(), ()).parts
    return {part.file or part.headers[-1]: part for part in parts if isinstance(part, ReportTable)}


def test_out_of_date_scores_are_marked_in_every_file_and_in_the_terminal(capsys):
    for k, only in ((1, ()), (25, ["iris"])):
        run(only, datasets=["iris", "wine"], methods=[{"method": "knn", "params": {"k": k}}, "lda"])
    assert exit_status(["report", "results/mine"]) == 0
    assert "Out of date, from other settings" in capsys.readouterr().out
    files = list(Path("results/mine/report").glob("*.tex"))
    assert len(files) > 4
    assert all("Out of date, from other settings" in file.read_text() for file in files)


def test_each_data_set_states_its_protocol():
    Path("twice.csv").write_text(
        "ward,age,class\n" + "".join(f"w{n // 2},{n},{'ab'[n % 2]}\n" for n in range(40))
    )
    datasets = ["iris", {"path": "twice.csv", "groups": "ward"}]
    datasets.append({"dataset": "wine", "train_rows": 100})
    table = tables_of(run(datasets=datasets, methods=["lda"]))["datasets"]
    assert [row[table.headers.index("protocol")] for row in table.rows] == [
        "stratified 2-fold",
        "2-fold; 20 given groups stay whole",
        "held-out rows, drawn at random",
    ]


def test_a_study_of_unseen_classes_names_its_sets_and_tests_novelty_where_there_is_any(capsys):
    methods = ["knn", {"method": "frnn-vqrs", "sets": "dominance"}]
    study = {"sets": "utility", "vary": {"unseen_classes": [1]}}
    results = run(datasets=["iris", "wine"], methods=methods, **study)
    settings = [row[-1] for row in tables_of(results)["settings"].rows]
    assert [re.search(r"sets = (\w+)", text)[1] for text in settings] == ["utility", "dominance"]
    assert results.compare("novelty_auc") == results.at_level(1).compare("novelty_auc")
    assert [each["level"] for each in results.statistics("novelty_auc")["levels"]] == [1]
    assert exit_status(["stats", "results/mine"]) == 0
    assert "Novelty AUC" in capsys.readouterr().out
    assert exit_status(["report", "results/mine", "--metric", "novelty_auc"]) == 0
    assert "has no score" not in Path("results/mine/report.html").read_text()
    assert {"ranks.tex", "rejection.pdf"} <= {f.name for f in Path("results/mine/report").iterdir()}


def test_a_warning_stays_with_its_score_and_reaches_the_report():
    Path("noise.csv").write_text("x,class\n" + "0,a\n0,b\n1,a\n1,b\n" * 2)
    datasets = ["iris", {"path": "noise.csv", "independent_rows": True}]
    config = {"datasets": datasets, "methods": [{"method": "lem2", "params": {"vote": "fitted"}}]}
    config["methods"].append("c45")
    run(**config)
    Path("results/mine/store.sqlite").unlink()
    run(["iris"], **config)
    assert "lem2 on noise: no rule" in Path("results/mine/notices.txt").read_text()
    tables = tables_of(rulekit.Results("results/mine").only({"lem2": "rough", "c45": "c45"}))
    assert ["rough", "noise"] in [row[:2] for row in tables["warning"].rows]
    assert "found no rule, and give all rows one answer: rough on noise" in tables["size"].caption


def test_the_manuals_feature_weights_are_the_same_for_categories_and_their_positions():
    manual = (Path(__file__).parents[2] / "docs/your-method.md").read_text()
    Path("weighted.py").write_text(re.search(r"# weighted\.py\n(.*?)```", manual, re.DOTALL)[1])
    weighted, zoo = runpy.run_path("weighted.py")["Weighted"], load_dataset("zoo")
    _, numbered, _ = with_numbered_categories(zoo.X, zoo.X)
    weights = weighted().fit(numbered, zoo.y).weights_
    assert min(weights.values()) > 0
    assert weights == pytest.approx(weighted().fit(zoo.X, zoo.y).weights_)
