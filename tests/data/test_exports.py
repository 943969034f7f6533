"""Files as other programs write them, each with the table that its program means."""

import datetime
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame, load_dataset, read_batches
from rulekit.errors import InputError
from tests.data.typed import typed_frame

FILES = Path(__file__).parent / "files"
ANSWERS = "".join(f"{'ab'[n % 2]},{'uvw'[n % 3]},{'pq'[n % 5 > 1]}\n" for n in range(30))
QUESTIONS = 'Q1,Q2,Q3\nWhich one?,Why?,Again?\n"{""ImportId"":1}","{""ImportId"":2}",{3}\n'


@pytest.mark.parametrize(
    ("file", "rows", "column", "first"),
    [
        ("merged-cells.xlsx", 30, "site", ["north"] * 10),
        ("strict.xlsx", 30, "dose", [0, 7, 14]),
        ("durations.xlsx", 30, "stay", [5.25, 19.25, 33.25]),
        ("orange.tab", 30, "tears", ["low", "normal"]),
        ("r-row-names.txt", 30, "age", [30, 37]),
        ("padded-codes.csv", 40, "diagnosis", ["038.1", "038.10", "008.45", "250.01"]),
        ("integer-categories.parquet", 12, "ward", ["10", "20", "30"]),
        ("sparse-empty-label.arff", 4, "k", ["", "b", "", "z"]),
        ("quoted-question-mark.arff", 4, "k", ["?", "b", "?", np.nan]),
        ("labels-by-spaces.arff", 4, "k", ["a", "b", "a", "b"]),
        ("trailing-commas.arff", 4, "k", ["a", "b", "a", "b"]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_export_gives_its_table_in_training_and_in_predicting(file, rows, column, first):
    data = load_dataset(FILES / file)
    assert (len(data.y), data.y.nunique()) == (rows, 2)
    np.testing.assert_equal(data.X[column].tolist()[: len(first)], first)
    assert data.X.isna().sum().sum() == (file == "quoted-question-mark.arff")
    nominal = {n: list(c.cat.categories) for n, c in data.X.select_dtypes("category").items()}
    numeric = [name for name in data.X if name not in nominal]
    (batch,) = read_batches(FILES / file, None, data.reading, dict.fromkeys(numeric) | nominal)
    again = typed_frame(batch, numeric=numeric, nominal=nominal).reset_index(drop=True)
    pd.testing.assert_frame_equal(again, data.X, check_like=True)


def test_formulas_without_values_are_named_as_the_cause():
    data = load_dataset(FILES / "formulas-without-values.xlsx")
    assert data.set_aside == (("b", "formulas without values"),)
    assert "formulas in 'b' were never computed" in data.notes[0]
    with pytest.raises(InputError, match="never computed"):
        load_dataset({"path": FILES / "formulas-without-values.xlsx", "target": "b"})


def test_xlsxwriters_zeros_for_formulas_are_missing_unless_it_was_given_values(load):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["twice", "mixed", "given", "array", "y"])
        page.write_column(1, 0, ["=2*B2", "=2*B3", "=2*B4", "=2*B5"])
        page.write_column(1, 1, [0, "=B2+1", 7, 3])
        for row, value in enumerate([5, 0, 2, 0], 1):
            page.write_formula(row, 2, f"={value}", None, value)
        page.write_array_formula("D2:D5", "{=2*B2:B5}")
        page.write_column(1, 4, "abab")
    data = load(stream.getvalue(), "t.xlsx")
    np.testing.assert_equal(
        data.X.to_dict("list"), {"mixed": [0, np.nan, 7, 3], "given": [5, 0, 2, 0]}
    )
    assert dict(data.set_aside) == dict.fromkeys(["twice", "array"], "formulas without values")


def test_the_setting_that_keeps_few_rows_from_a_rule_is_named():
    with pytest.warns(UserWarning, match="lower min_representativeness, such as to 0.05"):
        rulekit.fit(FILES / "separable.csv", "effective-restrictions")
    params = {"min_representativeness": 0.05}
    assert len(rulekit.fit(FILES / "separable.csv", "effective-restrictions", params=params).rules)


def sheet(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_merged_titles_names_and_remarks_stay_what_they_are(load):
    rows = [["Trial 7"], ["site", "Body", None, "y"], [None, "height", "mass"]]
    rows += [["north", 1, 7, "a"], [None, 2, None, "b"], ["south", 3, 9, "a"], [None, 5, 4, "b"]]
    merged = "A1:D1 A2:A3 B2:C2 D2:D3 A4:A5 B5:C5 A6:A7 A8:D8"
    data = load(sheet([*rows, ["Source: the clinic"]], *merged.split()), "t.xlsx")
    assert data.X.to_dict("list") == {
        "site": ["north", "north", "south", "south"],
        "height": [1, 2, 3, 5],
        "mass": [7, 2, 9, 4],
    }


def test_a_stray_cell_far_from_the_table_is_refused(load):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(stream := io.BytesIO())
    with pytest.raises(InputError, match="stray cells"):
        load(stream.getvalue(), "t.xlsx")


def test_durations_are_hours_in_every_format_but_times_of_day_are_not(load):
    stays = [datetime.timedelta(hours=hours) for hours in (1.5, 0.25, 2, 20)]
    frame = pd.DataFrame({"stay": stays, "y": [*"abab"]})
    book = sheet([["stay", "y"], *zip(stays, "abab", strict=True)])
    for data in (from_frame(frame), load(frame.to_parquet(), "t.parquet"), load(book, "t.xlsx")):
        assert data.X["stay"].tolist() == [1.5, 0.25, 2, 20] and "in hours" in data.notes[0]
    data = load("stay,at,y\n1:30:00,09:30:00,a\n29:15:00,17:00:00,b\n")
    assert data.X["stay"].tolist() == [1.5, 29.25] and data.set_aside == (("at", "dates"),)


def test_rows_that_may_describe_the_columns_are_named(load, saved):
    with pytest.raises(
        InputError, match=r"lines 2 to 3 may describe.*from 4, or else --data-from 2"
    ):
        load(QUESTIONS + ANSWERS)
    data = load(QUESTIONS + ANSWERS, data_from=4)
    assert data.content_hash == load("Q1,Q2,Q3\n" + ANSWERS).content_hash
    assert len(load(QUESTIONS + ANSWERS, data_from=2).y) == 32
    columns = {"Q1": ["a", "b"], "Q2": ["u", "v", "w"]}
    (batch,) = read_batches(saved("Q1,Q2,Q3\n" + ANSWERS), None, data.reading, columns)
    assert len(batch.cells) == 30
    with pytest.warns(UserWarning, match="lines 2 to 3, is left out"):
        (batch,) = read_batches(saved(QUESTIONS + ANSWERS), None, data.reading, columns)
    assert len(batch.cells) == 30


def test_oranges_types_and_roles_hold(load):
    data = load("y\tward\tx\tw\nd\td\tc\tc\nclass\t\t\tmeta\n0\t1\t2\t3\n1\t2\t3\t4\n", "t.tab")
    assert data.X.to_dict("list") == {"ward": ["1", "2"], "x": [2, 3]}
    assert (data.y.name, data.set_aside) == ("y", (("w", "marked 'meta'"),))


def test_codes_that_are_one_number_stay_apart(load):
    content = "code,y\n008.45,a\n250.0,b\n250.00,a\n250.0,b\n"
    assert load(content).X["code"].tolist() == ["008.45", "250.0", "250.00", "250.0"]
    assert load(content, numeric="code").X["code"].tolist() == [8.45, 250, 250, 250]


def test_a_scale_that_differs_from_training_is_refused(load, saved):
    reading = load("x,y\n10%,a\n90%,b\n").reading
    with pytest.raises(InputError, match="'x' is written as a percent in training but not here"):
        for batch in read_batches(saved("x\n10\n90\n"), None, reading, {"x": None}):
            typed_frame(batch, numeric=["x"], nominal={})


def test_headers_are_kept_as_typed_where_the_names_differ(load):
    header = ',"body\nmass",blood  type,age,y\n'
    rows = "7,50,A,3,p\n2,60,B,9,q\n4,55,A,4,p\n"
    data = load(header + rows + header + rows)
    assert len(data.y) == 6
    assert data.reading.headers == {
        "column 1": "",
        "body mass": "body\nmass",
        "blood type": "blood  type",
    }
    assert load(rows, header=0).reading.headers == {}
