"""A small result, made by hand, whose map is an OpenStreetMap file."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyproj import Transformer

from mapupdate.change.candidates import COLUMNS
from mapupdate.change.thresholds import Thresholds
from mapupdate.geo.scene import Scene
from mapupdate.pipeline.result import Result

UTM, CORNER = "EPSG:32614", (600_000, 3_350_000)
NODES = {1: (0, 50), 2: (200, 50), 3: (400, 50), 4: (380, 100), 5: (380, 300), 6: (20, 20), 7: (300, 20)}
WAYS = {
    10: ([1, 2, 3], {"highway": "tertiary", "name": "A &amp; &lt;B&gt;", "tiger:cfcc": "A41"}),
    11: ([3, 4, 5], {"highway": "residential"}),
    12: ([6, 7], {"highway": "footway"}),
}
CANDIDATES = {
    "main": ("new_road", "LINESTRING (100 50.1, 100 150, 100 250)", 0.9),
    "side": ("new_road", "LINESTRING (100 150, 160 150)", 0.8),
    "second": ("new_road", "LINESTRING (150 50, 150 100)", 0.8),
    "at-node": ("new_road", "LINESTRING (200.2 50, 200 120)", 0.7),
    "loop": ("new_road", "LINESTRING (100 250, 130 280, 100 310, 70 280, 100 250)", 0.7),
    "knot": ("new_road", "LINESTRING (250 200, 300 250, 300 250.001, 300 200, 250 250)", 0.6),
    "pruned": ("new_road", "LINESTRING (300 50, 300 90)", 0.1),
    "gone": ("removed_road", "LINESTRING (380 200, 380 300)", 0.9),
    "house": ("new_building", "POLYGON ((115 100, 130 100, 130 112, 115 112, 115 100))", 0.9),
}


def osm_text():
    to_lon_lat = Transformer.from_crs(UTM, 4326, always_xy=True).transform
    meta, lines = 'timestamp="2020-01-01T00:00:00Z" changeset="5"', []
    for node, xy in NODES.items():
        lon, lat = to_lon_lat(*np.add(xy, CORNER))
        tag = '<tag k="highway" v="stop"/>' if node == 2 else ""
        lines.append(f'<node id="{node}" version="2" {meta} lon="{lon:.7f}" lat="{lat:.7f}">{tag}</node>')
    for way, (nodes, tags) in WAYS.items():
        members = [f'<nd ref="{n}"/>' for n in nodes] + [f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()]
        lines.append(f'<way id="{way}" version="4" {meta}>{"".join(members)}</way>')
    return f'<osm version="0.6">{"".join(lines)}</osm>'


@pytest.fixture
def redraw(result):
    """The result with other candidates, given as {id: (kind, WKT in metres from the corner, score)}."""
    return lambda candidates: replace(result, candidates=as_frame(candidates))


def as_frame(candidates):
    kinds, texts, scores = zip(*candidates.values(), strict=True)
    geometries = shapely.transform(shapely.from_wkt(texts), lambda xy: xy + CORNER)
    table = pd.DataFrame({"id": list(candidates), "kind": kinds, "score": scores, "connected": True})
    table = table.assign(kept=table["score"] >= 0.5, length_m=shapely.length(geometries))
    table["map_feature"] = [1 if kind == "removed_road" else None for kind in kinds]
    return gpd.GeoDataFrame(
        table.reindex(columns=list(COLUMNS)).astype(COLUMNS), geometry=geometries, crs=UTM
    )


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPUPDATE_DATA", str(tmp_path / "data"))
    transform = rasterio.Affine(2, 0, CORNER[0], 0, -2, CORNER[1] + 400)
    for seed, date in enumerate(("old", "new")):
        with rasterio.open(
            tmp_path / f"{date}.tif", "w", "GTiff", 200, 200, 3, UTM, transform, "uint8"
        ) as image:
            image.write(np.random.default_rng(seed).integers(60, 160, (3, 200, 200), dtype="uint8"))
    (tmp_path / "roads.osm").write_text(osm_text())
    scene = Scene.from_files(tmp_path / "old.tif", tmp_path / "new.tif", tmp_path / "roads.osm")
    return Result(scene, as_frame(CANDIDATES), Thresholds(), "cmp+filter", ("roads", "removed", "buildings"))
