"""KEEL's partitions, and labels for named data sets."""

import shutil

import pytest

from rulekit.data import DatasetSpec, load_dataset, read_batches
from rulekit.errors import InputError

HEADER = "@relation toy\n@attribute x real [0,9]\n@attribute c {a, b}\n@outputs c\n@data\n"
# The row (1, a) is there three times, in two folds.
TESTS = [[(1, "a"), (2, "b"), (1, "a")], [(3, "a"), (4, "b")], [(1, "a"), (5, "b")]]
TRAINS = [[row for other in TESTS[::-1] if other is not test for row in other] for test in TESTS]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "toy-3-fold").mkdir()
    for part, folds in (("tra", TRAINS), ("tst", TESTS)):
        for fold, rows in enumerate(folds, 1):
            text = HEADER + "".join(f"{x}, {c}\n" for x, c in rows)
            (folder / f"toy-3-{fold}{part}.dat").write_text(text)
    return folder


def rows_of(data, positions):
    return [(data.X["x"][place], data.y[place]) for place in positions]


@pytest.mark.parametrize("name", ["toy-3-fold", "./toy-3-fold/", "toy-3-fold.zip"])
def test_each_fold_has_the_rows_of_its_files(folder, name):
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    data = load_dataset(name, base=folder.parent)
    assert (data.name, len(data.y), data.notes) == ("toy", 7, ())
    assert [rows_of(data, split.test) for split in data.splits] == TESTS
    assert [rows_of(data, split.train) for split in data.splits] == TRAINS
    assert all(sorted([*s.train, *s.test]) == list(range(7)) for s in data.splits)
    assert sum(len(batch.cells) for batch in read_batches(folder)) == 7


def test_noisy_training_files_are_used_as_they_are(folder):
    (folder / "toy-3-2tra.dat").write_text(HEADER + "3, a\n2, a\n5, b\n")
    data = load_dataset(folder)
    split = data.splits[1]
    assert rows_of(data, split.train) == [(3, "a"), (2, "a"), (5, "b")]
    assert not set(split.train) & set(split.test) and "add 2 rows" in data.notes[-1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("toy-3-2tst.dat", None, "toy-3-2tst.dat is missing"),
        ("toy-5-1tst.dat", "", r"several sets of partitions \(toy-3, toy-5\)"),
        ("toy-3-2tra.dat", HEADER.replace(" x ", " z ") + "1,a\n", "2tra.dat: .*other columns"),
        ("toy-3-2tra.dat", HEADER + "1\n", "2tra.dat, line 6"),
    ],
)
def test_a_faulty_set_is_refused(folder, name, content, message):
    (folder / name).unlink() if content is None else (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_dataset(folder)


def test_one_partition_alone_gets_a_notice(folder):
    assert "one of KEEL's partitions" in load_dataset(folder / "toy-3-1tra.dat").notes[0]


def test_a_named_set_can_have_another_label():
    data = load_dataset(DatasetSpec(dataset="Iris", name="Small", train_rows=30))
    assert data.name == "Small" and data.content_hash == load_dataset("iris").content_hash


def test_a_test_row_in_its_own_training_file_is_said(folder):
    with (folder / "toy-3-2tra.dat").open("a") as stream:
        stream.write("4, b\n")
    assert "overlap: the training files hold 1 row of their own" in load_dataset(folder).notes[0]


def test_a_row_in_two_test_files_is_said(folder):
    (folder / "toy-3-3tst.dat").write_text(HEADER + "1, a\n5, b\n4, b\n")
    (folder / "toy-3-3tra.dat").write_text(HEADER + "1, a\n2, b\n1, a\n3, a\n")
    assert "overlap: several test files share 1 row" in load_dataset(folder).notes[0]
