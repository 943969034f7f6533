"""Starting a config, running a part of it, debugging it, repeating it, and a reviewer's tables."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rulekit
from rulekit.cli import console
from rulekit.stats import compare_methods

CONFIG = "{datasets: [iris, wine, zoo], methods: [c45, knn, lda], cv: {folds: 2}, control: knn}"
OWN = """\
from sklearn.dummy import DummyClassifier

class Own(DummyClassifier):
    def fit(self, X, y):
        return super().fit(X, y) if len(X) != 75 else 1 / 0
"""


@pytest.fixture(autouse=True)
def computed(no_workers):
    return no_workers


def test_init_writes_a_config_that_runs_and_never_overwrites(cli):
    assert cli("init").status == 0
    assert "lem2+quickreduct" in cli("run", "experiment.yaml", "--dry-run").out
    assert cli("init").status == 2


def test_a_part_of_a_run_loses_nothing(run, table, computed):
    run(CONFIG, "--methods", "C45,knn", "--datasets", "iris")
    first = table("accuracy").set_index("dataset")
    run(CONFIG, "--methods", "lda", "--force")

    assert first.notna().to_numpy().sum() == 2 and len(computed) == 4 + 6
    assert table("accuracy").set_index("dataset").loc["iris"].notna().all()
    assert "8 jobs to compute, 10 already stored" in run(CONFIG).err


def test_stats_and_report_take_some_methods_under_other_names(run, cli):
    run(CONFIG)
    scores = rulekit.Results("results/mine").scores()
    flags = "--methods", "knn=K-NN,c45=C4.5 & co", "--datasets", "wine=Wine,iris"

    found = json.loads(cli("stats", "results/mine", "--json", *flags).out)
    cli("report", "results/mine", *flags)

    assert (found["control"], found["datasets"]) == ("K-NN", ["Wine", "iris"])
    assert found["mean_scores"]["K-NN"] == pytest.approx(scores["knn"][["wine", "iris"]].mean())
    latex = Path("results/mine/report/accuracy.tex").read_text()
    assert r"C4.5 \& co" in latex and "lda" not in latex and "zoo" not in latex
    assert "k = 3" in Path("results/mine/report/settings.tex").read_text()
    assert "did you mean 'knn'" in cli("stats", "results/mine", "--methods", "kn").err


def test_debug_reruns_the_failed_job_with_its_traceback(run, write):
    write("own.py", OWN)
    config = "{datasets: [wine, iris], methods: [c45, 'own.py:Own'], cv: {folds: 2}}"
    assert "--debug" in run(config).err

    done = run(config, "--debug")

    assert done.status == 1 and done.err.count("Running") == 1 and "Own on iris" in done.err
    assert "Traceback" in done.err and "1 / 0" in done.err


def test_cpu_times_are_tested_like_a_metric_with_tuning_apart(run, cli, table):
    run(CONFIG.replace("[c45,", "[{method: knn, name: tuned, tune: {k: [1, 2, 3, 4]}},"))
    timings = table("timings").groupby("method")

    found = json.loads(cli("stats", "results/mine", "--metric", "fit_cpu", "--json").out)

    assert found["lower_is_better"] and found["friedman"]
    assert found["mean_scores"] == pytest.approx(timings["fit_cpu"].mean().to_dict())
    assert (timings["tune_cpu"].max() > 0).to_dict() == {"knn": False, "lda": False, "tuned": True}


def test_a_moved_folder_repeats_itself_from_the_data_alone(run, write, cli, computed):
    patients = pd.DataFrame({"x": np.arange(40) % 7, "y": ["a", "b", "b", "a"] * 10})
    Path("data").mkdir(), patients.to_csv("data/t.csv", index=False)
    write("own.py", OWN)
    write("folds.csv", "fold,row\n" + "".join(f"{n % 2},{n}\n" for n in range(1, 41)))
    run("{datasets: [data/t.csv], methods: [c45, 'own.py:Own'], cv: {splits: folds.csv}}")
    shutil.move("results/mine", "sent"), shutil.move("data/t.csv", "t.csv")
    for name in ("own.py", "folds.csv", "mine.yaml"):
        Path(name).unlink()
    before = Path("sent/accuracy.csv").read_bytes()

    same = cli("run", "sent")
    patients.assign(x=patients["y"] == "a").to_csv("t.csv", index=False)
    other = cli("run", "sent")

    assert "Every score is as in sent." in same.out and len(computed) == 12
    assert "changed the data of t" in other.out and "most for c45 on t" in other.out
    assert Path("sent/accuracy.csv").read_bytes() == before


def test_a_run_from_a_file_of_the_same_folds_is_said_to_have_them(run, cli):
    run("{datasets: [iris], methods: [c45], cv: {folds: 3}, keep: splits}", "--out", "a")
    run("{datasets: [iris], methods: [knn], cv: {splits: a/splits.csv}}", "--out", "b")
    run("{datasets: [iris], methods: [knn], cv: {folds: 3, seed: 1}}", "--out", "c")

    same, other = (" ".join(cli("stats", "a", own).out.split()) for own in "bc")

    assert "the same data and folds" in same and "other folds" in other


def test_every_table_counts_wins_from_the_side_of_the_method_against_the_control(cli):
    scores = pd.DataFrame({"ours": [9, 9, 9, 9, 1], "b": [5] * 5, "c": [3, 4, 3, 4, 0.5]})
    scores.rename_axis("dataset").rename(index="d{}".format).to_csv("s.csv")

    cli("report", "s.csv", "--control", "ours", "--out", "r", "--full")

    tables = "".join(path.read_text() for path in Path("r/report").glob("*.md"))
    assert tables.count("1/0/4") == 3 and "4/0/1" not in tables


def test_the_5x2cv_tests_and_effect_sizes_follow_their_formulas():
    gaps = np.array([[3, 1], [2, 2.5], [-1, 4], [2, 0], [1.5, 3]])
    folds = pd.DataFrame(
        {"a": 80 + gaps.ravel(), "b": 80.0}, pd.MultiIndex.from_product([range(5), range(2)])
    )
    variances = ((gaps - gaps.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
    t, f = gaps[0, 0] / np.sqrt(variances.mean()), (gaps**2).sum() / (2 * variances.sum())

    found = compare_methods(folds.mean().to_frame("d").T, folds=folds)

    (pair,), (effect,) = found.five_by_two, found.effect_sizes
    assert (pair.t, pair.t_p_value) == pytest.approx((t, 2 * stats.t.sf(t, 5)))
    assert (pair.f, pair.f_p_value) == pytest.approx((f, stats.f.sf(f, 10, 5)))
    assert effect.cohens_d == pytest.approx(stats.ttest_rel(folds["a"], folds["b"])[0] / 10**0.5)
    assert effect.rank_biserial == pytest.approx(1 - 2 * stats.wilcoxon(gaps.ravel())[0] / 45)


def test_progress_in_a_log_is_ten_lines_at_most(monkeypatch, capsys):
    monkeypatch.setattr(console, "SECONDS_BETWEEN_PROGRESS_LINES", 0)

    with console.progress_display() as progress:
        for done in range(1001):
            progress(done, 1000)

    lines = capsys.readouterr().err.splitlines()
    assert lines == [f"{done:,} of 1,000 jobs done." for done in range(100, 1001, 100)]
