"""ARFF, KEEL, Excel and Parquet."""

import csv
import datetime
import gzip
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rulekit.data import DatasetSpec, load_dataset, read_cells
from rulekit.errors import InputError

ARFF = "@relation t\n@attribute x integer\n@attribute sex {?,F,M}\n@attribute c {a,b}\n@data\n"


def test_the_reference_files_read_as_expected(shared):
    folder = shared / "formats"
    cases = list(csv.DictReader((folder / "expected.csv").read_text("utf-8").splitlines()))
    assert len(cases) >= 20
    for case in cases:
        path = folder / case["file"]
        if case["rows"]:
            cells = read_cells(path) if case["format"] != "uci" else uci_cells(path)
            assert cells.shape == (int(case["rows"]), int(case["columns"])), path
            assert cells.isin(["", "?"]).any(axis=1).sum() == int(case["rows_with_missing"]), path
        if case["refusal"]:
            line = re.match(r"(line \d+)?", case["refusal"])[0]
            with pytest.raises(InputError, match=f"{path.name}.*{line}"):
                load_dataset(str(path))
            continue
        position = int(case["class_column"])
        data = load_dataset(
            DatasetSpec(path=path, target=position if case["format"] == "uci" else None)
        )
        assert data.y.name == cells.columns[position - 1], path
        assert (len(data.y), len(data.y.cat.categories)) == (len(cells), int(case["classes"])), path
        assert data.X.isna().any(axis=1).sum() == int(case["rows_with_missing"]), path


def uci_cells(path):
    with pytest.warns(UserWarning, match="no header"):
        return read_cells(path)


def test_a_declared_question_mark_is_missing_and_integers_are_not_cut(load):
    data = load(ARFF + "1.7,F,a\n-2.9,?,b\n", "t.arff")
    assert list(data.X["sex"].cat.categories) == ["F", "M"]
    assert data.X["sex"].isna().tolist() == [False, True]
    assert data.X["x"].tolist() == [1.7, -2.9]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,4.", "line 7: it has 2 values where 3 are expected"),
        ("3,'F'", "line 7: it has 2 values where 3 are expected"),
        ("3,F,b,{2}", "line 7: it ends in a weight"),
        ("{7 b}", "line 7: .* is not valid ARFF"),
        ("3,'F,b", "line 7: .* is not valid ARFF"),
        ("3,X,b", "row 2, column 'sex': 'X' is not among the declared labels"),
        ("three,F,b", "row 2, column 'x': 'three' is not a number"),
    ],
)
def test_a_faulty_arff_row_is_named(load, row, message):
    with pytest.raises(InputError, match=f"^t.arff.*{message}"):
        load(f"{ARFF}1,F,a\n{row}", "t.arff")


def test_quotes_comments_dates_and_sparse_rows(load):
    data = load(
        "\ufeff% about\n@RELATION my table\n@attribute\t'body mass' REAL % kg\n"
        '@attribute day date "yyyy-MM-dd"\n'
        "@attribute c {'50% off',NA,\n 'it\\'s, so', na}\n@data\n"
        "1,2024-01-01,'it\\'s, so' % remark\n% note\n{0 2.5}\n{2 NA}\n4, ?, na\n",
        "t.arff",
    )
    assert data.X.to_dict("list") == {"body mass": [1, 2.5, 0, 4]}
    assert data.y.tolist() == ["it's, so", "50% off", "NA", "na"]
    assert data.set_aside == (("day", "dates"),)


def test_keel_names_its_class_and_inputs(load):
    data = load(
        "@relation k\n@attribute c{0, 1}\n@attribute x real[0.0, 1.0]\n@attribute z integer [1,3]\n"
        "@inputs x\n@output c\n@data\n0, 0.5, 1\n1, <null>, 2\n",
        "t.dat",
    )
    assert data.y.tolist() == ["0", "1"]
    np.testing.assert_equal(data.X.to_numpy(), [[0.5], [np.nan]])
    assert data.set_aside == (("z", "not in @inputs"),)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


