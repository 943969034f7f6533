"""Approximations, core and reducts, against known answers and against the definitions."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.analysis import reducts as search
from rulekit.analysis import rough_sets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ORACLE = json.loads((Path(__file__).parents[2] / "oracles/rough_sets.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ORACLE)
def test_the_known_answers_hold(name, cli):
    expected = dict(ORACLE[name])

    found = json.loads(cli("reducts", name, "--discretise", "none", "--json").out)

    assert found["dependency"] == pytest.approx(expected.pop("dependency"), abs=1e-11)
    assert {key: found[key] for key in expected} == expected
    assert (found["format_version"], found["complete"]) == (1, True)


def test_dermatology_has_its_known_number_of_reducts():
    assert rulekit.reducts("dermatology", discretise="none").reduct_count == 112_708


def random_table(seed):
    """With conflicts, empty cells and weights, some of which are 0."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(8, 30), rng.integers(1, 8)
    cells = rng.choice(["p", "q", "r", None], (rows, columns), p=[0.45, 0.35, 0.1, 0.1])
    table = pd.DataFrame(cells, columns=list("abcdefg"[:columns]))
    table.iloc[0], table.iloc[1, 0] = "p", "q"
    weights = rng.choice([0, 0.5, 1, 3], rows)
    weights[:2] = 1.5
    return table.assign(w=weights, y=["u", "v", *rng.choice(["u", "v", "w"], rows - 2)])


def classes_beside(rows, columns):
    """For each row, the classes of the rows that agree with it in these columns."""
    keys = [tuple(row[name] for name in columns) for row in rows]
    classes = {key: set() for key in keys}
    for key, row in zip(keys, rows, strict=True):
        classes[key].add(row["y"])
    return [classes[key] for key in keys]


def weight(rows, columns, chosen=lambda classes: len(classes) == 1):
    beside = classes_beside(rows, columns)
    return sum(row["w"] for row, classes in zip(rows, beside, strict=True) if chosen(classes))


@pytest.mark.parametrize("way", ["all pairs", "a sample", "some differences"])
@pytest.mark.parametrize("seed", range(20))
def test_every_figure_follows_its_definition(seed, way, monkeypatch):
    if way != "all pairs":
        monkeypatch.setattr(search, "MOST_COMPARED" if way == "a sample" else "MOST_ABSORPTIONS", 1)
        monkeypatch.setattr(search, "FAILURES_PER_ROUND", 2)
    table = random_table(seed)
    names = list(table.columns[:-2])
    rows = table[table.w > 0].fillna("empty").to_dict("records")
    positive, total = weight(rows, names), table.w.sum()
    subsets = (list(s) for size in range(len(names) + 1) for s in combinations(names, size))
    enough = [subset for subset in subsets if weight(rows, subset) == positive]
    minimal = [one for one in enough if not any(set(other) < set(one) for other in enough)]

    analysis = rulekit.reducts(table, weights="w", columns=names)

    assert analysis.reducts["columns"].tolist() == minimal
    assert analysis.is_complete
    assert analysis.core == [name for name in names if all(name in one for one in minimal)]
    assert analysis.dependency == pytest.approx(positive / total)
    falls = [positive - weight(rows, set(names) - {name}) for name in names]
    assert analysis.columns.significance.tolist() == pytest.approx(np.array(falls) / total)
    for label, figures in analysis.classes.iterrows():
        assert figures.lower == weight(rows, names, {label}.__eq__)
        assert figures.upper == weight(rows, names, {label}.issubset)
    regions = ["boundary" if len(c) > 1 else "positive" for c in classes_beside(rows, names)]
    assert analysis.regions.region[table.w > 0].tolist() == regions
    assert analysis.regions.region[table.w == 0].isna().all()


def test_more_columns_than_a_word_has_bits():
    first, second = np.array([*"ppqq"]), np.array([*"pqpq"])
    table = pd.DataFrame({f"c{n}": first if n < 60 else second for n in range(70)})

    analysis = rulekit.reducts(table.assign(y=[*"uvvu"]))

    assert (analysis.reduct_count, set(analysis.reducts["size"])) == (60 * 10, {2})


@pytest.mark.parametrize(("limit", "steps"), [(1, 1e7), (32, 1e7), (100, 0)])
def test_a_search_that_is_cut_short_says_so_and_gives_true_reducts(limit, steps, monkeypatch):
    whole = rulekit.reducts("zoo", discretise="none", max_reducts=33)
    monkeypatch.setattr(rough_sets, "MOST_STEPS", steps)

    part = rulekit.reducts("zoo", discretise="none", max_reducts=limit)

    assert (whole.is_complete, part.is_complete) == (True, False)
    assert part.reduct_count == (limit if steps else 1)
    assert all(reduct in whole.reducts["columns"].tolist() for reduct in part.reducts["columns"])
    assert part.core == whole.core
    assert "lower bound" in str(part)
