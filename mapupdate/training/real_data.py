"""The real data sets, read from a folder laid out as docs/training.md describes."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray

from mapupdate.errors import InputError
from mapupdate.extraction.skeleton import thin_mask
from mapupdate.geo.drawing import apply_affine
from mapupdate.geo.grid import GSD_M
from mapupdate.geo.lines import as_lines
from mapupdate.training.labels import LabelledImage, building_layer_of_mask, road_layer, speed_layer

_MASSACHUSETTS_GSD_M = 1.0
_SANTA_MONICA_ROAD_TYPES = ["STREET", "FREEWAY", "RAMP"]


def _files(folder: Path, pattern: str) -> list[Path]:
    files = sorted(folder.glob(pattern))
    if not files:
        raise InputError(f"{folder}: holds no {pattern}. Lay the data out as docs/training.md describes.")
    return files


def _read(path: Path, flags: int) -> NDArray:
    pixels = cv2.imread(str(path), flags)
    if pixels is None:
        raise InputError(f"{path}: missing, or not an image. Restore the file.")
    return pixels


def _image_and_mask(path: Path) -> tuple[NDArray, NDArray]:
    mask_path = path.parent.parent / "masks" / f"{path.stem}.png"
    return _read(path, cv2.IMREAD_COLOR_RGB), _read(mask_path, cv2.IMREAD_GRAYSCALE)


def massachusetts_roads(data: Path) -> list[LabelledImage]:
    """The training tiles, less those that the buildings set scores on."""
    scored = tuple(path.stem for path in (data / "massachusetts-buildings/val/images").glob("*.jpg"))
    images = []
    for path in _files(data / "massachusetts-roads/train/images", "*.jpg"):
        if not path.stem.startswith(scored):
            rgb, mask = _image_and_mask(path)
            images.append(
                LabelledImage.of(rgb, _MASSACHUSETTS_GSD_M, road=mask, lines=thin_mask(mask == 255))
            )
    return images


def massachusetts_buildings(data: Path) -> list[LabelledImage]:
    """The training tiles with footprints."""
    pairs = map(_image_and_mask, _files(data / "massachusetts-buildings/train/images", "*.jpg"))
    return [
        LabelledImage.of(
            rgb, _MASSACHUSETTS_GSD_M, building=building_layer_of_mask(mask, _MASSACHUSETTS_GSD_M)
        )
        for rgb, mask in pairs
    ]


@dataclass
class NaipSite:
    """One place in two or three years, oldest first, at the working resolution."""

    city: str
    paths: list[Path]
    years: list[NDArray]
    transform: Affine
    crs: rasterio.CRS


def naip_sites(data: Path, *, held_out: bool = False) -> list[NaipSite]:
    """The NAIP sites to train on, or those held out: the ones whose number divides by 8."""
    paths_by_site = defaultdict(list)
    for path in _files(data / "naip-california", "*.tif"):
        city, _, number = path.stem.rsplit("_", 2)
        if (int(number) % 8 == 0) == held_out:
            paths_by_site[city, int(number)].append(path)
    sites = []
    for (city, _), paths in sorted(paths_by_site.items()):
        years = []
        for path in paths:
            with rasterio.open(path) as dataset:
                size_px = round(dataset.width * dataset.res[0] / GSD_M)
                rgb = np.moveaxis(dataset.read((1, 2, 3)), 0, -1)
                years.append(cv2.resize(rgb, (size_px, size_px), interpolation=cv2.INTER_AREA))
                transform, crs = dataset.transform @ Affine.scale(dataset.width / size_px), dataset.crs
        sites.append(NaipSite(city, paths, years, transform, crs))
    return sites


def santa_monica_streets(data: Path) -> gpd.GeoDataFrame:
    """The city's centre lines, with `SPEED` in mph and `is_road`, which is false for alleys and walkways."""
    streets = gpd.read_file(_files(data / "naip-california", "santa_monica_streets.geojson")[0]).explode()
    return streets.assign(is_road=streets["TYPE"].isin(_SANTA_MONICA_ROAD_TYPES))


def santa_monica(data: Path) -> list[LabelledImage]:
    """Leaf-on chips with real centre lines and speeds. Alleys are neither road nor background."""
    sites = [site for site in naip_sites(data) if site.city == "santa_monica"]
    streets = santa_monica_streets(data).to_crs(sites[0].crs)
    images = []
    for site in sites:
        shape = site.years[0].shape
        in_pixels = apply_affine(streets.geometry.to_numpy(), ~site.transform)
        near = shapely.dwithin(in_pixels, shapely.box(0, 0, shape[1], shape[0]), 20)
        is_road = near & streets["is_road"].to_numpy()
        lines = in_pixels[is_road]
        road = road_layer(shape, lines, GSD_M, unsure=as_lines(in_pixels[near & ~is_road]))
        speed = speed_layer(shape, lines, streets["SPEED"].to_numpy()[is_road], GSD_M)
        images += [LabelledImage.of(rgb, GSD_M, lines=lines, road=road, speed=speed) for rgb in site.years]
    return images
