"""What a reviewer said of each candidate, kept across restarts and retraces."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike, NDArray

from mapupdate.errors import InputError
from mapupdate.files import StrPath, data_dir
from mapupdate.geo.lines import pieces_of
from mapupdate.pipeline.result import Result

FORMAT_VERSION = 1
VERDICTS = ACCEPT, REJECT, UNSURE = "accept", "reject", "unsure"
UNJUDGED = ""

# A log, in which the last row about a candidate stands. Geometries are in the scene grid's CRS.
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS verdicts (
        step INTEGER PRIMARY KEY AUTOINCREMENT, scene TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
        verdict TEXT NOT NULL, geometry BLOB NOT NULL, given_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP)""",
    "CREATE INDEX IF NOT EXISTS verdicts_by_scene ON verdicts (scene, id)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SAME_LINE_M, _SAME_OUTLINE_M, _JITTER_M, _SPACING_M = 4.0, 2.0, 3.0, 5.0
_LEAST_SEEN_SHARE, _MOST_UNSEEN_M = 0.8, 30.0


class VerdictStore:
    """Verdicts in an SQLite file, by scene. Threads and processes may share it."""

    def __init__(self, path: StrPath | None = None) -> None:
        self.path = data_dir() / "verdicts.sqlite" if path is None else Path(path)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise InputError(f"{self.path}: was saved in a newer format. Upgrade mapupdate.")
                for statement in _SCHEMA if version == 0 else ():
                    database.execute(statement)
                yield database
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"{self.path}: the verdicts cannot be read or saved ({error}). "
                "Free some space, or if the file is damaged, move it away to start afresh."
            ) from error

    def set(self, result: Result, candidate_id: str, verdict: str) -> int:
        """Record "accept", "reject" or "unsure", or "" to clear. Returns the step's number, for `undo`."""
        if verdict not in (*VERDICTS, UNJUDGED):
            raise InputError(f"{verdict!r} is not a verdict. Use {', '.join(VERDICTS)}.")
        found = result.candidates[result.candidates["id"] == candidate_id]
        if found.empty:
            raise InputError(f"{result.scene.name}: has no candidate {candidate_id!r}. Pick a present one.")
        row = result.scene.key, candidate_id, found["kind"].iloc[0], verdict, found.geometry.iloc[0].wkb
        with self._transaction() as database:
            statement = "INSERT INTO verdicts (scene, id, kind, verdict, geometry) VALUES (?, ?, ?, ?, ?)"
            return database.execute(statement, row).lastrowid or 0

    def undo(self, result: Result, step: int | None = None) -> str | None:
        """Take back a step, by default the scene's last. Returns its candidate's id, if any."""
        key = result.scene.key
        with self._transaction() as database:
            last = database.execute(
                "SELECT step, id FROM verdicts WHERE scene = ? AND step = coalesce(?, step) "
                "ORDER BY step DESC LIMIT 1",
                (key, step),
            ).fetchone()
            if last is None:
                return None
            database.execute("DELETE FROM verdicts WHERE step = ?", last[:1])
            return last[1]

    def _standing(self, scene_key: str) -> pd.DataFrame:
        rows = []
        if self.path.exists():
            with self._transaction() as database:
                # With max(), SQLite takes the other columns from the row that has the maximum.
                statement = (
                    "SELECT max(step), id, kind, verdict, geometry FROM verdicts WHERE scene = ? GROUP BY id"
                )
                rows = sorted(database.execute(statement, (scene_key,)))
        standing = pd.DataFrame(rows, columns=["step", "id", "kind", "verdict", "geometry"], dtype=object)
        return standing.assign(geometry=shapely.from_wkb(standing["geometry"].to_numpy()))

    def verdicts_for(self, result: Result) -> pd.Series:
        """Each candidate's verdict, or "", on the index of `result.candidates`.

        A candidate that a retrace has redrawn inherits a verdict only if nearly all of it was judged so.
        """
        candidates, standing = result.candidates, self._standing(result.scene.key)
        own = standing.set_index("id").reindex(candidates["id"].tolist())
        verdicts = own["verdict"].fillna(UNJUDGED).to_numpy(dtype=object, copy=True)
        own_steps = own["step"].fillna(0).to_numpy(dtype=int)
        geometries = candidates.geometry.to_numpy()
        for kind, judged in standing.groupby("kind"):
            # A verdict on an earlier drawing of a candidate counts unless the candidate has a later one.
            gone = judged[~judged["id"].isin(candidates["id"].tolist())]
            rows = np.flatnonzero(candidates["kind"] == kind)
            row, near = shapely.STRtree(gone["geometry"]).query(geometries[rows], "dwithin", _SAME_LINE_M)
            asked = np.unique(rows[row][gone["step"].to_numpy(dtype=int)[near] > own_steps[rows[row]]])
            if len(asked):
                inherited = _inherit(geometries[asked], judged)
                verdicts[asked] = np.where(inherited == UNJUDGED, verdicts[asked], inherited)
        return pd.Series(verdicts, index=candidates.index, name="verdict", dtype="str")


def _inherit(geometries: NDArray, judged: pd.DataFrame) -> NDArray:
    """The verdicts that geometries of one kind take from those judged, which are in order of time."""
    is_area = shapely.get_dimensions(geometries[0]) == 2
    pieces = pieces_of(shapely.boundary(geometries) if is_area else geometries, _SPACING_M)
    points, earlier = shapely.points(pieces.xy), judged["geometry"].to_numpy()
    reach_m = _SAME_OUTLINE_M if is_area else _SAME_LINE_M
    point, near = shapely.STRtree(earlier).query(points, "dwithin", reach_m)
    # Each point takes the latest verdict on its own street, not that on a street which it merely meets.
    gaps_m = shapely.distance(points[point], earlier[near])
    least_gap_m = np.full(len(points), np.inf)
    np.minimum.at(least_gap_m, point, gaps_m)
    is_own = gaps_m <= least_gap_m[point] + _JITTER_M
    latest = np.full(len(points), -1)
    np.maximum.at(latest, point[is_own], near[is_own])
    said = np.append(judged["verdict"].to_numpy(dtype=object), UNJUDGED)[latest]

    total_m = shapely.length(geometries)
    inherited = np.full(len(geometries), UNJUDGED, dtype=object)
    for verdict in VERDICTS:
        seen_m = pieces.means(said == verdict) * total_m
        inherited[(seen_m > _LEAST_SEEN_SHARE * total_m) & (total_m - seen_m <= _MOST_UNSEEN_M)] = verdict
    return inherited


def suggest_filter(scores: ArrayLike, verdicts: Iterable[str | None], precision: float) -> float | None:
    """The lowest T_filter at which this share of the judged candidates that it keeps were accepted.

    Unsure and unjudged candidates count for nothing. None if no threshold gets there.
    """
    table = pd.DataFrame({"score": np.asarray(scores, dtype=float), "verdict": list(verdicts)})
    judged = table[table["verdict"].isin([ACCEPT, REJECT])]
    counts = (judged["verdict"] == ACCEPT).groupby(judged["score"]).agg(["sum", "size"]).iloc[::-1]
    reached = counts["sum"].cumsum() / counts["size"].cumsum()
    good = counts.index[(reached >= precision) & (counts["sum"] > 0)]
    return float(good.min()) if len(good) else None
