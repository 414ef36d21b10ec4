import gc
import io
import tempfile

import numpy as np
import pytest
import rasterio
from PIL import Image

from mapupdate.errors import InputError
from mapupdate.ui.uploads import uploaded_area


def upload(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


def geotiff(name, side_px=64, **overview_tags):
    with rasterio.MemoryFile() as memory:
        placed = rasterio.Affine(2, 0, 5e5, 0, -2, 3e6)
        with memory.open("GTiff", side_px, side_px, 3, "EPSG:32615", placed, "uint8", sparse_ok=True) as file:
            file.update_tags(ns="OVERVIEWS", **overview_tags)
        return upload(name, memory.read())


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def test_a_png_keeps_its_world_file_and_prj_under_our_names_until_the_area_goes(scratch):
    png = io.BytesIO()
    Image.fromarray(np.full((100, 100, 3), 90, np.uint8)).save(png, "PNG")
    files = [
        upload("../Site.PNG", png.getvalue()),
        upload("site.pgw", b"0.5\n0\n0\n-0.5\n500000.25\n2999999.75\n"),
        upload("SITE.prj", rasterio.CRS.from_epsg(32615).to_wkt().encode()),
    ]
    area = uploaded_area(files, files, None)
    assert area.scene.grid.bounds == (500_000, 2_999_950, 500_050, 3_000_000)
    assert {path.stem for path in scratch.rglob("*.*")} == {"old-0", "new-0"}
    del area
    gc.collect()
    assert not list(scratch.iterdir())


def test_refusals_name_the_visitors_file_and_leave_nothing(scratch, small_town):
    source = f"<SimpleSource><SourceFilename>{small_town / 'old.tif'}</SourceFilename></SimpleSource>"
    vrt = f'<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand>{source}</VRTRasterBand></VRTDataset>'
    refused = {
        "is damaged, cut short or not an image": upload("renamed.tif", vrt.encode()),
        "names another file": geotiff("linked.tif", OVERVIEW_FILE=str(small_town / "old.tif")),
        "cannot be uploaded": upload("image.tif.aux.xml", b""),
        "covers 324 km², over the app's limit": geotiff("huge.tif", 9000),
    }
    for cause, file in refused.items():
        with pytest.raises(InputError, match=f"^{file.name}: {cause}"):
            uploaded_area([file], [file], None)
        assert not list(scratch.iterdir())
