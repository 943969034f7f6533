"""Fetching one file over HTTP, with deadlines."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rulekit.data import limits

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
    """`patience` is for how many seconds the server may be silent."""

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
                if stream.tell() > limits.BYTES:
                    raise FetchError(f"it is larger than the limit of {limits.BYTES / 1e9:g} GB")
                if time.monotonic() > deadline:
                    raise FetchError(f"the download takes over {DOWNLOAD_SECONDS:g} seconds")
    except (ValueError, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise network_error(error) from None
