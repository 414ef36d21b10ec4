import geopandas as gpd
import numpy as np
import osmnx
import pytest
import shapely
from shapely.ops import substring

from mapupdate import RoadNetwork, apls, extract
from mapupdate.extraction.gaps import close_gaps
from mapupdate.extraction.network import thin_by_tiles
from mapupdate.extraction.skeleton import skeleton_segments, thin_mask
from mapupdate.geo.drawing import draw_lines
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import as_lines, end_nodes, merge_segments, network_labels
from mapupdate.geo.speed_table import MPS_PER_MPH
from mapupdate.sources.town import generate_town


@pytest.fixture(scope="module")
def network(town):
    return extract(town.new)


def test_a_loop_survives_thinning():
    lollipop = [shapely.Point(100, 60).buffer(30).exterior, shapely.LineString([(100, 90), (100, 180)])]
    lines = thin_mask(draw_lines(np.zeros((200, 200), np.uint8), lollipop, width_px=7) > 0)
    assert sorted(shapely.is_closed(lines)) == [False, True]
    assert shapely.length(lines).sum() == pytest.approx(shapely.length(lollipop).sum(), rel=0.03)


def test_thinning_in_tiles_equals_thinning_at_once():
    roads = shapely.linestrings(np.random.default_rng(0).uniform(0, 1500, (12, 2, 2)))
    mask = draw_lines(np.zeros((1500, 1500), np.uint8), roads, width_px=7) > 0
    tiled = thin_by_tiles(lambda x, y, w, h: mask[y : y + h, x : x + w], Grid("EPSG:32614", 0, 0, 1500, 1500))
    assert shapely.multilinestrings(tiled).equals(
        shapely.multilinestrings(merge_segments(skeleton_segments(mask)))
    )


def test_a_dead_end_joins_the_side_of_a_road(town_detector):
    lines = as_lines([shapely.LineString([(0, 50), (200, 50)]), shapely.LineString([(100, 150), (100, 56)])])
    closed = close_gaps(lines, town_detector.evidence.new)
    assert len(set(network_labels(closed))) == 1
    assert end_nodes(closed)[2].max() == 3


def test_a_long_gap_is_bridged_only_where_a_road_shows(town, town_detector):
    def groups_after_closing(line):
        middle = line.length / 2
        halves = as_lines([substring(line, 0, middle - 20), substring(line, middle + 20, line.length)])
        return len(set(network_labels(close_gaps(halves, town_detector.evidence.new))))

    truth = town.truth()
    road = town.grid.to_pixels(town.ways.geometry.to_numpy())[town.ways["speed_mph"].argmax()]
    bulldozed = town.grid.to_pixels(truth.geometry[truth["kind"] == "removed_road"].to_numpy())[0]
    assert (groups_after_closing(road), groups_after_closing(bulldozed)) == (1, 2)


def test_the_towns_network_is_recovered_with_its_travel_times(network):
    true = generate_town(0).roads("new")
    by_length, by_time = (apls(true, network.edges, weight).score for weight in ("length", "time"))
    assert by_length > 0.7
    assert by_time > by_length - 0.06


def test_osmnx_routes_over_the_saved_graph(network, tmp_path):
    network.save(tmp_path / "roads.graphml")
    graph = osmnx.truncate.largest_component(osmnx.load_graphml(tmp_path / "roads.graphml"))
    first, *_, last = graph.nodes
    edges = osmnx.routing.route_to_gdf(
        graph, osmnx.shortest_path(graph, first, last, weight="travel_time"), weight="travel_time"
    )
    ours = network.route(*((graph.nodes[node]["x"], graph.nodes[node]["y"]) for node in (first, last)))
    assert ours.travel_time_s == pytest.approx(edges["travel_time"].sum())


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_saved_edges_keep_their_junctions_and_measures(network, tmp_path, suffix):
    network.save(tmp_path / f"roads{suffix}")
    saved = gpd.read_file(tmp_path / f"roads{suffix}")
    assert saved.crs == "EPSG:4326"
    assert len(end_nodes(saved.geometry.to_numpy())[0]) == len(
        end_nodes(network.edges.geometry.to_numpy())[0]
    )
    assert list(saved["travel_time_s"]) == pytest.approx(
        list(saved["length_m"] / saved["speed_mph"] / MPS_PER_MPH)
    )


def test_the_fastest_route_is_not_always_the_shortest():
    lines = [[(0, 0), (1000, 0)], [(0, 0), (0, 100), (1000, 100), (1000, 0)], [(0, 900), (50, 900)]]
    roads = gpd.GeoDataFrame(
        {"speed_mph": [20, 60, 20]}, geometry=list(map(shapely.LineString, lines)), crs=32614
    )
    network = RoadNetwork.from_roads(roads)
    route = network.route((10, -5), (990, -5))
    assert route.length_m == pytest.approx(1220)
    assert route.travel_time_s == pytest.approx((20 / 20 + 1200 / 60) / MPS_PER_MPH)
    assert network.route((400, 0), (300, 0)).geometry.coords[:] == [(400, 0), (300, 0)]
    assert network.route((0, 0), (20, 900)) is None
