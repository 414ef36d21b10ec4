import numpy as np
import pytest
import rasterio

from mapupdate.errors import InputError
from mapupdate.sources.looks import LOOKS
from mapupdate.sources.mvoi import MVOI_BANDS, find_chips

TILES = ["733601_3725139", "743501_3721539"]
SAME_FOLDER_ANGLE = [look for look in LOOKS if look.folder_angle_deg == 53]
BLUE, GREEN, RED, INFRARED = 300, 500, 700, 2000


def first_layout(look, tile, product="Pan-Sharpen"):
    collect = f"Atlanta_nadir{look.folder_angle_deg}_catid_{look.catalog_id}"
    return f"SpaceNet-Off-Nadir_Train/{collect}/{product}/{product}_{collect}_{tile}.tif"


def later_layout(look, tile, product="PS-RGBNIR"):
    collect = f"nadir{look.folder_angle_deg}_catid_{look.catalog_id}"
    return f"{collect}/{product}/SN4_buildings_train_AOI_6_Atlanta_{collect}_{product}_{tile}.tif"


def write_chip(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": "EPSG:32616", "transform": rasterio.Affine(0.5, 0, 733601, 0, -0.5, 3725139)}
    with rasterio.open(path, "w", width=4, height=4, count=4, dtype="uint16", **place) as chip:
        chip.write(np.tile(np.array([BLUE, GREEN, RED, INFRARED], np.uint16)[:, None, None], (4, 4)))
    return path


@pytest.mark.parametrize("layout", [first_layout, later_layout])
def test_chips_are_keyed_by_catalogue_id_and_share_their_tiles_labels(tmp_path, layout):
    written = [
        (look, tile, write_chip(tmp_path / layout(look, tile)))
        for look in SAME_FOLDER_ANGLE
        for tile in TILES
    ]
    for product in ("PAN", "MS"):
        write_chip(tmp_path / layout(LOOKS[0], TILES[0], product))
    labels = tmp_path / "geojson"
    labels.mkdir()
    for name in (f"roads_{TILES[0]}_speed", f"roads_{TILES[0]}", f"buildings_{TILES[1]}"):
        (labels / f"spacenet-{name}.geojson").write_text('{"type": "FeatureCollection", "features": []}')

    chips = find_chips(tmp_path)

    assert [(chip.look, chip.tile, chip.image_path) for chip in chips] == written
    assert [chip.roads_path for chip in chips] == [
        labels / f"spacenet-roads_{TILES[0]}_speed.geojson",
        None,
    ] * 2
    with rasterio.open(chips[0].image_path) as image:
        assert image.read(MVOI_BANDS)[:, 0, 0].tolist() == [RED, GREEN, BLUE]


def test_copies_and_side_files_are_not_chips(tmp_path):
    path = write_chip(tmp_path / first_layout(LOOKS[0], TILES[0]))
    write_chip(tmp_path / later_layout(LOOKS[0], TILES[0]))
    other = tmp_path / first_layout(LOOKS[0], TILES[1])
    path.with_name(f"._{other.name}").touch()
    path.with_name(f"{other.name}.aux.xml").touch()
    assert [chip.image_path for chip in find_chips(tmp_path)] == [path]


def test_collects_may_be_linked_from_elsewhere(tmp_path):
    write_chip(tmp_path / "disk" / later_layout(LOOKS[3], TILES[0]))
    folder = tmp_path / "mvoi"
    folder.mkdir()
    (folder / "collect").symlink_to(tmp_path / "disk")
    (folder / "loop").symlink_to(folder)
    assert [chip.look for chip in find_chips(folder)] == [LOOKS[3]]


def test_bad_folders_are_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="absent: is not a folder"):
        find_chips(tmp_path / "absent")
    write_chip(tmp_path / first_layout(LOOKS[0], TILES[0], "PAN"))
    with pytest.raises(InputError, match="no pan-sharpened MVOI chips"):
        find_chips(tmp_path)
    write_chip(tmp_path / first_layout(LOOKS[0], TILES[0]).replace(LOOKS[0].catalog_id, "A" * 16))
    with pytest.raises(InputError, match="not one of MVOI's 27 collects"):
        find_chips(tmp_path)
