"""Ending a command promptly on Ctrl-C, SIGTERM or SIGHUP, even while it is inside C code."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from rulekit.cli.console import notify
from rulekit.data.atomic import remove_partial_files

# How long a command may take to unwind by itself.
GRACE_SECONDS = 1.4
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
_SHOW_CURSOR = "\r\x1b[K\x1b[?25h"


class Stopped(BaseException):
    """Raised on a signal. A KeyboardInterrupt would be swallowed by scikit-learn's networks."""


def stop_message(arguments: Sequence[str]) -> str:
    command = next((word for word in arguments if not word.startswith("-")), "")
    if command in ("run", "compare") and "--dry-run" not in arguments:
        return "Interrupted. Finished jobs are kept: the same command goes on from there."
    return f"Interrupted: `{f'rulekit {command}'.strip()}` did not finish."


def until_stopped(work: Callable[[], int], message: str) -> int:
    """The exit status of `work` or, after a signal, 128 plus its number. For the main thread."""
    received: list[int] = []
    ending = threading.Lock()

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not break off the cleaning up
            raise Stopped

    def say_once() -> None:
        if ending.acquire(blocking=False):
            with suppress(OSError):  # after SIGHUP there is no terminal
                notify(message)

    # What the shell has set to be ignored, as nohup does, stays so.
    known = (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name))
    numbers = {number for number in known if signal.getsignal(number) != signal.SIG_IGN}
    threading.Thread(
        target=_end_if_stuck, args=(_signal_socket(), numbers, say_once), daemon=True
    ).start()
    try:
        for number in numbers:
            signal.signal(number, unwind)
        return work()
    except BaseException:
        if not received:  # else a library may have turned Stopped into an error of its own
            raise
    say_once()
    return 128 + received[0]


def _signal_socket() -> socket.socket:
    """A socket that gets each signal's number at once. A handler must wait for C code to return."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    return reader


def _end_if_stuck(signals: socket.socket, numbers: set[int], say: Callable[[], None]) -> None:
    """End the process if it is still there a little after a signal, as it is inside C code."""
    while (number := signals.recv(1)[0]) not in numbers:
        pass
    time.sleep(GRACE_SECONDS)
    try:
        remove_partial_files()
        if sys.stderr.isatty():  # a progress bar has hidden it
            os.write(sys.stderr.fileno(), _SHOW_CURSOR.encode())
        say()
    finally:
        os._exit(128 + number)
