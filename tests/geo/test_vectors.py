import json
import zipfile

import geopandas as gpd
import numpy as np
import osmium
import pandas as pd
import pytest
import shapely
from shapely import LineString

from mapupdate.errors import InputError
from mapupdate.geo.grid import Grid
from mapupdate.geo.osm_file import osm_way
from mapupdate.geo.road_map import RoadMap
from mapupdate.geo.vectors import MAP_SUFFIXES, read_vectors, write_vectors

UTM = "EPSG:32614"
GRID = Grid(UTM, 600_000, 3_350_000, 500, 500)
OSM = """<osm version="0.6">
<way id="10" version="3"><nd ref="1"/><nd ref="2"/><nd ref="99"/><nd ref="3"/><nd ref="-4"/>
  <tag k="highway" v="primary"/><tag k="tiger:cfcc" v="A41"/><tag k="osm_id" v="a tag"/></way>
<way id="11" version="1"><nd ref="1"/><nd ref="2"/><nd ref="3"/><nd ref="1"/><tag k="building" v="yes"/></way>
<way id="12" version="1"><nd ref="1"/><nd ref="3"/></way>
<node id="1" version="2" lon="-97.96" lat="30.275"><tag k="highway" v="stop"/></node>
<node id="2" version="1" lon="-97.959" lat="30.275"/><node id="3" version="5" lon="-97.958" lat="30.276"/>
<node id="-4" lon="-97.957" lat="30.276"/></osm>"""


def line(row, length_m=200):
    return LineString([(600_100, 3_349_900 - 20 * row), (600_100 + length_m, 3_349_900 - 20 * row)])


def lines_with(**columns):
    count = len(next(iter(columns.values())))
    return gpd.GeoDataFrame(columns, geometry=[line(row) for row in range(count)], crs=UTM)


STREETS = lines_with(highway=["residential", "primary", "footway"], name=["Rue d'Été", None, "x"])


def as_shapefile(folder):
    STREETS.to_crs(2277).rename(columns={"highway": "HIGHWAY"}).to_file(folder / "roads.shp")
    for part in list(folder.iterdir()):
        part.rename(folder / (part.name.upper() if part.suffix == ".shp" else "Roads" + part.suffix))
    return folder / "ROADS.SHP"


def as_zip(folder):
    as_shapefile(folder)
    parts = list(folder.iterdir())
    with zipfile.ZipFile(folder / "map.ZIP", "w") as archive:
        for part in parts:
            archive.write(part, f"export/{part.name}")
        archive.writestr("__MACOSX/export/._ROADS.SHP", "resource fork")
    return folder / "map.ZIP"


def as_layers(folder):
    path = folder / "map.gpkg"
    lines_with(name=["Brazos"]).to_crs(3857).to_file(path, layer="Rivers")
    STREETS.iloc[:2].to_file(path, layer="River Oaks Streets")
    STREETS.iloc[2:].drop(columns="highway").to_file(path, layer="SIDEWALKS")
    return path.rename(folder / 'my "map"! 1:2.GPKG')


def as_mixed(folder):
    first, second, third = shapely.force_3d(STREETS.geometry.to_numpy(), 150)
    collection = shapely.GeometryCollection(
        [shapely.Point(600_000, 3_350_000), shapely.MultiLineString([second])]
    )
    geometries = [shapely.MultiLineString([first]), collection, third, None, LineString()]
    frame = gpd.GeoDataFrame(
        {"Highway": [" Residential", "PRIMARY", "footway", "x", "x"]}, geometry=geometries, crs=UTM
    )
    (folder / "map.json").write_text(frame.to_json(), encoding="utf-8-sig")
    return folder / "map.json"


def as_graphml(folder):
    import networkx as nx
    import osmnx as ox

    graph = nx.MultiDiGraph(crs=UTM)
    for row, street in STREETS.iterrows():
        for end, (x, y) in enumerate(street.geometry.coords):
            graph.add_node(2 * row + end, x=x, y=y)
        graph.add_edge(2 * row, 2 * row + 1, osmid=[row, 7], highway=[street.highway, street.highway])
        graph.add_edge(2 * row + 1, 2 * row, osmid=[row, 7], highway=street.highway)
    ox.save_graphml(graph, folder / "map.graphml")
    return folder / "map.graphml"


