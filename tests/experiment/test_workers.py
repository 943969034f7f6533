import os
import resource
import signal
from pathlib import Path

import pytest

from tests.experiment.processes import (
    PATIENCE,
    TROUBLE,
    family,
    is_gone,
    started,
    wait_for,
    waiting_at_the_gate,
)


def test_a_hung_or_dead_worker_costs_only_its_job(write, table):
    write("trouble.py", TROUBLE)
    write(
        "mine.yaml",
        """
        datasets: [iris]
        methods:
          - trouble.py:Hangs
          - {method: trouble.py:DiesOnce, prepare: false}
          - trouble.py:OneThread
          - knn
        cv: {folds: 2}
        time_limit: 2
        """,
    )

    with started("rulekit", "run", "mine.yaml", "--jobs", 2) as process:
        out, err = process.communicate(timeout=PATIENCE)

    assert table("folds").groupby("method")["status"].agg(sorted).to_dict() == {
        "Hangs": ["timeout", "timeout"],
        "DiesOnce": ["crashed", "ok"],
        "OneThread": ["ok", "ok"],
        "knn": ["ok", "ok"],
    }
    assert process.returncode == 1
    assert "chatter" not in out
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda pid: os.killpg(pid, signal.SIGINT), 130), (lambda pid: os.kill(pid, 9), -9)],
    ids=["Ctrl-C", "kill -9"],
)
def test_a_stopped_run_leaves_no_worker_and_goes_on_to_the_same_tables(
    cli, write, tables_in, no_workers, stop, status
):
    write("trouble.py", TROUBLE), write("gate", "")
    write("mine.yaml", "datasets: [iris]\nmethods: [knn, c45, trouble.py:Gated]\ncv: {folds: 3}")

    with started("rulekit", "run", "mine.yaml", "--jobs", 2) as process:
        wait_for(lambda: len(waiting_at_the_gate()) == 2)
        everyone = family(process)
        stop(process.pid)
        _, err = process.communicate(timeout=PATIENCE)
        wait_for(lambda: all(is_gone(each.pid) for each in everyone))
    Path("gate").unlink()
    resumed = cli("run", "mine.yaml")
    cli("run", "mine.yaml", "--out", "unbroken")

    assert (process.returncode, "Traceback" in err) == (status, False)
    assert "3 jobs to compute, 6 already stored" in resumed.err
    assert tables_in("results/mine") == tables_in("unbroken")


def test_a_full_disk_ends_in_one_line_and_the_run_goes_on_later(cli, write, tables_in, no_workers):
    write("mine.yaml", "datasets: [iris]\nmethods: [knn]\ncv: {repeats: 5}")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with started("rulekit", "run", "mine.yaml", "--jobs", 1, preexec_fn=small_disk) as process:
        _, err = process.communicate(timeout=PATIENCE)
    cli("run", "mine.yaml")
    computed_later = len(no_workers)
    cli("run", "mine.yaml", "--out", "unbroken")

    assert (process.returncode, "Traceback" in err) == (2, False)
    assert "finished jobs are kept" in err.splitlines()[-1]
    assert 0 < computed_later < 50
    assert tables_in("results/mine") == tables_in("unbroken")
