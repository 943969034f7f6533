"""A run's notices: the first few are printed, and all are written to the results folder."""

import math
from collections.abc import Callable

FILE_NAME = "notices.txt"

Notify = Callable[[str], None]


class Notices:
    """Collects each notice once, and passes on to `notify` those that fit in `most_lines`.

    So the most important must be added first. `unsaid` counts those that were not passed on.
    """

    def __init__(self, notify: Notify, most_lines: float = math.inf) -> None:
        self._notify, self._lines_left = notify, most_lines
        self._all: list[str] = []
        self.unsaid = 0

    def add(self, notice: str, *, aloud: bool = True) -> None:
        if notice in self._all:
            return
        self._all.append(notice)
        lines = notice.count("\n") + 1
        if aloud and lines <= self._lines_left:
            self._lines_left -= lines
            self._notify(notice)
        else:
            self.unsaid += 1

    def text(self) -> str:
        return "".join(f"{notice}\n" for notice in self._all)
