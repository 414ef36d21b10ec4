from dataclasses import replace

import numpy as np
import pytest

from mapupdate.geo.grid import Grid
from mapupdate.pipeline.alignment import Alignment
from mapupdate.plots.palette import INK, KIND_COLOURS, rgb_of
from mapupdate.plots.pictures import result_picture, scene_picture
from mapupdate.plots.rasters import array_painter, confidence_painter, imagery_painter


@pytest.mark.parametrize("gsd_m", [0.25, 1, 4])
def test_a_square_is_painted_at_its_place_at_any_scale(gsd_m):
    rgb = np.zeros((200, 200, 3), np.uint8)
    rgb[80:120, 40:80] = 255
    grid = Grid.covering((1013, 1817, 1173, 1977), "EPSG:32615", gsd_m)
    weights = array_painter(rgb, Grid("EPSG:32615", 1000, 2000, 200, 200))(grid)[..., 0]
    row, column = (np.average(axis + 0.5, weights=weights) for axis in np.indices(weights.shape))
    assert grid.transform @ (column, row) == pytest.approx((1060, 1900), abs=0.1 * gsd_m)


def test_imagery_and_layers_move_together_into_the_maps_frame(town, town_detector):
    part, shift = town.grid.window(300, 300, 200, 200), (12.0, -7.0)
    moved, alignment = part.shifted(*shift), Alignment(map_shift_m=shift)
    assert np.array_equal(imagery_painter(town, "new", alignment)(moved), town.new.read(part)[0])
    layer = town_detector.evidence.new
    painted = confidence_painter(layer, town.grid.shifted(*shift), INK)(moved)
    assert np.array_equal(painted[..., 3], layer.read("road", 300, 300, 200, 200))


def test_a_box_shows_no_imagery_beyond_itself(town):
    box = replace(town, grid=town.grid.window(100, 100, 50, 50))
    is_imagery = (
        imagery_painter(box, "old", Alignment())(town.grid.window(0, 0, 200, 200)) != rgb_of(INK)
    ).any(2)
    assert is_imagery.sum() == is_imagery[100:150, 100:150].sum() > 2490


def test_new_roads_are_drawn_on_the_new_date_of_a_result_only(town, town_result):
    def counts(picture):
        is_road = (np.asarray(picture)[80:] == rgb_of(KIND_COLOURS["new_road"])).all(axis=2)
        return [half.sum() for half in np.array_split(is_road, 2, axis=1)]

    on_old, on_new = counts(result_picture(town_result))
    assert on_old == 0 and on_new > 300
    assert counts(scene_picture(town)) == [0, 0]


def test_explore_embeds_both_dates_and_no_basemap(town_result):
    pytest.importorskip("leafmap")
    html = town_result.explore().get_root().render()
    assert html.count("data:image/jpeg;base64") == 2
    assert "sideBySide" in html and "L.tileLayer" not in html
