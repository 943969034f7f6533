"""How long users wait: each method and feature, on tables of several sizes, beside its peers.

    python -m benchmarks.speed [NAME ...] [--limit SECONDS] [--against CHECKOUT] [--out FILE.csv]

NAME picks the cases whose name or route contains it. With --against, each case is also timed on
the rulekit in that folder, and the ratio is printed. Times are on the clock, on one thread, so run
it on an idle machine. The table in docs/performance.md is made from benchmarks/speed.csv.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

CHECKOUT = Path(__file__).parent.parent
# Training rows and columns. A quarter as many rows again are predicted.
SIZES = [(2_000, 20), (2_000, 200), (20_000, 20), (20_000, 200), (200_000, 20)]
PAPERS_METHODS = [
    *("cbrbcs", "brbcs", "hlem2", "lem2", "effective-restrictions"),
    *("frnn-frs", "frnn-vqrs", "frnn-o", "fnn"),
]
FOREST = "sklearn.ensemble.RandomForestClassifier"
NEIGHBOURS = "sklearn.neighbors.KNeighborsClassifier"
FUZZY_ROUGH_LEARN = "frlearn"


@dataclass(frozen=True)
class Case:
    """`route` is how a user gets there: `estimator`, `run`, `fit, predict` or `reducts`."""

    name: str
    route: str
    method: str = ""
    params: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)
    predict_flags: tuple[str, ...] = ()


CASES = [
    Case("peer: random forest", "estimator", FOREST),
    Case("peer: scikit-learn's k-NN", "estimator", NEIGHBOURS),
    Case("peer: fuzzy-rough-learn", "estimator", FUZZY_ROUGH_LEARN),
    *(Case(name, "estimator", name) for name in PAPERS_METHODS),
    Case("effective-restrictions, plain", "estimator", "effective-restrictions", {"vote": "plain"}),
    Case("hlem2, fitted vote", "estimator", "hlem2", {"vote": "fitted"}),
    Case("scorecard", "estimator", "scorecard"),
    *(Case(name, "run", name) for name in PAPERS_METHODS),
    Case("cbrbcs, with sets", "run", "cbrbcs", config={"sets": "utility"}),
    Case("cbrbcs, with a cost", "run", "cbrbcs", config={"miss_cost": 3, "positive": "c0"}),
    *(Case(name, "fit, predict", name) for name in PAPERS_METHODS),
    Case(
        "cbrbcs, with bounds and sets",
        "fit, predict",
        "cbrbcs",
        predict_flags=("--bounds", "--sets", "0.9"),
    ),
    Case("reducts", "reducts"),
]


def write_table(folder: Path, rows: int, columns: int) -> None:
    """Three overlapping classes, a tenth of the labels at random, and eight telling columns."""
    from sklearn.datasets import make_classification

    X, y = make_classification(
        rows + rows // 4, columns, n_informative=8, n_classes=3, flip_y=0.1, random_state=2027
    )
    table = pd.DataFrame(X.round(3)).add_prefix("x").assign(target=[f"c{code}" for code in y])
    table[:rows].to_csv(folder / "train.csv", index=False)
    table[rows:].to_csv(folder / "test.csv", index=False)


def time_estimator(method: str, params: dict) -> float:
    """Seconds to fit and predict in this process, without imports and reading."""
    import pkgutil

    import rulekit

    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv").drop(columns="target")
    y = train.pop("target")
    warnings.simplefilter("ignore")
    if method == FUZZY_ROUGH_LEARN:
        from frlearn.classifiers import FRNN

        codes = np.unique(y, return_inverse=True)[1]
        start = time.perf_counter()
        FRNN()(train.to_numpy(), codes)(test.to_numpy())
        return time.perf_counter() - start
    if method.startswith("sklearn."):
        estimator = pkgutil.resolve_name(method)()
    else:
        estimator = rulekit.make_method(method, **params)
    start = time.perf_counter()
    estimator.fit(train, y).predict(test)
    return time.perf_counter() - start


def commands_of(case: Case, folder: Path) -> list[list[str]]:
    rulekit = [sys.executable, "-m", "rulekit"]
    if case.route == "estimator":
        return [[sys.executable, __file__, "--estimator", json.dumps([case.method, case.params])]]
    if case.route == "reducts":
        return [[*rulekit, "reducts", "train.csv"]]
    if case.route == "run":
        config = {"datasets": [{"path": "train.csv", "test": "test.csv"}], "methods": [case.method]}
        (folder / "case.yaml").write_text(json.dumps(config | case.config))
        out = tempfile.mkdtemp(dir=folder)
        return [[*rulekit, "run", "case.yaml", "--jobs", "1", "--force", "--out", out]]
    return [
        [*rulekit, "fit", "train.csv", "--method", case.method, "--out", "model.json"],
        [*rulekit, "predict", "model.json", "test.csv", "--out", "out.csv", *case.predict_flags],
    ]


def measure(case: Case, folder: Path, checkout: Path, limit: float) -> float | str:
    """Seconds, or why there is no figure: `over` the limit, or `refused`."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    environment = os.environ | threads | {"PYTHONPATH": str(checkout.resolve())}
    (folder / "model.json").unlink(missing_ok=True)
    start = time.perf_counter()
    for command in commands_of(case, folder):
        process = psutil.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        try:
            output, errors = process.communicate(timeout=limit - (time.perf_counter() - start))
        except subprocess.TimeoutExpired:
            for running in [*process.children(recursive=True), process]:
                running.kill()
            process.communicate()
            return "over"
        if process.returncode:
            print(f"  {errors.decode().splitlines()[-1]}", file=sys.stderr)
            return "refused"
    return float(output) if case.route == "estimator" else time.perf_counter() - start


def is_hopeless(earlier: list[dict], case: Case, rows: int, columns: int, limit: float) -> bool:
    """Whether the same work was over the limit on a table no larger, or would be in proportion."""
    for record in earlier:
        is_same = record["name"] == case.name and record["route"] in (case.route, "estimator")
        if not is_same or record["rows"] > rows or record["columns"] > columns:
            continue
        if record["seconds"] == "over":
            return True
        has_no_start_up = record["route"] == "estimator" and record["seconds"] != "refused"
        if has_no_start_up and record["seconds"] * rows / record["rows"] > 2 * limit:
            return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--limit", type=float, default=30, help="seconds for one case")
    parser.add_argument("--most-rows", type=int, default=200_000)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--estimator", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.estimator:
        print(time_estimator(*options.estimator))
        return

    names = options.names or [""]
    cases = [case for case in CASES if any(name in f"{case.name} {case.route}" for name in names)]
    records: list[dict] = []
    for rows, columns in [size for size in SIZES if size[0] <= options.most_rows]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_table(folder, rows, columns)
            for case in cases:
                if is_hopeless(records, case, rows, columns, options.limit):
                    seconds = "over"
                else:
                    seconds = measure(case, folder, CHECKOUT, options.limit)
                if isinstance(seconds, float):
                    seconds = round(seconds, 3)
                line = f"{rows:,} by {columns}, {case.route}, {case.name}: {seconds}"
                if options.against and isinstance(seconds, float):
                    other = measure(case, folder, options.against, 4 * options.limit)
                    ratio = f"{seconds / other:.2f}" if isinstance(other, float) else other
                    line += f"; to the other checkout's time: {ratio}"
                print(line, flush=True)
                size = {"rows": rows, "columns": columns}
                records.append({"route": case.route, "name": case.name, **size, "seconds": seconds})
        if options.out:
            pd.DataFrame(records).assign(limit=options.limit).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
