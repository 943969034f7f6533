"""Writing a file so that it is whole or absent."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from rulekit.errors import InputError

# The hidden files that are being written just now.
_partial: set[Path] = set()
_HOST = zlib.crc32(platform.node().encode())
_TEMPORARY = re.compile(r"\.rulekit-(?P<host>\d+)-(?P<process>\d{1,9})-\w+\.tmp")
# Another machine's processes can't be seen, so its files count as abandoned after a day.
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a stream (UTF-8, or bytes for mode "wb") that replaces `path` only if all goes well."""
    target = Path(path)
    options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        if target.exists() and not target.is_file():  # /dev/stdout or a pipe cannot be replaced
            with target.open(mode, **options) as stream:
                yield stream
            return
        target = target.resolve()
        temporary = temporary_path(target.parent)
        try:
            _partial.add(temporary)
            with temporary.open(mode, **options) as stream:
                if target.exists():
                    temporary.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
            _partial.discard(temporary)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}.") from error


def temporary_path(folder: Path) -> Path:
    """A new hidden name. If this process is killed, the next to write in `folder` removes it."""
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    return folder / f".rulekit-{_HOST}-{os.getpid()}-{secrets.token_hex(6)}.tmp"


@cache  # once for each folder, since a run writes many files
def _remove_abandoned(folder: Path) -> None:
    import psutil

    for path in folder.glob(".rulekit-*.tmp"):
        if owner := _TEMPORARY.fullmatch(path.name):
            with suppress(OSError):
                if int(owner["host"]) == _HOST:
                    abandoned = not psutil.pid_exists(int(owner["process"]))
                else:
                    abandoned = time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
                if abandoned:
                    (shutil.rmtree if path.is_dir() else os.unlink)(path)


def remove_partial_files() -> None:
    """For a process that is about to end without leaving its `with` blocks."""
    for temporary in list(_partial):
        temporary.unlink(missing_ok=True)
