"""Computed tiles on disk: written whole, checked when read, safe to share between processes."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import zstandard
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as safetensors_numpy

from mapupdate.errors import InputError
from mapupdate.files import cache_dir

FORMAT_VERSION = 1
_DEFAULT_LIMIT_GB = 5.0

Arrays = dict[str, NDArray]


def encode(arrays: Arrays) -> bytes:
    """Arrays as compressed bytes with a checksum."""
    raw = safetensors_numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(raw)


def decode(blob: bytes) -> Arrays:
    """The arrays in what `encode` made."""
    return safetensors_numpy.load(zstandard.decompress(blob))


def tiles_dir() -> Path:
    """The folder that holds a subfolder for each cached layer."""
    return cache_dir() / f"tiles-v{FORMAT_VERSION}"


def load(path: Path) -> Arrays | None:
    """A cached entry, or None if it is absent or damaged."""
    try:
        arrays = decode(path.read_bytes())
    except (OSError, MemoryError, zstandard.ZstdError, SafetensorError):
        return None
    with suppress(OSError):
        os.utime(path)
    return arrays


def trim() -> None:
    """Delete the least recently used entries past `MAPUPDATE_CACHE_GB`.

    Jobs call this when they end, so that one larger than the cache can still be resumed.
    """
    try:
        limit_bytes = float(os.environ.get("MAPUPDATE_CACHE_GB", _DEFAULT_LIMIT_GB)) * 1e9
    except ValueError as error:
        raise InputError("MAPUPDATE_CACHE_GB is not a number. Set it to a size such as 5.") from error
    entries = []
    for path in tiles_dir().glob("*/*.tile"):
        with suppress(FileNotFoundError):  # another process is trimming too
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    for _, size_bytes, path in sorted(entries, reverse=True):
        limit_bytes -= size_bytes
        if limit_bytes < 0:
            path.unlink(missing_ok=True)
