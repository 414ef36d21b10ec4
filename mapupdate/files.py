"""Where mapupdate keeps files, and how it writes them whole or not at all."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import platformdirs

from mapupdate.errors import InputError

StrPath = str | os.PathLike[str]


def cache_dir() -> Path:
    """The folder for what can be computed or downloaded again."""
    return Path(os.environ.get("MAPUPDATE_CACHE") or platformdirs.user_cache_dir("mapupdate"))


def data_dir() -> Path:
    """The folder for what users made, such as verdicts."""
    return Path(os.environ.get("MAPUPDATE_DATA") or platformdirs.user_data_dir("mapupdate"))


def bundled(name: str) -> Path:
    """A file or folder that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).exists() else package.parent / name


@contextmanager
def _explaining_failure(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise InputError(
            f"{target}: cannot be written ({error.strerror}). Free some space or choose another folder."
        ) from error


@contextmanager
def atomic_path(target: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the target's name, which replaces the target if the block succeeds."""
    target = Path(target)
    with (
        _explaining_failure(target),
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch,
    ):
        path = Path(scratch) / target.name
        yield path
        path.replace(target)


def write_atomically(target: Path, content: bytes) -> None:
    """Write bytes so that no reader sees a part of them. Quicker than `atomic_path`, as it makes no folder."""
    scratch = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    with _explaining_failure(target):
        try:
            scratch.write_bytes(content)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Refuse an output folder before a long job, not after it."""
    nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"{folder}: cannot be written, as {nearest} is a file or read-only. Choose another folder."
        )


def content_hash(path: Path) -> str:
    """The SHA-256 of a file, read once for as long as the file stays as it is."""
    status = path.stat()
    return _hash_of_version(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


@lru_cache(maxsize=65536)
def _hash_of_version(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A short name for values whose `repr` says all about them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
