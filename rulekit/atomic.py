"""Writing a file so that it is whole or absent."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rulekit.errors import InputError

# The hidden files that are being written just now.
_partial: set[Path] = set()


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
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(6)}.tmp")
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


def remove_partial_files() -> None:
    """For a process that is about to end without leaving its `with` blocks."""
    for temporary in list(_partial):
        temporary.unlink(missing_ok=True)
