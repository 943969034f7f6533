"""Signals end any command at once and tidily, and a long step shows that it goes on."""

import signal
import time
from pathlib import Path

import pytest

from rulekit.cli import console
from rulekit.cli.stopping import stop_message
from tests.experiment.processes import PATIENCE, started, wait_for

# Key stretching is C code that never looks for signals, like the fit of an SVM.
COMMAND = """
    import hashlib, sys, time
    from pathlib import Path
    from rulekit import cli
    from rulekit.data.atomic import atomic_write

    def busy(arguments):
        with atomic_write("out/model.json") as stream:
            Path("started").touch()
            if "in C" in arguments:
                hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
            try:
                time.sleep(1e6)
            except KeyboardInterrupt:  # as scikit-learn's networks do
                return 0

    cli.exit_status = busy
    cli.main()
"""


@pytest.mark.parametrize(
    ("number", "where"),
    [
        (signal.SIGINT, "in C"),
        (signal.SIGINT, "in Python"),
        (signal.SIGTERM, "in C"),
        (signal.SIGHUP, "in Python"),
    ],
)
def test_a_signal_ends_a_command_and_leaves_the_old_file_alone(write, number, where):
    Path("out").mkdir(), write("out/model.json", "old"), write("command.py", COMMAND)

    with started("command", "fit", where) as process:
        wait_for(Path("started").exists)
        time.sleep(0.1)
        process.send_signal(number)
        _, err = process.communicate(timeout=PATIENCE)

    assert process.returncode == 128 + number
    assert err == "Interrupted: `rulekit fit` did not finish.\n"
    assert {file.name: file.read_text() for file in Path("out").iterdir()} == {"model.json": "old"}


def test_only_a_command_with_jobs_speaks_of_them():
    commands = ("run", "compare", "predict", "stats")

    assert ["jobs" in stop_message([name]) for name in commands] == [True, True, False, False]


def test_only_a_long_step_gives_a_sign(monkeypatch, capsys):
    with console.working("Fitting svm"):
        pass
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(console, "SECONDS_BEFORE_A_SIGN", 0)
    with console.working("Fitting svm"):
        assert wait_for(lambda: capsys.readouterr().err).startswith("Fitting svm...")
