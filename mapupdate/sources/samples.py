"""Scenes to try: the embedded generated town, and real pairs that are downloaded from their publishers."""

import json
import os
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from pyproj import CRS

from mapupdate.errors import InputError, MapUpdateError, ServiceError
from mapupdate.files import atomic_path, bundled, cache_dir
from mapupdate.geo.scene import Scene
from mapupdate.progress import Progress, silent
from mapupdate.sources.attribution import write_attribution

MIRROR_VARIABLE = "MAPUPDATE_SAMPLES_MIRROR"
_LEVIR_CRS, _LEVIR_NORTH_M, _LEVIR_GSD_M = 32614, 3_350_000, 0.5


@dataclass(frozen=True)
class Sample:
    """Show `terms` before calling `open` on a sample that is not downloaded."""

    name: str
    title: str
    description: str
    terms: str
    credit: str
    is_generated: bool = False
    originals: tuple[str, ...] = ()
    """The old and the new image, by their names in the registry. An embedded sample has none."""
    nominal_west_m: float | None = None
    """Where images that were published with no georeference are placed, to fit our street labels."""

    @property
    def is_real_place(self) -> bool:
        """Whether the coordinates are where the imagery was taken. If not, never show it on a basemap."""
        return not self.is_generated and self.nominal_west_m is None

    @property
    def folder(self) -> Path:
        """The scene folder, whole once `open` has returned."""
        return (cache_dir() / "samples" if self.originals else bundled("sample_data")) / self.name

    @property
    def _images(self) -> dict[Path, str]:
        return {
            self.folder / (date + PurePosixPath(original).suffix): original
            for date, original in zip(("old", "new"), self.originals, strict=False)
        }

    @property
    def is_downloaded(self) -> bool:
        """Whether its images are on this computer."""
        return all(path.exists() for path in self._images)

    def open(self, progress: Progress = silent) -> Scene:
        """The scene. Images that are absent or damaged are downloaded."""
        if self.originals:
            for path, original in self._images.items():
                _retrieve(original, path, progress)
            self._add_own_files()
        return Scene.open(self.folder)

    def _add_own_files(self) -> None:
        labels = (bundled("sample_data") / self.name).glob("*.geojson")
        contents = {self.folder / path.name: path.read_bytes() for path in labels}
        if self.nominal_west_m is not None:
            centre = self.nominal_west_m + _LEVIR_GSD_M / 2, _LEVIR_NORTH_M - _LEVIR_GSD_M / 2
            world_file = "".join(f"{value}\n" for value in (_LEVIR_GSD_M, 0, 0, -_LEVIR_GSD_M, *centre))
            for image in self._images:
                contents[image.with_suffix(".pgw")] = world_file.encode()
                contents[image.with_suffix(".prj")] = CRS(_LEVIR_CRS).to_wkt("WKT1_GDAL").encode()
        for path, content in contents.items():
            if not path.exists() or path.read_bytes() != content:
                with atomic_path(path) as scratch:
                    scratch.write_bytes(content)
        nominal = [] if self.is_real_place else ["The coordinates are nominal, not the true place."]
        write_attribution(self.folder, [self.credit, self.terms, *nominal])


def _retrieve(original: str, path: Path, progress: Progress) -> None:
    import pooch

    from mapupdate.sources.web import TIMEOUT_S, open_session, save_response, talking_to

    entry = json.loads((bundled("sample_data") / "registry.json").read_bytes())[original]
    mirror = os.environ.get(MIRROR_VARIABLE)

    def download(url: str, scratch: str, _pooch: object) -> None:
        if not mirror:
            with talking_to("The sample's publisher", url), open_session() as session:
                response = session.get(url, stream=True, timeout=TIMEOUT_S)
                save_response(
                    response, Path(scratch), partial(progress, f"Downloading {original}", remark="kB")
                )
        elif (copy := Path(mirror) / original).is_file():
            shutil.copyfile(copy, scratch)
        else:
            raise InputError(f"{copy}: no such file. Point {MIRROR_VARIABLE} at a whole mirror, or unset it.")

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(entry["url"], entry["sha256"], path.name, path.parent, downloader=download)
    except MapUpdateError:
        raise
    except ValueError as error:
        raise ServiceError(
            f"{original} from {mirror or entry['url']} has the wrong checksum, so it was not kept. "
            "Try again, or use another mirror."
        ) from error
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Free some space or set MAPUPDATE_CACHE."
        ) from error


def _levir(number: int, west_m: float, title: str, description: str) -> Sample:
    return Sample(
        f"levir-{number}",
        title,
        f"{description} 512 m at 0.5 m, at a nominal position. Its map and true streets are model-labelled.",
        "Academic use only, not commercial. Google Earth's terms of use apply to the images.",
        "Imagery: LEVIR-CD (H. Chen and Z. Shi, 2020), from Google Earth.",
        originals=(f"levir/test_{number}_old.png", f"levir/test_{number}_new.png"),
        nominal_west_m=west_m,
    )


SAMPLES = {
    sample.name: sample
    for sample in (
        Sample(
            "town",
            "Generated town",
            "Generated, not photographed: 1.5 km with new streets and houses, a bulldozed road, and traps.",
            "Part of mapupdate, under its licence.",
            "Imagery and map generated by mapupdate.",
            is_generated=True,
        ),
        _levir(49, 600_000, "Texas: streets on open land", "A subdivision is laid out on open land."),
        _levir(
            10, 602_000, "Texas: a suburb in the scrub", "Cul-de-sacs replace scrub beside a water tower."
        ),
        _levir(38, 604_000, "Texas: a dense subdivision", "Streets and close-set houses fill a tract."),
        _levir(6, 608_000, "Texas: no new streets", "A few buildings change and no street does."),
        Sample(
            "claremont",
            "Claremont, California",
            "A building site becomes a street: NAIP of 2016 and 2020. 154 m at 0.6 m, with no map.",
            "CC BY 4.0: free to use and share, with credit.",
            "Imagery: USDA NAIP, from Urban Tree Detection Data (J. Ventura et al., 2024).",
            originals=("naip/claremont_2016_51.tif", "naip/claremont_2020_51.tif"),
        ),
    )
}
