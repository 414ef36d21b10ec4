"""Where mapupdate keeps files, and how it writes them whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
def atomic_path(target: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the target's name, which replaces the target if the block succeeds."""
    target = Path(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            path = Path(scratch) / target.name
            yield path
            path.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise InputError(
            f"{target}: cannot be written ({error.strerror}). Free some space or choose another folder."
        ) from error
