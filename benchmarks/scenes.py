"""Scenes of any size for timing, pieced together from small ones."""

import math
import shutil
from itertools import cycle, product
from pathlib import Path

import geopandas as gpd
import pandas as pd
import rasterio
from affine import Affine
from rasterio.windows import Window

from mapupdate.sources.town import generate_town, write_scene

CRS = "EPSG:32614"
_CORNER = Affine(0.5, 0, 480_000, 0, -0.5, 3_400_000)
_PIECE_PX = 1024
_LARGEST_FILE_PIECES = 20
_TOWN_SEEDS = range(500, 509)
_PROFILE = {
    "driver": "GTiff",
    "count": 3,
    "dtype": "uint8",
    "tiled": True,
    "compress": "JPEG",
    "photometric": "YCBCR",
}


def generated_sources(folder: Path) -> list[Path]:
    """Towns from seeds that neither training nor tuning has used."""
    towns = [folder / f"town-{seed}" for seed in _TOWN_SEEDS]
    for seed, town in zip(_TOWN_SEEDS, towns, strict=True):
        if not (town / "roads.geojson").exists():
            write_scene(generate_town(seed, 1024), town)
    return towns


def _write_block(sources: list[Path], pieces: int, folder: Path) -> gpd.GeoDataFrame:
    """One file a date, tiled with 0.5 m scenes, and their maps."""
    size_px, roads = pieces * _PIECE_PX, []
    for date in ("old", "new"):
        with rasterio.open(sources[0] / "new.tif") as first:
            starts = range(0, size_px, first.width)
        with rasterio.open(
            folder / f"{date}.tif", "w", width=size_px, height=size_px, crs=CRS, transform=_CORNER, **_PROFILE
        ) as out:
            for (row, column), source in zip(product(starts, starts), cycle(sources)):
                with rasterio.open(source / f"{date}.tif") as piece:
                    pixels = piece.read()[:, : size_px - row, : size_px - column]
                    out.write(pixels, window=Window(column, row, *pixels.shape[:0:-1]))
                    if date == "new":
                        lines = gpd.read_file(source / "roads.geojson").to_crs(piece.crs)
                        x, y = _CORNER @ (column, row)
                        lines.geometry = lines.translate(x - piece.bounds.left, y - piece.bounds.top)
                        roads.append(lines.set_crs(CRS, allow_override=True))
    return pd.concat(roads)


def build_scene(sources: list[Path], area_km2: float, folder: Path) -> Path:
    """A square scene of about the area: one GeoTIFF a date up to 105 km², a folder of them beyond."""
    if (folder / "roads.geojson").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    pieces = max(1, round(math.sqrt(area_km2) / 0.512))
    blocks = math.ceil(pieces / _LARGEST_FILE_PIECES)
    pieces = math.ceil(pieces / blocks)
    roads = _write_block(sources, pieces, folder)
    if blocks > 1:
        offsets = [
            Affine.translation(x * pieces * 512, -y * pieces * 512)
            for x, y in product(range(blocks), repeat=2)
        ]
        for date in ("old", "new"):
            (folder / date).mkdir(exist_ok=True)
            for number, offset in enumerate(offsets):
                with rasterio.open(
                    shutil.copy(folder / f"{date}.tif", folder / date / f"{number}.tif"), "r+"
                ) as tile:
                    tile.transform = offset @ _CORNER
            (folder / f"{date}.tif").unlink()
        roads = pd.concat(roads.set_geometry(roads.translate(offset.c, offset.f)) for offset in offsets)
    roads.to_crs(4326).to_file(folder / "roads.geojson", coordinate_precision=7)
    return folder
