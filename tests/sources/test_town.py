import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import geometry_mask
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from mapupdate.errors import InputError
from mapupdate.files import bundled
from mapupdate.sources.looks import LOOKS, simulate_optics
from mapupdate.sources.town import generate_town, write_scene

CLASSES = {"motorway", "primary", "secondary", "tertiary", "residential", "unclassified"}
SOUTH_32, NORTH_34 = LOOKS[14:16]


@pytest.fixture(scope="module", params=[(1, 512), (2, 640), (3, 768)], ids=str)
def town(request):
    return generate_town(*request.param)


def network(roads):
    return nx.Graph((line.coords[0], line.coords[-1]) for line in roads.geometry)


def mask(town, geometries, gsd_m=0.5):
    size_px = round(town.size_m / gsd_m)
    return geometry_mask(geometries, (size_px, size_px), town.transform(gsd_m), invert=True)


def grey(rgb):
    return rgb.mean(axis=2)


@pytest.mark.parametrize("date", ["old", "new"])
def test_roads_are_one_network_of_every_class_that_meets_only_at_junctions(town, date):
    roads = town.roads(date)
    assert nx.is_connected(network(roads))
    assert shapely.MultiLineString(list(roads.geometry)).is_simple
    assert set(roads.highway) == CLASSES
    assert roads.speed_mph.between(15, 65).all()
    assert roads.within(shapely.box(*town.bounds).buffer(0.01)).all()


def test_buildings_stand_apart_and_off_the_roads(town):
    buildings = town.buildings("new")
    assert buildings.is_valid.all()
    assert buildings.height_m.between(4, 20).all()
    assert len(buildings.sjoin(buildings, predicate="dwithin", distance=1)) == len(buildings)
    assert buildings.distance(town.roads("new").union_all()).min() > 5


def test_truth_is_the_difference_between_the_dates(town):
    truth = dict(iter(town.truth().groupby("kind")))
    old, new = (town.roads(date).union_all() for date in ("old", "new"))
    assert truth["new_road"].union_all().equals(new - old)
    assert truth["removed_road"].union_all().equals(old - new)
    added = set(town.buildings("new").geometry) - set(town.buildings("old").geometry)
    assert set(truth["new_building"].geometry) == added


def test_traps_are_beside_the_map_and_not_in_it(town):
    assert set(town.traps.name) == {"runway", "field track", "walkway"}
    assert town.traps.distance(town.roads("old").union_all()).max() < 15
    assert not town.traps.intersects(town.roads("new").union_all()).any()


def test_the_walkway_is_in_shadow_on_the_old_date_only(town):
    walkway = mask(town, town.traps.query("name == 'walkway'").buffer(-0.5))
    old, new = (np.median(grey(town.render(date))[walkway]) for date in ("old", "new"))
    assert old < 110 < 160 < new


def test_the_images_change_where_the_truth_says(town):
    old, new = (town.render(date).astype(float) for date in ("old", "new"))
    change = np.abs(new / new.mean() - old / old.mean()).mean(axis=2)
    kept = town.roads("old").union_all() & town.roads("new").union_all()
    built = town.truth().query("kind == 'new_road'").buffer(2)
    assert np.median(change[mask(town, built)]) > 1.5 * np.median(change[mask(town, [kept.buffer(2)])])


@pytest.mark.parametrize("gsd_m", [0.3, 0.7, 1.0])
def test_every_resolution_shows_the_same_ground(town, gsd_m):
    image = grey(town.render("new", gsd_m=gsd_m))
    assert image.shape[0] == image.shape[1] == pytest.approx(town.size_m / gsd_m + 0.5, abs=0.5)
    centres = (np.mgrid[-200:0, -200:0] + len(image) - 0.5) * gsd_m / 0.5 - 0.5
    expected = ndimage.map_coordinates(grey(town.render("new")), centres, order=1, mode="nearest")
    shift, *_ = phase_cross_correlation(expected, image[-201:-1, -201:-1], upsample_factor=10)
    assert np.abs(shift).max() <= 0.2


@pytest.mark.parametrize("look", [SOUTH_32, NORTH_34])
def test_roofs_lean_away_from_the_sensor_and_the_ground_stays(town, look):
    upright = grey(simulate_optics(town.render("new"), look, 0.5))
    leaning = grey(town.render("new", look=look))
    runway = mask(town, town.traps.query("name == 'runway'").buffer(-4))
    assert np.median(np.abs(upright - leaning)[runway]) < 1

    tallest = town.buildings("new").nlargest(1, "height_m")
    rows, columns = np.nonzero(mask(town, tallest.buffer(-1)))
    reach_px = tallest.height_m.item() * np.tan(np.radians(look.incidence_deg)) / 0.5
    azimuth = np.radians(look.azimuth_deg)
    moved = [rows - reach_px * np.cos(azimuth), columns + reach_px * np.sin(azimuth)]
    seen = ndimage.map_coordinates(leaning, moved, order=1, cval=np.nan)
    assert np.ma.corrcoef(upright[rows, columns], np.ma.masked_invalid(seen))[0, 1] > 0.7


def test_a_look_toward_the_sun_shows_more_shadow(town):
    def light_gained(look):
        return (
            grey(town.render("new", look=look)) - grey(simulate_optics(town.render("new"), look, 0.5))
        ).mean()

    assert light_gained(SOUTH_32) < min(light_gained(NORTH_34), 0) - 0.5


def test_a_seed_gives_the_same_town_whatever_was_rendered_before():
    first, second = generate_town(5, 512), generate_town(5, 512)
    first.render("old")
    first.render("new", look=NORTH_34)
    assert np.array_equal(first.render("new"), second.render("new"))
    assert first.truth().equals(second.truth())
    assert not np.array_equal(first.render("new"), generate_town(6, 512).render("new"))


def test_a_written_scene_is_labelled_generated_and_keeps_its_junctions(tmp_path):
    town = generate_town(1, 512)
    write_scene(town, tmp_path)
    with rasterio.open(tmp_path / "old.tif") as image:
        assert (image.crs, image.bounds, image.tags()["GENERATED"]) == (town.crs, town.bounds, "yes")
        assert np.abs(image.read().transpose(1, 2, 0) - town.render("old").astype(int)).mean() < 4
    roads = gpd.read_file(tmp_path / "roads.geojson")
    assert roads.crs == "EPSG:4326"
    assert nx.is_connected(network(roads))


def test_the_embedded_sample_is_seed_zero():
    town, folder = generate_town(0), bundled("sample_data") / "town"
    for name, frame in {"roads": town.roads("old"), "truth": town.truth(), "traps": town.traps}.items():
        stored = gpd.read_file(folder / f"{name}.geojson").to_crs(town.crs)
        assert stored.hausdorff_distance(frame.geometry).max() < 0.05
    with rasterio.open(folder / "new.tif") as image:
        assert np.abs(grey(image.read().transpose(1, 2, 0)) - grey(town.render("new"))).mean() < 3
    assert sum(path.stat().st_size for path in folder.iterdir()) < 5e6


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="512 to"):
        generate_town(1, 100)
    with pytest.raises(InputError, match="negative"):
        generate_town(-1)
    with pytest.raises(InputError, match="no date 'today'"):
        generate_town(1, 512).render("today")
