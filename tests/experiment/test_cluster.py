"""A real scheduler and workers, as processes on the loopback address that share no folder."""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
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

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler's address, and two workers."""
    folder = tmp_path_factory.mktemp("elsewhere")
    apart = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def address():
        with suppress(OSError, ValueError):
            return json.loads((folder / "scheduler.json").read_text())["address"]

    with ExitStack() as stack:
        file = ["--port", 0, "--scheduler-file", "scheduler.json"]
        stack.enter_context(started("dask", "scheduler", *LOOPBACK, *file, **apart))
        worker = ["worker", wait_for(address), *LOOPBACK, "--nthreads", 1, "--no-nanny"]
        yield address(), [stack.enter_context(started("dask", *worker, **apart)) for _ in "ab"]


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_tables(
    cli, write, table, tables_in, cluster, tmp_path
):
    address, workers = cluster
    write("trouble.py", TROUBLE), write("gate", "")
    write("own.csv", "x,y\n" + "".join(f"{n}.5,{'ab'[n % 3 > 0]}\n" for n in range(30)))
    write(
        "mine.yaml",
        f"""
        datasets: [own.csv]
        methods:
          - c45
          - {{method: trouble.py:Gated, params: {{folder: '{tmp_path}'}}}}
          - {{method: trouble.py:DiesOnce, prepare: false}}
        cv: {{folds: 3}}
        """,
    )

    with started("rulekit", "run", "mine.yaml", "--scheduler", address) as process:
        busy = wait_for(waiting_at_the_gate)[0]
        victim = next(w for w in workers if busy in [each.pid for each in family(w)])
        victim.kill()
        wait_for(lambda: is_gone(busy))
        Path("gate").unlink()
        _, err = process.communicate(timeout=PATIENCE)
    cli("run", "mine.yaml", "--out", "local", "--jobs", 1)

    assert (process.returncode, "Traceback" in err) == (1, False)
    assert table("folds")["status"].value_counts().to_dict() == {"ok": 8, "crashed": 1}
    assert tables_in("results/mine") == tables_in("local")


def test_a_hung_job_ends_with_the_command_that_sent_it(write, cluster, tmp_path):
    address, workers = cluster
    write("trouble.py", TROUBLE), write("gate", "")
    method = f"{{method: trouble.py:Gated, params: {{folder: '{tmp_path}'}}}}"
    write("mine.yaml", f"datasets: [iris]\nmethods: [{method}]")

    with started("rulekit", "run", "mine.yaml", "--scheduler", address) as process:
        busy = wait_for(waiting_at_the_gate)[0]
        psutil.Process(process.pid).kill()
        wait_for(lambda: is_gone(busy))

    assert [worker.poll() for worker in workers] == [None, None]


def test_an_address_without_a_scheduler_is_one_line(run, monkeypatch):
    monkeypatch.setattr("rulekit.experiment.workers.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        done = run("datasets: [iris]\nmethods: [knn]", "--scheduler", address)

    assert (done.status, done.err.count("\n")) == (2, 1)
    assert done.err.startswith(f"{address}: no Dask scheduler")
    assert not Path("results").exists()
