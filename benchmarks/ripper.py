"""ripper beside Weka's JRip on the folds of Table 4, and furia beside the figures of Weka's FURIA.

JRip needs a JDK and Weka (see benchmarks/weka.py), and takes about 2 minutes, most on nursery.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import weka
from benchmarks.measure import report
from benchmarks.tables import Fold, folds_of, table4_folds
from rulekit.methods import make_method

REFERENCE = Path(__file__).parents[1] / "tests" / "oracles" / "rule_baselines.csv"

Cells = list[tuple[str, Fold]]


def run(method: str, cells: Cells) -> pd.DataFrame:
    results = []
    for _, fold in cells:
        model = make_method(method, random_state=0)
        start = time.process_time()
        model.fit(fold.X, fold.y)
        seconds = time.process_time() - start
        results.append(weka.WekaResult(model.predict(fold.queries), seconds, len(model.rules_)))
    return summary(cells, results)


def run_jrip(cells: Cells) -> pd.DataFrame:
    results = weka.run_weka(weka.JRIP, [], [fold[:3] for _, fold in cells])
    # JRip counts its default rule, and rulekit does not.
    return summary(cells, [result._replace(rules=result.rules - 1) for result in results])


def summary(cells: Cells, results: list[weka.WekaResult]) -> pd.DataFrame:
    """For each data set: mean accuracy and rules, and the CPU seconds of all its fits."""
    rows = [
        (name, 100 * np.mean(result.predictions == fold.truth), result.rules, result.fit_seconds)
        for (name, fold), result in zip(cells, results, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "accuracy", "rules", "seconds"])
    return table.groupby("dataset").agg({"accuracy": "mean", "rules": "mean", "seconds": "sum"})


def show(**tables: pd.DataFrame) -> None:
    print(pd.concat(tables, axis="columns").round(2).to_string())


def report_agreement(name: str, ours: pd.DataFrame, peer: pd.DataFrame, points: float) -> None:
    mean, expected = ours.mean(), peer.mean()
    report(
        f"{name}: mean accuracy on {len(ours)} sets within {points} of Weka's",
        f"{mean['accuracy']:.2f} against {expected['accuracy']:.2f}",
        abs(mean["accuracy"] - expected["accuracy"]) <= points,
    )
    report(
        f"{name}: mean rules within 25% of Weka's",
        f"{mean['rules']:.1f} against {expected['rules']:.1f}",
        abs(mean["rules"] / expected["rules"] - 1) <= 0.25,
    )


def report_speed(target: str, ours: pd.Series, peer: pd.Series, most: float) -> None:
    ratio = ours.sum() / peer.sum()
    report(target, f"{ratio:.2f} ({ours.sum():.1f} s against {peer.sum():.1f} s)", ratio <= most)
    ratios = ours / peer
    report(
        "  the same ratio for each data set",
        f"median {ratios.median():.2f}, from {ratios.min():.2f} to {ratios.max():.2f}",
    )


def main() -> None:
    reference = pd.read_csv(REFERENCE, index_col="dataset").filter(like="furia ")
    reference.columns = reference.columns.str.removeprefix("furia ")
    furia = run("furia", [(name, fold) for name in reference.index for fold in folds_of(name)])
    show(furia=furia, Weka=reference)
    report_agreement("furia", furia, reference, points=1.5)

    cells = table4_folds()
    ripper, furia = run("ripper", cells), run("furia", cells)
    show(ripper=ripper, furia=furia)
    report_speed("furia's time at most 3 times ripper's", furia["seconds"], ripper["seconds"], 3)
    if not weka.available():
        print("left out: the comparison with JRip needs Weka and a JDK.")
        return
    jrip = run_jrip(cells)
    show(ripper=ripper, JRip=jrip)
    report_agreement("ripper", ripper, jrip, points=1)
    report_speed("ripper's time at most JRip's", ripper["seconds"], jrip["seconds"], 1)


if __name__ == "__main__":
    main()