SHEET = [
    ["Trial 7"],
    [],
    [None, "x", "typed", "day", "ill", "c"],
    [None, 1.234, "0,5", datetime.date(2024, 1, 31), True, 1],
    [],
    [None, 2, "1,5", datetime.date(2024, 2, 1), False, 2.0],
    [None, 3.125, "#N/A", datetime.date(2024, 2, 2), True, "1"],
]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_sheet_with_a_title_and_margins(load, pack):
    data = load(pack(workbook(About=[["Ask Jo"]], Data=SHEET)), "t.xlsx")
    assert data.X["x"].tolist() == [1.234, 2, 3.125]
    np.testing.assert_equal(data.X["typed"].values, [0.5, 1.5, np.nan])
    assert data.X["ill"].tolist() == ["TRUE", "FALSE", "TRUE"]
    assert data.y.tolist() == ["1", "2", "1"]
    assert data.set_aside == (("day", "dates"),)


def test_one_of_several_tables_has_to_be_chosen(load):
    content = workbook(Old=[["x", "c"], [1, "a"], [2, "b"]], New=SHEET)
    with pytest.raises(InputError, match="'Old', 'New' each hold a table; choose one with --sheet"):
        load(content, "t.xlsx")
    assert [len(load(content, "t.xlsx", sheet=s).y) for s in ("new", 1, "2")] == [3, 2, 3]
    with pytest.raises(InputError, match="no sheet 'Neww'; did you mean 'New'"):
        load(content, "t.xlsx", sheet="Neww")


def test_parquet_keeps_its_types_and_its_index_is_no_target(load):
    frame = pd.DataFrame(
        {
            "x": np.float32([5.1, np.nan, 2]),
            "grade": pd.Categorical(["1", "2", "1"]),
            "day": pd.to_datetime(["2024-01-01"] * 3),
            "tags": [[1], [2], []],
            "c": [True, False, True],
        },
        index=["p", "q", "r"],
    )
    data = load(frame.to_parquet(), "t.parquet")
    np.testing.assert_equal(data.X["x"].values, [5.1, np.nan, 2])
    assert data.X["grade"].tolist() == ["1", "2", "1"]
    assert data.y.tolist() == ["True", "False", "True"]
    assert [name for name, _ in data.set_aside] == ["column 1", "day", "tags"]


@pytest.mark.parametrize(
    "start", ["@data 1,a\n", "@DATA\t1 a % first\n", "@data%rows\n1,a\n", "@data{0 1}\n"]
)
def test_wekas_comments_need_no_space_and_a_row_may_follow_data(load, start):
    header = "@relation t\n@attribute x numeric%it's cm\n@attribute c {a,b}%class\n"
    data = load(f"{header}{start}2,b\n", "t.arff")
    assert (data.X["x"].tolist(), data.y.tolist()) == ([1, 2], ["a", "b"])
    with pytest.raises(InputError, match=f"line {4 + start.count(chr(10))}: it has 1 value"):
        load(f"{header}{start}2\n", "t.arff")


def test_unlabeled_is_no_class_in_keels_files_alone(load):
    text = "@relation k\n@attribute x real\n@attribute c {a, b, unlabeled}\n@data\n"
    text += "1, a\n2, unlabeled\n3, b\n"
    data = load(text, "t.dat")
    assert (list(data.y.cat.categories), data.X["x"].tolist()) == (["a", "b"], [1, 3])
    assert load(text, "t.arff").y.tolist() == ["a", "unlabeled", "b"]


def test_a_missing_cell_is_not_the_empty_label(tmp_path):
    path = tmp_path / "blank.arff"
    header = "@relation r\n@attribute ward {'',north}\n@attribute class {p,q}\n"
    path.write_text(f"{header}@data\n?,p\n'',q\nnorth,p\n")

    wards = load_dataset(path).X["ward"]

    assert wards.isna().tolist() == [True, False, False]
    assert wards[1:].tolist() == ["", "north"]
