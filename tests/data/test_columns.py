"""How columns are typed, set aside and chosen."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulekit.data import from_frame, load_dataset
from rulekit.data.notation import number
from rulekit.errors import InputError

N = 40
RNG = np.random.default_rng(0)
NOISE, CLASSES = RNG.random(N).round(4), RNG.choice(["yes", "no"], N)


def table(**columns):
    return pd.DataFrame({"x": NOISE, **columns, "y": CLASSES})


def text(**columns):
    return table(**columns).to_csv(index=False)


def labels(*cells):
    return "x,y\n" + "".join(f"{x},{cell}\n" for x, cell in zip(NOISE, cells, strict=False))


@given(st.integers(-(10**11), 10**11))
def test_a_number_is_the_same_however_it_is_written(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert number(f"${english}", ".") == (cents / 100, "$")
    assert number(english.replace(",", "'"), ".").value == cents / 100
    assert number(f"{german} €", ",") == (cents / 100, "€")
    assert number(f"{cents}%", ".").value == cents / 100


@pytest.mark.parametrize(
    "cell", ["1,23", "1.2.3", "1_000", "0x10", "1e999", ".", "(5", "--5", "3-5"]
)
def test_what_is_no_number(cell):
    assert number(cell, ".") is None


def test_spellings_of_a_label_are_one_class_and_that_is_said(load):
    content = labels("Yes", "no", "Yes", " YES", "no", "no.", "yes ")
    data = load(content)
    assert data.y.tolist() == ["Yes", "no", "Yes", "Yes", "no", "no", "Yes"]
    assert "'Yes' and 'YES' and 'yes'" in data.notes[0] and "--keep 'y'" in data.notes[0]
    assert load(content, keep="y").y.nunique() == 5
    assert load(labels("1", "1.0", "1", "2")).y.tolist() == ["1", "1", "1", "2"]


def test_capitals_inside_a_label_are_meant(load):
    data = load(labels("hid", "hId", "had", "hid"))
    assert data.y.nunique() == 3 and "kept apart" in data.notes[0]


def test_other_labels_merge_beside_those_with_capitals_inside(load):
    assert load(labels("Yes", "yes", "Yes", "iPhone", "iphone")).y.nunique() == 3


def test_keeping_dates_says_what_becomes_of_them(load):
    assert "each date becomes a category" in load(text(d=ASIDE["seen"][0]), keep="d").notes[0]


def test_a_mistyped_class_is_pointed_out(load):
    assert "'Sevre' (1 row)" in load(labels(*["Severe", "Mild"] * 6, "Sevre")).notes[0]
    assert not load(labels(*["type 1", "type 2"] * 6, "type 3")).notes


def test_rows_without_a_target_are_dropped_and_the_rest_keep_their_numbers(load):
    data = load(labels("None", "", "Mild", "NA", "None"))
    assert data.y.tolist() == ["None", "Mild", "None"]
    assert data.X["x"].tolist() == NOISE[[0, 2, 4]].tolist()
    assert data.row_numbers.tolist() == [1, 3, 5]
    assert "left out 2 rows with no 'y' (rows 2, 4)." in data.notes
    kept = load(labels("EU", "NA", "EU"), keep="y")
    assert kept.y.tolist() == ["EU", "NA", "EU"] and kept.row_numbers is None


ASIDE = {
    "PatientID": (RNG.permutation(N) + 1000, "an id"),
    "No.": (range(1, N + 1), "an id"),
    "name": ([f"P-{n}" for n in range(N)], "personal details"),
    "remark": ([f"came back after {n} long days" for n in range(N)], "free text"),
    "seen": ([f"{n % 3 + 1}/02/2024" for n in range(N)], "dates"),
    "sent": ([f"Jan {n % 28 + 1}, 2024 9:30 PM" for n in range(N)], "dates"),
    "start_date": (45000 + np.arange(N) % 5, "dates"),
    "mass": ([f"{n} kg" for n in range(N)], "numbers mixed with text"),
    "customer": (
        [f"{7590 + n}-VH{chr(65 + n % 26)}{chr(65 + n // 26)}G" for n in range(N)],
        "an id",
    ),
    "site": (["A"] * N, "constant"),
    "later": ([""] * N, "empty"),
}


@pytest.mark.parametrize("name", ASIDE)
def test_a_column_is_set_aside_unless_it_is_kept(load, name):
    cells, reason = ASIDE[name]
    data = load(text(**{name: cells}))
    assert data.set_aside == ((name, reason),)
    assert f"1 set aside: {name} ({reason})" in data.summary()
    assert list(load(text(**{name: cells}), keep=name).X) == ["x", name]


def test_what_only_resembles_an_id_or_a_constant_is_used(load):
    data = load(text(age=range(1, N + 1), paid=RNG.permutation(N), flag=["x", ""] * (N // 2)))
    assert list(data.X) == ["x", "age", "paid", "flag"]
    assert data.notes == ("'age' counts the rows; if it is an id, give --ignore.",)
    assert list(load("k,y\n" + "1,yes\n" * 39 + "1,no\n").X) == ["k"]


def test_pandas_index_is_set_aside(load):
    assert load(table().to_csv()).set_aside == (("column 1", "an id"),)


def test_stray_cells_are_named_and_flags_decide(load):
    content = text(dose=[*range(2, N + 1), "<1"])
    with pytest.raises(InputError, match=r"row 40, column 'dose': '<1' is not a number.*--numeric"):
        load(content)
    lenient = load(content, numeric="dose")
    assert lenient.X["dose"].isna().tolist() == [False] * 39 + [True]
    assert "'<1'" in lenient.notes[0]
    assert load(content, nominal="dose").X["dose"].nunique() == N


def test_a_word_among_few_numbers_makes_categories_and_is_named(load):
    data = load(text(doors=["2", "3", "4", "5more"] * 10))
    assert list(data.X["doors"].cat.categories) == ["2", "3", "4", "5more"]
    assert "'5more' (row 4)" in data.notes[0]


@pytest.mark.parametrize("leak", [np.char.upper(CLASSES), NOISE + (CLASSES == "yes")])
def test_a_column_that_gives_the_target_away_is_named(leak):
    assert (
        from_frame(table(leak=leak)).notes[0].startswith("'leak' alone gives the target 'y' away")
    )


def test_a_rescaled_target_is_a_leak_in_regression():
    frame = table(cents=NOISE * 100, other=NOISE[::-1]).drop(columns="y")
    assert "'cents' alone" in from_frame(frame, task="regression", target="x").notes[0]


@pytest.mark.parametrize("name", ["iris", "wine", "zoo", "car", "glass", "dermatology", "adult"])
def test_honest_tables_raise_no_alarm(name):
    data = load_dataset(name)
    again = from_frame(data.X.assign(y=data.y))
    assert again.notes == again.set_aside == ()


def test_a_numeric_target_is_refused_for_classification():
    with pytest.raises(InputError, match=r"214 different numbers.*--task regression"):
        load_dataset("diabetes", task="classification")
    assert load_dataset("diabetes").y[0] == 151


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ignore": ["agee"]}, "no column 'agee' for `ignore`; did you mean 'age'"),
        ({"target": 9}, "positions run from 1 to 4"),
        ({"target": "y", "ignore": "y"}, "both `ignore` and `target`"),
        ({"nominal": "x", "numeric": 1}, "both `nominal` and `numeric`"),
        ({"target": "x"}, "--task regression"),
        ({"target": "site"}, "only the class 'A'"),
        ({"task": "regression"}, "row 1, column 'y': .* regression needs numbers"),
        ({"weights": "age"}, "row 1, column 'age': '-1' is no weight"),
        ({"ignore": ["x", "age", "site"]}, "no column is left"),
        ({"train_rows": N}, "leaves none of its 40 rows"),
        ({"test": "own"}, "only adult, satimage, thyroid"),
    ],
)
def test_a_wrong_choice_is_refused(load, keys, message):
    with pytest.raises(InputError, match=f"^t(.csv)?: .*{message}"):
        load(text(age=np.arange(N) - 1, site="A"), **keys)


def test_weights_and_groups_are_no_features_nor_the_default_target(load):
    data = load("x,y,w,g\n1,a,2,p\n2,b,0.5,q\n3,,1,q\n4,a,1,P\n", weights="W", groups=4)
    assert (list(data.X), data.y.name) == (["x"], "y")
    assert (data.given_weights.tolist(), data.groups.tolist()) == ([2, 0.5, 1], [0, 1, 0])


def test_a_frame_and_its_csv_give_one_table(load):
    frame = table(n=pd.array([1, None, 3, 4] * 10, "Int64"), b=[True, False] * 20)
    frame["s"] = ["u", None, "v", "None"] * 10
    assert from_frame(frame).content_hash == load(frame.to_csv(index=False)).content_hash


@pytest.mark.parametrize("labels", [["NA", "EU"], ["A", "a"], ["NA"] * 6 + ["EU", "AS"]])
def test_a_target_that_loses_its_labels_is_refused_with_the_cause(load, labels):
    content = "x,y\n" + "".join(f"{n % 7},{label}\n" for n, label in enumerate(labels * 5))
    with pytest.raises(InputError, match="--keep 'y'"):
        load(content)
    assert set(load(content, keep="y").y) == set(labels)
