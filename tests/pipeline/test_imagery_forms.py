"""One real scene, saved as people have it, must give the clean file's precision and recall."""

import numpy as np
import pytest
import rasterio
from affine import Affine

from mapupdate import Scene, detect
from mapupdate.geo.drawing import apply_affine
from mapupdate.scoring.results import score
from tests.rasters import read, warped, write

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def in_crs(crs, resolution=None):
    def save(stem, bands, place):
        bands, place = warped(bands, place, crs, resolution)
        return write(stem.with_suffix(".tif"), bands, **place)

    return save


def with_bands(change, **profile):
    return lambda stem, bands, place: write(stem.with_suffix(".tif"), change(bands), **place, **profile)


def with_world_file(driver, suffix, **profile):
    def save(stem, bands, place):
        with rasterio.Env(GDAL_PAM_ENABLED="NO"):
            path = write(
                stem.with_suffix(suffix),
                bands,
                driver,
                transform=place["transform"],
                worldfile="YES",
                **profile,
            )
        stem.with_suffix(".prj").write_text(place["crs"].to_wkt(version="WKT1_ESRI"))
        return path

    return save


def as_tiles(stem, bands, place):
    stem.mkdir()
    for row in (0, 400, 800):
        for column in (0, 550):
            corner = {"crs": place["crs"], "transform": place["transform"] @ Affine.translation(column, row)}
            write(stem / f"{row}_{column}.tif", bands[:, row : row + 400, column : column + 550], **corner)
    return stem


def shifted_old(stem, bands, place):
    east_m, north_m = (9.6, -7.2) if stem.name == "old" else (0, 0)
    wider = np.pad(bands, ((0, 0), (40, 40), (40, 40)))
    transform = Affine.translation(east_m, north_m) @ place["transform"] @ Affine.translation(-40, -40)
    return write(stem.with_suffix(".tif"), wider, crs=place["crs"], transform=transform)


ALPHA = {"photometric": "RGB", "alpha": "YES"}
FORMS = {
    "cog": lambda stem, bands, place: write(stem.with_suffix(".tif"), bands, "COG", **place),
    "jpeg-2000": lambda stem, bands, place: write(stem.with_suffix(".jp2"), bands, "JP2OpenJPEG", **place),
    "tiles": as_tiles,
    "png-world-file": with_world_file("PNG", ".png"),
    "jpeg-world-file": with_world_file("JPEG", ".jpg", quality=90),
    "16-bit": with_bands(lambda bands: bands.astype(np.uint16) * 7 + 150),
    "float": with_bands(lambda bands: bands.astype(np.float32) / 255),
    "panchromatic": with_bands(lambda bands: bands.mean(axis=0, keepdims=True).astype(np.uint8)),
    "alpha": with_bands(lambda bands: np.concatenate([bands, np.full_like(bands[:1], 255)]), **ALPHA),
    "infrared-as-alpha": with_bands(lambda bands: np.concatenate([bands, bands[1:2] // 2]), **ALPHA),
    "blue-first": with_bands(lambda bands: bands[::-1]),
    "lon-lat": in_crs("EPSG:4326"),
    "web-mercator": in_crs("EPSG:3857"),
    "state-plane-feet": in_crs("EPSG:2277"),
    "unlike-dates": lambda stem, *image: (
        in_crs("EPSG:2277", 3.0) if stem.name == "old" else in_crs("EPSG:3857", 0.4)
    )(stem, *image),
    "12-m-shift": shifted_old,
}


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "levir" / "test_49"


def rates(scene):
    tally = score(detect(scene), scene.truth())
    return tally.precision, tally.recall


@pytest.mark.parametrize("form", FORMS)
def test_a_form_scores_like_the_clean_scene(folder, tmp_path, form):
    old, new = (FORMS[form](tmp_path / date, *read(folder / f"{date}.tif")) for date in ("old", "new"))
    bands = (3, 2, 1) if form == "blue-first" else None
    scene = Scene.from_files(old, new, folder / "roads.geojson", truth=folder / "truth.geojson", bands=bands)
    clean = rates(Scene.open(folder))
    assert min(clean) > 0.85
    assert rates(scene) == pytest.approx(clean, abs=0.03)


def test_plain_pictures_give_the_same_roads_in_local_metres(folder, shared_data):
    placed = detect(Scene.open(folder).without_map())
    local = detect(
        Scene.from_files(
            *(shared_data / f"originals/levir/test_49_{d}.png" for d in ("old", "new")), gsd_m=0.5
        )
    )
    assert local.for_files(local.candidates).crs is None
    to_place = Affine.translation(placed.scene.grid.west, placed.scene.grid.north)
    local.candidates.geometry = apply_affine(local.candidates.geometry.to_numpy(), to_place)
    first, second = (score(result, placed.scene.truth()) for result in (placed, local))
    assert (second.precision, second.recall) == pytest.approx((first.precision, first.recall), abs=0.03)
