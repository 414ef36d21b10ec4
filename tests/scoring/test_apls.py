import json
from dataclasses import asdict

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from mapupdate import InputError, apls
from mapupdate.geo.drawing import apply_affine, draw_lines
from mapupdate.scoring.networks import read_networks
from tests.rasters import write

STREETS = [
    [(x, y), (x + dx, y + dy)] for x in (0, 90, 180) for y in (0, 90, 180) for dx, dy in ((90, 0), (0, 90))
]
networks = st.lists(st.sampled_from(range(len(STREETS))), min_size=1, unique=True)


def frame(numbers, mph=25.0):
    return gpd.GeoDataFrame(
        {"speed_mph": [mph] * len(numbers)}, geometry=[shapely.LineString(STREETS[n]) for n in numbers]
    )


def test_every_reference_case_agrees(shared_data):
    cases = json.loads((shared_data / "apls/expected.json").read_text())
    assert len(cases) == 36
    for name, expected in cases.items():
        truth, proposal = read_networks(
            *(shared_data / "apls" / name / f"{side}.geojson" for side in ("truth", "proposal"))
        )
        for weight in ("length", "time"):
            assert asdict(apls(truth, proposal, weight)) == pytest.approx(expected[weight], abs=1e-6), name


@given(networks, networks)
def test_the_score_is_symmetric_bounded_and_blind_to_order(first, second):
    score = apls(frame(first), frame(second)).score
    assert 0 <= score <= 1 + 1e-9
    assert apls(frame(second[::-1]), frame(first[::-1])).score == pytest.approx(score)


@given(networks)
def test_faster_roads_cost_time_only(numbers):
    assert apls(frame(numbers), frame(numbers, 31.25)).score == pytest.approx(1)
    result = apls(frame(numbers), frame(numbers, 31.25), "time")
    assert (result.truth_onto_proposal, result.proposal_onto_truth) == pytest.approx((0.8, 0.75))


@pytest.mark.parametrize("brightest", [1, 255])
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_mask_can_be_either_side(tmp_path, brightest):
    transform = Affine(0.5, 0, 600000, 0, -0.5, 3350000)
    lines = apply_affine(
        frame(range(len(STREETS))).geometry.to_numpy(), Affine.translation(30, 30) @ Affine.scale(2)
    )
    mask = draw_lines(np.zeros((600, 600), np.uint8), lines, width_px=9, value=brightest)[None]
    gpd.GeoSeries(apply_affine(lines, transform), crs=32614).to_file(tmp_path / "roads.gpkg")
    placed = write(tmp_path / "mask.tif", mask, crs="EPSG:32614", transform=transform)
    plain = write(tmp_path / "mask.png", mask, "PNG")
    assert apls(*read_networks(tmp_path / "roads.gpkg", placed)).score > 0.95
    assert apls(*read_networks(placed, tmp_path / "roads.gpkg")).score > 0.95
    assert apls(*read_networks(plain, plain, gsd_m=0.5)).score == pytest.approx(1)
    with pytest.raises(InputError, match=r"mask\.png: has no georeference"):
        read_networks(tmp_path / "roads.gpkg", plain, gsd_m=0.5)
