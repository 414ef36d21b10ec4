"""What `app.py` gives `st.App`: the map's routes, on Streamlit's own port, and the server's start and end."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import streamlit as st
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from mapupdate.errors import MapUpdateError
from mapupdate.ui.catalogue import shared_area
from mapupdate.ui.jobs import stop_all
from mapupdate.ui.served import json_route, raster_route
from mapupdate.ui.settings import LARGEST_UNASKED_RUN_KM2
from mapupdate.ui.swipe_map import ROOT, STATIC_DIR, STATIC_PATH
from mapupdate.ui.uploads import delete_uploads
from mapupdate.ui.visit import first_link


def map_routes() -> list[BaseRoute]:
    """Streamlit does not put added routes under its base path, so this does."""
    prefix = "/".join(filter(None, [st.get_option("server.baseUrlPath").strip("/"), ROOT.strip("/")]))
    routes = [
        Route("/raster/{id}/{west}/{north}/{side}", raster_route),
        Route("/json/{id}", json_route),
        Mount(f"/{STATIC_PATH}", StaticFiles(directory=STATIC_DIR)),
        Mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR)),
    ]
    return [Mount(f"/{prefix}", routes=routes)]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Begin the first area's run while the browser is still opening."""
    # A run holds Python's lock for long spells. With shorter turns, pages and tiles get by beside it.
    sys.setswitchinterval(0.001)
    with suppress(MapUpdateError):  # the first visitor is told
        area = shared_area(first_link())
        if not area.finished and area.scene.grid.area_km2 <= LARGEST_UNASKED_RUN_KM2:
            area.start()
    yield
    stop_all()
    delete_uploads()
