"""farc-hd beside KEEL's recorded figures, on the same folds."""

import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measure import report
from benchmarks.tables import folds_of
from rulekit.methods import make_method

ORACLE = Path(__file__).parents[1] / "tests" / "oracles" / "rule_baselines.csv"
farc_hd = partial(make_method, "farc-hd", random_state=0)


def agreement() -> None:
    keel = pd.read_csv(ORACLE, index_col="dataset")
    rows = []
    for name in keel.index:
        for fold in folds_of(name):
            model = farc_hd().fit(fold.X, fold.y)
            rows.append((name, 100 * model.score(fold.queries, fold.truth), len(model.rules_)))
    table = pd.DataFrame(rows, columns=["dataset", "accuracy", "rules"]).groupby("dataset").mean()
    table[["KEEL accuracy", "KEEL rules"]] = keel[["farc-hd accuracy", "farc-hd rules"]]
    print(table.round(2).to_string())
    mean = table.mean()
    report(
        f"mean accuracy on {len(table)} sets within 1.5 points of KEEL's",
        f"{mean['accuracy']:.2f} against {mean['KEEL accuracy']:.2f}",
        abs(mean["accuracy"] - mean["KEEL accuracy"]) <= 1.5,
    )
    report(
        "mean number of rules within 25% of KEEL's",
        f"{mean['rules']:.1f} against {mean['KEEL rules']:.1f}",
        abs(mean["rules"] / mean["KEEL rules"] - 1) <= 0.25,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    agreement()
