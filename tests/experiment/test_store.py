"""Nothing is computed twice, nothing is stale, and nothing of the user's is lost."""

import errno
import fcntl
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rulekit
from rulekit.experiment.saving.folder import locked

MINE = """
    from sklearn.dummy import DummyClassifier
    from settings import RULES

    class Mine(DummyClassifier):
        rules_ = ["a rule"] * RULES
"""


def config(methods="knn, lem2", datasets="iris", more=""):
    return f"datasets: [{datasets}]\nmethods: [{methods}]\ncv: {{folds: 2}}\n{more}"


@pytest.fixture
def computed(no_workers):
    """The methods that were computed since the last call, with their numbers of jobs."""

    def since_last_call():
        labels = [group.method.label for group in no_workers]
        no_workers.clear()
        return {label: labels.count(label) for label in labels}

    return since_last_call


def test_another_order_of_methods_computes_nothing(run, table, computed):
    run(config("knn, lem2"))
    before, _ = table("accuracy"), computed()

    run(config("lem2, knn"))

    assert computed() == {}
    assert table("accuracy").equals(before[["dataset", "lem2", "knn"]])


@pytest.mark.parametrize(
    ("text", "jobs", "said"),
    [
        (config("knn, lem2, c45"), {"c45": 2}, "added c45"),
        (config(datasets="iris, wine"), {"knn": 2, "lem2": 2}, "added wine"),
        (config("{method: knn, params: {k: 5}}, lem2"), {"knn": 2}, "the settings of knn"),
        (config("{method: knn, name: near}, lem2"), {}, "removed knn"),
        (config().replace("2}", "2, seed: 1}"), {"knn": 2, "lem2": 2}, "the key cv"),
    ],
)
def test_a_changed_config_computes_only_what_is_new_and_says_so(run, computed, text, jobs, said):
    run(config())
    computed()

    done = run(text)

    assert computed() == jobs
    assert said in done.err


def test_an_edited_data_file_is_computed_anew(run, write, computed):
    rows = "x,y\n" + "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(12))
    write("own.csv", rows)
    run(config("knn", "iris, own.csv"))
    computed()

    write("own.csv", rows.replace("\n", "\r\n"))
    run(config("knn", "iris, own.csv"))
    assert computed() == {}

    write("own.csv", rows.replace("3.5", "3.6"))
    assert "changed the data of own" in run(config("knn", "iris, own.csv")).err
    assert computed() == {"knn": 2}


@pytest.mark.parametrize(
    ("file", "text"), [("mine.py", MINE.replace("* RULES", "* 3")), ("settings.py", "RULES = 3")]
)
def test_editing_a_users_method_or_what_it_imports_recomputes_just_it(
    run, write, table, computed, file, text
):
    write("mine.py", MINE), write("settings.py", "RULES = 2")
    run(config("knn, mine.py:Mine"))
    assert (table("rules")["Mine"][0], computed()) == (2, {"knn": 2, "Mine": 2})

    write(file, text)
    run(config("knn, mine.py:Mine"))

    assert (table("rules")["Mine"][0], computed()) == (3, {"Mine": 2})


def test_a_failed_job_is_recorded_and_tried_again(run, write, table, computed):
    write(
        "mine.py",
        """\
        from sklearn.dummy import DummyClassifier
        import os

        class Mine(DummyClassifier):
            def fit(self, X, y):
                open(os.path.abspath("needed.txt")).close()
                return super().fit(X, y)
        """,
    )
    done = run(config("knn, mine.py:Mine"))
    cause = "FileNotFoundError: [Errno 2] No such file or directory: 'needed.txt' (mine.py, line 6)"
    assert (done.status, cause in done.err) == (1, True)
    assert list(table("folds")["status"]) == ["ok", "ok", "error", "error"]
    assert table("folds")["error"][2] == cause
    assert list(table("accuracy").iloc[0].isna()) == [False, False, True]
    computed()

    write("needed.txt", "")

    assert (run(config("knn, mine.py:Mine")).status, computed()) == (0, {"Mine": 2})


def test_force_computes_all_again(run, computed):
    run(config()), computed()

    run(config(), "--force")

    assert computed() == {"knn": 2, "lem2": 2}


def test_a_dry_run_counts_jobs_and_writes_nothing(run, computed, tables_in):
    assert "4 jobs to do, 0 stored." in run(config(), "--dry-run").out
    assert not Path("results").exists()
    run(config()), computed()
    before = tables_in("results/mine")

    assert "2 jobs to do, 4 stored." in run(config("knn, lem2, c45"), "--dry-run").out
    assert (computed(), tables_in("results/mine")) == ({}, before)


