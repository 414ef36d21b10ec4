"""Rasters and JSON that the browser fetches by an id that only their visitor was told."""

from collections.abc import Callable
from functools import cache
from weakref import WeakValueDictionary

import cv2
from starlette.requests import Request
from starlette.responses import Response

from mapupdate.change.thresholds import Thresholds
from mapupdate.errors import MapUpdateError
from mapupdate.files import digest
from mapupdate.geo.grid import Grid
from mapupdate.plots.rasters import Painter
from mapupdate.ui.visit import current_visit

SQUARE_PX = 512
_SIDES_M = range(16, 4097)
_FARTHEST_M = 10**8
_HEADERS = {"Cache-Control": "private, max-age=86400, immutable", "X-Content-Type-Options": "nosniff"}


class _Raster:
    def __init__(self, paint: Painter, crs: str) -> None:
        self.paint, self.crs = paint, crs


class _Json:
    def __init__(self, write: Callable[[Thresholds], str]) -> None:
        self.write = write


# Visits hold the entries, so an id stops working when the last visit that uses it ends.
_served: WeakValueDictionary[str, _Raster | _Json] = WeakValueDictionary()


def _serve(name: str, inputs: object, entry: _Raster | _Json) -> str:
    visit = current_visit()
    opaque_id = digest(visit.area.secret, name, inputs)
    visit.memo(f"served {name}", opaque_id, lambda: _served.setdefault(opaque_id, entry))
    return opaque_id


def serve_raster(name: str, inputs: object, paint: Painter) -> str:
    """The id of a raster. The area, the name and the `repr` of the inputs must say all about it."""
    return _serve(name, inputs, _Raster(paint, current_visit().area.scene.grid.crs))


def serve_json(name: str, inputs: object, write: Callable[[], str]) -> str:
    """The id of a text, named as a raster is, that is written when a browser first asks for it."""
    once = cache(write)
    return _serve(name, inputs, _Json(lambda _: once()))


def serve_by_thresholds(name: str, write: Callable[[Thresholds], str]) -> str:
    """The id of a text that the browser asks for with `?new=` and `&old=`, without waiting for a page to rerun."""
    return _serve(name, None, _Json(write))


def raster_route(request: Request) -> Response:
    """A square of a raster, whose corner and side are given in metres."""
    raster = _served.get(request.path_params["id"])
    try:
        west, north, side_m = (int(request.path_params[name]) for name in ("west", "north", "side"))
        if not isinstance(raster, _Raster) or side_m not in _SIDES_M or abs(west) + abs(north) > _FARTHEST_M:
            return Response(status_code=404)
        pixels = raster.paint(Grid(raster.crs, west, north, SQUARE_PX, SQUARE_PX, side_m / SQUARE_PX))
    except (ValueError, MapUpdateError):
        return Response(status_code=404)
    kind, order = ("png", cv2.COLOR_RGBA2BGRA) if pixels.shape[2] == 4 else ("jpeg", cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(f".{kind}", cv2.cvtColor(pixels, order))[1]
    return Response(encoded.tobytes(), headers=_HEADERS, media_type=f"image/{kind}")


def json_route(request: Request) -> Response:
    """Shapes, candidates or rates."""
    entry = _served.get(request.path_params["id"])
    if not isinstance(entry, _Json):
        return Response(status_code=404)
    try:
        asked = {name: round(float(value), 2) for name, value in request.query_params.items()}
        thresholds = Thresholds(**asked)
    except (TypeError, ValueError):
        return Response(status_code=400)
    return Response(entry.write(thresholds), headers=_HEADERS, media_type="application/json")
