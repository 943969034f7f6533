"""A report's files, and writing them without harm to anyone else's.

Each ends with a comment that holds a hash of its name and content. So rulekit knows its own files
without keeping a list, and an edited or renamed one has become the user's.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from rulekit.atomic import atomic_write
from rulekit.errors import InputError

PAGE = "report.html"

_MARKUP, _PERCENT = b"<!-- %s -->\n", b"%% %s\n"
_COMMENTS = {".html": _MARKUP, ".md": _MARKUP, ".svg": _MARKUP, ".tex": _PERCENT, ".pdf": _PERCENT}
_SEAL = re.compile(rb"(?:<!--|%) rulekit report, format 1, ([0-9a-f]{16})(?: -->)?\n")
# Nothing may follow the end of a PDF, so its comment goes before that.
_PDF_END = b"startxref"


def require_own(paths: Collection[Path]) -> None:
    for path in paths:
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(f"{path.parent}: not a folder; move it away.")
        if (path.exists() or path.is_symlink()) and not _is_own(path):
            problem = "not written by rulekit, or edited since"
            raise InputError(f"{path}: {problem}; rename it or move it away.")


def write_files(files: Mapping[Path, bytes]) -> None:
    """Also removes what an earlier report left in the same folders of tables and figures."""
    for path, content in files.items():
        seal = _COMMENTS[path.suffix] % (b"rulekit report, format 1, " + _hash(path, content))
        place = content.rindex(_PDF_END) if path.suffix == ".pdf" else len(content)
        with atomic_write(path, "wb") as stream:
            stream.write(content[:place] + seal + content[place:])
    for folder in {path.parent for path in files if path.suffix != ".html"}:
        for path in folder.iterdir():
            if path not in files and _is_own(path):
                with suppress(OSError):
                    path.unlink()


def _hash(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(bytes(Path(path.name)) + content).hexdigest()[:16].encode()


def _is_own(path: Path) -> bool:
    if path.suffix not in _COMMENTS or not path.is_file():
        return False
    try:
        content = path.read_bytes()
    except OSError:
        return False
    seal = _SEAL.search(content, max(len(content) - 200, 0))
    return bool(seal and seal[1] == _hash(path, content[: seal.start()] + content[seal.end() :]))
