"""A run's sets of classes, rejection curves and unseen classes."""

from pathlib import Path

import numpy as np
import pytest

import rulekit
from rulekit.data import load_dataset
from rulekit.experiment.config.keys import CrossValidation
from rulekit.experiment.jobs.perturbation import Perturbation
from rulekit.experiment.planning.splits import make_splits

pytestmark = pytest.mark.usefixtures("no_workers")

CAUTIOUS = """
    import numpy as np
    from sklearn.naive_bayes import GaussianNB
    from rulekit.methods.baselines.knn import KNNClassifier

    class Labels(GaussianNB):
        def predict_sets(self, X):
            return [{label, "Iris-setosa"} for label in self.predict(X)]

    class Table(KNNClassifier):
        def predict_sets(self, X):
            return np.ones((len(X), 3))

    class Wrong(GaussianNB):
        def predict_sets(self, X):
            return self.predict_proba(X)

    def coverage(actual, predicted):
        return 7
"""


def config(methods, more, dataset="iris", folds=3):
    return f"{{datasets: [{dataset}], cv: {{folds: {folds}}}, methods: [{methods}], {more}}}"


def scores(metric):
    return rulekit.Results("results/mine").scores(metric).iloc[0]


def test_sets_change_no_other_score_and_match_the_kept_models(run, table):
    run(config("frnn-frs, svm", "keep: []"))
    plain = table("folds")

    done = run(config("frnn-frs, svm", "sets: 0.97, keep: [predictions, models]"))

    assert table("folds")[plain.columns].equals(plain) and "u65" not in plain
    assert "one class in each set" in done.err and "Coverage (%)" in done.out
    assert scores("u65")["svm"] == scores("accuracy")["svm"]
    assert scores("coverage")["frnn-frs"] > scores("accuracy")["frnn-frs"]
    kept = rulekit.Results("results/mine").predictions("iris").query("method != 'svm' & fold == 0")
    model = rulekit.load(min(Path("results/mine/models/iris/frnn-frs").iterdir()))
    again = model.predict("iris", sets=0.97).iloc[kept["row"] - 1]
    assert np.array_equal(again.filter(like="in_set"), kept.filter(like="in_set"))


def test_a_sweep_from_one_fit_and_tuning_score_sets_as_single_fits_do(run, table):
    methods = (
        "{method: frnn-vqrs, sweep: {k: [3, 90]}}, {method: frnn-vqrs, name: b, params: {k: 3}}, "
        "{method: frnn-vqrs, name: c, tune: {k: [100, 3]}, sets: dominance}"
    )

    run(config(methods, "sets: utility, metric: u65"))

    assert table("sweeps")["u65"][0] == pytest.approx(scores("u65")["b"])
    assert set(table("tuning")["value"]) == {3}


def test_a_users_class_gives_its_own_sets(run, write, table):
    write("mine.py", CAUTIOUS)
    stepped = "{method: 'mine.py:Labels', name: stepped, steps: [mdlp]}"
    ruled = "{method: 'mine.py:Table', name: ruled, sets: utility}"

    run(
        config(
            f"'mine.py:Labels', 'mine.py:Table', 'mine.py:Wrong', {stepped}, {ruled}", "sets: 0.9"
        )
    )

    sizes = scores("set_size")
    assert list(sizes[["Labels", "Table", "stepped"]]) == pytest.approx([5 / 3, 3, 5 / 3], 0.05)
    assert sizes["ruled"] < 1.3
    assert "predict_sets must return" in table("folds")["error"].dropna().iloc[0]


def test_a_users_metric_keeps_its_name(run, write):
    write("mine.py", CAUTIOUS)

    run(config("knn", "metric: 'mine.py:coverage'"))

    assert scores("coverage")["knn"] == 7


def test_leaving_one_out_scores_all_sets_together(run, table):
    run(config("frnn-vqrs", "sets: dominance", folds="loo, max_rows: 30"))

    assert scores("u65").item() == pytest.approx(100 * table("folds")["u65"].mean())
    assert table("rejection")["rejecting_0"][0] == pytest.approx(scores("accuracy").item())


def test_unseen_classes_are_drawn_by_the_split_and_leave_the_test_rows():
    glass = load_dataset("glass")
    unseen = set()
    for split in make_splits(glass, CrossValidation(folds=5)):
        (one, test), (two, _) = (
            Perturbation("unseen_classes", level, False).parts(glass, split, 0) for level in (1, 2)
        )
        assert set(two.y) < set(one.y) and (one.y.nunique(), two.y.nunique()) == (5, 4)
        assert len(test.y) == len(split.test)
        unseen |= set(glass.y) - set(one.y)
    assert len(unseen) > 1


@pytest.mark.parametrize("metric", ["accuracy", "novelty_auc"])
def test_a_study_of_unseen_classes_is_reported(metric, run, cli):
    done = run(config("frnn-frs, lda", f"vary: {{unseen_classes: [0, 1]}}, metric: {metric}"))
    reported = cli("report", "results/mine")

    found = rulekit.Results("results/mine").at_level(1).scores("novelty_auc").iloc[0]
    assert done.status == reported.status == 0 and found["frnn-frs"] > 0.9
    assert "Novelty AUC, 1 unseen" in done.out
    page = Path("results/mine/report.html").read_text("utf-8")
    assert "Novelty AUC at each level" in page and "least sure are rejected first" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (config("c45", "sets: dominance"), "c45 has no bounds"),
        (config("{method: brbcs, tune: {vote: [plain, fitted]}}", "sets: dominance"), "no bounds"),
        (config("c45", "sets: 0.1"), "give utility, dominance"),
        (config("c45", "metric: u65"), "needs a rule for `sets`"),
        (config("c45", "metric: novelty_auc"), "needs a level of `unseen_classes`"),
        (config("knn", "sets: utility, task: regression", "diabetes"), "about classes"),
        (config("c45", "vary: {unseen_classes: 1}", "heart"), "heart has 2 classes"),
        (config("c45", "vary: {unseen_classes: 1}, positive: Iris-setosa"), "positive class"),
        (config("c45", "vary: {unseen_classes: 1}", folds="loo"), "set `folds` to a number"),
        (config("c45", "vary: {unseen_classes: 0.5}"), "unseen_classes"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(text, message, run, no_workers):
    done = run(text)

    assert done.status == 2 and message in done.err and not no_workers
