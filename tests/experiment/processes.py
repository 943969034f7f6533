"""Real commands in processes of their own, and an estimator that misbehaves in them."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PATIENCE = 120

# While the file `gate` exists, a Gated fit waits, and leaves its process id in `waiting`.
TROUBLE = """
import os, signal, time
from pathlib import Path
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

class Hangs(GaussianNB):
    def fit(self, X, y):
        time.sleep(1e6)

class DiesOnce(GaussianNB):
    def fit(self, X, y):
        if 0 not in X.index:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)

class OneThread(GaussianNB):
    def fit(self, X, y):
        print("chatter")
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        return super().fit(X, y)

class Gated(GaussianNB):
    def __init__(self, folder="."):
        super().__init__()
        self.folder = folder

    def fit(self, X, y):
        while Path(self.folder, "gate").exists():
            Path(self.folder, f"waiting-{os.getpid()}").touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""


def heed_signals():
    """Under `nohup` or in a script's background, the tests inherit these as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(module, *arguments, **options):
    """A process that is ended, with its children, when the block is left."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    defaults = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
        "preexec_fn": heed_signals,
    }
    with subprocess.Popen(command, start_new_session=True, **(defaults | options)) as process:
        try:
            yield process
        finally:
            for each in family(process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()


def family(process):
    if process.poll() is not None:
        return []
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def waiting_at_the_gate():
    return [int(file.name.split("-")[1]) for file in Path().glob("waiting-*")]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
