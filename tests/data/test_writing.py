import csv
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from rulekit.data import safe_cell, write_csv
from rulekit.data.atomic import atomic_write
from rulekit.data.workbook_writing import write_workbook
from rulekit.errors import InputError


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "@x", "-2+3", " +cmd", "-1.5e3", "-", "a\rb", None]
    expected = ["'=1+1", "'@x", "'-2+3", "' +cmd", "-1.5e3", "-", "a\rb", ""]
    write_csv(pd.DataFrame({"=name": cells, "n": -1}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as stream:
        assert list(csv.reader(stream)) == [["'=name", "n"], *([c, "-1"] for c in expected)]
    assert [safe_cell(cell or "") for cell in cells] == expected


def test_a_failed_write_leaves_the_old_file_alone(saved):
    path = saved("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.write("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_the_next_write_removes_what_a_killed_one_left_but_not_a_running_ones(tmp_path):
    script = (
        "import os, sys; from rulekit.data.atomic import atomic_write\n"
        "with atomic_write(sys.argv[1]): os._exit(0)"
    )
    with atomic_write(tmp_path / "running.csv"):
        subprocess.run([sys.executable, "-c", script, tmp_path / "killed.csv"], check=True)
        assert len(list(tmp_path.iterdir())) == 2
        finishing = script.replace("os._exit(0)", "pass")
        subprocess.run([sys.executable, "-c", finishing, tmp_path / "next.csv"], check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"running.csv", "next.csv"}


def written(cells, amounts=()):
    write_workbook([pd.DataFrame({"x": cells})], stream := io.BytesIO(), ".", amounts)
    return openpyxl.load_workbook(stream).active["A"][1:]


def test_a_workbook_changes_no_cell():
    texts = ["1.10", "007", "-0", "0.12345678901234567891", "1234567890123456", " a ", "#N/A"]
    texts += ["_x0020_", "_x0041_x0042_", "_x0041\x01", "a\ufffeb\uffff", "a\r\nb", "é" * 32_767]
    assert [unescape(cell.value) for cell in written(texts)] == texts
    numbers = ["1.1", "-3", "0", "0.30000000000000004", "0.00001"]
    assert [cell.value for cell in written(numbers)] == list(map(float, numbers))
    (price,) = written(["1.10"], amounts=["x"])
    assert (price.value, price.number_format) == (1.1, "0.00")


@pytest.mark.parametrize("text", ["a" * 32_768, "😀" * 16_384, "\x01" * 5000], ids=len)
def test_text_that_a_workbook_would_cut_is_refused(text):
    with pytest.raises(InputError, match="row 2, column 'x': it is too long"):
        written(["a", text])


def test_floats_are_written_as_python_writes_them():
    rng = np.random.default_rng(0)
    drawn = rng.normal(size=2000) * 10.0 ** rng.integers(-12, 20, 2000)
    values = [*drawn.tolist(), *drawn.round(2).tolist(), 0.0, -0.0, 1.0, 1e-4, np.inf]

    write_csv(pd.DataFrame({"x": [*values, np.nan], "n": 1}), stream := io.StringIO(), header=False)

    assert stream.getvalue().split() == [*(f"{value!r},1" for value in values), ",1"]
