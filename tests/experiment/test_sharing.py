"""A run takes finished jobs from the results folders beside its own."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rulekit import api
from rulekit.methods import make_method

DATA = "datasets: [iris], cv: {folds: 2}"
STORE = Path("results/first/store.sqlite")


@pytest.fixture(autouse=True)
def computed(no_workers, cli, write):
    cli("run", write("first.yaml", f"{{{DATA}, methods: [knn, lda], keep: [predictions]}}"))
    no_workers.clear()
    return no_workers


def files_in(folder):
    varying = {"timings.csv", "store.sqlite"}
    files = (file for file in Path(folder).rglob("*.*") if file.name not in varying)
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_the_files_are_those_of_a_run_alone_and_the_other_folder_is_untouched(run, computed):
    methods = f"[{{method: knn, name: near, params: {{k: {make_method('knn').k}}}}}, c45]"
    config = f"{{{DATA}, methods: {methods}, keep: [predictions]}}"
    before = STORE.read_bytes(), sorted(STORE.parent.iterdir())

    assert "2 taken from the results of first" in run(config, "--dry-run").err
    assert "2 taken from the results of first" in run(config).err.splitlines()[0]
    assert len(computed) == 2
    assert (STORE.read_bytes(), sorted(STORE.parent.iterdir())) == before

    run(config, "--out", "elsewhere/mine")
    assert len(computed) == 2 + 4
    assert files_in("results/mine") == files_in("elsewhere/mine")

    shutil.rmtree(STORE.parent)
    assert "4 already stored" in run(config).err


@pytest.mark.parametrize(
    ("keys", "flags"), [("", ["--force"]), (", time_limit: 60", []), (", keep: [models]", [])]
)
def test_some_runs_take_nothing(run, computed, keys, flags):
    run(f"{{{DATA}, methods: [knn]{keys}}}", *flags)
    assert len(computed) == 2


def test_a_check_takes_nothing(cli, run, computed):
    cli("run", "first.yaml", "--out", "results/second")
    assert len(computed) == 4
    run(f"{{{DATA}, methods: [knn]}}")
    cli("run", "results/mine")
    assert len(computed) == 4 + 2


def test_jobs_that_run_a_users_code_are_not_taken(cli, write, run, computed):
    write(
        "guess.py", "from sklearn.dummy import DummyClassifier\nclass Guess(DummyClassifier): ..."
    )
    config = f"{{{DATA}, methods: ['guess.py:Guess']}}"
    cli("run", write("second.yaml", config))
    run(config)
    assert len(computed) == 2 + 2


def test_damaged_and_foreign_stores_are_passed_over(run, computed):
    Path("results/another").mkdir()
    Path("results/another/store.sqlite").write_text("not a database")
    with closing(sqlite3.connect(STORE)) as connection, connection:
        connection.execute("UPDATE cells SET outcome = '{' WHERE rowid = 1")

    assert run(f"{{{DATA}, methods: [knn, lda]}}").status == 0
    assert len(computed) == 1


def test_a_default_equals_its_spelt_out_value_only_in_its_own_type(write):
    def keys(params):
        method = f"{{method: sklearn.ensemble.BaggingClassifier, params: {params}}}"
        return api.planned(write("keys.yaml", f"{{{DATA}, methods: [{method}]}}")).keys

    assert keys("{}") == keys("{max_features: 1.0}") != keys("{max_features: 1}")


def test_a_sweep_through_the_default_leaves_the_plain_method_its_models(run):
    sweep = f"{{method: knn, name: swept, sweep: {{k: [1, {make_method('knn').k}]}}}}"
    run(f"{{{DATA}, methods: [knn, {sweep}], keep: [models]}}")
    assert len(list(Path("results/mine/models/iris/knn").iterdir())) == 2
