"""The engine's targets: `python -m benchmarks.engine [PART]...`, on an otherwise idle machine.

Every figure comes from the real command, in a process of its own.
"""

import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir, closing, suppress
from pathlib import Path

import pandas as pd
import psutil
from sklearn.datasets import load_iris, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

from benchmarks.measure import report, wall_seconds

RULEKIT = [sys.executable, "-m", "rulekit"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def timed(*arguments, repeats=1):
    command = [*RULEKIT, *map(str, arguments)]
    return wall_seconds(lambda: subprocess.run(command, check=True, **QUIET), repeats)


def timed_with_memory(*arguments):
    """Also the most megabytes that any one of its processes held."""
    start, most = time.perf_counter(), 0
    with psutil.Popen([*RULEKIT, *map(str, arguments)], **QUIET) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, *(_peak_kilobytes(each.pid) for each in family))
            time.sleep(0.25)
    return time.perf_counter() - start, most / 1000


def _peak_kilobytes(pid):
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def tables(folder):
    return {f.name: f.read_bytes() for f in Path(folder).glob("*.csv") if f.name != "timings.csv"}


def start_up():
    typer = wall_seconds(lambda: subprocess.run([sys.executable, "-c", "import typer"]), 10)
    ours = timed("--help", repeats=10)
    figures = f"{ours:.2f} s against {typer:.2f} s, {ours / typer:.1f} times"
    report("--help within 5 times `import typer`", figures, ours <= 5 * typer)


def table4():
    two, memory = timed_with_memory("run", "table4", "--out", "two", "--jobs", 2)
    one = timed("run", "table4", "--out", "one", "--jobs", 1)
    again = timed("run", "table4", "--out", "two", repeats=3)
    imports = [sys.executable, "-c", "import rulekit.api"]
    start = wall_seconds(lambda: subprocess.run(imports, check=True), 3)
    report("Table 4 in about 2 minutes, cold", f"{two:.0f} s", two <= 130)
    report("No process above 1 GB", f"{memory:.0f} MB", 0 < memory <= 1000)
    report("Two workers 1.8 times as fast", f"{one:.0f} s, {one / two:.2f} times", one >= 1.8 * two)
    report("The same bytes from one and two", "compared", tables("one") == tables("two"))
    figures = f"{again:.1f} s with {start:.1f} s of imports, {(again - start) / two:.1%}"
    report("A rerun within 5%, plus start-up", figures, again - start < 0.05 * two)
    spent = pd.read_csv("one/timings.csv").groupby("method").sum(numeric_only=True)
    spent = spent["fit_seconds"] + spent["predict_seconds"]
    for methods in (["cbrbcs", "brbcs", "frbcs"], ["c45"]):
        ours = spent[methods].sum()
        figures = f"{ours:.0f} s against {spent['svm']:.0f} s"
        report(f"{' + '.join(methods)} quicker than svm", figures, ours < spent["svm"])


def many_jobs():
    def ours(jobs):
        config = "datasets: [iris]\nmethods: [sklearn.dummy.DummyClassifier]\n"
        Path(f"n{jobs}.yaml").write_text(config + f"cv: {{repeats: {jobs // 10}}}")
        return timed("run", f"n{jobs}.yaml", "--jobs", 1)

    names = "accuracy balanced_accuracy precision_macro recall_macro f1_macro roc_auc_ovr"
    scoring = {name: name for name in [*names.split(), "neg_log_loss"]}
    scoring["kappa"] = make_scorer(cohen_kappa_score)
    warnings.filterwarnings("ignore", "Precision is ill-defined")
    X, y = load_iris(return_X_y=True)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=100, random_state=0)
    peer = wall_seconds(lambda: cross_validate(DummyClassifier(), X, y, cv=folds, scoring=scoring))
    few, many = ours(10_000), ours(100_000)
    figures = f"{many:.0f} s against {few:.0f} s, {many / few:.1f} times"
    report("100,000 jobs within 12 times 10,000", figures, many <= 12 * few)
    figures = f"{many / 100:.1f} ms against {peer:.1f} ms, {many / 100 / peer:.2f} times"
    report("A job within 5 times cross_validate's", figures, many / 100 <= 5 * peer)


def kills():
    Path("kills.yaml").write_text(
        "datasets: [glass, heart, vehicle]\nmethods: [knn, c45, lem2, cbrbcs]\ncv: {repeats: 7}"
    )
    whole = timed("run", "kills.yaml", "--out", "whole")
    chance, counts, lost, survivors = random.Random(0), [], 0, 0
    store, stored = "killed/store.sqlite", {}
    for kill in range(20):
        with psutil.Popen([*RULEKIT, "run", "kills.yaml", "--out", "killed"], **QUIET) as process:
            # One kill in four falls in the start-up, and the others while jobs are being stored.
            writes = set()
            while kill % 4 and process.poll() is None and len(writes) < 5:
                with suppress(FileNotFoundError):
                    writes.add(Path(f"{store}-wal").stat().st_mtime_ns)
                time.sleep(0.02)
            time.sleep(chance.uniform(0, whole / 25 if kill % 4 else 3))
            family = process.children(recursive=True) if process.poll() is None else []
            process.kill()
        _, alive = psutil.wait_procs(family, timeout=5)
        survivors += sum(each.status() != psutil.STATUS_ZOMBIE for each in alive)
        # A job computed twice would have other timings, so equal rows show that it was kept.
        before, stored = stored, _stored_jobs(store)
        lost += len(before.items() - stored.items())
        counts.append(len(stored))
    timed("run", "kills.yaml", "--out", "killed")
    same = tables("killed") == tables("whole")
    figures = f"{lost} lost, {survivors} processes left, same bytes: {same}; stored: {counts}"
    report("Twenty kills lose nothing", figures, same and not lost and not survivors)


def _stored_jobs(path):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as store:
        return dict(store.execute("SELECT key, outcome FROM cells"))
    return {}


def compare():
    for rows, limit in ((1000, 30), (200_000, 300)):
        X, y = make_classification(rows, 20, n_informative=8, n_classes=3, random_state=0)
        pd.DataFrame(X.round(4)).add_prefix("x").assign(y=y).to_csv(f"t{rows}.csv", index=False)
        seconds = timed("compare", f"t{rows}.csv", "--jobs", 2)
        target = f"compare on {rows:,} rows by 20 within {limit} s"
        report(target, f"{seconds:.0f} s", seconds <= limit)


PARTS = {part.__name__: part for part in (start_up, table4, many_jobs, kills, compare)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or PARTS:
            PARTS[name]()
