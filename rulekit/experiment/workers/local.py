"""Running jobs on this machine's cores."""

import ctypes
import os
import queue
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from rulekit.data import Dataset
from rulekit.experiment.jobs.job import JobGroup, Outcome, run_group
from rulekit.experiment.jobs.source_code import cause_of

# One thread each, however many workers there are: the results then don't depend on that number.
_THREADED = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in _THREADED}
_ONE_THREAD |= {"VECLIB_MAXIMUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
# On a cluster, nothing else ends the process after the last job.
_IDLE_SECONDS = 20
_ENVIRONMENT = _ONE_THREAD | {"PYTHONHASHSEED": "0"}
CRASHED = "the worker process died, as happens when memory runs out or native code fails"

Finished = Generator[tuple[JobGroup, list[Outcome]], None, None]


def run_locally(
    groups: Sequence[JobGroup], datasets: Mapping[str, Dataset], workers: int
) -> Finished:
    """Start the jobs in order and yield each as it ends. Closing the generator ends the workers."""
    waiting = deque(groups)
    finished: queue.SimpleQueue[tuple[JobGroup, list[Outcome]]] = queue.SimpleQueue()
    pool = [Worker() for _ in range(min(workers, len(groups)))]

    def feed(worker: "Worker") -> None:
        while True:
            try:
                group = waiting.popleft()
            except IndexError:
                return worker.close()
            finished.put((group, worker.run(group, datasets[group.data_hash])))

    threads = [threading.Thread(target=feed, args=(worker,), daemon=True) for worker in pool]
    try:
        for thread in threads:
            thread.start()
        for _ in groups:
            yield finished.get()
    finally:
        waiting.clear()
        for worker in pool:
            worker.close()


class Worker:
    """One worker process, which can hang or die without harm to any other.

    `joblib.Parallel` gives up the whole batch when a worker dies, and can't end just one task. So
    each worker has a loky executor to itself.
    """

    def __init__(self) -> None:
        self._executor: ProcessPoolExecutor | None = None
        self._latest: Future | None = None
        self._data_hash = self._label = ""
        self.closed = False
        self._lock = threading.Lock()

    def run(self, group: JobGroup, dataset: Dataset) -> list[Outcome]:
        """The outcomes. After a timeout or a crash, the next group gets a new process."""
        limit = group.protocol.time_limit
        try:
            while True:
                # Start-up, imports and the transfer of data don't count against the limit.
                if (self._data_hash, self._label) != (group.data_hash, group.method.label):
                    new_data = dataset if self._data_hash != group.data_hash else None
                    self._call(None, _get_ready, group, new_data)
                    self._data_hash, self._label = group.data_hash, group.method.label
                if outcomes := self._call(
                    limit and limit * len(group.keys), _run_on_held_data, group
                ):
                    return outcomes
                self._data_hash = ""  # loky replaced a process that was idle or had grown
        except TimeoutError:
            failure = group.failed("timeout", f"not done within the time limit of {limit:g} s")
        except BrokenProcessPool:
            failure = group.failed("crashed", CRASHED)
        except Exception as error:
            failure = group.failed("error", cause_of(error))
        self._kill()
        return failure

    def close(self) -> None:
        """End the process now, from any thread."""
        self.closed = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            executor, self._executor, self._data_hash = self._executor, None, ""
            if executor:
                # loky prints a traceback if it is shut down before it has taken up a call.
                while self._latest and not (self._latest.running() or self._latest.done()):
                    time.sleep(0.001)
                executor.shutdown(kill_workers=True)

    def _call(self, timeout: float | None, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            if self.closed:
                raise BrokenProcessPool
            if not self._executor:
                self._executor = ProcessPoolExecutor(
                    1,
                    timeout=_IDLE_SECONDS,
                    initializer=_start_worker,
                    initargs=(os.getpid(),),
                    env=_ENVIRONMENT,
                )
                _shield_children_from_ctrl_c()
            future = self._latest = self._executor.submit(function, *arguments)
        return future.result(timeout)


def _shield_children_from_ctrl_c() -> None:
    """Block SIGINT in this thread. A child inherits that, and so prints no traceback."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # lifts the mask when it first starts
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


# All below runs in the worker process.

# The data set of the latest job, by its hash, so that it is sent only once.
_held: dict[str, Dataset] = {}


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C and standard output to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what an estimator prints is no result
    if sys.platform == "linux":
        # Works even if a hung fit never lets the thread below run.
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    while psutil.pid_exists(parent) and (os.name == "nt" or os.getppid() == parent):
        time.sleep(0.5)
    os._exit(1)


def _get_ready(group: JobGroup, dataset: Dataset | None) -> None:
    if dataset is not None:
        _held.clear()
        _held[group.data_hash] = dataset
    group.method.estimator_class()  # imports its module


def _run_on_held_data(group: JobGroup) -> list[Outcome] | None:
    return run_group(group, _held[group.data_hash]) if group.data_hash in _held else None
