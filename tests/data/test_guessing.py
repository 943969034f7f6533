"""A column of numbers is set aside only where its values show an id or a date."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import from_frame, load_dataset

N = 300
RNG = np.random.default_rng(0)
ROWS = np.arange(N)
SECONDS = 1_700_000_000 + RNG.integers(1, 90_000, N).cumsum()


def read(name, cells):
    rng = np.random.default_rng(1)
    return from_frame(pd.DataFrame({"a": rng.random(N), name: cells, "y": rng.choice([*"pq"], N)}))


def drawn(low, high, size=N):
    return RNG.integers(low, high, size)


def repeated(ids):
    return RNG.choice(ids, N)


def test_seven_measurements_are_all_used():
    data = load_dataset({"path": str(Path(__file__).parents[1] / "failing/innocent-columns.csv")})

    assert data.X.shape[1] == 7 and data.set_aside == data.notes == () and data.groups is None


MEASUREMENTS = {
    "b_cell": RNG.random(N).round(8),
    "red_cell": RNG.normal(4_700_000, 400_000, N).round(),
    "mobile": drawn(1_000_000, 40_000_000),
    "ID": RNG.normal(12, 2, N).round(2),
    "patient_id": RNG.random(N),
    "staff_num": RNG.lognormal(4, 1, N).round(),
    "employee_number": [*drawn(20, 900, N - 1), "unknown"],
    "child_no": RNG.poisson(4, N),
    "guest_no": RNG.geometric(0.35, N),
    "student": RNG.normal(500, 90, N).round(),
    "visit_num": ROWS % 12 + 1,
    "fname": drawn(2, 12),
    "cell_number": RNG.choice(10**6, N, replace=False),
    "lottery": RNG.permutation(N) + 1,
    "reads": drawn(10**7, 10**8),
    "cycles": drawn(10**9, 2 * 10**9),
    "rpm": drawn(37_000, 47_000),
    "units_to_date": drawn(600_000, 800_000),
    "cost_to_date": RNG.normal(90_000, 9_000, N).round(2),
    "population": np.sort(drawn(10**9, 14 * 10**8)),
    "yr": 1700 + ROWS,
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_a_measurement_is_used(name):
    data = read(name, MEASUREMENTS[name])

    assert data.X[name].dtype == float and data.groups is None


REPEATED_IDS = {
    "customer_id": RNG.zipf(1.2, N) % 5000 // 2 + ROWS % 9,
    "patient_no": repeated(drawn(1, 9000, 60)),
    "subject": RNG.permutation(ROWS % 15 + 1),
    "employee_num": repeated(np.arange(1001, 1081)),
    "member_number": np.sort(drawn(1, 500)),
    "account": [*repeated(drawn(10**5, 10**6, 80))[1:].astype(str), "guest"],
    "order_no": repeated(drawn(1000, 9000, 100)),
    "phone": repeated(drawn(2 * 10**9, 9 * 10**9, 90)),
    "client": [1, *drawn(1, 300, N - 1)],
    "v1": repeated(drawn(10**9, 9 * 10**9, 90)),
    "v2": repeated(np.arange(500_001, 500_061)),
}


@pytest.mark.parametrize("name", REPEATED_IDS)
def test_a_repeated_id_is_set_aside_and_groups_the_rows(name):
    data = read(name, REPEATED_IDS[name])

    assert list(data.X) == ["a"] and data.group_keys == ((name,),) and data.groups is not None


@pytest.mark.parametrize("cells", [ROWS + 1, 7 * ROWS + 10**9 * 4, RNG.permutation(N) + 5000])
def test_a_numbering_of_the_rows_needs_no_header(cells):
    assert read("v", cells).set_aside == (("v", "an id"),)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", SECONDS * 1000 + drawn(0, 1000)),
        ("v", SECONDS // 100 * 100_000),
        ("v", SECONDS[::-1]),
        ("v", (SECONDS - 10**9) * 1000),
        ("v", RNG.permutation(SECONDS // 86_400 * 86_400_000)),
        ("created_at", RNG.permutation(SECONDS)),
        ("v", np.sort(drawn(44_000, 45_000))),
        ("signup", drawn(44_000, 45_000)),
        ("hire_date", drawn(28_000, 45_000)),
        ("v", 20240100 + drawn(1, 29)),
    ],
)
def test_dates_as_numbers_are_set_aside(name, cells):
    assert read(name, cells).set_aside == ((name, "dates"),)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_keeps_its_page_although_a_column_of_its_table_is_now_set_aside(monkeypatch):
    table = pd.DataFrame({"a": ROWS % 7, "v": SECONDS, "y": np.where(ROWS % 7 > 3, "p", "q")})
    with monkeypatch.context() as earlier:
        earlier.setattr("rulekit.data.columns.guessing.are_dates", lambda name, values: False)
        model = rulekit.fit(table, "cart")

    assert "v" in model.fitted.file.offered and model.report(table).scores["accuracy"] == 1
