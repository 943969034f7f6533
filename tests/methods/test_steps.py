"""The steps, against worked cases, plain versions and fuzzy-rough-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from frlearn.feature_preprocessors import FRFS
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.datasets import load_iris, load_wine
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import TargetEncoder

import rulekit
from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.table import STEPS, find_step, make_step
from rulekit.model.fitting import unfitted
from tests.models.tables import new_patients, patients
from tests.rules.databases import every_dialect, in_database

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMOTE = "imblearn.over_sampling.SMOTE"
# The example in Jensen and Shen (2009).
EXAMPLE = pd.DataFrame(
    {
        "a": [-0.4, -0.4, -0.3, 0.3, 0.2, 0.2],
        "b": [-0.3, 0.2, -0.4, -0.3, -0.3, 0],
        "c": [-0.5, -0.1, -0.3, 0, 0, 0],
        "q": ["no", "yes", "no", "yes", "yes", "no"],
    }
)


def stepped(name, table, **params):
    step = make_step(find_step(name), "classification", params)
    return step, step.fitted_on(TrainingRows(table.iloc[:, :-1], table.iloc[:, -1]))


def test_quickreduct_follows_the_papers_example():
    step, _ = stepped("quickreduct", EXAMPLE)
    alone = [stepped("quickreduct", EXAMPLE[[name, "q"]])[0].dependencies_[0] for name in "abc"]

    assert alone == pytest.approx([0.1002, 0.3597, 0.4078], abs=1e-4)
    assert step.columns_ == ["b", "c"] and step.dependencies_ == pytest.approx(
        [0.4078, 1], abs=1e-4
    )


def test_quickreduct_picks_the_columns_of_fuzzy_rough_learn():
    X, y = load_wine(return_X_y=True, as_frame=True)
    peer = FRFS(n_features=4, owa_weights=lambda size: np.eye(size)[0])(X.to_numpy(), y.to_numpy())

    step, _ = stepped("quickreduct", X.assign(y=y), max_columns=4)

    assert step.columns_ == list(X.columns[peer.selection])


@given(st.integers(0, 10_000))
def test_the_bounds_skip_no_column_that_a_search_of_all_would_pick(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(80, 7)), rng.integers(3, size=80)
    gaps = np.abs(X[:, None] - X) / X.std(axis=0, ddof=1)

    def dependency(columns):
        return np.where(y[:, None] != y, gaps[..., columns].sum(axis=2), 1).clip(0, 1).min(1).mean()

    chosen = []
    for _ in range(3):
        chosen += [max(set(range(7)) - set(chosen), key=lambda new: dependency([*chosen, new]))]
    table = pd.DataFrame(X, columns=list("abcdefg")).assign(y=y.astype(str))

    step, _ = stepped("quickreduct", table, max_columns=3)

    assert step.columns_ == ["abcdefg"[column] for column in sorted(chosen)]


@given(st.integers(0, 10_000))
def test_on_categories_the_reduct_keeps_pawlaks_positive_region(seed):
    cells = np.random.default_rng(seed).choice(list("uvw"), (25, 6), p=[0.5, 0.4, 0.1])
    table = pd.DataFrame(cells, columns=list("abcdey"))

    def region(columns):
        return (table.groupby(list(columns))["y"].transform("nunique") == 1).sum()

    assert region(stepped("quickreduct", table)[0].columns_) == region("abcde")


def test_quickreduct_finds_columns_that_tell_only_together():
    table = pd.DataFrame(np.random.default_rng(0).choice(["0", "1"], (200, 3)), columns=list("nab"))

    assert stepped("quickreduct", table.assign(y=table["a"] != table["b"]))[0].columns_ == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(("granularity", "threshold"), [(1, 0.5), (5, 1)])
def test_instance_selection_is_that_of_the_definition(granularity, threshold):
    table = patients().dropna()
    numbers, y = table.iloc[:, :2].to_numpy(), table["outcome"].to_numpy()
    each = np.maximum(
        0, 1 - granularity * abs(numbers[:, None] - numbers) / np.ptp(numbers, axis=0)
    )
    ward = table["ward"].to_numpy()
    alike = np.maximum(0, each.sum(axis=2) + (ward[:, None] == ward) - 2)
    region = np.minimum(1, 1 - alike + (y[:, None] == y)).min(axis=1)

    step, rows = stepped("fris", table, granularity=granularity, threshold=threshold)

    assert step.memberships_ == pytest.approx(region)
    assert set(table.index[region >= threshold]) <= set(rows.X.index) < set(table.index)
    assert set(rows.y) == set(y)


def test_the_discretisers_give_the_known_cuts_of_iris():
    X, y = load_iris(return_X_y=True, as_frame=True)

    mdlp, caim = (list(stepped(name, X.assign(y=y))[0].cuts.values()) for name in ("mdlp", "caim"))

    assert mdlp == [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)]
    assert caim == [(5.55, 6.25), (2.95, 3.05), (2.45, 4.75), (0.8, 1.75)]


def test_mdlp_cuts_where_the_entropy_is_lowest_and_leaves_noise_whole():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 30, 300)
    table = pd.DataFrame(
        {"x": x, "noise": rng.random(300), "y": rng.random(300) < 0.2 + 0.6 * (x > 11)}
    )

    def after(cut):
        return sum(len(own) * entropy(own.value_counts()) for _, own in table["y"].groupby(x > cut))

    cuts = stepped("mdlp", table)[0].cuts
    assert cuts == {"x": (min(np.arange(29) + 0.5, key=after),), "noise": ()}


@pytest.mark.parametrize("method", ["lem2", "scorecard", "frnn-frs", "linear", "cbrbcs"])
@pytest.mark.parametrize("step", [*STEPS, SMOTE])
def test_a_model_with_a_step_is_saved_with_the_estimators_answers(step, method, tmp_path):
    table, rows = patients(), new_patients()
    if step in (SMOTE, "fris") and method == "scorecard":
        with pytest.raises(rulekit.InputError, match="use class_weight"):
            rulekit.fit(table, method, steps=[step])
        return
    typed = table.dropna(subset="outcome").astype({"ward": "category"})
    estimator = unfitted(method, "classification", {}, [step]).fit(
        typed.iloc[:, :-1], typed["outcome"]
    )

    rulekit.fit(table, method, steps=[step]).save(tmp_path / "m.json")
    model = rulekit.load(tmp_path / "m.json")

    assert model.predict(rows).tolist() == estimator.predict(rows).tolist()
    assert model.predict_proba(rows).to_numpy() == pytest.approx(estimator.predict_proba(rows))
    assert "Row 2" in str(model.explain(rows, 2)) and model.fitted.file.steps[0].step == step


@every_dialect
@pytest.mark.parametrize(
    ("method", "steps", "threshold"),
    [
        ("lem2", ["mdlp", "quickreduct"], None),
        ("cbrbcs", ["caim"], None),
        ("c45", ["mdlp", SMOTE], 0.3),
    ],
)
def test_its_sql_reads_the_users_numbers(method, steps, threshold, dialect):
    model = rulekit.fit(patients(), method, steps=steps, positive="Fatal", threshold=threshold)
    rows = new_patients()

    found = in_database(dialect, model.rules_as("sql", dialect=dialect, proba=True), rows)

    assert found["prediction"].tolist() == model.predict(rows).tolist()
    shares = found.filter(like="probability_").to_numpy(float)
    assert shares == pytest.approx(model.predict_proba(rows).to_numpy(), abs=1e-6)


@pytest.mark.parametrize("sampler", [SMOTE, "imblearn.under_sampling.RandomUnderSampler"])
def test_after_a_sampler_more_are_found_and_the_probabilities_are_true(sampler):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=6000), "kind": rng.choice(list("ab"), 6000)})
    y = pd.Series(rng.logistic(size=6000) + X["x"] > 3).map({True: "rare", False: "usual"})

    plain, model = (
        unfitted("linear", "classification", {}, own).fit(X, y) for own in ([], [sampler])
    )

    assert len(model.predict(X)) == 6000
    assert np.mean(model.predict(X) == "rare") > 0.2 > 0.02 > np.mean(plain.predict(X) == "rare")
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "rare").mean(), abs=0.01)


def failing(name):
    return pd.read_csv(Path(__file__).parents[1] / "failing" / f"{name}.csv")


def test_mdlp_cuts_a_table_of_counts():
    table = failing("dose-counts")

    model = rulekit.fit(table, "c45", steps=["mdlp"], weights="n")

    assert model.fitted.file.features[0].cuts == (5.5,)
    assert model.evaluate(table).scores["accuracy"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    "step", [*STEPS, SMOTE, "sklearn.feature_selection.SelectFpr", "sklearn.decomposition.PCA"]
)
def test_counts_act_as_the_expanded_table(step):
    table = patients(rows=80).dropna(subset="outcome").astype({"ward": "category"})
    counts = np.random.default_rng(0).geometric(0.3, len(table))
    X, y, copies = table.iloc[:, :-1], table["outcome"], np.repeat(np.arange(len(table)), counts)

    weighted = unfitted("c45", "classification", {}, [step]).fit(X, y, counts)
    expanded = unfitted("c45", "classification", {}, [step]).fit(X.iloc[copies], y.iloc[copies])

    assert weighted.kept_[0]["columns"] == expanded.kept_[0]["columns"]
    assert weighted.predict_proba(X) == pytest.approx(expanded.predict_proba(X), abs=2e-3)


def test_large_weights_that_are_no_counts_buy_no_cut():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"x": rng.random(200)}), pd.Series(rng.choice(["a", "b"], 200))
    step = make_step(find_step("mdlp"), "classification", {})

    step.fitted_on(TrainingRows(X, y, rng.uniform(500, 30_000, 200)))

    assert step.cuts == {"x": ()}


def test_a_column_without_a_cut_does_not_count_as_kept():
    X, y = load_iris(return_X_y=True, as_frame=True)
    noisy = X.assign(noise=np.random.default_rng(0).random(150))

    model = rulekit.fit(noisy.assign(y=y), "lem2", steps=["mdlp"], task="classification")

    assert list(model.fitted.file.steps[0].columns) == list(X)


def test_a_new_row_keeps_whole_numbers_whole_and_half_stars_half():
    table = failing("ratings")
    table.insert(0, "stars", np.random.default_rng(0).integers(2, 11, len(table)) / 2)

    _, rows = stepped(SMOTE, table, random_state=0)

    assert len(rows.y) > len(table)
    assert all(set(rows.X[name]) == set(table[name]) for name in rows.X)


@pytest.mark.parametrize("categorical", [["region", "size"], [5, 6], "auto"])
def test_smotenc_gets_the_tables_own_columns(categorical):
    table = failing("loans")[:200]
    table.insert(0, "constant", 1)

    step, rows = stepped(f"{SMOTE}NC", table, categorical_features=categorical)

    assert list(table.columns[step.step_.categorical_features_]) == ["region", "size"]
    assert rows.y.value_counts().nunique() == 1 and set(rows.X["size"]) == set(table["size"])


@pytest.mark.parametrize(("task", "target"), [("classification", "default"), ("regression", "age")])
def test_a_target_encoder_gets_the_categories_and_numbers_pass_by(task, target):
    table = failing("loans")[:200].dropna()
    X = table[["debt", "region", "size"]]
    step = make_step(TargetEncoder, task, {})

    step.fitted_on(TrainingRows(X, table[target]))

    peer = TargetEncoder(target_type="continuous" if task == "regression" else "binary")
    expected = peer.fit(X.iloc[:, 1:], table[target]).transform(X.iloc[:, 1:])
    np.testing.assert_allclose(step.applied(X), np.column_stack([X["debt"], expected]))


@pytest.mark.parametrize(
    ("step", "params"),
    [
        ("imblearn.under_sampling.NeighbourhoodCleaningRule", {}),
        ("imblearn.under_sampling.NeighbourhoodCleaningRule", {"sampling_strategy": ["virginica"]}),
        ("imblearn.under_sampling.InstanceHardnessThreshold", {"cv": 2, "estimator": GaussianNB()}),
        ("sklearn.cross_decomposition.PLSRegression", {}),
    ],
)
def test_a_step_that_wants_numbered_classes_gets_them(step, params):
    iris = load_iris(as_frame=True)
    X, y = iris.data[10:], iris.target_names[iris.target][10:]
    params = {f"{step.split('.')[-1]}.{name}": value for name, value in params.items()}

    assert unfitted("knn", "classification", params, [step]).fit(X, y).score(X, y) > 0.9


def test_a_step_that_cannot_be_fitted_says_so_in_one_line():
    with pytest.raises(rulekit.InputError, match="SMOTE can't be fitted on these rows"):
        stepped(SMOTE, EXAMPLE[:5])


@pytest.mark.parametrize("step", ["quickreduct", "mdlp"])
@pytest.mark.parametrize("params", [{"require": "ward"}, {"cuts": "body mass=70"}])
def test_a_step_that_may_drop_a_named_column_is_refused(step, params):
    with pytest.raises(rulekit.InputError, match=f"names columns, which the step {step} may drop"):
        rulekit.fit(patients(), params=params, steps=[step])
