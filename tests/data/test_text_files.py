"""A file as people save it gives the clean file's table, or a message that names the cause."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulekit.data import ReadOptions, load_dataset, read_batches, table
from rulekit.data.formats import text as streams
from rulekit.data.formats.text import split_records
from rulekit.errors import InputError

HEADER = "dose,body mass,town,outcome\n"
ROWS = """0.5,1250.5,Zürich,None
-1.25,980,New York,Mild
2,,Zürich,Severe
3.5,2100,New York,Mild
4,1800.25,Zürich,None
1.5,1100,New York,Severe
"""
CLEAN = HEADER + ROWS


def each_line(change, text=CLEAN):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


def each_cell(change):
    return each_line(lambda line: ",".join(map(change, line.split(","))))


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzipped": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250").replace("2100", "2.100"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("2100", '"2,100"'),
    "thousands spaces": GERMAN.replace("1250", "1\u00a0250"),
    "currency": CLEAN.replace("1250.5", "$1250.50").replace("980", "$ 980"),
    "typographic minus": CLEAN.replace("-1.25", "−1.25"),
    "accountant's minus": CLEAN.replace("-1.25", "(1.25)"),
    "trailing minus": CLEAN.replace("-1.25", "1.25-"),
    "declared separator": "sep=;\n" + GERMAN,
    "all quoted": each_cell(lambda cell: f'"{cell}"'),
    "spaces before quotes": each_cell(lambda cell: f' "{cell}"'),
    "stray spaces": each_cell(lambda cell: f"  {cell} "),
    "blank rows": "\n\n" + CLEAN.replace("Mild\n", "Mild\n \n,,,\n") + ",,,\n\n",
    "empty margins": each_line(lambda line: f",{line},,"),
    "separator after data only": HEADER + each_line(lambda line: f"{line},", ROWS),
    "title": "Trial 7\n\n" + CLEAN,
    "title with a comma": "Trial 7, final\n" + GERMAN,
    "padded details": "Trial 7,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "group names": "Body,,Other,\n" + CLEAN,
    "comments": "# made by a script, today\n" + CLEAN.replace("Mild\n", "Mild\n# checked\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": each_line(lambda line: f"| {line.replace(',', ' | ')} |").replace(
        "\n", "\n|---|---:|---|---|\n", 1
    ),
    "details as wide as the header": "Trial,seven,by,Jo\n\n" + CLEAN,
    "units": HEADER + "mg,g,,\n" + ROWS,
    "units and types": HEADER + "mg,g,,\nfloat,float,text,text\n" + ROWS,
    "R's row names": '"dose" "body mass" "town" "outcome"\n'
    + "".join(
        '"' + '" "'.join([f"r{n}", *row.split(",")]) + '"\n'
        for n, row in enumerate(ROWS.splitlines())
    ),
    "totals": CLEAN + "Total,7230.75,,\n",
    "remark below": CLEAN + "\nSource: the clinic\n",
    "header again": CLEAN.replace("Severe\n3.5", f"Severe\n{HEADER}3.5"),
    "letter case": CLEAN.replace("Severe\n", "Severe\n9,9,NEW YORK,\n", 1),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    **{f"missing as {w}": CLEAN.replace(",,", f",{w},") for w in ("?", "NA", "#N/A", "-", "null")},
}


@pytest.mark.parametrize("block", [40, 1 << 22])
@pytest.mark.parametrize("how", SAVED)
def test_every_way_to_save_it_gives_the_same_table(load, monkeypatch, how, block):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(streams, "COLUMN_CHARACTERS", 0)
    data = load(SAVED[how])
    assert list(data.X) == ["dose", "body mass", "town"]
    assert data.X["dose"].tolist() == [0.5, -1.25, 2, 3.5, 4, 1.5]
    np.testing.assert_equal(data.X["body mass"].values, [1250.5, 980, np.nan, 2100, 1800.25, 1100])
    assert data.X["town"].tolist() == ["Zürich", "New York"] * 3
    assert data.y.tolist() == ["None", "Mild", "Severe", "Mild", "None", "Severe"]


@pytest.mark.parametrize("how", ["title", "comments", "padded details", "totals", "remark below"])
def test_what_is_left_out_is_said(load, how):
    assert "left out" in " ".join(load(SAVED[how]).notes)


REFUSED = [
    ("", "it is empty"),
    (HEADER, "no rows"),
    (CLEAN + "3,4.", "line 8: it has 2 values where 4 are expected"),
    (CLEAN.replace("New York", "York, New", 1), "line 3: it has 5 values where 4"),
    (CLEAN.replace("Mild\n", "Mild\nSecond part\n", 1), "line 4: it has 1 value where 4"),
    (CLEAN.replace("Mild", '"Mild', 1), "line 3: a quote opens here"),
    (CLEAN.replace("Mild", '"Mild', 1).replace("Severe", 'Severe"', 1), "line 3: a quote opens"),
    (CLEAN.replace("town", "dose"), "2 columns are named 'dose'"),
    (ROWS, "line 1 looks like data.*--header 0"),
    ("iris,95.3,96\nwine,91,90.5\nzoo,97,98\n", "line 1 looks like data"),
    ("more,big,p\n2,big,q\n4,small,p\nmore,small,q\n2,big,p\n4,big,q\n", "line 1 looks like data"),
    ("a,b,y\n1,2,0\n3,4,1\n5,1,1\n2,2,0\n11,9,2\n", "the last row, 5, holds the sums"),
    (CLEAN.replace("980", "98o"), "row 2, column 'body mass': '98o' is not a number"),
    (CLEAN.replace("980", "inf"), "row 2, column 'body mass': 'inf' is not a number"),
    (CLEAN.replace("3.5", '"3,5"'), "row 4, column 'dose': '3,5' is not written like"),
    (CLEAN.replace("3.5", "35%"), "row 4, column 'dose': '35%' is not written like"),
    ("x;y\n1.250;a\n980;b\n", "'1.250' may be 1.25 or 1250; give --decimal"),
    ('x,y\n"1,250",a\n980,b\n', "'1,250' may be 1250 or 1.25; give --decimal"),
    (CLEAN.encode("cp1252"), "not UTF-8.*--encoding"),
    (CLEAN.encode("utf-16"), "not UTF-8.*--encoding"),
    (HEADER.encode("utf-16-le"), "NUL.*--encoding"),
    (gzip.compress(CLEAN.encode())[:60], "gzip file is damaged"),
    ('[{"a": 1}]', "it is JSON"),
    ("<!DOCTYPE html><html>", "it is a web page"),
    (b"\xd0\xcf\x11\xe0", "damaged or has a password"),
    (b"PK\x03\x04cut", "workbook is damaged"),
    (b"PAR1\x15cut", "Parquet file is damaged"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[m for _, m in REFUSED])
def test_a_doubtful_file_is_refused_in_one_line(load, content, message):
    with pytest.raises(InputError, match=f"^t.csv.*{message}") as refusal:
        load(content)
    assert "\n" not in str(refusal.value)


def test_options_settle_the_doubts(load):
    assert load("x;y\n1.250;a\n980;b\n", decimal=",").X["x"].tolist() == [1250, 980]
    assert load("x;y\n1.250;a\n980;b\n", decimal=".").X["x"].tolist() == [1.25, 980]
    assert load(ROWS, header=0).X["column 1"][0] == 0.5
    assert load("a,b,c,d\n" + CLEAN, header=2).y.name == "outcome"
    assert load(CLEAN.replace(",", ":"), separator=":").X.shape == (6, 3)
    assert load(CLEAN.replace("980", "-999.0"), missing=-999).X["body mass"].isna().sum() == 2
    for encoding in ("cp1252", "utf-16"):
        assert load(CLEAN.encode(encoding), encoding=encoding).X["town"][0] == "Zürich"
    with pytest.raises(InputError, match="no encoding 'latin-99'"):
        load(CLEAN, encoding="latin-99")


def test_another_column_settles_the_decimal_mark(load):
    assert load("x;z;y\n1.250;0,5;a\n980;1;b\n").X["x"].tolist() == [1250, 980]
    assert load("x;z;y\n1.250;0.5;a\n980;1;b\n").X["x"].tolist() == [1.25, 980]
    assert load("x,y\n1.250,a\n980,b\n").X["x"].tolist() == [1.25, 980]


@pytest.mark.parametrize("header", ["2019,2020,kind", "0,1,2"])
def test_numbers_can_be_column_names(load, header):
    data = load(f"{header}\n5,7,1\n6,2,0\n4,4,1\n".replace(",1\n", ",a\n").replace(",0\n", ",b\n"))
    assert [*data.X, data.y.name] == header.split(",") and len(data.y) == 3


@pytest.mark.parametrize("first", ["?  ?  a", "3\t7 a"])
def test_a_uci_file_has_no_header(load, first):
    data = load(f"{first}\n 1  2.5 b\n10  3.5 a\n2 1 b\n", "t.data")
    assert data.y.tolist() == ["a", "b", "a", "b"]
    assert data.X["column 2"].tolist()[1:] == [2.5, 3.5, 1]


def test_rows_can_start_with_a_hash(load):
    assert load("#;x;y\n#1;5;a\n#2;7;b\n").X["x"].tolist() == [5, 7]


def test_total_can_be_a_label(load):
    assert load("kind,x,y\nTotal,1,0\nPartial,2,1\nPartial,3,0\nTotal,4,1\n").X.shape == (4, 2)


def test_a_missing_file_names_its_neighbour(saved):
    with pytest.raises(InputError, match=r"no such file; did you mean 'patients\.csv'"):
        load_dataset(str(saved(CLEAN, "patients.csv").with_name("patient.csv")))


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("ROWS", 5, CLEAN),
        ("COLUMNS", 3, CLEAN),
        ("CELLS", 23, CLEAN),
        ("CLASSES", 2, CLEAN),
        ("LINE_CHARACTERS", 20, CLEAN),
        ("BYTES", 100, CLEAN),
        ("BYTES", 1000, gzip.compress((HEADER + ROWS * 50).encode())),
        ("BYTES", 1000, gzip.compress((HEADER + ROWS * 50).encode()) + gzip.compress(b"\n")),
    ],
    ids=lambda value: value if value in dir(table) else "",
)
def test_limits(load, monkeypatch, limit, value, content):
    load(content)
    monkeypatch.setattr(table, limit, value)
    with pytest.raises(InputError, match="limit"):
        load(content)


CELLS = st.text('ab1 ;"\n,é', max_size=6).map(lambda text: f"x{text}")


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8),
    separator=st.sampled_from(",; é"),
    block=st.sampled_from([1, 1000]),
)
def test_what_the_csv_module_wrote_comes_back(tmp_path_factory, rows, separator, block):
    text = io.StringIO()
    rows = [row for row in rows if separator != " " or " \n" not in "".join(row)]
    csv.writer(text, delimiter=separator).writerows([("p", "q"), *rows])
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_CHARACTERS", block)
        patch.setattr(streams, "COLUMN_CHARACTERS", 0)
        blocks = list(read_batches(path, ReadOptions(separator=separator, header=1)))
    assert [row for b in blocks for row in b.cells.itertuples(index=False, name=None)] == rows


@given(text=st.text('ab ,"\n', max_size=30))
def test_ragged_rows_are_split_and_numbered_as_by_the_csv_module(text):
    reader = csv.reader(io.StringIO(text.removesuffix("\n") + "\n"), skipinitialspace=True)
    expected = [(reader.line_num, row or [""]) for row in reader]
    try:
        records = list(split_records(1, text, iter([]), ",", "t.csv"))
    except InputError:
        assert any("\n" in cell for _, row in expected for cell in row)
    else:
        assert [(row.last_line, row.cells or [""]) for row in records] == expected


def test_cells_of_several_lines_may_cross_the_end_of_the_sample(load):
    note = "a, b\n" * 151
    data = load("note,x,y\n" + "".join(f'"{note}{n}",{n},{"ab"[n % 2]}\n' for n in range(6)))
    assert (data.X["x"].tolist(), data.y.tolist()) == (list(range(6)), [*"ababab"])


def test_a_name_that_ends_in_another_separator_does_not_make_it_the_separator(tmp_path):
    (tmp_path / "t.csv").write_text('x,"a ""b"" c;"\n1.5,yes\n2.5,no\n3.5,yes\n')

    assert load_dataset(tmp_path / "t.csv").y.name == 'a "b" c;'
