import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rulekit.data import load_dataset
from rulekit.errors import InputError
from rulekit.methods import make_method
from rulekit.methods.extensions.compact_hlem2 import balanced_centres, ramps
from rulekit.methods.rough import fuzzy_pairs, hlem2
from rulekit.methods.rough.fuzzy_pairs import c_means_centres, triangles
from rulekit.methods.rough.hlem2 import Dissimilarity
from rulekit.methods.training import canonical_order
from rulekit.rules.features import encode
from tests.methods.rough import plain
from tests.methods.rough.tables import fitted, listed, random_table

either_variant = pytest.mark.parametrize("learner", ["hlem2", "hlem2-compact"])


def weighted_table(seed, rows=40):
    X, y = random_table(seed, rows, nominal=2, numeric=1 + seed % 3)
    return X, y, np.random.default_rng(seed).uniform(0.5, 3, rows)


def pairs_of(X, weights, centres, shape, count):
    return plain.pairs_of(X, lambda name, values: shape(name, centres(values, weights, count)))


@settings(max_examples=120)
@given(
    st.lists(st.tuples(*[st.sampled_from("abc")] * 5), min_size=2, max_size=30),
    st.sampled_from(["lower", "upper"]),
    st.sampled_from([1, 0.1, 7]),
)
def test_the_theorem_that_hlem2_generalises_lem2(rows, kind, weight):
    X = pd.DataFrame(rows, columns=list("pqrsy"))
    y = X.pop("y")

    hlem2 = make_method("hlem2", alpha=0, k=0, approximation=kind)
    hlem2.fit(X, y, sample_weight=np.full(len(y), weight))

    assert listed(hlem2) == listed(make_method("lem2", approximation=kind).fit(X, y))


@pytest.mark.parametrize(
    ("alpha", "k", "kind"), [(0.05, 0.05, "lower"), (0, 0, "upper"), (0.3, 0.4, "lower")]
)
def test_the_paper_variant_equals_the_plain_version(alpha, k, kind):
    for seed in range(12):
        X, y, w = weighted_table(seed)
        pairs = pairs_of(X, w, c_means_centres, triangles, 3)

        model = make_method("hlem2", alpha=alpha, k=k, approximation=kind).fit(X, y, w)

        assert listed(model) == plain.hlem2(X, y, w, pairs, alpha, k, kind)


@pytest.mark.parametrize(("alpha", "k"), [(0.05, 0.05), (0.25, 0.3)])
def test_the_compact_variant_equals_the_plain_version(alpha, k):
    for seed in range(10):
        X, y, w = weighted_table(seed, rows=80)
        w *= 12 if seed % 2 else 1

        model = make_method("hlem2", variant="compact", alpha=alpha, k=k).fit(X, y, w)

        w = w * w.sum() / (w**2).sum()  # relative weights add up to Kish's effective rows
        # The plain version gives a tie to the first column.
        X = X.iloc[:, canonical_order(encode(X, model.features_), model.features_, w)]
        pairs = pairs_of(X, w, balanced_centres, ramps, 5)
        assert listed(model) == plain.compact(X, y, w, pairs, alpha, k)


@either_variant
def test_limits_on_memory_change_no_rule(learner, monkeypatch):
    X, y, _ = weighted_table(2, rows=120)
    expected = listed(fitted(learner, X, y))
    monkeypatch.setattr(hlem2, "LEAST_CACHED_GOAL", 0)
    monkeypatch.setattr(hlem2, "MOST_CACHED_SCORES", 200)
    monkeypatch.setattr(fuzzy_pairs, "MOST_ROUNDED_DEGREES", 0)
    monkeypatch.setattr(fuzzy_pairs, "CHUNK_CELLS", 1)

    assert listed(fitted(learner, X, y)) == expected


