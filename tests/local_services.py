"""Stand-ins on 127.0.0.1 for the services that mapupdate downloads from, answering as their documents say.

    with local_services(scene_folder) as environment:
        os.environ.update(environment)

The scene's images become NAIP for 2016 and 2022, each in two overlapping parts, and its map OpenStreetMap.
Any place name but "Nowhere" is found at the scene.
"""

import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import cv2
import numpy as np
import rasterio
import shapely
from rasterio.transform import from_bounds
from rasterio.warp import Resampling, reproject, transform_bounds
from rasterio.windows import Window

from mapupdate.geo.vectors import read_vectors

YEARS = {2016: "old", 2022: "new"}
HALF_WORLD_M = 20_037_508.342789244


class Services(dict):
    """The environment variables that point mapupdate here, and the means to make the services misbehave.

    `faults[prefix]` lists the (status, headers, body) answers that paths with a prefix give before real ones.
    A token is good for `reads_per_token` requests. `requests` holds each (path, parameters, headers) seen.
    """

    def __init__(self, folder, url):
        super().__init__(
            MAPUPDATE_STAC_URL=f"{url}/stac",
            MAPUPDATE_TOKEN_URL=f"{url}/token",
            MAPUPDATE_NOMINATIM_URL=f"{url}/nominatim",
            MAPUPDATE_OVERPASS_URL=f"{url}/overpass",
        )
        self.folder, self.url = folder, url
        self.faults, self.requests = defaultdict(list), []
        self.reads_per_token, self.tokens = 10**6, {}
        self.blobs, self.items, self.images = {}, [], {}
        for year, date in YEARS.items():
            with rasterio.open(folder / f"{date}.tif") as image:
                self.bounds = transform_bounds(image.crs, "EPSG:4326", *image.bounds)
                self.images[date] = image.read([1, 2, 3]), image.transform, image.crs
                part_width = image.width * 6 // 10
                for side, left in (("west", 0), ("east", image.width - part_width)):
                    self._add_photo(f"{year}_{side}", year, image, Window(left, 0, part_width, image.height))

    def _add_photo(self, name, year, image, window):
        rgb, transform = image.read([1, 2, 3], window=window), image.window_transform(window)
        with rasterio.MemoryFile() as memory:
            size = {"width": window.width, "height": window.height, "count": 4, "dtype": "uint8"}
            with memory.open(
                driver="COG", compress="none", crs=image.crs, transform=transform, **size
            ) as photo:
                photo.write(np.concatenate([rgb, rgb[1:2] // 2]))  # infrared, tagged as alpha as NAIP's is
            self.blobs[f"/blob/{name}.tif"] = memory.read()
        bounds = transform_bounds(image.crs, "EPSG:4326", *image.window_bounds(window))
        self.items.append(
            {
                "type": "Feature",
                "stac_version": "1.0.0",
                "id": name,
                "collection": "naip",
                "bbox": bounds,
                "geometry": shapely.geometry.mapping(shapely.box(*bounds)),
                "properties": {"datetime": f"{year}-09-30T16:00:00Z", "naip:year": str(year)},
                "assets": {"image": {"href": f"{self.url}/blob/{name}.tif"}},
                "links": [],
            }
        )

    def answer(self, path, given, headers):
        self.requests.append((path, given, headers))
        for prefix, answers in self.faults.items():
            if path.startswith(prefix) and answers:
                return answers.pop(0)
        route = getattr(self, "_" + path.split("/")[1], None)
        answer = route(path, given, headers) if route else (404, {}, b"")
        return answer if isinstance(answer, tuple) else (200, {}, answer)

    def _stac(self, path, given, _headers):
        search = {"type": "application/geo+json", "href": f"{self.url}/stac/search", "method": "POST"}
        if path.rstrip("/") == "/stac":
            return {
                "type": "Catalog",
                "stac_version": "1.0.0",
                "id": "local",
                "description": "Local",
                "conformsTo": [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")],
                "links": [{"rel": "search", **search}],
            }
        box, start = shapely.box(*given["bbox"]), given.get("token", 0)
        found = [item for item in self.items if box.intersects(shapely.box(*item["bbox"]))]
        found = found if "naip" in given["collections"] else []
        following = {"rel": "next", **search, "body": {"token": start + 3}, "merge": True}
        links = [following] if start + 3 < len(found) else []
        return {"type": "FeatureCollection", "features": found[start : start + 3], "links": links}

    def _token(self, _path, _given, _headers):
        signature = f"s{id(self)}-{len(self.tokens)}"
        self.tokens[signature] = 0
        return {"msft:expiry": "2999-01-01T00:00:00Z", "token": f"sp=rl&sig={signature}"}

    def _blob(self, path, given, headers):
        signature = given.get("sig")
        if self.reads_per_token is not None:
            if self.tokens.get(signature, self.reads_per_token) >= self.reads_per_token:
                return 403, {}, b"AuthenticationFailed"
            self.tokens[signature] += 1
        blob = self.blobs[path]
        if "Range" not in headers:
            return 200, {"Accept-Ranges": "bytes"}, blob
        first, last = map(int, re.findall(r"\d+", headers["Range"]))
        last = min(last, len(blob) - 1)
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(blob)}"}, blob[first : last + 1]

    def _nominatim(self, _path, given, _headers):
        west, south, east, north = self.bounds
        match = {
            "display_name": f"{given['q']}, United States",
            "lon": str((west + east) / 2),
            "lat": str((south + north) / 2),
            "boundingbox": [str(south), str(north), str(west), str(east)],
        }
        return [] if given["q"] == "Nowhere" else [match]

    def _overpass(self, _path, given, _headers):
        south, west, north, east = map(float, re.search(r"\(([-\d.,]+)\)", given["data"])[1].split(","))
        version = {"version": "1"} if "out meta" in given["data"] else {}
        roads = read_vectors(self.folder / "roads.geojson").to_crs(4326).explode(ignore_index=True)
        root, nodes, ways = ElementTree.Element("osm", version="0.6"), {}, []
        for index, road in roads[roads.intersects(shapely.box(west, south, east, north))].iterrows():
            ways.append(ElementTree.Element("way", version, id=str(index + 1)))
            for x, y in road.geometry.coords:
                ref = nodes.setdefault((f"{x:.7f}", f"{y:.7f}"), str(len(nodes) + 1))
                ElementTree.SubElement(ways[-1], "nd", ref=ref)
            ElementTree.SubElement(ways[-1], "tag", k="highway", v=road.get("highway", "residential"))
        for (lon, lat), ref in nodes.items():
            ElementTree.SubElement(root, "node", version, id=ref, lon=lon, lat=lat)
        root.extend(ways)
        return ElementTree.tostring(root)

    def _rendered(self, date, bounds, width, height):
        rgb, transform, crs = self.images[date]
        view = np.zeros((4, height, width), np.uint8)
        target = {"dst_transform": from_bounds(*bounds, width, height), "dst_crs": "EPSG:3857"}
        bgra = np.concatenate([rgb[::-1], np.full_like(rgb[:1], 255)])
        reproject(bgra, view, transform, src_crs=crs, resampling=Resampling.bilinear, **target)
        return cv2.imencode(".png", view.transpose(1, 2, 0))[1].tobytes() if view.any() else (404, {}, b"")

    def _tiles(self, path, _given, _headers):
        """/tiles/old/{z}/{x}/{y}, or new."""
        date, *numbers = path.split("/")[2:]
        zoom, x, y = map(int, numbers)
        side_m = 2 * HALF_WORLD_M / 2**zoom
        west, north = x * side_m - HALF_WORLD_M, HALF_WORLD_M - y * side_m
        return self._rendered(date, (west, north - side_m, west + side_m, north), 256, 256)

    def _wms(self, _path, given, _headers):
        """/wms?LAYERS=old, or new."""
        crs = given.get("CRS" if given["VERSION"] == "1.3.0" else "SRS")
        if given["LAYERS"] not in self.images or crs != "EPSG:3857" or "STYLES" not in given:
            return b"<ServiceExceptionReport/>"
        bounds = map(float, given["BBOX"].split(","))
        return self._rendered(given["LAYERS"], bounds, int(given["WIDTH"]), int(given["HEIGHT"]))


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        given = (
            json.loads(sent) if is_json else dict(parse_qsl(sent or address.query, keep_blank_values=True))
        )
        status, headers, body = self.server.services.answer(address.path, given, self.headers)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_POST = do_HEAD = respond  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def local_services(scene_folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.services = Services(scene_folder, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield server.services
        finally:
            server.shutdown()
