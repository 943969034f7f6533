"""A table to predict is read as the training table was, and no row of it is lost."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rulekit.data import Reading, read_batches
from rulekit.data.formats import text as streams
from rulekit.errors import InputError
from tests.data.typed import typed_frame

TRAINING = "grade,x,y\nAverage,1,a\nGood,2,b\nVery good,3,a\nGood,4,b\n"


@pytest.fixture
def reread(saved):
    """The typed rows of a new file, for a model of this data set."""

    def read(data, content, reading=None):
        nominal = {n: list(c.cat.categories) for n, c in data.X.select_dtypes("category").items()}
        numeric = [name for name in data.X if name not in nominal]
        columns = dict.fromkeys(numeric) | nominal
        blocks = read_batches(saved(content, "new.csv"), None, reading or data.reading, columns)
        return pd.concat(typed_frame(rows, numeric=numeric, nominal=nominal) for rows in blocks)

    return read


@pytest.mark.filterwarnings("ignore:.*new.csv")
@pytest.mark.parametrize("block", [8, 1 << 22])
@pytest.mark.parametrize("reading", [None, Reading()])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Average,3,\n", [3]),
        ("Total,3,\n", [3]),
        ("Very good,,\n", [np.nan]),
        ("Not yet seen,,\n", [np.nan]),
        (",,\n\n,,\nGood,3,\n,,\n", [np.nan, np.nan, 3]),
        ("#1,3,\n# checked, twice\n", [3]),
    ],
)
def test_every_row_is_read(load, reread, monkeypatch, block, reading, rows, expected):
    data = load(TRAINING)
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(streams, "COLUMN_CHARACTERS", 0)
    typed = reread(data, "grade,x,note\nGood,1,\nGood,2,\n" + rows, reading)
    np.testing.assert_equal(typed["x"].values, [1, 2, *expected])


@pytest.mark.parametrize("line", ["Very good", "#1,3"])
def test_a_line_that_may_be_a_cut_row_is_refused(load, reread, line):
    with pytest.raises(InputError, match=r"line 3: it has . values? where 3"):
        reread(load(TRAINING), f"grade,x,note\nGood,1,\n{line}\n")


def test_an_empty_cell_of_a_lone_column_is_a_row(load, reread):
    typed = reread(load("x,y\n1,a\n2,b\n"), 'x\n1\n\n2\n""\n\n')
    np.testing.assert_equal(typed["x"].values, [1, np.nan, 2, np.nan])


def test_totals_are_left_out_only_as_in_training(load, reread):
    data = load(TRAINING + "Total,10,\n")
    assert data.reading.footer == ("Total",)
    with pytest.warns(UserWarning, match="'Total' at the foot of the table is left out"):
        typed = reread(data, "grade,x\nGood,1\nGood,2\nAverage,3\nTotal,6\n")
    assert typed["x"].tolist() == [1, 2, 3]


def test_a_test_file_keeps_a_last_row_of_a_trained_category(load, saved):
    saved("grade,x,y\nGood,1,0\nGood,2,1\nAverage,3,0\n", "test.csv")
    data = load(TRAINING.replace(",a", ",0").replace(",b", ",1"), test="test.csv")
    assert len(data.splits[0].test) == 3


def test_without_a_header_the_first_row_and_an_empty_column_stay(load, reread):
    data = load("1,5,7,a\n2,6,8,b\n", header=0)
    with pytest.warns(UserWarning, match="no header"):
        typed = reread(data, "1,,\n2,,8\n3,,9\n")
    np.testing.assert_equal(typed.values.T, [[1, 2, 3], [np.nan] * 3, [np.nan, 8, 9]])
    assert len(reread(data, "column 1,column 2,column 3\n1,2,3\n")) == 1


def test_the_decimal_mark_of_training_settles_a_doubt_in_the_same_dialect(load, reread):
    data = load("x\tz\ty\n0,5\t1\ta\n1.250\t2\tb\n")
    assert reread(data, "x\tz\n1.250\t1\n")["x"].tolist() == [1250]
    assert reread(data, "x\tz\n1.250\t0.5\n")["x"].tolist() == [1.25]
    assert reread(data, "x,z\n1.250,1\n")["x"].tolist() == [1.25]
    assert reread(load("x,z,y\n0.5,1,a\n2,2,b\n"), "x;z\n0,5;1\n")["x"].tolist() == [0.5]


def test_what_was_decided_is_kept(load):
    data = load(
        "plain;dose;share;price;town;y\n1;<1;10%;1.250,50 €;Rome;a\n2;2;20%;(3 €);ROME ;b\n"
        "3;4;NA;-;Rome;a\n4;5;;2 €;?;b\n",
        numeric=[2],
        missing=-999,
    )
    assert data.reading == Reading(
        missing=("-999",),
        lenient=("dose",),
        header=True,
        separator=";",
        decimal=",",
        notations={
            "dose": ("text",),
            "share": ("percent",),
            "price": ("accounting sign", "currency", "decimal comma", "thousands separators"),
        },
        spellings={
            "share": {"NA": None},
            "price": {"-": None},
            "town": {"?": None, "ROME ": "Rome"},
        },
    )


def test_a_huge_whole_category_matches_as_version_1_spelt_it():
    known = ["1e+16", "1.2345678901234568e+17"]
    rows = pd.DataFrame({"c": [float(text) for text in known]})
    assert typed_frame(rows, numeric=[], nominal={"c": known})["c"].tolist() == known


def test_the_light_modules_load_nothing_heavy():
    code = "import sys; from rulekit.data import Reading, Task, values; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pydantic" in loaded and not {"pandas", "pyarrow", "requests"} & set(loaded)
