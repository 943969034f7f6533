"""farc-hd beside KEEL's recorded figures, and its speed beside a random forest.

Name parts to run only those:

    python -m benchmarks.farc agreement speed table4
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measure import cpu_seconds, in_turns, report
from benchmarks.tables import folds_of, table4_folds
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


def speed() -> None:
    for name in ("iris", "wine", "heart"):
        X, y, *_ = folds_of(name)[0]
        ours, forest = in_turns(
            partial(farc_hd().fit, X, y),
            partial(RandomForestClassifier(random_state=0).fit, pd.get_dummies(X), y),
            rounds=3,
        )
        report(
            f"farc-hd fits a fold of {name} within 15 times a random forest",
            f"{ours:.2f} s against {forest:.2f} s, {ours / forest:.1f} times",
            ours <= 15 * forest,
        )


def table4() -> None:
    for name, (X, y, *_) in dict(table4_folds()).items():
        model = farc_hd()
        seconds = cpu_seconds(partial(model.fit, X, y))
        report(f"farc-hd on a fold of {name}", f"{seconds:.1f} s for {len(model.rules_)} rules")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (agreement, speed, table4)}
    for name in sys.argv[1:] or parts:
        parts[name]()