def as_pbf(folder):
    with osmium.SimpleWriter(folder / "map.osm.pbf") as writer:
        for index, place in enumerate(STREETS.to_crs(4326).get_coordinates().to_numpy()):
            writer.add_node(osmium.osm.mutable.Node(id=index + 1, version=1, location=tuple(place)))
        for row, highway in enumerate(STREETS["highway"]):
            nodes = [2 * row + 1, 2 * row + 2]
            writer.add_way(
                osmium.osm.mutable.Way(id=row + 1, version=1, nodes=nodes, tags={"highway": highway})
            )
    return folder / "map.osm.pbf"


def as_gzip(folder):
    with osmium.SimpleWriter(folder / "map.osm.gz") as writer:
        for item in osmium.FileProcessor(as_pbf(folder)):
            writer.add(item)
    return folder / "map.osm.gz"


FORMS = [as_shapefile, as_zip, as_layers, as_mixed, as_graphml, as_pbf, as_gzip]


@pytest.mark.parametrize("save", FORMS)
def test_every_form_gives_the_same_ways(save, tmp_path):
    road_map = RoadMap.open(save(tmp_path))
    road_map.check_covers(GRID)
    ways = road_map.ways(UTM)
    assert ways["is_road"].tolist() == [True, True, False]
    assert ways["half_width_m"].tolist() == [4, 7, 1.5]
    assert ways["speed_mph"].tolist()[:2] == [25, 45]
    assert not ways.has_z.any()
    assert shapely.hausdorff_distance(ways.geometry.to_numpy(), STREETS.geometry.to_numpy()).max() < 0.02


