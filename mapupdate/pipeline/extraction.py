"""`extract`: from one image to a road network with travel times."""

from collections.abc import Sequence

import geopandas as gpd

from mapupdate.extraction.network import road_network
from mapupdate.extraction.routes import RoadNetwork
from mapupdate.extraction.speeds import estimate_speeds_mph
from mapupdate.files import StrPath
from mapupdate.geo.grid import Grid
from mapupdate.geo.imagery import Imagery
from mapupdate.models import cache
from mapupdate.models.confidences import Confidences
from mapupdate.models.weights import Weights
from mapupdate.models.workers import Workers
from mapupdate.progress import Progress, silent


def network_of(
    confidences: Confidences, grid: Grid | None = None, progress: Progress = silent
) -> RoadNetwork:
    """The network that confidences show, placed on their own grid or on a shifted one."""
    grid, lines = grid or confidences.grid, road_network(confidences, progress=progress)
    speeds = {"speed_mph": estimate_speeds_mph(lines, confidences)}
    roads = gpd.GeoDataFrame(speeds, geometry=grid.from_pixels(lines), crs=grid.crs)
    return RoadNetwork.from_roads(roads, georeferenced=confidences.imagery.georeferenced)


def extract(
    image: Imagery | StrPath,
    *,
    gsd_m: float | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    weights: StrPath | Weights | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> RoadNetwork:
    """The routable road network in an image file or a folder of tiles.

    `gsd_m`, `bands` and `crs` are as for `Imagery.open`; `weights` and `scheduler` as for `detect`.
    """
    imagery = image if isinstance(image, Imagery) else Imagery.open(image, gsd_m=gsd_m, bands=bands, crs=crs)
    confidences = Confidences(imagery, imagery.grid(), Weights.open(weights).roads)
    confidences.fill(None, Workers(scheduler), progress)
    network = network_of(confidences, progress=progress)
    if confidences.computed_tiles:
        cache.trim()
    return network
