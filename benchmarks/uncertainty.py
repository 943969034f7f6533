"""What configs/uncertainty.yaml can't show: every bundled set, novelty detectors, and times.

python -m benchmarks.uncertainty [sets | novelty | times]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import MinMaxScaler

import rulekit
from benchmarks.measure import cpu_seconds
from rulekit.cli import exit_status
from rulekit.data import Dataset, load_dataset
from rulekit.data.weights import fit_weighted
from rulekit.evaluation.folds import rows_of
from rulekit.evaluation.scores import novelty_auc, set_scores
from rulekit.experiment.config.file import read_config
from rulekit.experiment.config.keys import CrossValidation
from rulekit.experiment.jobs.perturbation import Perturbation
from rulekit.experiment.planning.splits import make_splits
from rulekit.methods.table import seeded
from rulekit.model.fitting import held_out_fit_for

BUNDLED = Path(__file__).parents[1] / "datasets"
FOREST = "sklearn.ensemble.RandomForestClassifier"
METHODS = ("cbrbcs", "brbcs", "cbrbcs-refined", "frnn-frs", "frnn-owa", "frnn-vqrs", FOREST)
FOLDS = CrossValidation(folds=3, max_rows=900)
LEVEL, LARGE = 0.9, 300
TIMED_ROWS = 50_000


def scored_sets(method: str, training: Dataset, test: Dataset) -> dict[str, float]:
    """Both rules from one fit, as a saved model makes them."""
    estimator = seeded(rulekit.make_method(method), 0)
    fit_weighted(estimator, training.X, training.y, None)
    fit, probabilities = held_out_fit_for(estimator, training), estimator.predict_proba(test.X)
    predicted, weights = probabilities.argmax(axis=1), np.ones(len(test.y))
    # A class that training lacked has the position -1: a last column, which is in no set.
    outcomes = pd.Index(estimator.classes_).get_indexer(test.y.astype(object))
    by_utility, by_level = (
        set_scores(np.pad(members, ((0, 0), (0, 1))), outcomes, weights)
        for members in (
            fit.sets("utility", predicted, probabilities, None),
            fit.sets(LEVEL, predicted, probabilities, None),
        )
    )
    return {
        "accuracy": 100 * np.mean(predicted == outcomes),
        "u65": 100 * by_utility["u65"],
        "coverage": 100 * by_level["coverage"],
        "size": by_level["set_size"],
    }


def sets() -> None:
    lines = []
    for name in sorted(file.name.split(".")[0] for file in BUNDLED.glob("*.arff.gz")):
        dataset = load_dataset(name)
        for split in make_splits(dataset, FOLDS):
            parts = rows_of(dataset, split.train), rows_of(dataset, split.test)
            place = {"dataset": name, "rows": len(dataset.y)}
            lines += [place | {"method": m} | scored_sets(m, *parts) for m in METHODS]
        print(name, file=sys.stderr)
    scores = pd.DataFrame(lines).groupby(["method", "dataset"], sort=False).mean()
    means = scores.drop(columns="rows").groupby("method", sort=False).mean()
    coverage = scores.loc[scores["rows"] >= LARGE, "coverage"].groupby("method")
    means["least coverage"], means["on"] = coverage.min(), coverage.idxmin().str[1]
    print(f"{scores.index.levshape[1]} data sets\n{means.round(2).to_string()}")


def novelty() -> None:
    """On the shipped config's own folds and unseen classes, with columns scaled to their range."""
    config, lines = read_config("uncertainty").config, []
    for dataset in (load_dataset(str(entry.name)) for entry in config.datasets):
        for split in make_splits(dataset, config.cv):
            training, test = Perturbation("unseen_classes", 1, False).parts(
                dataset, split, config.cv.seed
            )
            known, new = (pd.get_dummies(part.X, dtype=float) for part in (training, test))
            known, new = known.fillna(known.median()), new.fillna(known.median())
            scaler, is_novel = MinMaxScaler().fit(known), ~test.y.isin(training.y).to_numpy()
            for detector in (LocalOutlierFactor(novelty=True), IsolationForest(random_state=0)):
                usual = detector.fit(scaler.transform(known)).score_samples(scaler.transform(new))
                auc = novelty_auc(-usual, is_novel, np.ones(len(usual)))
                lines.append((type(detector).__name__, dataset.name, auc))
    table = pd.DataFrame(lines, columns=["detector", "dataset", "auc"])
    means = table.pivot_table("auc", "detector", "dataset")
    print(means.assign(mean=means.mean(axis=1)).round(3).to_string())


def times() -> None:
    least_of_two = partial(cpu_seconds, repeats=2)
    dataset = load_dataset("vehicle")
    rows = dataset.X.sample(TIMED_ROWS, replace=True, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows.to_csv(folder / "rows.csv", index=False)
        command = ["predict", f"{name}/model.json", f"{name}/rows.csv", "--out", f"{name}/out.csv"]
        for method in ("cbrbcs", "brbcs", "frnn-owa"):
            (model := rulekit.fit("vehicle", method)).save(folder / "model.json")
            predict = partial(model.predict, rows)
            python = least_of_two(partial(predict, bounds=True)) / least_of_two(predict)
            to_csv = least_of_two(partial(exit_status, [*command, "--bounds"]))
            to_csv /= least_of_two(partial(exit_status, command))
            print(
                f"{method}: bounds over plain: {python:.2f} in Python, {to_csv:.2f} to a CSV file"
            )
        whole, cells = {}, {}
        for rule in (None, "utility", LEVEL):
            config = {"datasets": ["glass"], "methods": list(METHODS), "cv": {"folds": 5}}
            (folder / "run.yaml").write_text(yaml.safe_dump(config | {"sets": rule}))
            out, start = folder / str(rule), os.times().children_user
            run = [sys.executable, "-m", "rulekit", "run", folder / "run.yaml", "--jobs", "1"]
            subprocess.run([*map(str, run), "--out", str(out)], check=True, capture_output=True)
            whole[rule], results = os.times().children_user - start, rulekit.Results(out)
            cells[rule] = (results.scores("fit_cpu") + results.scores("predict_cpu")).iloc[0]
        for rule in ("utility", LEVEL):
            print(f"A run with sets: {rule} over one without: {whole[rule] / whole[None]:.1f}")
            print(f"Fitting and predicting alone:\n{(cells[rule] / cells[None]).round(1)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["sets", "novelty", "times"]:
        {"sets": sets, "novelty": novelty, "times": times}[part]()
