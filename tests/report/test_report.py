"""What `rulekit report` writes, and what it leaves alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from rulekit import api
from rulekit.experiment.config.values import yaml_text
from rulekit.experiment.report.contents import run_document
from rulekit.experiment.report.notation import stated_p
from rulekit.experiment.report.score_figures import size_figure, trade_off
from rulekit.experiment.report.score_sections import score_table
from rulekit.experiment.results import Results
from rulekit.presentation.document import Listing, markdown_table
from tests.report.pages import page_text
from tests.report.runs import made_up_run
from tests.stats.tables import table


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    """One data set and no rules, and so a quick report without figures."""
    return made_up_run(tmp_path, table([[90, 80]]), wobble=1).folder


def test_tables_and_figures_come_in_both_formats(awkward):
    stems = {
        suffix: {path.stem for path in (awkward / "report").glob(f"*.{suffix}")}
        for suffix in ("tex", "md", "pdf", "svg")
    }
    assert stems["tex"] - {"all"} == stems["md"] > {"accuracy", "claims", "published", "tests"}
    assert stems["pdf"] == stems["svg"] > {"cd", "size", "sweeps", "published"}


def test_the_best_is_bold_and_the_foot_matches_the_tests(tmp_path):
    scores = table([[3, 1, 2], [10, 20, 10], [5, np.nan, 4]])
    results = made_up_run(tmp_path, scores, task="regression")
    assert markdown_table(score_table(results, "rmse")).splitlines()[2:6] == [
        "| d1 | 3.000 ± 0.000 (3) | **1.000** ± 0.000 (1) | 2.000 ± 0.000 (2) |",
        "| d2 | **10.00** ± 0.00 (1.5) | 20.00 ± 0.00 (3) | **10.00** ± 0.00 (1.5) |",
        "| d3 | 5.000 ± 0.000 (2) | failed | **4.000** ± 0.000 (1) |",
        "| mean rank of 2 | 2.250 | 2.000 | **1.750** |",
    ]


@pytest.mark.parametrize(("task", "front"), [("classification", "ACD"), ("regression", "A")])
def test_the_front_holds_what_nothing_beats_on_both_counts(tmp_path, task, front):
    rules = {"A": 2, "B": 5, "C": 5, "D": 5, "E": 50}
    results = made_up_run(tmp_path, table([[70, 75, 80, 80, 80, 99]]), rules=rules, task=task)
    trade = trade_off(results, results.metric)
    assert trade.front == list(front)
    (line,) = [
        x for x in size_figure(trade, results.methods).axes[0].lines if x.get_label() == "front"
    ]
    assert list(line.get_xdata()[:-1]) == [rules[method] for method in front]


def test_the_confusion_matrix_is_scikit_learns(tmp_path, cli, no_workers):
    X, y = load_iris(return_X_y=True)
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    method = {"method": "sklearn.naive_bayes.GaussianNB", "name": "bayes"}
    keys = {"datasets": "t.csv", "methods": [method], "cv": {"folds": 3}, "keep": "predictions"}
    (tmp_path / "c.yaml").write_text(yaml_text(keys))
    assert cli("run", tmp_path / "c.yaml", "--out", tmp_path / "out", "--jobs", 1).status == 0
    assert cli("report", tmp_path / "out").status == 0
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    counts = confusion_matrix(y, cross_val_predict(GaussianNB(), X, y, cv=folds))
    for label, row in enumerate(counts):
        assert f"{label} {' '.join(map(str, row))} {row[label] / 50:.1%}" in page_text(
            tmp_path / "out"
        )


def test_the_config_on_the_page_repeats_the_run(awkward):
    results = Results(awkward)
    parts = run_document(results, results.compare(), []).parts
    (listing,) = [part for part in parts if isinstance(part, Listing)]
    again = awkward.parent / "again.yaml"
    again.write_text(listing.text, "utf-8")
    plan = api.planned(again)
    assert plan.keys == api.planned(awkward.parent / "trial.yaml").keys
    assert plan.config == results.config


def test_a_run_in_which_all_failed_has_a_report(tmp_path, cli):
    results = made_up_run(tmp_path, table([[np.nan] * 2] * 2))
    (results.folder / "timings.csv").unlink()
    assert cli("report", results.folder).status == 0
    assert "8 of 8 jobs failed." in page_text(results.folder)


def test_a_p_value_that_underflows_is_not_called_zero():
    assert [stated_p(0.0), stated_p(0.04213)] == ["p < 1e-12", "p = 0.0421"]


def test_a_folder_of_runs_gets_an_overview(tmp_path, cli):
    for name, best in (("one", "A"), ("t#wo", "B")):
        claims = {"claims": {"says": f"{best} wins.", "check": "best", "methods": best}}
        made_up_run(tmp_path / "home", table([[9, 8]]), published=claims).folder.rename(
            tmp_path / name
        )
    done = cli("report", tmp_path)
    assert "[holds] A wins." in done.out and "[fails] B wins." in done.out
    assert "B wins. fails" in page_text(tmp_path) and "A wins. holds" in page_text(tmp_path / "one")
    assert 'href="./t%23wo/report.html"' in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["report.html", "report/scores.tex", "report"])
def test_a_file_in_the_way_stops_everything(folder, cli, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("mine")
    before = files(folder)
    done = cli("report", folder)
    assert done.status == 2 and done.err.count("\n") == 1 and name in done.err
    assert files(folder) == before


def test_a_new_report_replaces_and_removes_only_its_own_files(folder, cli):
    report = folder / "report"
    cli("report", folder, "--full")
    first = files(folder)
    assert cli("report", folder, "--full").status == 0 and files(folder) == first

    (report / "copy.tex").write_bytes(first[report / "timings.tex"])
    (report / "timings.md").write_bytes(b"Mine. " + first[report / "timings.md"])
    assert "edited since" in cli("report", folder, "--full").err

    assert cli("report", folder).status == 0
    assert not (report / "timings.tex").exists()
    assert (report / "copy.tex").exists() and (report / "timings.md").exists()


def test_a_path_without_results_is_one_line(tmp_path, cli):
    (tmp_path / "t.csv").write_text("dataset,a\n")
    for path, message in (("t.csv", "t.csv"), (".", "no finished run"), ("x", "no such")):
        done = cli("report", tmp_path / path)
        assert done.status == 2 and message in done.err
