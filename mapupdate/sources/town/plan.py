"""What a town is made of. Points are metres east and south of its north-west corner, like pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from typing import Literal, TypeVar

import cv2
import numpy as np
import shapely

from mapupdate.geo.lines import largest
from mapupdate.sources.town.palette import COVERS, Colour

Date = Literal["old", "new"]
Dates = tuple[Date, ...]
OLD: Dates = ("old",)
NEW: Dates = ("new",)
BOTH: Dates = ("old", "new")
T = TypeVar("T")


class Layer(IntEnum):
    """The order in which flat things are painted."""

    SOIL = auto()
    YARD = auto()
    SIDEWALK = auto()
    DRIVE = auto()
    ROAD = auto()
    CAR = auto()
    ROOF = auto()


@dataclass(frozen=True)
class Cover:
    """A ragged patch of land, mottled between two colours."""

    points: np.ndarray
    colours: np.ndarray
    date: Date


@dataclass(frozen=True)
class Mark:
    """Filled outlines or, given a width, lines."""

    paths: Sequence[np.ndarray]
    colour: np.ndarray
    layer: Layer
    dates: Dates
    width_m: float


@dataclass(frozen=True)
class Building:
    footprint: shapely.Polygon
    height_m: float
    roof: np.ndarray
    hipped: bool
    dates: Dates
    wings: Sequence[np.ndarray] = ()
    """Corners of the parts that have ridges of their own. With none, one roof spans the footprint."""
    facet_contrast: float = 0.42


@dataclass(frozen=True)
class Tree:
    centre: np.ndarray
    radius_m: float
    height_m: float
    colour: np.ndarray
    dates: Dates


@dataclass(frozen=True)
class Paving:
    """A kind of road: its tags and its looks."""

    highway: str
    lanes: int
    width_m: float
    colour: np.ndarray
    surface: str = "paved"
    sidewalks: bool = False
    parked_share: float = 0.0


@dataclass(frozen=True, eq=False)
class Road:
    points: np.ndarray
    paving: Paving
    dates: Dates = BOTH
    joins: tuple["Road", ...] = ()
    circle_radius_m: float = 0.0

    @cached_property
    def line(self) -> shapely.LineString:
        return shapely.LineString(self.points)

    @cached_property
    def outline(self) -> shapely.Polygon:
        """The pavement, with its turning circle and the rounded kerbs where it joins other roads."""
        own = self.line.buffer(self.paving.width_m / 2)
        own |= shapely.Point(self.points[-1]).buffer(self.circle_radius_m)
        ends = shapely.MultiPoint(self.points[[0, -1]]).buffer(24)
        mouths = [road.line.buffer(road.paving.width_m / 2 - 0.5) & ends for road in self.joins]
        return largest(shapely.union_all([own, *mouths]).buffer(6).buffer(-6).simplify(0.05))


@dataclass(frozen=True)
class Sun:
    azimuth_deg: float
    elevation_deg: float

    @property
    def toward(self) -> np.ndarray:
        return compass(self.azimuth_deg)


@dataclass(frozen=True)
class Frame:
    """Local axes: `x` runs along `direction`, and `y` a quarter turn from it, to the given `side`."""

    origin: np.ndarray
    direction: np.ndarray
    side: int = 1

    @cached_property
    def axes(self) -> np.ndarray:
        return np.array([self.direction, self.side * across(self.direction)])

    def place(self, points: Sequence | np.ndarray) -> np.ndarray:
        return self.origin + np.asarray(points) @ self.axes

    def box(self, x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
        return self.place([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


@dataclass
class Plan:
    """Everything in a town, and the ground that is already taken."""

    size_m: float
    rng: np.random.Generator
    suns: dict[Date, Sun]
    dry_date: Date
    tracts: bool = False
    roads: list[Road] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    buildings: list[Building] = field(default_factory=list)
    trees: list[Tree] = field(default_factory=list)
    traps: list[tuple[str, shapely.Geometry]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._taken = np.zeros((math.ceil(self.size_m),) * 2, np.uint8)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.integers(len(choices)))]

    def vary(self, colour: Colour | np.ndarray, spread: float = 0.07) -> np.ndarray:
        """A colour a little lighter or darker, and slightly off hue."""
        return np.asarray(colour) * (1 + self.rng.normal(0, spread) + self.rng.normal(0, spread / 9, 3))

    def cover(self, points: np.ndarray, name: str, dates: Dates = BOTH, spread: float = 0.06) -> None:
        if not len(points):
            return
        tint = self.vary((1, 1, 1), spread)
        for date in dates:
            self.covers.append(Cover(points, np.array(COVERS[name][date == self.dry_date]) * tint, date))

    def fill(
        self, points: np.ndarray, colour: Colour | np.ndarray, layer: Layer, dates: Dates = BOTH
    ) -> None:
        self.marks.append(Mark([points], np.asarray(colour), layer, dates, 0))

    def stroke(
        self,
        paths: Sequence[np.ndarray],
        colour: Colour | np.ndarray,
        layer: Layer,
        dates: Dates = BOTH,
        width_m: float = 0.5,
    ) -> None:
        self.marks.append(Mark(paths, np.asarray(colour), layer, dates, width_m))

    def take(self, points: np.ndarray) -> None:
        cv2.fillPoly(self._taken, [np.round(points - 0.5).astype(np.int32)], 1)

    def free(self, points: np.ndarray) -> np.ndarray:
        """Which of the points lie in the town, on ground that nothing has taken."""
        inside = (points.min(axis=-1) >= 0) & (points.max(axis=-1) < self.size_m)
        cells = np.where(inside[..., None], points, 0).astype(int)
        return inside & (self._taken[cells[..., 1], cells[..., 0]] == 0)

    def fits(self, box: np.ndarray) -> bool:
        """Whether all of a rectangle, given by its corners in order, is free."""
        x_steps, y_steps = (
            np.linspace((0, 0), edge, int(math.hypot(*edge)) + 2) for edge in box[[1, 3]] - box[0]
        )
        return bool(self.free(box[0] + x_steps[:, None] + y_steps).all())

    def scatter(self, area: shapely.Geometry, count: float) -> np.ndarray:
        """About `count` random points in an area."""
        if area.is_empty:
            return np.empty((0, 2))
        draws = int(count * area.envelope.area / area.area)
        points = self.rng.uniform(area.bounds[:2], area.bounds[2:], (draws, 2))
        return points[shapely.contains_xy(area, points)]


def compass(azimuth_deg: float) -> np.ndarray:
    return np.array([math.sin(math.radians(azimuth_deg)), -math.cos(math.radians(azimuth_deg))])


def across(direction: np.ndarray) -> np.ndarray:
    """Directions turned a quarter clockwise."""
    return direction[..., ::-1] * (-1, 1)


def tangents(points: np.ndarray) -> np.ndarray:
    steps = np.gradient(points, axis=0)
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def frame_at(line: shapely.LineString, distance_m: float, side: int = 1) -> Frame:
    """The axes at a point of a line, with `y` pointing away from it."""
    behind, here, ahead = shapely.get_coordinates(
        shapely.line_interpolate_point(line, [max(distance_m - 3, 0), distance_m, distance_m + 3])
    )
    return Frame(here, (ahead - behind) / math.dist(ahead, behind), side)


def ring(area: shapely.Geometry) -> np.ndarray:
    return shapely.get_coordinates(largest(area).exterior)
