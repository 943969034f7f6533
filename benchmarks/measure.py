"""What the benchmarks share: clocks, peak memory, and one line for each target."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time that `work` takes on one thread."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def with_peak_memory(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """A module-level function's result, and the peak megabytes of a new process that runs it."""
    # A spawned child would start from the parent's peak; one forked from a small server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, function, arguments).result()


def _measured(function: Callable[..., Any], arguments: tuple) -> tuple[Any, float]:
    result = function(*arguments)
    unit = 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def report(target: str, measured: str, met: bool | None = None) -> None:
    """Print one result. `met` is None for a figure that has no target."""
    verdict = {True: "met", False: "MISSED", None: ""}[None if met is None else bool(met)]
    print(f"{verdict:7}{target}: {measured}", flush=True)
