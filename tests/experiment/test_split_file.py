from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("no_workers")

HEAD = "datasets: [iris]\nmethods: [knn]\n"


@pytest.fixture
def written(run, tables_in):
    """The splits and the tables of a run."""
    run(HEAD + "cv: {folds: 3, repeats: 2, seed: 4}\nkeep: splits")
    return pd.read_csv("results/mine/splits.csv"), tables_in("results/mine")


@pytest.mark.parametrize(
    "save",
    [
        lambda splits: splits.to_csv("given.csv", index=False),
        lambda splits: splits.rename(columns=str.upper).to_csv("given.csv", sep=";", index=False),
        lambda splits: splits.query("part == 'test'")[["row", "fold", "repeat"]].to_csv(
            "given.csv", index=False
        ),
    ],
    ids=["as written", "semicolons and capitals", "test rows alone"],
)
def test_splits_that_are_read_back_give_the_same_tables(run, written, tables_in, save):
    splits, tables = written
    save(splits)

    assert run(HEAD + "cv: {splits: given.csv}", "--out", "other").status == 0
    assert tables_in("other") == tables


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fold,row\n0,0\n1,1", "rows count from 1"),
        ("fold,row\n0,1\n1,151", "151"),
        ("fold,row\n0,1\n1,x", "data row 2"),
        ("fold,row,part\n0,1,train\n0,1,test", "only once"),
        ("fold,row,part\n0,1,train\n0,2,train", "rows to test on"),
        ("fold,rows\n0,1", "'row'"),
        ("dataset,fold,row\nwine,0,1", "no splits for 'iris'"),
    ],
)
def test_a_faulty_file_is_refused(run, write, text, words):
    write("given.csv", text)

    done = run(HEAD + "cv: {splits: given.csv}")

    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "given.csv" in done.err
    assert words in done.err
    assert not Path("results").exists()


def test_rows_keep_their_numbers_when_one_without_a_target_is_dropped(run, write, table):
    lines = [f"{n}.5,{'' if n == 3 else 'ab'[n % 2]}" for n in range(1, 14)]
    write("gap.csv", "\n".join(["x,y", *lines]))
    head = "datasets: [gap.csv]\nmethods: [knn]\nkeep: [splits, predictions]\n"

    run(head + "cv: {folds: 2}")
    kept = table("predictions/gap")
    Path("given.csv").write_bytes(Path("results/mine/splits.csv").read_bytes())
    again = run(head + "cv: {splits: given.csv}")

    assert sorted(kept["row"]) == [1, 2, *range(4, 14)]
    assert list(kept["actual"]) == ["ab"[row % 2] for row in kept["row"]]
    assert "0 jobs to compute" in again.err
