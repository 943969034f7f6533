"""Why a cell failed, in one line that is the same on every run."""

import re
import traceback
from pathlib import PurePath

from rulekit.errors import InputError
from rulekit.experiment.cells.source_code import UserCode

_VARYING = [
    (re.compile(r"(?<![\w.:/])(?:[A-Za-z]:\\|/)(?:[^\s/\\'\"]+[/\\])+"), ""),  # folders
    (re.compile(r"\b0x[0-9a-fA-F]{6,}"), "0x..."),
    (re.compile(r"(?i)\b(pid|process(?: id)?)[ =:]+\d+"), r"\1 ..."),
    (re.compile(r"\b(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?"), "..."),
]


def cause_of(error: BaseException) -> str:
    """The error's words and, if it passed through a user's own file, its last line there."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    words = _steady(f"{kind}{error}".removesuffix(": "))
    notes = "".join(f" {_steady(note)}" for note in getattr(error, "__notes__", ()))
    places = [
        f" ({PurePath(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if isinstance(frame.f_globals.get("__loader__"), UserCode)
    ]
    return words + (places[-1] if places else "") + notes


def _steady(text: str) -> str:
    words = " ".join(text.split())
    for pattern, replacement in _VARYING:
        words = pattern.sub(replacement, words)
    return words[:300]
