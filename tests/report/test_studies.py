"""A study's levels, a run's marks and tuned values, and the papers' further figures."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from rulekit.cli import exit_status
from rulekit.experiment.report.contents import run_document
from rulekit.experiment.report.level_sections import loss_table, study_of
from rulekit.experiment.report.published_sections import reduction_table
from rulekit.experiment.report.score_figures import (
    data_picture,
    level_pictures,
    search_pictures,
    size_table,
    sweep_figure,
    trade_off,
)
from rulekit.experiment.report.score_sections import marks_of, score_table, tuning_table
from rulekit.experiment.results import Results
from rulekit.presentation.document import markdown_table
from rulekit.stats import compare_methods
from tests.report.runs import made_up_run
from tests.stats.tables import PUBLISHED, published, table

SHIPPED = PUBLISHED.parent / "results"
STUDY = """
datasets: [iris, wine, glass]
methods:
  - {method: knn, tune: {k: [1, 9]}}
  - {method: sklearn.tree.DecisionTreeClassifier, name: tree}
  - lda
cv: {folds: 3, inner_folds: 2}
vary: {class_noise: [0, 0.3]}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    (home / "s.yaml").write_text(STUDY)
    assert exit_status(["run", str(home / "s.yaml"), "--out", str(home / "s"), "--jobs", "1"]) == 0
    return Results(home / "s")


def at(study, level):
    lines = pd.read_csv(study.folder / "levels.csv").query("level == @level")
    scores = lines.pivot(index="dataset", columns="method", values="accuracy")
    return scores.loc[study.datasets, study.methods]


def test_each_level_is_tested_on_its_own(study, cli, tmp_path):
    stored = json.loads(cli("stats", study.folder, "--json", "--also", "quade").out)
    text = cli("stats", study.folder, "--full", "--plot", tmp_path / "cd.svg").out
    for content, level, block in zip(
        stored["levels"], (0, 0.3), text.split("-- Class")[1:], strict=False
    ):
        alone = compare_methods(at(study, level), metric="accuracy", also="quade")
        assert content == {"level": level} | alone.to_dict()
        assert f"{alone.mean_scores['tree']:.2f}" in block
    assert {path.name for path in tmp_path.iterdir()} == {"cd.svg", "cd-0.3.svg"}


def test_the_curves_and_losses_follow_levels_csv(study):
    plain, noisy = at(study, 0), at(study, 0.3)
    levels = study_of(study, "accuracy")
    means, _ = level_pictures(levels)
    for line, (method, *losses) in zip(
        means.figure.axes[0].lines, loss_table(levels).rows, strict=True
    ):
        assert line.get_xydata() == approx(
            np.array([[0, plain[method].mean()], [0.3, noisy[method].mean()]])
        )
        lost = plain[method] - noisy[method]
        assert losses == [f"{lost.mean():.2f}", f"{(100 * lost / plain[method]).mean():.1f}"]


def test_a_rise_in_a_lower_is_better_metric_is_a_loss(study):
    rise = study.at_level(0.3).scores("log_loss")["tree"] - study.scores("log_loss")["tree"]
    assert float(loss_table(study_of(study, "log_loss")).rows[1][1]) == approx(
        rise.mean(), abs=0.01
    )


def test_each_levels_tables_and_figures_have_files_of_their_own(study):
    parts = run_document(study, study.compare(), []).parts
    files = {part.file for part in parts if getattr(part, "file", "")}
    assert {
        "levels",
        "loss",
        "cd",
        "cd-level-0_3",
        "accuracy-level-0_3",
        "tuning-level-0_3",
    } < files


def test_tuned_values_are_the_commonest_of_tuning_csv(study):
    picks = pd.read_csv(study.folder / "tuning.csv").query("level == 0 and dataset == 'wine'")
    counts = picks["value"].value_counts()
    tuned = tuning_table(study)
    assert tuned.headers == ["data set", "knn: k"]
    assert tuned.rows[1] == ["wine", f"{counts.idxmax()} ({counts.max()}/3)"]


def test_a_trees_leaves_are_its_size(study):
    trade = trade_off(study, "accuracy")
    assert dict(trade.rules) == {"tree": study.scores("leaves")["tree"].mean()}
    assert size_table(trade).headers[1] == "rules or leaves" and trade.front == ["tree"]


@pytest.mark.parametrize(
    ("task", "signs", "tally"),
    [("classification", "◦•", "1/1/0 | 0/1/1"), ("regression", "•◦", "0/1/1 | 1/1/0")],
)
def test_marks_show_significant_wins_and_losses_against_the_control(tmp_path, task, signs, tally):
    scores = table([[90, 80, 70], [80.1, 80, 79.9]])
    results = made_up_run(tmp_path, scores, wobble=1, control="B", task=task, cv={"folds": 5})
    marked = marks_of(results, results.compare()).on(score_table(results, results.metric))
    assert [[entry.mark for entry in row[1:]] for row in marked.rows] == [
        [signs[0], "", signs[1]],
        ["", "", ""],
    ]
    assert tally.replace("|", "|  |") in markdown_table(marked) and "worse than B" in marked.caption


def test_a_method_without_a_sweep_has_no_markers(tmp_path):
    results = made_up_run(tmp_path, table([[80, 70]]), curves={"A": {1: 0, 2: 1}})
    figure = sweep_figure(results)
    for lines in (figure.axes[0].lines, figure.legends[0].get_lines()):
        assert [line.get_marker() for line in lines] == ["o", ""]


def test_the_papers_reduction_rates_are_those_that_it_prints():
    rates = {row[0]: float(row[1]) for row in reduction_table(Results(SHIPPED / "table4")).rows}
    assert rates == approx(published("table5")["reduction_percent"].to_dict(), abs=0.011)


def test_the_synthetic_figures_show_the_data_and_the_search():
    results = Results(SHIPPED / "synthetic")
    classes = [line.get_xydata() for line in data_picture(results).figure.axes[0].lines]
    assert np.mean(classes, axis=1) == approx(np.array([(0, 0), (5, 0), (2, 5), (3, 5)]), abs=0.5)
    (picture,) = search_pictures(results)
    curves = {line.get_label(): line.get_ydata() for line in picture.figure.axes[0].lines}
    expected = results.search.groupby(["method", "clusters"])["objective"].mean()
    assert len(curves) == 3 and all(
        curve == approx(expected[name].values) for name, curve in curves.items()
    )


def test_no_grid_rule_fires_where_the_docs_say_so():
    unfired = Results(SHIPPED / "table4").scores("unfired")[["frbcs", "brbcs"]].min(axis=1)
    assert list(unfired.index[unfired == 100]) == ["balance", "car", "nursery"]
    assert (unfired[["dermatology", "lymphography"]] > 99).all()
