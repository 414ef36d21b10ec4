"""Which weights files to use. Importing this does not import torch."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from mapupdate.errors import InputError
from mapupdate.files import StrPath

FORMAT_VERSION = 1
ROADS_FILE = "roads.safetensors"
MATCHER_FILE = "matcher.safetensors"
SHIPPED_DIR = Path(__file__).parent / "shipped"


def read_metadata(path: Path) -> dict[str, str]:
    """The format version, architecture and training recipe in a weights file's header."""
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{path}: not a readable safetensors file. Make one with `mapupdate train`."
        ) from error
    if "architecture" not in metadata or metadata.get("format_version") != str(FORMAT_VERSION):
        raise InputError(
            f"{path}: not mapupdate weights of format {FORMAT_VERSION}. "
            "Upgrade mapupdate, or make new ones with `mapupdate train`."
        )
    return metadata


@dataclass(frozen=True)
class Weights:
    """The files of the road network and of the matching classifier."""

    roads: Path = SHIPPED_DIR / ROADS_FILE
    matcher: Path = SHIPPED_DIR / MATCHER_FILE

    @classmethod
    def open(cls, folder: "StrPath | Weights | None" = None) -> "Weights":
        """The weights in a folder. The shipped file stands in for one that the folder lacks."""
        if isinstance(folder, Weights):
            return folder
        if folder is None:
            return cls()
        files = {"roads": Path(folder, ROADS_FILE), "matcher": Path(folder, MATCHER_FILE)}
        found = {role: path.resolve() for role, path in files.items() if path.is_file()}
        if not found:
            raise InputError(
                f"{folder}: holds neither {ROADS_FILE} nor {MATCHER_FILE}. "
                "Name a folder that `mapupdate train` wrote."
            )
        for path in found.values():
            read_metadata(path)
        return cls(**found)
