"""LEM2, MLEM2, DataSqueezer and CAIM: the crisp learners."""

import numpy as np
import pandas as pd
import pytest

from rulekit.data import load_dataset
from rulekit.errors import InputError
from rulekit.methods import make_method
from rulekit.methods.baselines import mlem2
from rulekit.methods.rough.discretisation import caim_cuts
from rulekit.rules import Interval
from tests.methods.rough import plain
from tests.methods.rough.tables import fitted, listed, random_table

either_approximation = pytest.mark.parametrize("kind", ["lower", "upper"])


@pytest.mark.parametrize("table", [0, 1], ids=["consistent", "inconsistent"])
@pytest.mark.parametrize(("kind", "key"), [("lower", "certain"), ("upper", "possible")])
def test_gives_the_textbook_rules_for_flu(oracle, table, kind, key):
    flu = oracle("lem2_flu")["tables"][table]
    X = pd.DataFrame(flu["rows"], columns=[*flu["attributes"], flu["decision"]])
    y = X.pop(flu["decision"])

    model = make_method("lem2", approximation=kind).fit(X, y)

    found = [(c, sorted((t.feature, t.value) for t in premise)) for c, premise in listed(model)]
    expected = [(rule["then"], sorted(rule["if"].items())) for rule in flu[key]["rules"]]
    assert sorted(found) == sorted(expected)


@either_approximation
def test_lem2_equals_the_plain_version(kind):
    for seed in range(25):
        X, y = random_table(seed, nominal=3, numeric=seed % 3)
        pairs = plain.pairs_of(X, plain.caim_intervals(y))

        model = make_method("lem2", approximation=kind).fit(X, y)

        assert listed(model) == plain.lem2(X, y, pairs, kind)


@either_approximation
def test_rules_cover_each_approximation_exactly_and_nothing_can_be_dropped(kind):
    for seed in range(10):
        X, y = random_table(seed)
        rules = listed(make_method("lem2", approximation=kind).fit(X, y))
        for label in set(y):
            concept = plain.approximation(X.to_numpy(), y == label, kind)
            premises = [premise for c, premise in rules if c == label]
            times_covered = sum((plain.block(p, X) for p in premises), np.zeros(len(y)))

            assert ((times_covered > 0) == concept).all()
            for premise in premises:
                assert (times_covered[plain.block(premise, X) > 0] == 1).any()
                for rest in ([t for t in premise if t != pair] for pair in premise):
                    assert not rest or plain.block(rest, X)[~concept].any()


@pytest.mark.parametrize(("name", "count"), [("car", 246), ("nursery", 555)])
def test_a_consistent_table_is_learned_without_error(name, count):
    data = load_dataset(name)

    model = fitted("lem2", data.X, data.y)

    assert (len(model.rules_), model.score(data.X, data.y)) == (count, 1)


def test_mlem2_equals_the_plain_version():
    for seed in range(15):
        X, y = random_table(seed, nominal=1, numeric=2)
        expected = plain.lem2(X, y, plain.pairs_of(X, plain.both_sides), "upper", plain.implies)

        rules = listed(fitted("mlem2", X, y))

        assert len(rules) == len(expected)
        for (c, premise), (label, pairs) in zip(rules, expected, strict=True):
            assert c == label
            assert len(premise) == len({pair.feature for pair in pairs})
            assert (plain.block(premise, X) == plain.block(pairs, X)).all()


