"""`missing: lost` and `do-not-care`, against Grzymala-Busse's definitions on sets of rows."""

import json

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.methods import make_method
from rulekit.methods.baselines import mlem2
from rulekit.rules import Interval, Is
from rulekit.rules.conditions import IsEmpty
from tests.methods.rough import plain
from tests.methods.rough.tables import listed, random_table
from tests.rules.by_hand import Printed
from tests.rules.databases import in_database

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both_meanings = pytest.mark.parametrize("missing", ["lost", "do-not-care"])


def with_gaps(seed, **shape):
    X, y = random_table(seed, **shape)
    X = X.mask(np.random.default_rng(seed).random(X.shape) < 0.15)
    if seed % 5 == 0:
        X.iloc[0] = np.nan
    if seed % 4 == 0:
        X["tick"] = X["c0"].where(X["c0"] == "a")
    return X, y


def block(condition, X, missing):
    column = X[condition.feature]
    if isinstance(condition, IsEmpty):
        return set(np.flatnonzero(column.isna()))
    meets = column.notna() & (plain.degree(condition, X) == 1)
    return set(np.flatnonzero(meets | column.isna() if missing == "do-not-care" else meets))


def pairs_of(X, y, method, missing):
    pairs = []
    for name, column in X.items():
        known = column.notna().to_numpy()
        values = column[known].to_numpy()
        if len(set(values)) == 1 and (missing == "do-not-care" or known.all()):
            continue
        if column.dtype != float:
            pairs += [Is(name, value) for value in sorted(set(values))]
        elif method == "lem2":
            pairs += plain.caim_intervals(y[known])(name, values)
        else:
            pairs += plain.both_sides(name, values)
    return pairs


def textbook_rules(X, y, method, kind, missing):
    """Each rule's class and rows."""
    blocks = {pair: block(pair, X, missing) for pair in pairs_of(X, y, method, missing)}

    def rows_of(premise):
        return set(range(len(y))).intersection(*(blocks[pair] for pair in premise))

    def characteristic_set(row):
        return rows_of(p for p in blocks if row in blocks[p] and pd.notna(X[p.feature][row]))

    def implies(one, other):
        return one == other or (method == "mlem2" and plain.implies(one, other))

    def cover(concept):
        left, covers = concept & set().union(*blocks.values()), []
        while left:
            premise = []
            while not premise or not rows_of(premise) <= concept:
                goal = left & rows_of(premise)
                unused = (p for p in blocks if not any(implies(chosen, p) for chosen in premise))
                premise.append(max(unused, key=lambda p: (len(blocks[p] & goal), -len(blocks[p]))))
            covers.append(rows_of(plain.shortened(premise, lambda p: rows_of(p) <= concept)))
            left -= covers[-1]
        for rows in list(covers):
            if rows <= set().union(*(other for other in covers if other is not rows)):
                covers.remove(rows)
        return covers

    for label in sorted(set(y)):
        members = set(np.flatnonzero(y == label))
        sets = map(characteristic_set, members)
        concept = set().union(*(rows for rows in sets if kind == "upper" or rows <= members))
        yield from ((label, rows) for rows in cover(concept))


@both_meanings
@pytest.mark.parametrize("learner", ["lem2 lower", "lem2 upper", "mlem2 upper"])
@pytest.mark.parametrize("seed", range(10))
def test_the_rules_are_those_of_the_definitions(seed, learner, missing):
    method, kind = learner.split()
    X, y = with_gaps(seed, rows=20, nominal=3, numeric=seed % 3)
    params = {"approximation": kind} if method == "lem2" else {}

    model = make_method(method, missing=missing, **params).fit(X, y)

    found = [
        (label, set.intersection(*(block(condition, X, missing) for condition in premise)))
        for label, premise in listed(model)
    ]
    assert found == list(textbook_rules(X, y, method, kind, missing))
    assert kind == "upper" or all(rule.rough_kind == "certain" for rule in model.rules_)


@both_meanings
@pytest.mark.parametrize("method", ["lem2", "mlem2"])
def test_a_complete_table_gives_the_same_rules_as_filling(method, missing):
    X, y = random_table(1, numeric=1)

    filled, other = (make_method(method, missing=m).fit(X, y) for m in ("fill", missing))

    assert [[c.words() for c in rule.conditions] for rule in other.rules_] == [
        [c.words() for c in rule.conditions] for rule in filled.rules_
    ]


@pytest.mark.parametrize(("missing", "degree"), [("lost", 0), ("do-not-care", 1)])
def test_a_new_empty_cell_meets_no_condition_or_all(missing, degree):
    X, y = random_table(1, nominal=2, numeric=1)
    model = rulekit.fit(X.assign(y=y), "lem2", params={"missing": missing})

    explained = json.loads(model.explain(X.head(1).mask(np.ones((1, 3), bool))).to_json())

    assert len(explained["rules"]) == degree * len(model.rules)
    assert {Is, Interval} == set(map(type, model.rules.conditions))


@both_meanings
@pytest.mark.parametrize(
    ("method", "params", "steps"),
    [("lem2", {}, []), ("lem2", {"vote": "fitted"}, ["mdlp", "quickreduct"]), ("mlem2", {}, [])],
)
def test_every_form_of_the_model_gives_one_answer(method, params, steps, missing, tmp_path):
    (X, y), (new, _) = (with_gaps(seed, rows=150, nominal=2, numeric=1) for seed in (4, 20))
    table = X.assign(y=np.array(["low", "mid", "high"])[y])
    model = rulekit.fit(table, method, params={"missing": missing, **params}, steps=steps)
    model.save(tmp_path / "model.json")

    answers = model.predict(new).tolist()

    assert len(model.rules) > 1
    assert rulekit.load(tmp_path / "model.json").predict(new).tolist() == answers
    for dialect in ("sqlite", "duckdb"):
        query = model.rules_as("sql", dialect=dialect)
        assert in_database(dialect, query, new).prediction.tolist() == answers
    explained = (json.loads(model.explain(new, row).to_json()) for row in range(1, 6))
    assert [each["prediction"] for each in explained] == answers[:5]
    if not steps:
        assert Printed(model.rules_as("text")).predict(new, seen=X) == answers


def test_the_flag_for_reading_is_not_mistaken_for_the_parameter():
    with pytest.raises(rulekit.InputError, match="give --set missing=lost"):
        rulekit.fit("zoo", "lem2", missing="lost")


def test_mlem2_refuses_more_cuts_than_it_can_score(monkeypatch):
    monkeypatch.setattr(mlem2, "MOST_UNPEELED", 100)

    with pytest.raises(rulekit.InputError, match="with missing=lost its limit is"):
        make_method("mlem2", missing="lost").fit(*with_gaps(1, numeric=2))
