"""c45 beside Weka's J48, on the same folds of the 20 data sets of Table 4.

J48 needs a JDK and Weka (see benchmarks/weka.py).
"""

import time

import numpy as np
import pandas as pd

from benchmarks import weka
from benchmarks.measure import report
from benchmarks.tables import table4_folds
from rulekit.methods import make_method


def run_c45(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> weka.WekaResult:
    start = time.process_time()
    model = make_method("c45").fit(X, y)
    seconds = time.process_time() - start
    return weka.WekaResult(model.predict(test), seconds, max(1, len(model.rules_)))


def main() -> None:
    if not weka.available():
        print("left out: this benchmark needs Weka and a JDK.")
        return
    folds = table4_folds()
    peers = weka.run_weka(weka.J48, [], [fold[:3] for _, fold in folds])
    rows = []
    for (name, fold), peer in zip(folds, peers, strict=True):
        ours = run_c45(fold.X, fold.y, fold.queries)
        row = {"dataset": name, "agree": 100 * np.mean(ours.predictions == peer.predictions)}
        for label, result in (("c45", ours), ("J48", peer)):
            row[label] = 100 * np.mean(result.predictions == fold.truth.to_numpy())
            row[f"{label} rules"], row[f"{label} s"] = result.rules, 10 * result.fit_seconds
        rows.append(row)
    table = pd.DataFrame(rows).groupby("dataset").mean()
    print(table.round(2).to_string())
    mean, total = table.mean(), table.sum()
    report(
        f"mean accuracy on {len(table)} sets within 1 point of J48",
        f"{mean['c45']:.2f} against {mean['J48']:.2f}",
        abs(mean["c45"] - mean["J48"]) <= 1,
    )
    report("test rows with J48's answer", f"{mean['agree']:.1f}%")
    report("mean leaves", f"{mean['c45 rules']:.1f} against {mean['J48 rules']:.1f}")
    report(
        "CPU seconds to fit, within 3 times J48's",
        f"{total['c45 s']:.1f} against {total['J48 s']:.1f}",
        total["c45 s"] <= 3 * total["J48 s"],
    )


if __name__ == "__main__":
    main()
