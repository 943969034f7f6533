"""The pruned search against brute force, and against examples worked by hand."""

from itertools import combinations, product
from math import sqrt
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from rulekit.methods.restrictions import candidates, coverage
from rulekit.methods.restrictions.effective_restrictions import (
    Measures,
    Thresholds,
    count_conjunctions,
    critical_z,
)
from rulekit.methods.restrictions.fuzzy_sets import (
    TRIANGLE,
    fuzzy_sets,
    interval_ends,
    quantile_borders,
)
from rulekit.rules import Feature
from tests.methods.restrictions.plain_vote import PlainClassifier, PlainRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NOISE = 1e-9


def random_table(seed, rows=None):
    """Mixed columns, and a noisy number that depends on two of them jointly."""
    rng = np.random.default_rng(seed)
    rows = rows or rng.integers(60, 250)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "colour": rng.choice(list("rgbky"), rows),
            "b": rng.exponential(size=rows),
            "count": rng.integers(4, size=rows),
        }
    )
    return X, (X["a"] * (X["b"] - 1) + (X["colour"] == "r") + rng.normal(size=rows)).to_numpy()


def classes_of(target, count):
    return np.digitize(target, np.quantile(target, [0.6] if count == 2 else [0.25, 0.6]))


def degrees_of(column, n_sets):
    if not pd.api.types.is_numeric_dtype(column):
        return {value: (column == value).to_numpy(float) for value in set(column)}
    values = column.to_numpy(float)
    sets = fuzzy_sets("", interval_ends(quantile_borders(values, n_sets), values), TRIANGLE)
    return {fuzzy.label: fuzzy.degree(values, Feature("")) for fuzzy in sets}


class BruteForce:
    """Every conjunction, each measured on its own, by the paper's formulas in rep and eff."""

    def __init__(self, X, result, model):
        self.result, self.model, self.rows, self.prior = result, model, len(X), result.mean()
        if model.prior == "uniform":
            self.prior = 1 / len(model.rules_.outcomes)
        self.c1 = model.min_representativeness or 5 / (self.prior * self.rows)
        sets = {name: degrees_of(X[name], model.n_sets) for name in X}
        self.degree = {
            frozenset(f"{name} is {label}" for name, label in zip(names, labels, strict=True)): (
                np.min([sets[name][label] for name, label in zip(names, labels, strict=True)], 0)
            )
            for order in range(1, model.max_order + 1)
            for names in combinations(X, order)
            for labels in product(*(sets[name] for name in names))
        }

    def measures(self, *conjunctions):
        degree = np.max([self.degree[conjunction] for conjunction in conjunctions], axis=0)
        join = np.minimum if self.model.effectiveness == "min" else np.multiply
        return degree.mean(), join(degree, self.result).sum() / (degree.sum() or 1)

    def c2(self, rep):
        s, z = self.prior, NormalDist().inv_cdf(1 - self.model.alpha)
        by_chance = z * sqrt(s * (1 - s) / (rep * self.rows))
        return s + max(by_chance, self.model.min_certainty * (1 - s))

    def tolerable(self, *conjunctions):
        rep, eff = self.measures(*conjunctions)
        return rep > self.c1 + NOISE and eff > self.c2(rep) + NOISE

    def conjunctive_rules(self):
        tolerable = {c for c in self.degree if self.tolerable(c)}
        return {frozenset([c]) for c in tolerable if not any(part < c for part in tolerable)}

    def pool(self):
        measures = {c: self.measures(c) for c in self.degree}
        least = self.c1 * self.c2(self.c1) - NOISE
        hopeless = {c for c, (rep, eff) in measures.items() if rep * eff < least}
        closed = hopeless | {c for c in measures if self.tolerable(c)}
        return [
            c
            for c in hopeless
            if measures[c][0] > self.c1 + NOISE
            and measures[c][1] >= self.c2(1) - NOISE
            and not any(part < c for part in closed)
        ]

    def disjunctive_rules(self):
        def linked(a, b):
            features = {condition.split()[0] for condition in a | b}
            return len(features) == 1 or a & b

        pool = self.pool()
        tolerable = {
            frozenset(union)
            for size in range(2, self.model.max_disjuncts + 1)
            for union in combinations(pool, size)
            if all(linked(*pair) for pair in combinations(union, 2)) and self.tolerable(*union)
        }
        return {union for union in tolerable if not any(part < union for part in tolerable)}


def rules_for(model, outcome):
    return {
        frozenset(frozenset(c.text() for c in part) for part in rule.premise): rule
        for rule in model.rules_
        if rule.leading_outcome == outcome
    }


