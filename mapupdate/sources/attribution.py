"""The credit that travels with a scene folder, into every report made from it."""

from pathlib import Path

from mapupdate.files import atomic_path

ATTRIBUTION_FILE = "ATTRIBUTION.txt"


def write_attribution(folder: Path, lines: list[str]) -> None:
    """Record who made a folder's imagery and map."""
    with atomic_path(folder / ATTRIBUTION_FILE) as scratch:
        scratch.write_text("\n".join(dict.fromkeys(lines)) + "\n", encoding="utf-8")


def read_attribution(folder: Path) -> list[str]:
    """The lines that `write_attribution` left in a folder, if any."""
    path = folder / ATTRIBUTION_FILE
    return path.read_text(encoding="utf-8", errors="replace").splitlines() if path.is_file() else []
