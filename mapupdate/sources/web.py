"""Requests to public services: patient when they are busy, quick to say when they are out of reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError, ResponseError
from urllib3.util.retry import Retry

from mapupdate.errors import ServiceError
from mapupdate.files import atomic_path, cache_dir, content_hash, digest

USER_AGENT = "mapupdate/0.1 (street map updates from aerial imagery)"
TIMEOUT_S = (4, 60)
"""To connect, and between bytes."""

_LONGEST_PAUSE_S = 120


class _PoliteRetry(Retry):
    def get_backoff_time(self) -> float:
        # urllib3 would make the first retry at once, which rate limits count against us.
        return min(self.backoff_factor * 2 ** (len(self.history) - 1), _LONGEST_PAUSE_S)

    def get_retry_after(self, response: Any) -> float | None:
        pause_s = super().get_retry_after(response)
        if pause_s and pause_s > _LONGEST_PAUSE_S:
            raise MaxRetryError(None, "", ResponseError("asked for a long pause"))  # type: ignore[arg-type]
        return pause_s


def retries(pause_s: float = 1) -> Retry:
    """Three more tries when a service is busy, after its `Retry-After` or a doubling pause. None offline."""
    statuses = (429, 500, 502, 503, 504)
    return _PoliteRetry(
        total=3,
        connect=0,
        read=1,
        other=0,
        backoff_factor=pause_s,
        status_forcelist=statuses,
        allowed_methods=None,
    )


def open_session(pause_s: float = 1) -> requests.Session:
    """A session that names mapupdate and retries."""
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retries(pause_s)))
    return session


def host_of(url: str) -> str:
    """The part of an address that is safe to show. The rest may hold a key."""
    return urlsplit(url).hostname or "no host"


def _cause(error: BaseException) -> str:
    link: BaseException | None = error
    while link is not None:  # pystac-client wraps the error of requests in its own
        if isinstance(link, requests.exceptions.RetryError):
            return "is busy or failing, and stayed so through the retries. Try again in a few minutes."
        if isinstance(link, requests.ConnectionError | requests.Timeout):
            return "cannot be reached. Check the network connection and the address."
        if isinstance(link, requests.HTTPError) and link.response is not None:
            return f"answered with HTTP {link.response.status_code}. Check the address, or try again later."
        link = link.__context__
    return "gave an answer that cannot be used. Check the address, or try again later."


@contextmanager
def talking_to(service: str, url: str, *also: type[Exception]) -> Iterator[None]:
    """Turn failed requests and malformed answers into a ServiceError."""
    faults: tuple[type[Exception], ...] = (requests.RequestException, LookupError, TypeError, *also)
    try:
        yield
    except faults as error:
        raise ServiceError(f"{service} at {host_of(url)} {_cause(error)}") from error


def save_response(response: requests.Response, path: Path, report: Callable[[int, int], None]) -> None:
    """Stream a body into a file, reporting the kilobytes done and expected."""
    response.raise_for_status()
    expected_kb = int(response.headers.get("Content-Length", 0)) // 1024
    with path.open("wb") as file:
        for chunk in response.iter_content(2**18):
            file.write(chunk)
            report(file.tell() // 1024, max(expected_kb, file.tell() // 1024))


def cache_path(key: tuple[object, ...], suffix: str) -> Path:
    """Where a download is kept."""
    return cache_dir() / "downloads" / "v1" / (digest(*key) + suffix)


def cached_download(key: tuple[object, ...], suffix: str, download: Callable[[Path], None]) -> Path:
    """The cached file for a key. `download` writes it if it is absent or no longer has its checksum."""
    path = cache_path(key, suffix)
    checksum = path.with_suffix(".sha256")
    if not (path.exists() and checksum.exists() and checksum.read_bytes() == content_hash(path).encode()):
        with atomic_path(checksum) as checksum_scratch, atomic_path(path) as scratch:
            download(scratch)
            checksum_scratch.write_text(content_hash(scratch))
    return path
