"""cbrbcs, brbcs and frbcs on Table 4 beside its svm, and evidential c-means beside evclust.

Install the peer in an environment of its own, and name that environment's Python:

    python -m venv ../evclust-env && ../evclust-env/bin/pip install evclust==0.2.1
    EVCLUST_PYTHON=../evclust-env/bin/python python -m benchmarks.belief
"""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from benchmarks.measure import cpu_seconds, report, with_peak_memory
from benchmarks.tables import table4_folds
from rulekit.data import load_dataset
from rulekit.experiment.jobs.scoring import ask
from rulekit.methods import make_method
from rulekit.methods.belief.ecm import EvidentialCMeans

# Mean accuracy in percent on all 20 sets, from an independent implementation on the same folds.
REFERENCE = {"cbrbcs": 73.7, "brbcs": 80.8, "frbcs": 82.1}
PARAMETERS = {
    "cbrbcs": {"random_state": 0},
    "brbcs": {},
    "frbcs": {},
    "c45": {},
    "svm": {"scale": False},
}
ECM_SETS = ["iris", "wine", "glass", "ecoli", "vehicle"]
ECM_SETTINGS = {"alpha": 2, "beta": 2, "delta": 10}


def cross_validated(method: str) -> pd.DataFrame:
    """For each data set, the means over its folds. `seconds` is CPU time, summed over them."""
    rows = []
    with threadpool_limits(1):
        for name, fold in table4_folds():
            model = make_method(method, **PARAMETERS[method])
            start = time.process_time()
            answer = ask(model.fit(fold.X, fold.y), fold.queries)
            rows.append(
                {
                    "dataset": name,
                    "seconds": 10 * (time.process_time() - start),
                    "accuracy": 100 * np.mean(answer.prediction == fold.truth.to_numpy()),
                    "rules": len(getattr(model, "rules_", ())),
                    **answer.measures,
                }
            )
    return pd.DataFrame(rows).groupby("dataset").mean()


def table4() -> None:
    runs = {method: with_peak_memory(cross_validated, method) for method in PARAMETERS}
    tables = pd.concat({method: table for method, (table, _) in runs.items()}, axis=1)
    for measure in ("accuracy", "seconds"):
        print(tables.xs(measure, axis=1, level=1).rename_axis(columns=measure).round(1))
    means, totals = tables.mean(), tables.sum()
    for method, reference in REFERENCE.items():
        mean = means[method]
        report(
            f"{method}: mean accuracy within 1 point of {reference}, the reference for 20 sets",
            f"{mean['accuracy']:.2f} on {len(tables)} sets, with {mean['rules']:.1f} rules; "
            f"no rule fired on {mean['unfired']:.1%} of rows",
            abs(mean["accuracy"] - reference) <= 1 if len(tables) == 20 else None,
        )
    svm = totals["svm", "seconds"]
    for methods in (list(REFERENCE), ["c45"]):
        seconds = sum(totals[method, "seconds"] for method in methods)
        report(
            f"{' + '.join(methods)}: less CPU time than the unscaled svm",
            f"{seconds:.1f} s against {svm:.1f} s, a ratio of {seconds / svm:.2f}",
            seconds < svm,
        )
    peaks = {method: megabytes for method, (_, megabytes) in runs.items()}
    report(
        "no process passes 1 GB",
        ", ".join(f"{method} {megabytes:.0f} MB" for method, megabytes in peaks.items()),
        max(peaks.values()) < 1000,
    )


def ecm_race(name: str, python: str) -> dict[str, float]:
    """Both make the same number of updates from the same start, with a cluster for each class."""
    data = load_dataset(name)
    points = minmax_scale(data.X)
    start = KMeans(data.y.nunique(), n_init=1, random_state=0).fit(points).cluster_centers_
    problem = json.dumps({"x": points.tolist(), "centres": start.tolist(), **ECM_SETTINGS})
    command = [python, "-I", str(Path(__file__).with_name("evclust_peer.py"))]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    peer = json.loads(subprocess.check_output(command, input=problem, text=True, env=one_thread))

    def run() -> np.ndarray:
        ecm = EvidentialCMeans(points, start, **ECM_SETTINGS)
        ecm.converge(tolerance=0, most_updates=peer["updates"])
        list(ecm.masses())
        return ecm.centres

    gap = np.abs(run() - peer["centres"]).max()
    return {"ours": cpu_seconds(run, repeats=3), "peer": peer["seconds"], "gap": gap}


def ecm_beside_evclust() -> None:
    if not (python := os.environ.get("EVCLUST_PYTHON")):
        print("left out: ECM beside evclust, which needs EVCLUST_PYTHON.")
        return
    races = pd.DataFrame([ecm_race(name, python) for name in ECM_SETS], index=ECM_SETS)
    ratio = races["peer"].sum() / races["ours"].sum()
    each = ", ".join(f"{name} {r:.0f}" for name, r in (races["peer"] / races["ours"]).items())
    report("ECM at least 500 times as fast as evclust", f"{ratio:.0f} in all; {each}", ratio >= 500)
    gap = races["gap"].max()
    report("ECM's centres within 1e-9 of evclust's", f"{gap:.1e}", gap <= 1e-9)


if __name__ == "__main__":
    ecm_beside_evclust()
    table4()
