import numpy as np
import pytest
import shapely
from rasterio.features import rasterize
from shapely import affinity

from mapupdate.extraction.outlines import set_apart, square_off, wall_angles


def pixels_of(polygon):
    return np.argwhere(rasterize([polygon], (200, 200)))[:, ::-1] + 0.5


def corner_cosines(polygon):
    sides = np.diff(shapely.get_coordinates(polygon), axis=0)
    sides /= np.hypot(*sides.T)[:, None]
    return (sides * np.roll(sides, 1, axis=0)).sum(axis=1)


@pytest.mark.parametrize("degrees", [0, 17, 45, 80])
@pytest.mark.parametrize(
    ("shape", "most_corners"),
    [(shapely.box(90, 90, 112, 104), 4), (shapely.box(60, 60, 120, 120) - shapely.box(90, 90, 130, 130), 10)],
)
def test_an_outline_is_square_and_fits_its_building(shape, most_corners, degrees):
    building = affinity.rotate(shape, degrees)
    outline = square_off(pixels_of(building), np.radians(degrees))
    assert corner_cosines(outline) == pytest.approx(0, abs=1e-6)
    assert len(corner_cosines(outline)) <= most_corners
    assert (outline & building).area > 0.85 * (outline | building).area


def test_wall_angles_come_from_the_image_even_for_round_masks(town):
    houses = town.truth().query("kind == 'new_building'").geometry.to_numpy()
    houses = shapely.oriented_envelope(town.grid.to_pixels(houses))
    disc = pixels_of(shapely.Point(100, 100).buffer(7)) - 100
    found = wall_angles(town.new, town.grid, [disc + house.centroid.coords[0] for house in houses])
    walls = np.array([np.diff(shapely.get_coordinates(house), axis=0)[0] for house in houses])
    errors = np.angle(np.exp(4j * (np.arctan2(walls[:, 1], walls[:, 0]) - found))) / 4
    assert np.median(np.degrees(np.abs(errors))) < 4


@pytest.mark.parametrize("seed", range(5))
def test_outlines_set_apart_are_square_and_never_touch(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 150, (40, 2))
    boxes = shapely.box(*corners.T, *(corners + rng.uniform(6, 20, (40, 2))).T)
    outlines = np.array([affinity.rotate(box, rng.uniform(0, 90)) for box in boxes])
    apart = set_apart(outlines)
    left = apart[~shapely.is_empty(apart)]
    assert len(left) > len(outlines) / 2
    assert shapely.intersects(left, left[:, None]).sum() == len(left)
    assert max(np.abs(corner_cosines(outline)).max() for outline in left) < 1e-6
    alone = shapely.intersects(outlines, outlines[:, None]).sum(axis=1) == 1
    assert shapely.equals(apart[alone], outlines[alone]).all()
