"""What a cost comes to on a folder's tables of two classes, with and without calibration.

    python -m benchmarks.costs FOLDER [METHOD ...] [--out FILE.csv]

FOLDER is as for benchmarks/everyday.py. The rarer class is the positive one.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.everyday_tables import TWO, Fold, folds
from rulekit.data import Dataset
from rulekit.evaluation.decision import Decision
from rulekit.methods.table import make_method, seeded
from rulekit.model.fitting import held_out_fit_for

MISS_COST = 3
MOST_TRAINING_ROWS = 2000
PAPERS_METHODS = (
    *("cbrbcs", "brbcs", "hlem2", "lem2", "effective-restrictions"),
    *("frnn-frs", "frnn-vqrs", "frnn-o", "frnn-owa", "fnn"),
)


def measured(method: str, fold: Fold) -> dict[str, Any]:
    kept = np.sort(np.random.default_rng(0).permutation(len(fold.y))[:MOST_TRAINING_ROWS])
    training = Dataset(fold.table, fold.X.iloc[kept], fold.y.iloc[kept].astype("category"))
    decision = Decision.asked(training.y.value_counts().idxmin(), MISS_COST)
    start = time.process_time()
    estimator = seeded(make_method(method), 0).fit(training.X, training.y)
    fitted = time.process_time()
    calibration = held_out_fit_for(estimator, training).calibration
    seconds = {"fit seconds": fitted - start, "calibration seconds": time.process_time() - fitted}
    raw, is_positive = estimator.predict_proba(fold.queries), fold.truth == decision.positive

    def cost(probabilities: np.ndarray) -> float:
        chosen = estimator.classes_[decision.choose(probabilities, list(estimator.classes_))]
        flagged = chosen == decision.positive
        return float(np.where(is_positive, MISS_COST * ~flagged, flagged).mean())

    return {
        "method": method,
        "table": fold.table,
        "fold": fold.number,
        "all or none": min(MISS_COST * is_positive.mean(), 1 - is_positive.mean()),
        "uncalibrated": cost(raw),
        "calibrated": cost(calibration.apply(raw) if calibration else raw),
    } | seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=PAPERS_METHODS)
    parser.add_argument("--out", type=Path, help="for the costs of every fold")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    two_classes = (fold for fold in folds(options.folder) if fold.kind == TWO)
    table = pd.DataFrame(
        measured(method, fold) for fold in two_classes for method in options.methods
    )
    if options.out:
        table.to_csv(options.out, index=False, float_format="%.5g")
    means = table.drop(columns=["table", "fold"]).groupby("method", sort=False).mean()
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