def assert_equals_brute_force(model, X, result_sets):
    for outcome, result in enumerate(result_sets):
        oracle, found = BruteForce(X, result, model), rules_for(model, outcome)
        assert set(found) == oracle.conjunctive_rules() | oracle.disjunctive_rules()
        for premise, rule in found.items():
            measures = rule.measures["representativeness"], rule.measures["effectiveness"]
            assert measures == pytest.approx(oracle.measures(*premise), rel=1e-3)


@pytest.mark.parametrize("seed", range(48))
def test_classifier_finds_what_brute_force_finds(seed):
    X, target = random_table(seed)
    classes, min_certainty, max_order = list(product([2, 3], [0, 0.3], [2, 3, 4]))[seed % 12]
    y = classes_of(target, classes)

    model = PlainClassifier(n_sets=3, min_certainty=min_certainty, max_order=max_order)

    assert_equals_brute_force(model.fit(X, y), X, [y == k for k in range(classes)])


@pytest.mark.parametrize("seed", range(8))
def test_regressor_finds_what_brute_force_finds(seed):
    X, y = random_table(seed, rows=300)

    model = PlainRegressor(n_sets=3, n_result_sets=3, alpha=0.2).fit(X, y)

    assert len(model.rules_)
    assert_equals_brute_force(model, X, degrees_of(pd.Series(y), 3).values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("prior", ["observed", "uniform"])
def test_definition_2_and_equation_3_as_printed_find_what_brute_force_finds(seed, prior):
    X, target = random_table(seed, rows=300)
    y, params = classes_of(target, 3), {"n_sets": 3, "prior": prior, "effectiveness": "min"}

    classifier = PlainClassifier(**params).fit(X, y)
    regressor = PlainRegressor(n_result_sets=3, **params).fit(X, target)

    assert_equals_brute_force(classifier, X, [y == k for k in range(3)])
    assert_equals_brute_force(regressor, X, degrees_of(pd.Series(target), 3).values())
    by_minimum = regressor.rules_
    assert by_minimum != regressor.set_params(effectiveness="product").fit(X, target).rules_


def test_unions_of_two_and_three_equal_brute_force():
    forms = set()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((300, 5)), columns=list("abcde"))
        X["town"], y = rng.integers(25, size=300).astype(str), rng.integers(2, size=300)
        model = PlainClassifier(alpha=0.02, max_order=2, max_disjuncts=3).fit(X, y)

        assert_equals_brute_force(model, X, [y == 0, y == 1])
        forms |= {tuple(map(len, rule.premise)) for rule in model.rules_}
    assert forms >= {(2, 2), (1, 1, 1)}


def test_the_size_of_a_batch_changes_no_rule(monkeypatch):
    X, target = random_table(0, rows=300)
    y = classes_of(target, 2)
    whole = PlainClassifier(min_certainty=0.3).fit(X, y).rules_
    monkeypatch.setattr(candidates, "PAIRS_AT_ONCE", 7)
    monkeypatch.setattr(coverage, "BLOCK_ROWS", 64)
    monkeypatch.setattr(coverage, "CACHED_SIZE", 100)

    assert PlainClassifier(min_certainty=0.3).fit(X, y).rules_ == whole


@pytest.mark.parametrize("step_cost", [0, 10**9])
@pytest.mark.parametrize("conjoin", [np.multiply, np.minimum])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_sums_are_those_of_definitions_1_and_2(order, conjoin, step_cost, monkeypatch):
    monkeypatch.setattr(coverage, "STEP_COST", step_cost)
    monkeypatch.setattr(coverage, "BLOCK_ROWS", 64)
    rng = np.random.default_rng(order)
    X, result_sets = rng.uniform(0, 5, (150, 5)), rng.random((3, 150))
    training = PlainClassifier()._training(X, np.arange(150) % 2)
    sets = [fuzzy_sets(f.name, range(6), TRIANGLE) for f in training.features]
    table = coverage.SetTable(training, sets, conjoin)
    degrees = np.array(
        [
            s.degree(training.matrix[:, i], f)
            for i, f in enumerate(training.features)
            for s in sets[i]
        ]
    )
    every = np.array(list(combinations(range(25), order)))
    by_result_set = [every[rng.random(len(every)) < share] for share in (0.9, 0.5, 0.1)]

    found = table.sums_by_result_set(by_result_set, result_sets)

    for sums, conjunctions, result_set in zip(found, by_result_set, result_sets, strict=True):
        premises = degrees[conjunctions].min(axis=1)
        assert sums[:, 0] == pytest.approx(premises.sum(axis=1))
        assert sums[:, 1] == pytest.approx(conjoin(premises, result_set).sum(axis=1))


