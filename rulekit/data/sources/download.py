"""Fetching a file over HTTP, once: downloads and their cache."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import platformdirs

from rulekit.data import table
from rulekit.data.atomic import temporary_path
from rulekit.data.dataset import Unavailable
from rulekit.errors import InputError

# Downloading, with deadlines and retries


ANSWER_SECONDS = 30.0
# For a set of the catalogue, which an offline run should not have to wait for.
SHORT_ANSWER_SECONDS = 5.0
DOWNLOAD_SECONDS = 1800.0
# The seconds to wait before each new try.
RETRY_PAUSES = (1.0, 2.0, 4.0, 8.0)
BUSY_STATUSES = (429, 500, 502, 503, 504)

T = TypeVar("T")


class FetchError(Exception):
    """Why a source could not be fetched, as part of a sentence. It names no host or path."""


class TransientError(FetchError):
    """A busy server, a dropped connection or a spoilt download, which is worth another try."""


def with_retries(fetch: Callable[[], T]) -> T:
    for pause in RETRY_PAUSES:
        try:
            return fetch()
        except TransientError:
            time.sleep(pause)
    return fetch()


def network_error(error: Exception) -> FetchError:
    """What an exception of requests or urllib3 means to the user."""
    import requests
    import urllib3

    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return FetchError("the server does not answer in time; try again later")
    if isinstance(error, ValueError):
        return FetchError("its address is no valid http or https URL")
    if error.args and isinstance(error.args[0], urllib3.exceptions.MaxRetryError):
        return FetchError("no connection to the server; check the network")
    return TransientError("the download broke off; try again")


def download(url: str, to: Path, *, md5: str | None = None, patience: float | None = None) -> None:
    """Fetch `url` into the file `to`. The server may be silent for `patience` seconds."""

    def fetch() -> None:
        _download(url, to, patience or ANSWER_SECONDS)
        if md5 and checksum(to, "md5") != md5.lower():
            raise TransientError("the download does not match its checksum; try again")

    with_retries(fetch)


def checksum(path: Path, algorithm: str) -> str:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest()


def _download(url: str, to: Path, patience: float) -> None:
    import requests
    import urllib3

    deadline = time.monotonic() + DOWNLOAD_SECONDS
    try:
        with requests.get(url, stream=True, timeout=patience) as response, to.open("wb") as stream:
            if (status := response.status_code) != 200:
                kind = TransientError if status in BUSY_STATUSES else FetchError
                raise kind(f"the server answers with HTTP status {status}")
            # read1 returns whatever has come, so a trickle can't outlast the deadline.
            while piece := response.raw.read1(1 << 20, decode_content=True):
                stream.write(piece)
                if stream.tell() > table.BYTES:
                    raise FetchError(f"it is larger than the limit of {table.BYTES / 1e9:g} GB")
                if time.monotonic() > deadline:
                    raise FetchError(f"the download takes over {DOWNLOAD_SECONDS:g} seconds")
    except (ValueError, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise network_error(error) from None


# The cache. Each entry is a folder, which is whole or absent.


FORMAT_VERSION = 1
_RECORD = "entry.json"

# What a server says of a data set, as it is kept beside the files.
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
    is_damaged = folder.exists()
    if is_offline():
        cause = "it is not in the cache"
        if is_damaged:
            cause = f"its copy in the cache ({folder.name}) is damaged"
        raise Unavailable(
            f"{label}: {cause}, and RULEKIT_OFFLINE is set; unset it "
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
        if is_damaged:
            cause += " (what the cache holds of it is damaged or from another server)"
    except OSError as error:
        cause = (
            f"the cache can't be written ({error.strerror}); set RULEKIT_CACHE to another folder"
        )
    raise Unavailable(f"{label}: cannot fetch it: {cause}.")


def discard(label: str) -> None:
    """Remove an entry that is as it was downloaded, but has proved to be wrong."""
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
