import json
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import networkx as nx
import numpy as np
import osmium
import osmnx as ox
import pytest
import shapely

from mapupdate.errors import InputError
from mapupdate.geo.lines import as_lines, network_labels
from mapupdate.geo.road_map import RoadMap
from mapupdate.geo.scene import Scene
from mapupdate.geo.vectors import read_vectors, write_vectors
from mapupdate.review.exports import FORMATS, export, formats_for
from mapupdate.review.verdicts import VerdictStore

KEPT = {"main", "side", "second", "at-node", "loop", "knot", "gone", "house"}


def with_map(result, source):
    return replace(
        result, scene=replace(result.scene, road_map=None if source is None else RoadMap.open(source))
    )


def objects_in(path, kind):
    return {
        int(element.get("id")): element.attrib
        | {
            "nodes": [int(node.get("ref")) for node in element.iter("nd")],
            "tags": {tag.get("k"): tag.get("v") for tag in element.iter("tag")},
        }
        for element in ElementTree.parse(path).iter(kind)
    }


def node_near(graph, result, name):
    """The node at the far end of a candidate."""
    x, y = result.candidates.to_crs(4326).set_index("id").geometry[name].coords[-1]
    return min(graph, key=lambda node: abs(graph.nodes[node]["x"] - x) + abs(graph.nodes[node]["y"] - y))


@pytest.mark.parametrize("name", ["out.GeoJSON", "out.gpkg"])
def test_candidates_leave_with_scores_and_verdicts(name, result, tmp_path):
    for candidate, verdict in {"main": "reject", "side": "accept", "house": "unsure"}.items():
        VerdictStore().set(result, candidate, verdict)
    written = read_vectors(export(result, tmp_path / name)).set_index("id")
    assert set(written.index) == KEPT - {"main"}
    assert written.crs == 4326
    assert written.loc["side", ["score", "verdict", "connected"]].tolist() == [0.8, "accept", False]
    assert read_vectors(export(result, tmp_path / name, accepted_only=True))["id"].tolist() == ["side"]


def test_an_applied_change_can_be_driven(result, tmp_path):
    changes = osmium.MergeInputReader()
    changes.add_file(str(export(result, tmp_path / "edit.osc")))
    with osmium.io.Reader(result.scene.road_map.path) as reader:
        writer = osmium.io.Writer(tmp_path / "after.osm")
        changes.apply_to_reader(reader, writer)
        writer.close()
    graph = ox.graph_from_xml(tmp_path / "after.osm", simplify=False, retain_all=True)
    for name in ("main", "side", "second", "at-node", "loop"):
        assert nx.has_path(graph, 1, node_near(graph, result, name))
    assert not nx.has_path(graph, 1, node_near(graph, result, "knot"))

    for kind in ("node", "way"):
        before, after = (
            objects_in(path, kind) for path in (result.scene.road_map.path, tmp_path / "after.osm")
        )
        assert {key: after[key]["tags"] for key in before} == {
            key: old["tags"] for key, old in before.items()
        }
    assert [max(node, 0) for node in after[10]["nodes"]] == [1, 0, 0, 2, 3]
    assert nx.shortest_path_length(graph, 1, 3, "length") == pytest.approx(400, abs=2)
    assert [block.tag for block in ElementTree.parse(tmp_path / "edit.osc").getroot()] == ["create", "modify"]


def test_a_josm_layer_is_whole_and_valid(result, tmp_path):
    path = export(result, tmp_path / "edit.osm")
    nodes, ways = objects_in(path, "node"), objects_in(path, "way")
    assert ElementTree.parse(path).getroot().get("upload") == "false"
    assert (ways[10]["action"], ways[10]["version"], ways[10]["tags"]["name"]) == ("modify", "4", "A & <B>")
    assert (nodes[2]["version"], nodes[2]["tags"]) == ("2", {"highway": "stop"})
    assert len({(node["lat"], node["lon"]) for node in nodes.values()}) == len(nodes)
    for way in ways.values():
        line = shapely.LineString(
            [(float(nodes[ref]["lon"]), float(nodes[ref]["lat"])) for ref in way["nodes"]]
        )
        assert line.is_simple
        assert np.diff(way["nodes"]).all()
        assert line.is_closed or "building" not in way["tags"]
    assert sum("100 m of the road" in node["tags"].get("fixme", "") for node in nodes.values()) == 1
    assert sum("building" in way["tags"] for way in ways.values()) == 1


def test_a_map_without_ids_is_never_uploaded_as_new_roads(result, tmp_path):
    plain = with_map(result, result.scene.road_map.features[["highway", "geometry"]])
    layer = export(plain, tmp_path / "edit.osm")
    assert ElementTree.parse(layer).getroot().get("upload") == "never"
    graph = ox.graph_from_xml(layer, simplify=False, retain_all=True)
    assert nx.has_path(graph, node_near(graph, result, "loop"), node_near(graph, result, "at-node"))

    change = export(plain, tmp_path / "edit.osc")
    assert {way["tags"].get("highway") for way in objects_in(change, "way").values()} == {"road", None}
    assert (
        sum("join to" in node["tags"].get("fixme", "") for node in objects_in(change, "node").values()) == 3
    )