def test_xor_gives_four_rules_of_order_two():
    X = pd.DataFrame(list(product([0, 1], repeat=3)) * 25, columns=["a", "b", "idle"])

    rules = PlainClassifier().fit(X, X["a"] ^ X["b"]).rules_

    assert sorted(rules.rule_text(rule) for rule in rules) == [
        "IF a is high AND b is high THEN class is 0",
        "IF a is high AND b is low THEN class is 1",
        "IF a is low AND b is high THEN class is 1",
        "IF a is low AND b is low THEN class is 0",
    ]
    assert all(rule.measures == {"representativeness": 0.25, "effectiveness": 1} for rule in rules)


def test_two_values_too_rare_alone_are_significant_together():
    X = pd.DataFrame({"v": np.repeat(list("abc"), [16, 16, 168])})
    y = np.repeat(["positive", "negative"] * 3, [11, 5, 11, 5, 78, 90])
    model = PlainClassifier(min_representativeness=0.079)

    [rule] = model.fit(X, y).rules_

    assert model.rules_.rule_text(rule) == "IF v is a OR v is b THEN class is positive"
    assert rule.measures == {"representativeness": 0.16, "effectiveness": 0.6875}
    assert not model.set_params(max_disjuncts=1).fit(X, y).rules_
    assert not model.set_params(max_disjuncts=2, max_pool=1).fit(X, y).rules_


@pytest.mark.parametrize("seed", range(15))
def test_the_order_of_the_rows_and_the_unit_change_no_premise(seed):
    X, target = random_table(seed)
    y, order = classes_of(target, 2), np.random.default_rng(seed).permutation(len(X))
    rescaled = X.assign(**{name: 10 * X[name] + 3 for name in ("a", "b", "count")})

    plain = PlainClassifier().fit(X, y)
    changed = PlainClassifier().fit(rescaled.iloc[order], y[order])

    assert all(rules_for(plain, k).keys() == rules_for(changed, k).keys() for k in (0, 1))


def test_adding_a_condition_raises_neither_rep_nor_rep_times_eff():
    X, target = random_table(0)
    model = PlainClassifier()
    training = model._training(X[["a", "b", "count"]], classes_of(target, 2))
    sets = [fuzzy_sets(f.name, [-1, 0.5, 1.5, 3], TRIANGLE) for f in training.features]
    table, result_set = coverage.SetTable(training, sets), training.y
    triples = np.array(list(product(range(3), range(3, 6), range(6, 9))))

    one = table.single_sums(result_set)[triples[:, 0]]
    two, three = (table.conjunction_sums(triples[:, :order], result_set) for order in (2, 3))

    assert three.any()
    assert (three <= two + NOISE).all() and (two <= one + NOISE).all()


@pytest.mark.parametrize(("r", "c2"), [(2, 0.58224), (3, 0.41087)])
def test_threshold_for_100_covered_rows(r, c2):
    test = Thresholds(p=1000, prior=1 / r, z=critical_z(0.05))

    assert test.c2(rep=0.1) == pytest.approx(c2, abs=5e-6)


@pytest.mark.parametrize("r", [2, 3, 7])
def test_equal_priors_give_the_papers_equations_3_and_4(r):
    p, z = 400, 1.7
    rep, eff = np.random.default_rng(0).random((2, 5000)) ** 2
    c1 = 5 * r / p
    c2 = 1 / r + z * sqrt(r - 1) / (r * np.sqrt(rep * p))
    give_up = c1 / (rep * r) + z * sqrt((r - 1) * c1) / (sqrt(p) * rep * r)

    test, rules = Thresholds(p, 1 / r, z), Measures(p * rep, p * rep * eff, p)

    assert (test.tolerable(rules) == (rep > c1) & (eff > c2)).all()
    assert (test.a_fortiori_intolerable(rules) == (eff < give_up)).all()


def test_bonferroni_divides_alpha_by_classes_times_conjunctions():
    X, target = random_table(1, rows=1000)
    y = classes_of(target, 3)
    # The columns have 5, 5, 5 and 4 sets.
    conjunctions = 19 + (3 * 25 + 3 * 20) + (125 + 3 * 100)

    corrected = PlainClassifier(correction="bonferroni").fit(X, y).rules_

    assert count_conjunctions([5, 5, 5, 4], 3) == conjunctions
    assert len(corrected)
    assert corrected == PlainClassifier(alpha=0.05 / (3 * conjunctions)).fit(X, y).rules_
