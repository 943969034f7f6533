"""A run of part of a config removes no score that it does not compute."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rulekit
from rulekit.data import Unavailable
from rulekit.experiment.planning import datasets
from rulekit.experiment.saving import folder

pytestmark = pytest.mark.usefixtures("no_workers")

MINE = Path("results/mine")
CONFIG = """\
datasets: [iris, {name: wine, optional: true}, zoo]
methods: [c45, {method: knn, params: {k: 3}}]
cv: {folds: 2}
"""
EVERY_TABLE = """\
datasets: [iris, {name: wine, optional: true}, {dataset: zoo, name: =zoo}]
methods:
  - {method: c45, name: "@tree", steps: [caim]}
  - {method: knn, name: tuned, tune: {k: [1, 3]}}
  - {method: fnn, sweep: {k: [1, 3]}}
cv: {folds: 2, inner_folds: 2}
vary: {class_noise: [0, 0.1]}
keep: [predictions, models, splits]
"""


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("rulekit.api._draw_sweeps", lambda results, path: None)


def without_store():
    (MINE / "store.sqlite").unlink()


def contents():
    varying = ("manifest.json", "timings.csv", "notices.txt", "store.sqlite")
    files = (path for path in MINE.rglob("*.*") if path.name not in varying)
    return {path: path.read_bytes() for path in files}


def take_wine_away(monkeypatch):
    load = datasets.load_dataset

    def offline(spec, **options):
        if spec.label == "wine":
            raise Unavailable("wine: no connection.")
        return load(spec, **options)

    monkeypatch.setattr(datasets, "load_dataset", offline)


def test_without_a_store_every_file_stays_as_a_whole_run_wrote_it(run, monkeypatch):
    run(EVERY_TABLE)
    whole = contents()
    without_store()

    done = run(EVERY_TABLE, "--datasets", "iris", "--methods", "tuned")
    assert contents() == whole
    assert "1 score came out as before; 8 scores kept" in done.err

    take_wine_away(monkeypatch)
    done = run(EVERY_TABLE, "--methods", "@tree", "--force")
    assert contents() == whole
    assert "its scores stay: wine" in done.err
    assert "Since the last run" not in done.err


def test_a_data_set_that_cannot_be_had_keeps_its_scores(run, monkeypatch):
    run(CONFIG)
    whole = contents()
    take_wine_away(monkeypatch)

    assert run(CONFIG).status == 0
    assert contents() == whole

    assert run(CONFIG, "--datasets", "wine").err == "wine: no connection.\n"

    other = CONFIG + "vary: {missing: 0.1}"
    assert "drop them with --force" in run(other).err
    assert "Left out: wine" in run(other, "--force").err


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_folder_of_an_earlier_format_keeps_its_scores(version):
    shutil.copytree(Path(__file__).parent / f"version{version}", ".", dirs_exist_ok=True)
    before = rulekit.Results("folder")
    scores = {metric: before.scores(metric) for metric in before.metrics}
    first, *others = before.methods

    after = rulekit.run("stored.yaml", "folder", methods=[first])

    assert [kept.method for kept in after.manifest.kept] == others
    assert after.manifest.outdated_notes() == []
    for metric, table in scores.items():
        pd.testing.assert_frame_equal(after.scores(metric)[others], table[others])


def test_scores_of_other_settings_are_marked_until_those_come_back(run, cli, table):
    run(CONFIG)
    before = table("accuracy")
    without_store()
    edited, note = CONFIG.replace("k: 3", "k: 9"), "other settings: 2 scores of knn on wine, zoo"

    assert note in run(edited, "--datasets", "iris").err
    assert note in run(edited, "--methods", "c45").err
    assert note in " ".join(cli("stats", MINE).out.split())
    assert table("accuracy")[1:].equals(before[1:])
    assert "Out of date" not in run(CONFIG, "--datasets", "iris").err


def test_only_a_users_code_or_a_score_that_moved_shows_a_change_of_code(run, write, monkeypatch):
    config = "{datasets: [iris, wine], methods: [knn, 'own.py:Own'], cv: {folds: 2}}"
    source = "from sklearn.dummy import DummyClassifier\nclass Own(DummyClassifier): pass\n"
    write("own.py", source)
    run(config)
    monkeypatch.setattr(
        "rulekit.experiment.jobs.configured_method.module_fingerprint", lambda name: "new"
    )

    assert "code" not in run(config, "--datasets", "iris").err

    write("own.py", source + "EDITED = True")
    assert "other code: 1 score of Own on wine" in run(config, "--datasets", "iris").err

    means = pd.read_csv(MINE / "accuracy.csv")
    means.assign(knn=50).to_csv(MINE / "accuracy.csv", index=False)
    said = run(config, "--datasets", "iris").err
    assert "1 of 2 repeated scores changed (knn)" in said
    assert "other code: 2 scores of knn, Own on wine" in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("folds: 2", "folds: 3", "the folds of iris have changed"),
        (", zoo]", "]", "no longer has c45 on zoo"),
        ("cv:", "vary: {missing: 0.1}\ncv:", "`vary` has changed"),
    ],
)
def test_a_part_that_cannot_stand_beside_the_rest_is_refused(run, old, new, cause):
    run(CONFIG)
    whole = contents()

    done = run(CONFIG.replace(old, new), "--methods", "knn", "--force")

    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert cause in done.err
    assert contents() == whole


@pytest.mark.parametrize("files", ["models", "predictions", "splits"])
def test_a_part_that_would_delete_the_kept_files_of_the_rest_is_refused(run, files):
    config = "datasets: [iris]\nmethods: [c45, lda]\ncv: {folds: 2}\n"
    run(f"{config}keep: [{files}]")
    whole = contents()

    done = run(config, "--methods", "lda")

    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert f"would delete the kept {files}" in done.err
    assert contents() == whole


@pytest.mark.parametrize("step", ["writing", "moving"])
def test_a_run_that_is_stopped_as_it_saves_loses_nothing(run, monkeypatch, step):
    run(CONFIG)
    whole = contents()
    without_store()
    replace = Path.replace

    def stopping(source, target):
        is_moving = folder._WRITTEN in source.parts
        if target.name == "kappa.csv" and is_moving == (step == "moving"):
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        rulekit.run("mine.yaml", datasets="iris")

    assert run(CONFIG, "--datasets", "iris").status == 0
    assert contents() == whole


def test_a_partial_repeat_says_what_it_checked(run, cli):
    run(CONFIG)

    first = cli("run", MINE, "--datasets", "iris,zoo", "--methods", "knn").out
    Path("results/mine-repeat/store.sqlite").unlink()
    second = cli("run", MINE, "--datasets", "wine").out

    assert "Checked 2 of the 6 scores in results/mine (knn on iris, zoo), and they are as" in first
    assert "(c45, knn on wine), and they are as before. The other 4 went unchecked." in second
    assert "Every score is as in results/mine." in cli("run", MINE).out