def test_another_configs_folder_needs_force_and_the_users_files_stay(run, write, computed):
    run(config(more="keep: predictions"))
    own = [write("results/mine/notes.txt", "x"), write("results/mine/predictions/own.csv", "x")]
    other = (config(more="name: other"), "--out", "results/mine")

    refused = run(*other)
    assert (refused.status, "--force" in refused.err) == (2, True)

    assert run(*other, "--force").status == 0
    assert not Path("results/mine/predictions/iris.csv").exists()
    assert all(file.exists() for file in own)


def test_a_users_file_with_a_tables_name_is_never_replaced(run, write, computed):
    own = write("accuracy.csv", "my own")

    done = run(config(), "--out", ".", "--force")

    assert (done.status, own.read_text(), computed()) == (2, "my own", {})


def test_a_second_run_on_a_folder_is_refused(run):
    with locked(Path("results/mine")):
        done = run(config())

    assert done == (2, "", "results/mine: another run is using it; wait, or set --out.\n")


def test_a_run_needs_no_flock(run, monkeypatch, computed):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)

    assert (run(config("knn")).status, run(config("knn")).status) == (0, 0)


@pytest.mark.parametrize("flags", [["--dry-run"], ["--force"]])
@pytest.mark.parametrize("version", [0, 1, 7])
def test_another_programs_database_stays_as_it_is(run, flags, version):
    with closing(sqlite3.connect("store.sqlite")) as foreign:
        foreign.executescript(f"CREATE TABLE notes (text); PRAGMA user_version = {version}")
    before = Path("store.sqlite").read_bytes()

    done = run(config("knn"), "--out", ".", *flags)

    assert (done.status, "store.sqlite: not written by rulekit" in done.err) == (2, True)
    assert Path("store.sqlite").read_bytes() == before


def test_a_dry_run_changes_no_byte_of_its_own_folder(run, computed):
    run(config("knn"))
    before = {file: file.read_bytes() for file in Path("results/mine").iterdir()}

    run(config(), "--dry-run")

    assert {file: file.read_bytes() for file in Path("results/mine").iterdir()} == before


def test_damaged_rows_of_the_store_are_computed_anew(run, computed, tables_in):
    text = config("knn", more="keep: [predictions, models]").replace("folds: 2", "folds: 9")
    run(text)
    before, _ = tables_in("results/mine"), computed()
    damage = [
        "outcome = substr(outcome, 9)",
        "outcome = '[]'",
        """outcome = '{"status": "ok", "scores": {"accuracy": "high"}}'""",
        "outcome = CAST(x'ff00' AS TEXT)",
        "predictions = '{'",
        """predictions = '{"prediction": [], "probabilities": null}'""",
        "predictions = x'ff'",
        "model = substr(model, 1, 50)",
    ]
    with closing(sqlite3.connect("results/mine/store.sqlite")) as store, store:
        for row, change in enumerate(damage, 1):
            store.execute(f"UPDATE cells SET {change} WHERE rowid = {row}")
        store.execute("UPDATE notes SET value = '3'")

    done = run(text)

    assert (done.status, computed(), "8 damaged jobs" in done.err) == (0, {"knn": 8}, True)
    assert tables_in("results/mine") == before


def test_a_damaged_or_newer_store_is_named(run, computed):
    run(config())
    with closing(sqlite3.connect("results/mine/store.sqlite")) as store:
        store.execute("PRAGMA user_version = 2")
    assert "store.sqlite: written by a newer rulekit" in run(config()).err

    Path("results/mine/store.sqlite").write_text("no database" * 100)
    assert "delete it" in run(config()).err


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format_version": 5}, "newer rulekit"), ({"files": ["../mine.yaml"]}, "damaged at files")],
)
def test_a_newer_or_damaged_manifest_is_refused(run, computed, change, words):
    run(config())
    path = Path("results/mine/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))

    with pytest.raises(rulekit.InputError, match=words):
        rulekit.Results("results/mine")


def test_an_optional_set_is_left_out_with_one_notice(run, table, computed):
    done = run(config(datasets="iris, {name: thyroid, optional: true}"))

    assert (done.status, done.err.count("Left out")) == (0, 1)
    assert list(table("accuracy")["dataset"]) == ["iris"]
    assert list(rulekit.Results("results/mine").manifest.left_out) == ["thyroid"]


def test_a_method_can_skip_a_data_set(run, table, computed):
    done = run(config("knn, {method: lem2, skip: Wine}", "iris, wine"))

    assert (done.status, computed()) == (0, {"knn": 4, "lem2": 2})
    assert list(table("accuracy")["lem2"].isna()) == [False, True]


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(run, computed):
    done = run(config("{method: knn, name: '=1+1'}, {method: lem2, name: '[red]x'}"))

    assert Path("results/mine/accuracy.csv").read_text().startswith("dataset,'=1+1,[red]x\n")
    assert list(rulekit.Results("results/mine").scores()) == ["=1+1", "[red]x"]
    assert "[red]x" in done.out
