import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.experiment import line_up
from rulekit.experiment.report.run_text import recommend

pytestmark = [pytest.mark.usefixtures("no_workers"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def visits(monkeypatch):
    """The outcome follows from the dose alone."""
    monkeypatch.setattr(line_up, "FOLDS", 4)
    rng = np.random.default_rng(0)
    dose = np.concatenate([rng.uniform(0, 4, 50), rng.uniform(6, 10, 30)]).round(2)
    outcome = np.where(dose > 5, "ill", "well")
    outcome[[3, 70]] = outcome[[70, 3]]
    frame = pd.DataFrame({"the outcome": outcome, "dose": dose, "ward": rng.choice(list("xy"), 80)})
    frame.to_csv("my visits.csv", sep=";", decimal=",", index=False)
    return frame


def test_its_fit_command_works_and_its_config_repeats_it(cli, visits, no_workers, tables_in):
    done = cli("compare", "my visits.csv", "--target", "the outcome", "--out", "out")
    tables = tables_in("out")
    no_workers.clear()

    fit = shlex.split(done.out.splitlines()[-1])
    assert (done.status, fit[:2], cli(*fit[1:]).status) == (0, ["rulekit", "fit"], 0)
    assert list(rulekit.load("model.json").predict(visits[:2])) == ["well", "well"]
    assert all(word in done.out for word in ("boosting", "majority", "balanced", "recall"))
    assert {"scorecard", "rule-list"} <= set(rulekit.Results("out").methods)
    assert cli("run", "out/config.yaml", "--out", "out").status == 0
    assert (no_workers, tables_in("out")) == ([], tables)


def test_a_dataframe_gives_the_files_result_and_can_be_repeated(visits):
    from_file = rulekit.compare("my visits.csv", "a", target="dose", task="regression")

    from_frame = rulekit.compare(visits, "b", target="dose", task="regression")

    assert from_frame.scores().to_numpy() == pytest.approx(from_file.scores().to_numpy())
    assert {"scorecard", "rule-list", "boosting"} <= set(from_frame.methods)
    assert rulekit.run("b/config.yaml", "c").scores().equals(from_frame.scores())


def test_a_large_table_is_sampled_and_it_says_so(cli, visits, monkeypatch):
    monkeypatch.setattr(line_up, "MAX_ROWS", 40)

    done = cli("compare", "my visits.csv", "--target", "dose", "--task", "regression", "--out", "a")

    assert "a sample of 40 of its 80 rows" in done.err
    assert rulekit.Results("a").predictions("my visits")["row"].nunique() == 40


@pytest.mark.parametrize(
    ("gap", "tree_rules", "taken"), [(0.001, 50, "lem2"), (0.2, 50, "c45"), (0.001, 12, "c45")]
)
def test_of_those_not_shown_to_be_worse_one_for_a_pencil_or_else_the_smallest_is_taken(
    run, gap, tree_rules, taken
):
    run("datasets: [iris]\nmethods: [knn, c45, lem2]")
    folder, noise = Path("results/mine"), np.tile([0.01, -0.01], 5)
    scores = {"knn": 0.9 + noise, "c45": 0.899 - noise, "lem2": 0.9 - gap - noise}
    folds = pd.read_csv(folder / "folds.csv").assign(accuracy=np.concatenate([*scores.values()]))
    folds.to_csv(folder / "folds.csv", index=False)
    means = ",".join(str(100 * values.mean()) for values in scores.values())
    (folder / "accuracy.csv").write_text(f"dataset,knn,c45,lem2\niris,{means}")
    (folder / "rules.csv").write_text(f"dataset,knn,c45,lem2\niris,,{tree_rules},5")

    assert recommend(rulekit.Results(folder)).method == taken


def test_a_gap_without_a_test_is_not_passed_off_as_tested(cli, monkeypatch):
    majority = {"method": "sklearn.dummy.DummyClassifier", "name": "majority"}
    monkeypatch.setitem(line_up._LINE_UP, "classification", [{"method": "knn"}, majority])
    Path("t.csv").write_text("x,y\n" + "1,a\n9,b\n" * 10)

    said = " ".join(cli("compare", "t.csv").out.split())

    assert "the same on every fold allows no test" in said


def test_a_model_without_a_rule_is_not_offered_for_its_rules(cli, monkeypatch):
    methods = [{"method": "linear"}, {"method": "effective-restrictions"}]
    monkeypatch.setitem(line_up._LINE_UP, "regression", methods)
    Path("t.csv").write_text("x,y\n" + "".join(f"{n},{3 * n}\n" for n in range(20)))

    said = " ".join(cli("compare", "t.csv", "--task", "regression").out.split())

    assert "Take linear" in said
    assert "It has no rules to read." in said


@pytest.mark.parametrize(
    "keys",
    [
        {"train_rows": 30},
        {"test": "test.csv", "separator": "~", "groups": "patient"},
        {"groups": "patient"},
        {"target": "region", "keep": "region"},
    ],
)
def test_the_saved_config_repeats_each_choice_for_a_dataframe(visits, monkeypatch, keys):
    monkeypatch.setitem(line_up._LINE_UP, "classification", [{"method": "knn"}])
    table = visits.assign(patient=np.arange(80) // 4, region=["NA", "EU"] * 40)
    table[::4].assign(patient=99).to_csv("test.csv", sep="~", index=False)

    first = rulekit.compare(table, "a", **{"target": "the outcome"} | keys)

    again = rulekit.run("a/config.yaml", "b")
    assert again.predictions("table").equals(first.predictions("table"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_is_named_as_the_cause(cli, visits):
    file = Path("my visits.csv").rename("caf\udce9.csv")

    done = cli("compare", file)

    assert (done.status, "its name is not UTF-8" in done.err) == (2, True)


@pytest.fixture
def churn(monkeypatch):
    """One in six leaves, and no group is likelier to than not."""
    majority = {"method": "sklearn.dummy.DummyClassifier", "name": "majority"}
    monkeypatch.setitem(line_up._LINE_UP, "classification", [majority, {"method": "linear"}])
    monkeypatch.setattr(line_up, "FOLDS", 4)
    rows = ["monthly,yes"] * 36 + ["monthly,no"] * 84 + ["yearly,yes"] * 4 + ["yearly,no"] * 116
    Path("churn.csv").write_text("\n".join(["contract,left", *rows]))


@pytest.mark.parametrize("flags", [["--miss-cost", "4"], ["--threshold", "0.2"]])
def test_a_cost_ranks_the_methods_and_reaches_the_model(cli, churn, flags):
    done = cli("compare", "churn.csv", *flags, "--out", "out")

    results, fit = rulekit.Results("out"), shlex.split(done.out.splitlines()[-1])
    # Calling all monthly customers misses 4 and bothers 84; calling nobody misses 40.
    by_hand = {"linear": (4 * 4 + 84) / 240, "majority": 4 * 40 / 240}
    assert results.scores().iloc[0].to_dict() == pytest.approx(by_hand)
    assert results.scores("recall")["linear"].item() == pytest.approx(90)
    assert ("lowest cost" in done.out, "accuracy means little" in done.err) == (True, False)
    assert fit[-6:-2] == ["--positive", "yes", *flags]
    assert cli(*fit[1:]).status == 0
    new = pd.DataFrame({"contract": ["monthly", "yearly"]})
    assert list(rulekit.load("model.json").predict(new)) == ["yes", "no"]
    assert rulekit.run("out/config.yaml", "again").scores().equals(results.scores())


def test_without_a_cost_a_rare_class_is_named_with_the_flags_to_give(cli, churn, visits):
    assert "give --positive yes --miss-cost 5" in cli("compare", "churn.csv").err
    assert "is rare" not in cli("compare", "my visits.csv", "--target", "the outcome").err


def test_a_cost_from_python_and_in_a_config_whose_models_remember_it(run, churn):
    compared = rulekit.compare("churn.csv", "out", positive="YES", miss_cost=4)

    done = run("""
        datasets: [churn.csv]
        methods: [linear, sklearn.svm.LinearSVC]
        cv: {folds: 4}
        positive: yes
        miss_cost: 4
        keep: models
    """)

    assert rulekit.Results("results/mine").scores()["linear"].equals(compared.scores()["linear"])
    model = rulekit.load("results/mine/models/churn/linear/repeat0-fold0.json")
    assert list(model.predict(pd.DataFrame({"contract": ["monthly"]}))) == ["yes"]
    assert "LinearSVC on churn: it gives no probabilities" in done.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("iris --miss-cost 5", "--positive"),
        ("churn.csv --positive yess", "'yes'"),
        ("churn.csv --miss-cost 5 --threshold 0.2", "one of the two"),
        ("churn.csv --threshold 20", "between 0 and 1"),
        ("diabetes --task regression --miss-cost 5", "regression has none"),
    ],
)
def test_a_bad_cost_is_refused_in_one_line(cli, churn, flags, words):
    done = cli("compare", *flags.split())

    assert (done.status, done.err.count("\n"), words in done.err) == (2, 1, True)
