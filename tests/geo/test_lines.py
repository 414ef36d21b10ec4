import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mapupdate.geo import lines
from mapupdate.geo.grid import Grid, metric_crs

points = st.tuples(st.integers(0, 6), st.integers(0, 6)).map(lambda p: (p[0] * 20.0, p[1] * 20.0))
polylines = st.lists(points, min_size=2, max_size=6, unique=True).map(shapely.LineString)
networks = st.lists(polylines, max_size=6).map(lines.as_lines)


@given(networks)
def test_cutting_keeps_each_lines_length_and_the_groups(network):
    stretches, owner = lines.cut_at_shared_vertices(network)
    assert np.bincount(owner, shapely.length(stretches), len(network)) == pytest.approx(
        shapely.length(network)
    )
    assert len(set(lines.network_labels(stretches))) == len(set(lines.network_labels(network)))


@given(networks)
def test_simplifying_keeps_junctions(network):
    simple = lines.simplify_network(shapely.segmentize(network, 3), 0.4)
    assert len(simple) == len(network)
    assert len(set(lines.network_labels(simple))) <= len(set(lines.network_labels(network)))
    assert (shapely.hausdorff_distance(simple, network) <= 0.4 + 1e-9).all()


@given(networks, st.floats(1, 50))
def test_pieces_add_up_to_their_lines(network, longest):
    pieces = lines.pieces_of(network, longest)
    assert np.bincount(pieces.owner, pieces.length, len(network)) == pytest.approx(shapely.length(network))
    assert (pieces.length <= longest + 1e-9).all()


@given(polylines, st.floats(0, 1))
def test_a_joined_line_shares_a_vertex_and_the_road_keeps_its_shape(road, share):
    street = shapely.LineString([road.interpolate(share, normalized=True), (500, 500)])
    (mapped,), (added,) = lines.join_onto(lines.as_lines(road), lines.as_lines(street))
    assert added.coords[0] in mapped.coords
    assert set(road.coords) <= set(mapped.coords)
    assert mapped.length == pytest.approx(road.length)


@given(polylines)
def test_pixels_and_coordinates_round_trip(line):
    grid = Grid("EPSG:32614", 600000.5, 3350000.25, 200, 200)
    (back,) = grid.to_pixels(grid.from_pixels(lines.as_lines(line)))
    assert back.equals_exact(line, 1e-6)


@pytest.mark.parametrize(
    ("crs", "x", "y", "expected"),
    [
        ("EPSG:26914", 600000, 3350000, "EPSG:26914"),
        ("EPSG:4326", -97.9, 30.3, "EPSG:32614"),
        ("EPSG:4326", 151.2, -33.9, "EPSG:32756"),
        ("EPSG:3857", -10898000, 3542000, "EPSG:32614"),
        ("EPSG:2277", 3100000, 10070000, "EPSG:32614"),
    ],
)
def test_only_true_metres_are_kept_as_the_working_crs(crs, x, y, expected):
    assert metric_crs(crs, x, y) == expected
