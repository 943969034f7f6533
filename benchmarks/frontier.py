"""Accuracy against model size: configs/frontier.yaml, and three peers on the same folds.

    python -m benchmarks.frontier [--jrip] [--figs PYTHON] [--adaa PYTHON]

It writes frontier.csv beside this file. A flag measures that peer again, at its defaults, and
puts its figures in frontier_peers.csv, from where the others' are read. PYTHON is the interpreter
of an environment that holds imodels, or ADAA's RuleKit, which can't share one with ours.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rulekit
from benchmarks import weka
from benchmarks.measure import report
from benchmarks.tables import splits_of
from rulekit.data import Dataset, load_dataset

HERE = Path(__file__).parent
PEERS = HERE / "frontier_peers.csv"
TABLE4 = HERE.parent / "published" / "table4.csv"
CHECK_HALF = [
    *("australian", "car", "contraceptive", "ecoli", "hepatitis", "iris", "lymphography"),
    *("olitos", "phoneme", "sonar", "thyroid", "vowel", "wine", "zoo"),
]
FIGURES = ["accuracy", "rules", "conditions", "log_loss"]

Peer = Callable[[Dataset], pd.DataFrame]


def jrip(data: Dataset) -> pd.DataFrame:
    X, y, folds = data.X, data.y, splits_of(data)
    results = weka.run_weka(weka.JRIP, [], [(X.iloc[a], y.iloc[a], X.iloc[b]) for a, b in folds])
    return pd.DataFrame(
        # Weka counts the default rule, and rulekit does not.
        {"accuracy": np.mean(result.predictions == y.to_numpy()[test]), "rules": result.rules - 1}
        for result, (_, test) in zip(results, folds, strict=True)
    )


def in_own_environment(python: str, peer: str, data: Dataset) -> pd.DataFrame:
    X = data.X.set_axis([f"x{place}" for place in range(data.X.shape[1])], axis="columns")
    table = {
        "columns": X.to_dict("list"),
        "nominal": list(X.select_dtypes("category")),
        "classes": [f"c{code}" for code in data.y.cat.codes],
        "folds": [(train.tolist(), test.tolist()) for train, test in splits_of(data)],
    }
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "folds.json")
        command = [python, "-I", str(HERE / "rule_peers.py"), peer, str(output)]
        subprocess.run(command, input=json.dumps(table), text=True, check=True)
        return pd.read_json(output)


def measure_peer(method: str, peer: Peer, names: list[str]) -> None:
    """Saves after each data set, since a peer can take many minutes."""
    for name in names:
        means = peer(load_dataset(name)).mean().round(5)
        row = pd.DataFrame([{"method": method, "dataset": name, **means}])
        table = pd.concat([pd.read_csv(PEERS), row]) if PEERS.exists() else row
        table = table.drop_duplicates(["method", "dataset"], keep="last")
        table.sort_values(["method", "dataset"]).to_csv(PEERS, index=False)
        print(f"{method} on {name}: {100 * means['accuracy']:.1f}%", flush=True)


def summary(by_set: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Means over the named sets, for the methods that were measured on all of them."""
    groups = by_set[by_set["dataset"].isin(names)].groupby("method", sort=False)
    means = groups[FIGURES].mean()[groups["accuracy"].count() == len(names)]
    means = means.assign(datasets=len(names), accuracy=100 * means["accuracy"])
    return means.round({"accuracy": 2, "rules": 1, "conditions": 1, "log_loss": 3})


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--out", default="results/frontier", help="the experiment's folder")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--jrip", action="store_true")
    parser.add_argument("--figs", metavar="PYTHON")
    parser.add_argument("--adaa", metavar="PYTHON")
    options = parser.parse_args()
    results = rulekit.run(HERE.parent / "configs" / "frontier.yaml", options.out, jobs=options.jobs)
    names = results.datasets
    if options.jrip:
        measure_peer("weka-jrip", jrip, names)
    if options.figs:
        measure_peer("imodels-figs", partial(in_own_environment, options.figs, "figs"), names)
    if options.adaa:
        measure_peer("adaa-rulekit", partial(in_own_environment, options.adaa, "adaa"), names)

    folds = results.folds.assign(rules=results.folds["rules"].fillna(results.folds["leaves"]))
    ours = folds.groupby(["method", "dataset"], sort=False)[FIGURES].mean().reset_index()
    by_set = pd.concat([ours, pd.read_csv(PEERS)])
    check = summary(by_set, [name for name in names if name in CHECK_HALF])
    table4 = summary(by_set, [name for name in pd.read_csv(TABLE4)["dataset"] if name in names])
    parts = {"check half": check, "table4": table4, "all": summary(by_set, names)}
    table = pd.concat(parts, names=["sets"])
    table.to_csv(HERE / "frontier.csv")
    print(table.to_string())

    accuracy = check["accuracy"]
    refined, forest = accuracy["cbrbcs-refined"], accuracy["forest"]
    rivals = accuracy[~accuracy.index.str.contains("refined|forest")]
    report(
        "check half, within 1 point of the forest",
        f"{refined:.2f} against {forest:.2f}",
        refined >= forest - 1,
    )
    report(
        "check half, ahead of every other rule learner",
        f"{refined:.2f} against {rivals.max():.2f} for {rivals.idxmax()}",
        refined > rivals.max(),
    )


if __name__ == "__main__":
    main()