def test_a_way_cut_by_an_extract_stays_complete(result, tmp_path):
    text = result.scene.road_map.path.read_text().replace('<nd ref="1"/>', '<nd ref="-8"/><nd ref="1"/>')
    (tmp_path / "cut.osm").write_text(text)
    change = export(with_map(result, tmp_path / "cut.osm"), tmp_path / "edit.osc")
    created = objects_in(change, "node")
    assert max(created) < -8
    assert ["new" if ref in created else ref for ref in objects_in(change, "way")[10]["nodes"]] == [
        *(-8, 1, "new", "new", 2, 3)
    ]


@pytest.mark.parametrize("name", ["updated.gpkg", "updated.geojson"])
def test_the_updated_map_keeps_everything_and_connects(name, result, tmp_path):
    features = result.scene.road_map.features.to_crs(2277).assign(Lanes=[2, 1, 1], code=["007", None, "x"])
    features.geometry = [shapely.MultiLineString([shapely.force_3d(line, 9)]) for line in features.geometry]
    source = write_vectors(features.rename(columns={"highway": "HIGHWAY"}), tmp_path / "source.gpkg")
    updated = read_vectors(export(with_map(result, source), tmp_path / name, format="updated-map"))
    before = read_vectors(source).drop(columns="geometry")
    assert updated[before.columns].iloc[:3].to_json() == before.to_json()
    assert updated["mapupdate_change"].fillna("").tolist()[:4] == ["", "removed_road", "", "new_road"]
    assert updated.geometry[0].has_z
    roads = updated[updated["HIGHWAY"].notna()]
    groups = network_labels(as_lines(roads.geometry.to_numpy()))
    assert set(roads["mapupdate_id"][groups == groups[0]].dropna()) == KEPT - {"knot", "house"}


def test_maproulette_has_one_task_a_line(result, tmp_path):
    lines = export(result, tmp_path / "tasks.geojson", format="maproulette").read_bytes().split(b"\n")
    assert {line[:1] for line in lines[:-1]} == {b"\x1e"}
    assert {json.loads(line[1:])["features"][0]["properties"]["id"] for line in lines[:-1]} == KEPT


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_to_export_and_no_map_still_give_files(name, result, tmp_path):
    path = tmp_path / f"out{FORMATS[name].suffixes[-1]}"
    empty_size = export(with_map(result.with_filter(1), None), path, format=name).stat().st_size
    assert export(with_map(result, None), path, format=name).stat().st_size > empty_size


def test_results_without_georeference_stay_local(result, tmp_path):
    cv2.imwrite(tmp_path / "plain.png", np.full((200, 200, 3), 99, np.uint8))
    scene = Scene.from_files(tmp_path / "plain.png", tmp_path / "plain.png", gsd_m=2)
    moved = result.candidates.translate(-600_000, -3_350_400).set_crs(scene.grid.crs, allow_override=True)
    local = replace(result, scene=scene, candidates=result.candidates.set_geometry(moved))
    assert FORMATS.keys() - formats_for(local).keys() == {"osm", "osc", "maproulette"}
    for name, each in FORMATS.items():
        path = tmp_path / f"{name}{each.suffixes[0]}"
        if each.needs_georeference:
            with pytest.raises(InputError, match="no georeference"):
                export(local, path, format=name)
        else:
            export(local, path, format=name)
        assert path.exists() != each.needs_georeference
    assert read_vectors(tmp_path / "gpkg.gpkg", crs=scene.grid.crs).total_bounds[2] == 380


def test_the_map_is_never_overwritten(result):
    with pytest.raises(InputError, match="own files"):
        export(result, result.scene.road_map.path)


def test_the_report_works_offline_and_keeps_names_as_text(result, tmp_path, chromium_path):
    from playwright.sync_api import sync_playwright

    name = "<b>Elm</b> {{ 7 * 7 }}"
    path = export(replace(result, scene=replace(result.scene, name=name)), tmp_path / "report.html")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path) as browser,
    ):
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == f"Map changes: {name}"
        assert page.locator("table tr").count() == len(KEPT) + 1
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 2 + 2 * len(KEPT)
        lines = page.frame_locator("iframe").locator("path.leaflet-interactive")
        lines.first.wait_for(state="attached")
        assert lines.count() == len(KEPT) + 2
        assert "OpenStreetMap contributors" in page.inner_text("footer")
        assert not trouble


def test_a_report_of_the_town_says_that_it_is_generated(town_result, tmp_path):
    assert "generated by mapupdate" in export(town_result, tmp_path / "town.html").read_text(encoding="utf-8")