@pytest.mark.parametrize("save", FORMS)
def test_a_file_cut_short_is_refused_by_name(save, tmp_path):
    path = save(tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short") as caught:
        read_vectors(path)
    assert path.name in str(caught.value)


def test_osm_objects_survive_reading_and_other_formats(tmp_path):
    (tmp_path / "map.OSM").write_text(OSM)
    features = read_vectors(tmp_path / "map.OSM")
    assert features.geom_type.tolist() == ["MultiLineString", "Polygon"]  # no line is drawn over the gap
    for frame in (
        features,
        *(read_vectors(write_vectors(features, tmp_path / n)) for n in ("a.gpkg", "a.geojson")),
    ):
        way = osm_way(frame.iloc[0])
        assert (way.id, way.version) == (10, 3)
        assert way.tags == {"highway": "primary", "tiger:cfcc": "A41", "osm_id": "a tag"}
        assert [(node.id, node.version) for node in way.nodes] == [(1, 2), (2, 1), (99, 0), (3, 5), (-4, 0)]
        assert (way.nodes[0].tags, way.nodes[3].lon_lat) == ({"highway": "stop"}, (-97.958, 30.276))


@pytest.mark.parametrize("suffix", MAP_SUFFIXES)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_file_cannot_point_at_another(suffix, zipped, tmp_path):
    other = write_vectors(STREETS, tmp_path / "other.gpkg")
    pointers = [
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>",
        json.dumps({"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {other}"}),
    ]
    for pointer in pointers:
        names = [f"upload.gdalg{ending}" for ending in {suffix, ".shx", ".dbf"}]
        with zipfile.ZipFile(tmp_path / "packed.zip", "w") as archive:
            for name in names:
                (tmp_path / name).write_text(pointer)
                archive.writestr(name, pointer)
        with pytest.raises(InputError):
            read_vectors(tmp_path / ("packed.zip" if zipped else f"upload.gdalg{suffix}"))


def test_a_missing_crs_is_an_error(tmp_path):
    (tmp_path / "map.geojson").write_text(STREETS.set_crs(None, allow_override=True).to_json())
    write_vectors(STREETS.set_crs(None, allow_override=True), tmp_path / "map.gpkg")
    STREETS.to_file(tmp_path / "map.shp")
    (tmp_path / "map.prj").unlink()
    for name in ("map.geojson", "map.gpkg", "map.shp"):
        with pytest.raises(InputError, match="has no CRS"):
            read_vectors(tmp_path / name)
        assert read_vectors(tmp_path / name, crs=UTM).crs == UTM


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.geojson", '{"type": "FeatureCollection", "features": []}'),
        ("a.osm", '<osm version="0.6"/>'),
        ("a.json", ""),
    ],
)
def test_an_empty_map_has_no_ways(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    road_map = RoadMap.open(tmp_path / name)
    road_map.check_covers(GRID)
    ways = road_map.ways(UTM)
    assert ways[ways["is_road"]].length.sum() == 0
    assert ways.crs == UTM
    assert road_map.buildings(UTM).empty


@pytest.mark.parametrize("name", ["copy.geojson", "copy!.gpkg"])
def test_attributes_survive_writing(name, tmp_path):
    frame = lines_with(fid=["a", "a"], lanes=pd.array([2, None]), zip=["01234", None], geom=[1.5, np.nan])
    copy = read_vectors(write_vectors(frame, tmp_path / name))
    assert json.loads(copy.drop(columns="geometry").to_json()) == json.loads(
        frame.drop(columns="geometry").to_json()
    )
    assert copy["lanes"].dtype == "Int64"


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"name": "Elm"}, (True, True, 4)),
        ({"highway": "motorway_link"}, (True, True, 4)),
        ({"highway": "residential", "lanes": "4"}, (True, True, 7)),
        ({"highway": "residential", "width": "12 m"}, (True, True, 6)),
        ({"WIDTH": 40, "TYPE": "Trail", "BOUNDARY": 3, "ZONING": "rural"}, (True, True, 4)),
        ({"highway": "primary", "tunnel": "yes", "boundary": "administrative"}, (True, False, 7)),
        ({"fclass": "track_grade2", "tunnel": "F"}, (True, True, 2.5)),
        ({"MTFCC": "S1710"}, (False, True, 1.5)),
        ({"railway": "rail"}, (False, True, 3)),
        ({"other_tags": '"aeroway"=>"runway","ref"=>"09"'}, (False, True, 25)),
        *(
            ({key: value}, None)
            for key, value in [("waterway", "river"), ("barrier", "fence"), ("power", "line")]
        ),
        *(({"highway": value}, None) for value in ["proposed", "construction"]),
        ({"boundary": "administrative"}, None),
        ({"MTFCC": "H3010"}, None),
    ],
)
def test_classes(tags, expected):
    ways = RoadMap.open(lines_with(**{key: [value] for key, value in tags.items()})).ways(UTM)
    found = list(ways[["is_road", "is_visible", "half_width_m"]].itertuples(index=False, name=None))
    assert found == ([expected] if expected else [])


def test_coordinates_must_be_numbers(tmp_path):
    path = tmp_path / "map.geojson"
    path.write_text('{"type": "LineString", "coordinates": [["-97.5", "30"], [-97, 30, 5]]}')
    assert read_vectors(path).geometry[0].wkt == "LINESTRING (-97.5 30, -97 30)"
    path.write_text(path.read_text().replace('"30"', "null"))
    with pytest.raises(InputError, match="damaged"):
        read_vectors(path)


def test_land_use_is_no_building():
    frame = lines_with(building=["house", None, "no"], landuse=[None, "residential", None])
    frame.geometry = frame.buffer(5)
    assert RoadMap.open(frame).buildings(UTM).index.tolist() == [0]
    assert RoadMap.open(frame[["landuse", "geometry"]]).buildings(UTM).index.tolist() == [0, 2]


def test_a_map_must_lie_near_the_imagery():
    around = STREETS.iloc[:2].set_geometry([line(-200), line(200)], crs=UTM)
    RoadMap.open(around).check_covers(GRID)
    with pytest.raises(InputError, match="lies elsewhere"):
        RoadMap.open(STREETS.set_geometry(STREETS.translate(50_000, 0))).check_covers(GRID)
    for frame in (STREETS, STREETS.to_crs(4326)):
        with pytest.raises(InputError, match="axes are swapped"):
            RoadMap.open(frame.set_geometry(frame.transform(lambda xy: xy[:, ::-1]))).check_covers(GRID)
