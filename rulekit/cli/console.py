"""The terminal: results on standard output, notices and progress on standard error."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from rulekit.presentation.wording import printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from rulekit.experiment.runner import Progress

# In a pipe or log, lines of progress come at most this often.
SECONDS_BETWEEN_PROGRESS_LINES = 10
# A step that is done sooner is not announced.
SECONDS_BEFORE_A_SIGN = 2


def discard(stream: TextIO) -> None:
    """Send what is left of a stream nowhere, so that no later flush can fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def while_read(stream: TextIO) -> Iterator[None]:
    """Ignore a broken pipe: it is no fault if a reader such as `head` has seen enough."""
    try:
        yield
    except (BrokenPipeError, SystemExit) as error:
        # typer and rich each turn a broken pipe into exit status 1, which means failed jobs.
        if not any(isinstance(each, BrokenPipeError) for each in (error, error.__context__)):
            raise
        discard(stream)


def notify(line: str) -> None:
    """Print a notice on standard error."""
    with while_read(sys.stderr):
        print("\n".join(map(printable, line.split("\n"))), file=sys.stderr, flush=True)


def notify_in_one_line(problem: object) -> None:
    notify(" ".join(str(problem).splitlines()))


def show(renderable: "RenderableType") -> None:
    """Print a result. A string is plain text, and is not wrapped."""
    with while_read(sys.stdout):
        output().print(renderable, soft_wrap=isinstance(renderable, str))


def text_width() -> int:
    return min(max(shutil.get_terminal_size().columns, 60), 100)


def output() -> "Console":
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    # A pipe gets the same text whatever window it was started from.
    if not console.is_terminal:
        console.width = 80
    return console


@contextmanager
def working(step: str | Callable[[], str]) -> Iterator[None]:
    """Show that a step, such as "Fitting svm", goes on, once it has taken a while."""
    done, start = threading.Event(), time.monotonic()

    def text() -> str:
        words = step() if callable(step) else step
        return f"{printable(words)}... {time.monotonic() - start:.0f} s"

    def sign() -> None:
        if done.wait(SECONDS_BEFORE_A_SIGN):
            return
        if sys.stderr.isatty():
            _spin(text, done)
        # In a pipe or log the pauses double, so that even a long step takes only a few lines.
        pause = SECONDS_BETWEEN_PROGRESS_LINES
        while not done.is_set():
            notify(text())
            done.wait(pause)
            pause *= 2

    thread = threading.Thread(target=sign, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _spin(text: Callable[[], str], done: threading.Event) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text(text()))
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        while not done.wait(1):
            spinner.update(text=Text(text()))


@contextmanager
def progress_display() -> Iterator["Progress"]:
    """A bar on a terminal, and a few plain lines in a pipe or log."""
    if not sys.stderr.isatty():
        yield _plain_progress()
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "jobs",
        progress.TimeElapsedColumn(),
        "elapsed",
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("")

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if done < total:
            bar.start()
        else:
            bar.stop()

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


def _plain_progress() -> "Progress":
    """A line for each tenth of the jobs, unless it follows soon after the last line."""
    last_time, last_tenth = time.monotonic(), 0

    def update(done: int, total: int) -> None:
        nonlocal last_time, last_tenth
        tenth = 10 * done // total
        if tenth > last_tenth and time.monotonic() - last_time >= SECONDS_BETWEEN_PROGRESS_LINES:
            last_time, last_tenth = time.monotonic(), tenth
            notify(f"{done:,} of {total:,} jobs done.")

    return update