def table_of_every_kind(seed):
    """Numbers with no, few or many ties, categories with a rare one, and rows that repeat."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(4, 70)
    X = pd.DataFrame({f"x{i}": rng.normal(size=rows).round(rng.integers(4)) for i in range(3)})
    X = X.iloc[:, : rng.integers(1, 4)]
    for name in ("a", "b")[: rng.integers(3)]:
        codes = rng.choice(rng.permutation(3), rows, p=[0.85, 0.1, 0.05])
        X.insert(rng.integers(X.shape[1] + 1), name, pd.Categorical(codes))
    return X.sample(frac=1, replace=seed % 2, random_state=seed), rng.integers(3, size=rows)


def test_mlem2_finds_by_peeling_the_rules_that_it_finds_by_scoring_every_pair(monkeypatch):
    tables = [table_of_every_kind(seed) for seed in range(40)]
    tables.append((pd.DataFrame({"x": [1.0, 1, 2, 2, 3, 3]}), [0, 1] * 3))
    monkeypatch.setattr(mlem2, "CASES_PER_CUT", 0)
    scored = [fitted("mlem2", X, y).rules_ for X, y in tables]
    monkeypatch.setattr(mlem2, "CASES_PER_CUT", np.inf)

    assert [fitted("mlem2", X, y).rules_ for X, y in tables] == scored


def test_mlem2_refuses_a_large_noisy_table_but_not_an_easy_one(monkeypatch):
    X = np.random.default_rng(0).random((300, 2))
    monkeypatch.setattr(mlem2, "MOST_CASES_TIMES_CUTS", 10_000)

    assert len(fitted("mlem2", X, X[:, 0] > 0.5).rules_) == 2
    with pytest.raises(InputError, match=r"598 cuts.*limit is 16;.*variant=compact"):
        fitted("mlem2", X, np.arange(300) % 2)


def test_mlem2_refuses_too_many_cuts(monkeypatch):
    monkeypatch.setattr(mlem2, "MOST_CUTS", 8)

    with pytest.raises(InputError, match="9 cuts to choose from, and its limit is 8"):
        fitted("mlem2", np.arange(10.0)[:, None], np.arange(10) > 4)


def test_mlem2_is_lem2_on_nominal_tables():
    for seed in range(10):
        X, y = random_table(seed)

        assert fitted("mlem2", X, y).rules_ == fitted("lem2", X, y).rules_


def test_mlem2_joins_two_cuts_of_a_column_into_one_condition():
    X = pd.DataFrame({"x": np.arange(1.0, 31)})

    model = fitted("mlem2", X, np.digitize(X["x"], [5, 10, 20]))

    ends = [(None, 4.5), (4.5, 9.5), (9.5, 19.5), (19.5, None)]
    assert listed(model) == [(c, [Interval("x", *pair)]) for c, pair in enumerate(ends)]


@pytest.mark.parametrize("blanks_meet", ["any", "none"])
def test_datasqueezer_equals_the_plain_version(blanks_meet):
    for seed in range(25):
        X, y = random_table(seed, rows=40, numeric=seed % 2)
        pairs = plain.pairs_of(X, plain.caim_intervals(y))

        model = make_method("datasqueezer", blanks_meet=blanks_meet).fit(X, y)

        assert listed(model) == plain.datasqueezer(X, y, pairs, blanks_meet)


@pytest.mark.parametrize("deciding_rule", ["precise", "widest"])
def test_datasqueezer_follows_the_most_precise_rule_or_the_widest(deciding_rule):
    X, y = random_table(0, rows=61)
    model = make_method("datasqueezer", deciding_rule=deciding_rule).fit(X, y)
    shares = np.zeros((len(y), 3))
    for c, premise in listed(model):
        matches = plain.block(premise, X)
        laplace = (matches[y == c].sum() + 1) / (matches.sum() + 3)
        merit = laplace if deciding_rule == "precise" else matches[y == c].mean()
        shares[:, c] = np.maximum(shares[:, c], matches * merit)

    assert (model.predict(X) == plain.winners(shares, y, np.ones(len(y)))).all()


def test_caim_cuts_the_petals_of_iris():
    iris = load_dataset("iris")
    y = iris.y.cat.codes.to_numpy()

    assert caim_cuts(iris.X["petal_length"].to_numpy(), y) == [2.45, 4.75]
    assert caim_cuts(iris.X["petal_width"].to_numpy(), y) == [0.8, 1.75]


def test_caim_equals_a_search_of_every_cut():
    rng = np.random.default_rng(0)
    for classes in [2, 3, 5] * 15:
        values, y = rng.integers(rng.integers(2, 15), size=25) / 1, rng.integers(classes, size=25)

        assert caim_cuts(values, y) == plain.caim(values, y)
