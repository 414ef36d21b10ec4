import numpy as np
import pytest
import rasterio.shutil
from affine import Affine

from mapupdate import Imagery, InputError, Scene
from tests.rasters import read, warped, write

PLACE = {"crs": "EPSG:32614", "transform": Affine(0.5, 0, 600000, 0, -0.5, 3350000)}


@pytest.fixture
def bands():
    return np.random.default_rng(0).integers(20, 230, (3, 256, 256), dtype=np.uint8)


@pytest.mark.parametrize("crs", ["EPSG:32614", "EPSG:4326", "EPSG:3857", "EPSG:2277"])
def test_a_mark_lands_at_its_place_from_any_crs(tmp_path, crs):
    bands = np.full((3, 256, 256), 50, np.uint8)
    bands[:, 60:80, 160:180] = 200
    grid = Imagery.open(write(tmp_path / "clean.tif", bands, **PLACE)).grid()
    moved, place = warped(bands, PLACE, crs)
    weights = np.maximum(
        Imagery.open(write(tmp_path / "a.tif", moved, **place)).read(grid)[0][..., 0] - 70.0, 0
    )
    rows, columns = np.indices(weights.shape) + 0.5
    assert np.average(columns, weights=weights) == pytest.approx(85, abs=0.15)
    assert np.average(rows, weights=weights) == pytest.approx(35, abs=0.15)


@pytest.mark.parametrize("gsd_m", [0.15, 0.3, 0.5, 0.6, 1.0, 1.5])
def test_a_window_equals_that_part_of_the_whole(tmp_path, gsd_m):
    bands = np.random.default_rng(0).integers(20, 230, (3, 603, 603), dtype=np.uint8)
    place = PLACE | {"transform": Affine(gsd_m, 0, 600000, 0, -gsd_m, 3350000)}
    imagery = Imagery.open(write(tmp_path / "a.tif", bands, **place))
    whole, part = imagery.read(imagery.grid())[0], imagery.read(imagery.grid().window(17, 23, 40, 30))[0]
    assert np.abs(whole[23:53, 17:57].astype(int) - part).max() <= 2


def test_infrared_tagged_as_alpha_hides_nothing(shared_data):
    imagery = Imagery.open(shared_data / "originals/naip/claremont_2016_51.tif")
    assert imagery.files[0].alpha_band is None
    assert imagery.read(imagery.grid())[1].mean() > 0.98


@pytest.mark.parametrize("form", ["alpha", "nodata", "nan", "black", "white"])
def test_missing_data_is_recognised(tmp_path, bands, form):
    options = {}
    if form == "alpha":
        bands, options = (
            np.concatenate([bands, np.full_like(bands[:1], 255)]),
            {"photometric": "RGB", "alpha": "YES"},
        )
        bands[3, :, :128] = 0
    else:
        bands = bands.astype(np.float32) if form == "nan" else bands
        bands[:, :, :128] = {"nodata": 7, "nan": np.nan, "black": 0, "white": 255}[form]
        options = {"nodata": 7} if form == "nodata" else {}
    imagery = Imagery.open(write(tmp_path / "a.tif", bands, **PLACE, **options))
    valid = imagery.read(imagery.grid())[1]
    assert not valid[:, :63].any()
    assert valid[:, 67:].all()


def test_the_key_follows_content_not_name(tmp_path, bands):
    first, second = (Imagery.open(write(tmp_path / name, bands, **PLACE)) for name in ("a.tif", "b.tif"))
    assert first.key == second.key
    assert Imagery.open(write(tmp_path / "b.tif", bands[::-1], **PLACE)).key != first.key


@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.png", "PNG"), ("a.jpg", "JPEG")])
def test_a_file_cut_short_is_named(tmp_path, bands, name, driver):
    path = write(tmp_path / name, bands, driver, **PLACE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: is damaged"):
        imagery = Imagery.open(path)
        imagery.read(imagery.grid())


def test_a_vrt_under_another_name_is_refused(tmp_path, bands):
    rasterio.shutil.copy(write(tmp_path / "own.tif", bands, **PLACE), tmp_path / "a.vrt", driver="VRT")
    assert Imagery.open(tmp_path / "a.vrt").grid().width == 128
    with pytest.raises(InputError, match="not an image"):
        Imagery.open((tmp_path / "a.vrt").rename(tmp_path / "a.tif"))


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({}, "no georeference.*--gsd"),
        ({"transform": PLACE["transform"]}, "no CRS"),
        (PLACE | {"crs": "EPSG:4326"}, "no place on Earth"),
        (PLACE | {"transform": PLACE["transform"] @ Affine.scale(20)}, "too coarse"),
        (PLACE | {"transform": Affine.translation(5000, 0) @ PLACE["transform"]}, "do not overlap"),
    ],
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_bad_placement_names_the_file_and_the_cause(tmp_path, bands, place, cause):
    with pytest.raises(InputError, match=f"old.tif.*{cause}"):
        Scene.from_files(
            write(tmp_path / "old.tif", bands, **place), write(tmp_path / "new.tif", bands, **PLACE)
        )


def test_a_scene_covers_what_both_dates_show(tmp_path, small_town):
    bands, place = read(small_town / "old.tif")
    scene = Scene.from_files(write(tmp_path / "old.tif", bands[:, :600], **place), small_town / "new.tif")
    assert (scene.grid.width, scene.grid.height) == (512, 300)
