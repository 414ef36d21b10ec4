"""`mapupdate export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mapupdate.errors import InputError

FormatName = Literal["gpkg", "geojson", "osm", "osc", "html", "updated-map", "maproulette"]


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR/NAME", help="A folder that `detect` wrote.")],
    to: Annotated[Path, typer.Option(help="The file to write: .gpkg, .geojson, .osm, .osc or .html.")],
    file_format: Annotated[
        FormatName | None, typer.Option("--format", help="By default, the suffix's.")
    ] = None,
    accepted_only: Annotated[
        bool, typer.Option("--accepted-only", help="Only the candidates accepted in the app.")
    ] = False,
) -> None:
    """Write the kept candidates, less any rejected, for QGIS, JOSM, MapRoulette or a stakeholder."""
    from mapupdate.pipeline.result import CANDIDATES_FILE, SETTINGS_FILE, Result
    from mapupdate.review import exports
    from mapupdate.review.verdicts import ACCEPT, VerdictStore

    if to.resolve() in ((folder / name).resolve() for name in (CANDIDATES_FILE, SETTINGS_FILE)):
        raise InputError(f"{to}: is part of the result itself. Choose another name.")
    result = Result.load(folder)
    verdicts = VerdictStore().verdicts_for(result)
    exports.export(result, to, format=file_format, verdicts=verdicts, accepted_only=accepted_only)
    count = len(exports.chosen_candidates(result, verdicts, accepted_only=accepted_only))
    print(f"Wrote {count} of {len(result.candidates)} candidates to {to}.")
    if pruned := ((verdicts == ACCEPT) & ~result.candidates["kept"]).sum():
        print(f"Left out as pruned, although accepted: {pruned}. Lower T_filter to include them.")
