"""Running jobs on a dask.distributed cluster, with no shared disk.

Dask's own futures are used, since joblib's Dask backend hangs on a job that kills its worker.
Each Dask thread hands its jobs to a `Worker` process, as a local run does: so time limits hold,
and a crash costs one job.
"""

import itertools
import logging
import multiprocessing
import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from rulekit.data import Dataset
from rulekit.errors import InputError
from rulekit.experiment.jobs.job import JobGroup, Outcome
from rulekit.experiment.jobs.source_code import digest, libraries_fingerprint, package_fingerprint
from rulekit.experiment.notices import Notify
from rulekit.experiment.workers.local import CRASHED, Finished, Worker

try:
    import distributed
except ImportError:
    raise InputError(
        "--scheduler needs Dask; in rulekit's checkout, run: pip install '.[cluster]'"
    ) from None

CONNECT_SECONDS = 10
# Enough to keep a large cluster busy, without a scheduler's record for each of a million jobs.
MAX_SUBMITTED = 2000

_SAME_INSTALL = "install the same rulekit and libraries on every machine"


class _Opaque:
    """A wrapper that keeps Dask from searching its content for tasks.

    It returns itself when called, so that it can be submitted as a task whose result it is.
    """

    def __init__(self, content: Any) -> None:
        self.content = content

    def __call__(self) -> "_Opaque":
        return self


@contextmanager
def connected(address: str) -> Iterator[distributed.Client]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError):
            remedy = "start one with `dask scheduler`, and give the address that it prints"
            raise InputError(f"{address}: no Dask scheduler answers there; {remedy}.") from None
        with client:
            yield client


def run_on_cluster(
    client: distributed.Client,
    groups: Sequence[JobGroup],
    datasets: Mapping[str, Dataset],
    notify: Notify,
) -> Finished:
    """Start the jobs in order and yield each as it ends."""
    address, run = client.scheduler.address, uuid.uuid4().hex
    sent: dict[str, distributed.Future] = {}
    running: dict[str, JobGroup] = {}

    def sent_once(name: str, content: Any) -> distributed.Future:
        # As a task, unlike scattered data, it outlives the worker that holds it.
        if name not in sent:
            sent[name] = client.submit(_Opaque(content), key=f"input-{run}-{len(sent)}")
        return sent[name]

    def submit(place: int, group: JobGroup) -> distributed.Future:
        data = sent_once(f"data {group.data_hash}", datasets[group.data_hash])
        code = sent_once(f"code {group.method.label}", group.method.user_code)
        without_code = _Opaque(replace(group, method=replace(group.method, user_code=None)))
        key = f"job-{run}-{place}"
        running[key] = group
        return client.submit(
            _run_on_worker, without_code, data, code, _installation_hash(), key=key, priority=-place
        )

    try:
        if not client.nthreads():
            notify(f"Waiting for a worker; start one with `dask worker {address}`.")
        futures = itertools.starmap(submit, enumerate(groups))
        ended = distributed.as_completed(itertools.islice(futures, MAX_SUBMITTED), loop=client.loop)
        for future in ended:
            group = running.pop(future.key)
            yield group, _outcomes(future, group, address)
            ended.update(itertools.islice(futures, 1))
    except (CancelledError, OSError):
        remedy = "run the same command again: finished jobs are kept"
        raise InputError(f"{address}: the scheduler was lost; {remedy}.") from None


def _outcomes(future: distributed.Future, group: JobGroup, address: str) -> list[Outcome]:
    try:
        return future.result()
    except distributed.KilledWorker:
        return group.failed("crashed", CRASHED)
    except (ImportError, AttributeError, RuntimeError) as error:
        problem = " ".join(str(error).split())[:200]
        raise InputError(
            f"{address}: a worker can't run jobs ({problem}); {_SAME_INSTALL}."
        ) from None


@cache
def _installation_hash() -> str:
    return digest(package_fingerprint(), libraries_fingerprint())


# All below runs on a Dask worker.

_this_thread = threading.local()


def _run_on_worker(
    without_code: _Opaque, data: _Opaque, code: _Opaque, install: str
) -> list[Outcome]:
    if install != _installation_hash():
        raise RuntimeError("its versions differ from this machine's")
    # Dask marks its workers as daemons, which Python forbids to have children.
    multiprocessing.current_process().daemon = False
    if getattr(_this_thread, "worker", None) is None or _this_thread.worker.closed:
        _this_thread.worker = Worker()
    group = replace(
        without_code.content, method=replace(without_code.content.method, user_code=code.content)
    )
    with _closed_if_cancelled(_this_thread.worker):
        return _this_thread.worker.run(group, data.content)


@contextmanager
def _closed_if_cancelled(worker: Worker) -> Iterator[None]:
    """End the worker process if its task is cancelled, since Dask can't stop a running task."""
    host = distributed.get_worker()
    task, done = host.state.tasks[host.get_current_task()], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            if task.state == "cancelled":
                worker.close()
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
