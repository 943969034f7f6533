"""The openml package, kept in a process of its own.

The package has no timeout, reads and writes the user's own OpenML folders, and unpickles what it
finds in its cache. So it is only asked for descriptions, each in a new, empty folder that also
serves as its home, and its process ends itself at a deadline. One JSON line asks, one answers.
"""

import atexit
import faulthandler
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from rulekit.data.sources import download
from rulekit.data.sources.download import About, FetchError, TransientError, scratch

# OpenML's code for a busy server.
_BUSY = 107

_process: "subprocess.Popen[str] | None" = None
_lock = threading.Lock()


def describe(kind: str, identifier: int | str, server: str) -> About:
    """What OpenML says of a "dataset", its "features", a "task" or a "suite"."""
    return download.with_retries(lambda: _ask(kind, identifier, server))


def _ask(kind: str, identifier: int | str, server: str) -> About:
    global _process
    seconds = download.ANSWER_SECONDS
    with _lock, scratch() as home:
        if _process is None or _process.poll() is not None:
            stop()
            _process = _start()
        assert _process.stdin and _process.stdout
        started = time.monotonic()
        try:
            question = json.dumps([kind, identifier, server, str(home), seconds])
            print(question, file=_process.stdin, flush=True)
            line = _process.stdout.readline()
        except BaseException:
            stop()
            raise
        if not line:
            stop()
            if time.monotonic() - started < seconds:
                raise FetchError("the openml package stopped; check that it is installed")
            raise FetchError("the server does not answer in time; try again later")
    if "error" in (answer := json.loads(line)):
        raise (TransientError if answer.get("transient") else FetchError)(answer["error"])
    return answer


@atexit.register
def stop() -> None:
    global _process
    if _process:
        with _process as process:
            process.kill()
        _process = None


def _start() -> "subprocess.Popen[str]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def serve() -> None:
    """The other process: answer each question on standard input with one line."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        kind, identifier, server, home, seconds = json.loads(line)
        homes = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR")
        os.environ.update(dict.fromkeys(homes, home), OPENML_SKIP_PARQUET="true")
        import openml

        openml.config.server = server
        openml.config.set_root_cache_directory(home)
        openml.config.set_retry_policy("human", 1)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = _describe(openml, kind, identifier, Path(home))
        except Exception as error:  # the package's own classes cover only some of its failures
            cause = _cause(openml, error)
            answer = {"error": str(cause), "transient": isinstance(cause, TransientError)}
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), file=answers, flush=True)


def _describe(openml: Any, kind: str, identifier: int | str, home: Path) -> About:
    if kind == "suite":
        return {"tasks": openml.study.get_suite(identifier).tasks or []}
    if kind == "task":
        # `get_task` would go on to the set's description, its features and perhaps all its rows.
        task = openml.tasks.functions._get_task_description(identifier)
        tasks = openml.tasks.TaskType
        kinds = {
            tasks.SUPERVISED_CLASSIFICATION: "classification",
            tasks.SUPERVISED_REGRESSION: "regression",
        }
        if task.task_type_id not in kinds:
            return {"error": f"it is a task of the type {task.task_type!r}; choose another"}
        counts = task.estimation_procedure["parameters"] or {}
        return {
            "repeats": int(counts.get("number_repeats") or 0),
            "folds": int(counts.get("number_folds") or 0),
            "procedure": task.estimation_procedure["type"],
            "dataset": task.dataset_id,
            "task": kinds[task.task_type_id],
            "target": task.target_name,
            "splits_url": task.estimation_procedure["data_splits_url"],
        }
    if kind == "features":
        features = openml.datasets.get_dataset(identifier).features.values()
        return {"types": {each.name: each.nominal_values or each.data_type for each in features}}
    # `get_dataset` would not tell the status.
    description = openml.datasets.functions._get_dataset_description(home, identifier)
    ignore = description.get("oml:ignore_attribute") or []
    return {
        "name": description["oml:name"],
        "url": description["oml:url"],
        "parquet_url": description.get("oml:parquet_url"),
        "md5": description.get("oml:md5_checksum"),
        "status": description.get("oml:status"),
        "target": description.get("oml:default_target_attribute"),
        "row_id": description.get("oml:row_id_attribute"),
        "ignore": [ignore] if isinstance(ignore, str) else ignore,
    }


def _cause(openml: Any, error: Exception) -> FetchError:
    import requests

    # Of an error page that is well-formed XML, the package tells only the key that it lacks.
    statuses = (f"Status code: {status}" for status in download.BUSY_STATUSES)
    signs = ("'oml:error'", *statuses)
    if getattr(error, "code", None) == _BUSY or any(sign in str(error) for sign in signs):
        return TransientError("OpenML's server is busy; try again later")
    errors = openml.exceptions
    if isinstance(error, errors.OpenMLServerException | errors.OpenMLPrivateDatasetError):
        message = str(error.message).removesuffix(" - None")
        return FetchError(f"OpenML says {message[:120]!r}; check the id")
    if isinstance(error, requests.RequestException):
        return download.network_error(error)
    return FetchError(
        f"the server's answer makes no sense ({type(error).__name__}); try again later"
    )
