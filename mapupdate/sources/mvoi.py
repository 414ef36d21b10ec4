"""Find the chips of a SpaceNet MVOI (SpaceNet 4) folder, in either of its published layouts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from mapupdate.errors import InputError
from mapupdate.files import StrPath
from mapupdate.sources.looks import LOOKS, Look

MVOI_BANDS = (3, 2, 1)  # red, green and blue: the 16-bit chips are stored blue first

_LOOK_BY_ID = {look.catalog_id: look for look in LOOKS}
_TILE = r"(?P<tile>\d+_\d+)"
_COLLECT = r"Atlanta_nadir\d+_catid_(?P<catalog_id>[0-9A-F]{16})"
_CHIP_NAMES = (
    re.compile(rf"Pan-Sharpen_{_COLLECT}_{_TILE}\.tif", re.IGNORECASE),
    re.compile(rf"SN4_\w+_{_COLLECT}_PS-RGBNIR_{_TILE}\.tif", re.IGNORECASE),
)
_ROADS_NAME = re.compile(rf"spacenet-roads_{_TILE}(?P<speed>_speed)?\.geojson", re.IGNORECASE)


@dataclass(frozen=True)
class MvoiChip:
    """One tile from one look. All looks of a tile share its road labels."""

    look: Look
    tile: str
    image_path: Path
    roads_path: Path | None


def find_chips(folder: StrPath) -> list[MvoiChip]:
    """The pan-sharpened chips anywhere under a folder, by off-nadir angle and then by tile.

    A chip that is there in both layouts counts once. Road labels may lie anywhere under the folder.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Give the folder that MVOI was unpacked into.")
    images: dict[tuple[Look, str], Path] = {}
    roads: dict[str, Path] = {}
    for path in _files(folder):
        if chip := next(filter(None, (name.fullmatch(path.name) for name in _CHIP_NAMES)), None):
            images.setdefault((_look(path, chip["catalog_id"]), chip["tile"]), path)
        elif (label := _ROADS_NAME.fullmatch(path.name)) and (label["speed"] or label["tile"] not in roads):
            roads[label["tile"]] = path
    if not images:
        raise InputError(
            f"{folder}: holds no pan-sharpened MVOI chips. Unpack the archives there. Chips are named "
            "Pan-Sharpen_Atlanta_nadir<angle>_catid_<id>_<tile>.tif or SN4_..._PS-RGBNIR_<tile>.tif."
        )
    chips = [MvoiChip(look, tile, path, roads.get(tile)) for (look, tile), path in images.items()]
    return sorted(chips, key=lambda chip: (chip.look.off_nadir_deg, chip.tile))


def _files(folder: Path) -> list[Path]:
    """Every file under a folder, through links too: a data set this large is often spread over disks."""
    files, seen = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            children.clear()
            continue
        seen.add(real)
        files += [Path(parent, name) for name in names]
    return sorted(files)


def _look(path: Path, catalog_id: str) -> Look:
    if look := _LOOK_BY_ID.get(catalog_id.upper()):
        return look
    raise InputError(
        f"{path}: {catalog_id} is not one of MVOI's 27 collects, so its angle is unknown. "
        "Restore the file's name or move it out of the folder."
    )