@either_variant
def test_a_whole_weight_acts_as_that_many_copies(learner):
    for seed in range(6):
        X, y, _ = weighted_table(seed)
        X = X.mask(np.random.default_rng(seed).random(X.shape) < 0.1)
        counts = np.random.default_rng(seed).integers(4, size=len(y))
        copies = np.arange(len(y)).repeat(counts)

        weighted = fitted(learner, X, y, sample_weight=counts)
        copied = fitted(learner, X.iloc[copies], y[copies])

        assert listed(weighted) == listed(copied)
        assert_allclose(weighted.predict_proba(X), copied.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("factor", [1e-12, 1e9])
def test_the_unit_of_the_weights_is_nothing_to_the_paper_variant(factor):
    X, y, w = weighted_table(1)

    model, scaled = (fitted("hlem2", X, y, sample_weight=f * w) for f in (1, factor))

    assert listed(scaled) == listed(model)
    assert_allclose(scaled.predict_proba(X), model.predict_proba(X), atol=1e-7)


@either_variant
def test_the_unit_of_a_column_changes_no_answer(learner):
    for seed in range(5):
        X, y, _ = weighted_table(seed)
        moved = X.assign(c2=10 * X["c2"] + 3)

        assert_allclose(
            fitted(learner, moved, y).predict_proba(moved),
            fitted(learner, X, y).predict_proba(X),
            atol=1e-7,
        )


def test_c_means_finds_the_three_lengths_of_iris_petals():
    lengths = load_dataset("iris").X["petal_length"].to_numpy()

    # Centres are rounded to three digits of the gap between them.
    assert_allclose(c_means_centres(lengths, np.ones(150), 3), [1.475, 4.360, 5.711], atol=0.0051)


def test_few_distinct_values_are_their_own_centres():
    assert c_means_centres(np.array([7.0, 0.25, 7, 100]), np.ones(4), 3) == [0.25, 7, 100]


def test_the_triangles_add_up_to_one_everywhere():
    X = pd.DataFrame({"x": np.linspace(-5, 15, 81)})

    assert_allclose(sum(plain.degree(t, X) for t in triangles("x", [0, 1, 7.5, 9])), 1)


@pytest.mark.parametrize("alpha", [0, 0.05, 0.25])
def test_single_precision_and_the_cache_of_scores_change_no_rule(alpha, monkeypatch):
    X, y, w = weighted_table(3, rows=200)

    def rules(weights):
        return listed(make_method("hlem2", alpha=alpha).fit(X, y, sample_weight=weights))

    all_weights = [None, w, np.logspace(-40, 40, len(y))]
    monkeypatch.setattr(hlem2, "LEAST_CACHED_GOAL", 0)
    quick = [rules(weights) for weights in all_weights]
    monkeypatch.setattr(hlem2, "LEAST_CACHED_GOAL", np.inf)
    monkeypatch.setattr(hlem2, "ROUNDING_MARGIN", 10)  # every test is then a close call

    assert [rules(weights) for weights in all_weights] == quick


def test_dissimilarity_follows_its_definition_and_is_jaccards_on_crisp_sets():
    rng = np.random.default_rng(0)
    rows, concept, w = np.arange(50), rng.random(50) < 0.5, rng.random(50)
    fuzzy, crisp = rng.random(50), rng.random(50) < 0.5
    nothing = Dissimilarity.of_empty_set(concept, w)

    assert nothing.value == 1
    assert_allclose(nothing.after_adding(rows, fuzzy).value, plain.dissimilarity(fuzzy, concept, w))
    assert_allclose(
        nothing.after_adding(rows, crisp).value, 1 - w @ (crisp & concept) / (w @ (crisp | concept))
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("light", [1e-20, 1e-200])
def test_a_class_too_light_to_show_in_a_sum_keeps_its_rule(light):
    X, y = pd.DataFrame({"x": np.arange(6.0)}), np.array([0, 0, 1, 1, 0, 0])

    def rules(weight):
        return listed(make_method("hlem2").fit(X, y, sample_weight=np.where(y, weight, 1)))

    assert [label for label, _ in rules(light)] == [0, 0, 1]
    assert rules(light) == rules(1e-10)


def test_dissimilarity_is_one_again_when_a_heavy_case_of_tiny_degree_is_taken_back():
    concept, weights = np.array([True, False]), np.array([1e-40, 1e40])
    rows, degrees = np.arange(2), np.array([1, 1e-30])

    added = Dissimilarity.of_empty_set(concept, weights).after_adding(rows, degrees)

    assert added.after_adding(rows, -degrees).value == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_class_whose_lower_approximation_is_empty_gets_no_rule():
    model = make_method("hlem2").fit(pd.DataFrame({"x": list("aab")}), [0, 1, 1])

    assert [label for label, _ in listed(model)] == [1]


def test_alpha_shortens_the_rules_and_k_makes_them_fewer():
    car = load_dataset("car")

    def sizes(**params):
        return [rule.size for rule in make_method("hlem2", **params).fit(car.X, car.y).rules_]

    exact = sizes(alpha=0, k=0)
    assert np.mean(sizes(alpha=0.3, k=0)) < np.mean(exact) - 0.5
    assert len(sizes(alpha=0, k=0.3)) < len(exact) / 1.5


def test_the_compact_variant_refuses_an_approximation():
    with pytest.raises(InputError, match="no effect on the compact variant"):
        make_method("hlem2", variant="compact", approximation="upper")


def test_the_compact_variant_takes_shares_as_relative_weights():
    X, y, w = weighted_table(0)

    shares, scaled = (fitted("hlem2-compact", X, y, sample_weight=w / n) for n in (w.sum(), 7))

    assert len(shares.rules_) and str(shares.rules_) == str(scaled.rules_)
