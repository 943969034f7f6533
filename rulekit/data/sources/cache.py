"""Downloads, kept so that each is fetched once. An entry is a folder, whole or absent."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from rulekit.atomic import temporary_path
from rulekit.data.dataset import Unavailable
from rulekit.data.sources.download import FetchError, checksum
from rulekit.errors import InputError

FORMAT_VERSION = 1
_RECORD = "entry.json"

About = dict[str, Any]


class Entry(NamedTuple):
    folder: Path
    about: About


def cache_folder() -> Path:
    named = os.environ.get("RULEKIT_CACHE")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("rulekit")


def is_offline() -> bool:
    return os.environ.get("RULEKIT_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def cached(label: str, server: str) -> Entry | None:
    """The entry, if it is sound. Online, one from another server does not count."""
    folder = _folder(label)
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / _RECORD).read_bytes())
        if (
            record["format_version"] == FORMAT_VERSION
            and (record["server"] == server or is_offline())
            and record["sha256"] == _checksums(folder, record["about"])
        ):
            return Entry(folder, record["about"])
    return None


def obtain(label: str, server: str, fetch: Callable[[Path], About]) -> Entry:
    """From the cache or else by `fetch`, which fills a folder and says what is in it.

    If `fetch` can't read what it has downloaded, nothing is kept.
    """
    if entry := cached(label, server):
        return entry
    folder = _folder(label)
    damage = f"its copy in the cache ({folder.name}) is damaged" if folder.exists() else ""
    if is_offline():
        raise Unavailable(
            f"{label}: {damage or 'it is not in the cache'}, and RULEKIT_OFFLINE is set; unset it "
            f"and run `rulekit datasets fetch {label}`."
        )
    try:
        with scratch() as work:
            (fresh := work / "new").mkdir()
            about = fetch(fresh)
            record = {"format_version": FORMAT_VERSION, "server": server, "about": about}
            record["sha256"] = _checksums(fresh, about)
            (fresh / _RECORD).write_text(json.dumps(record, indent=1), "utf-8")
            # Another process may have fetched it meanwhile, and be reading it now.
            if entry := cached(label, server):
                return entry
            shutil.rmtree(folder, ignore_errors=True)
            try:
                fresh.rename(folder)
            except OSError:
                if not cached(label, server):
                    raise
        return Entry(folder, about)
    except (FetchError, InputError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        if damage:
            cause += " (what the cache holds of it is damaged or from another server)"
    except OSError as error:
        cause = (
            f"the cache can't be written ({error.strerror}); set RULEKIT_CACHE to another folder"
        )
    raise Unavailable(f"{label}: cannot fetch it: {cause}.")


def discard(label: str) -> None:
    """For an entry that is as it was downloaded, but proves to be wrong."""
    shutil.rmtree(_folder(label), ignore_errors=True)


@contextmanager
def scratch() -> Iterator[Path]:
    """A new folder inside the cache, removed afterwards."""
    (folder := temporary_path(cache_folder().resolve())).mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _folder(label: str) -> Path:
    return cache_folder() / f"rulekit-{re.sub(r'[^a-z0-9_]', '-', label)}"


def _checksums(folder: Path, about: About) -> dict[str, str]:
    sums = {"about": hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()}
    files = (path for path in sorted(folder.glob("[!.]*")) if path.name != _RECORD)
    return sums | {path.name: checksum(path, "sha256") for path in files}
