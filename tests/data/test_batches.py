"""Reading for prediction, and reading score tables."""

import numpy as np
import pandas as pd
import pytest

from rulekit.data import parse_numbers, read_batches, read_cells
from rulekit.data.formats import text
from rulekit.errors import InputError
from tests.data.typed import typed_frame


def test_batches_give_the_table_that_training_read(load, saved, monkeypatch):
    # Only the last row shows that 1.250 has a thousands point.
    content = "x;town;y\n" + "1.250;Rome;a\n980; rome ;b\n\nNA;Oslo;a\n" * 30 + "0,5;?;b\n"
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(text, "COLUMN_CHARACTERS", 0)
    training, batches = load(content), list(read_batches(saved(content)))
    nominal = {"town": list(training.X["town"].cat.categories)}
    typed = pd.concat(typed_frame(batch, numeric=["x"], nominal=nominal) for batch in batches)
    assert len(batches) > 3 and typed["x"][1] == 1250
    assert typed.index.tolist() == list(range(1, 92))
    pd.testing.assert_frame_equal(typed.reset_index(drop=True), training.X)
    assert batches[0].cells.loc[2].tolist() == ["980", " rome ", "b"]


@pytest.mark.parametrize("as_frame", [False, True])
def test_columns_are_found_by_name_and_unseen_categories_come_last(saved, as_frame):
    path = saved("C,extra,X\nB,1,2\nzz,2,\nNA,3,1e3\n?,4,5\n7.0,5,6\n")
    rows = pd.read_csv(path, keep_default_na=False) if as_frame else next(read_batches(path))
    typed = typed_frame(rows, numeric=["x"], nominal={"c": ["b", "NA", "7"]})
    np.testing.assert_equal(typed["x"].values, [2, np.nan, 1000, 5, 6])
    assert list(typed["c"].cat.categories) == ["b", "NA", "7", "zz"]
    assert typed["c"].cat.codes.tolist() == [0, 3, 1, -1, 2]


def test_an_absent_column_and_a_stray_cell_are_named(saved):
    (batch,) = read_batches(saved("a,b\n1,2\n3,many\n"))
    with pytest.raises(InputError, match=r"t\.csv: no column 'c'"):
        typed_frame(batch, numeric=["a", "c"], nominal={})
    with pytest.raises(InputError, match=r"t\.csv: row 2, column 'b': 'many' is not a number"):
        typed_frame(batch, numeric=["b"], nominal={})


def test_a_header_alone_gives_one_empty_batch(saved):
    (batch,) = read_batches(saved("a,b\n"))
    assert typed_frame(batch, numeric=["a"], nominal={"b": ["u"]}).shape == (0, 2)


def test_a_score_table_keeps_its_foot_and_its_decimal_mark(saved):
    cells = read_cells(saved("set;A;B\niris; 95,5 ;1,250\nwine;-;2\nzoo;1;3\nMean;90;2\n"))
    assert cells["set"].tolist() == ["iris", "wine", "zoo", "Mean"]
    np.testing.assert_equal(
        parse_numbers(cells, ["A", "B"]).values[:2], [[95.5, 1.25], [np.nan, 2]]
    )
    with pytest.raises(InputError, match="row 1, column 'set': 'iris' is not a number"):
        parse_numbers(cells, ["set"])
