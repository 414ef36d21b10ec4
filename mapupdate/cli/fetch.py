"""`mapupdate fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mapupdate.cli.console import progress_bars
from mapupdate.errors import InputError

_SOURCE = "a year, an XYZ address with {z}/{x}/{y}, or a WMS address with ?LAYERS="


def fetch(
    place: Annotated[
        str | None, typer.Argument(help='Like "Frisco, Texas". Examples: celina, queen-creek, horizon-west.')
    ] = None,
    box: Annotated[
        str | None, typer.Option(help="In place of a name: WEST,SOUTH,EAST,NORTH in degrees.")
    ] = None,
    old: Annotated[str | None, typer.Option(help=f"The earlier imagery: {_SOURCE}.")] = None,
    new: Annotated[str | None, typer.Option(help="The later imagery. By default, the newest year.")] = None,
    out: Annotated[Path | None, typer.Option(help="The scene folder. By default, one in the cache.")] = None,
    size_km: Annotated[float | None, typer.Option(help="The side of the square about a named place.")] = None,
    map_date: Annotated[
        str, typer.Option(help="OpenStreetMap as of: today, old, YYYY-MM-DD or none.")
    ] = "today",
    list_years: Annotated[bool, typer.Option("--list-years", help="Only list the years on offer.")] = False,
    gsd: Annotated[float, typer.Option(help="The pixel size to save, in metres.")] = 0.6,
    stac: Annotated[str | None, typer.Option(help="A STAC API other than the Planetary Computer.")] = None,
    collection: Annotated[str, typer.Option(help="The catalogue's collection.")] = "naip",
    asset: Annotated[str, typer.Option(help="Each item's asset with red, green and blue.")] = "image",
) -> None:
    """Download two dates of imagery and OpenStreetMap for a place, as a scene for `detect`."""
    if (place is None) == (box is None):
        raise InputError('Give either a place, like "Frisco, Texas", or --box WEST,SOUTH,EAST,NORTH.')

    from mapupdate.sources.attribution import read_attribution
    from mapupdate.sources.fetch import Area, Catalogue, fetch_scene, locate, years_on_offer

    area = locate(place or "", size_km) if box is None else Area.from_box(box)
    catalogue = Catalogue.named(stac, collection, asset)
    print(f"{area.name}: {area.area_km2:.2f} km²")
    if list_years:
        print("Years on offer:", ", ".join(map(str, years_on_offer(area, catalogue))) or "none")
        return
    with progress_bars() as progress:
        folder = fetch_scene(
            area, old, new, out=out, map_date=map_date, catalogue=catalogue, gsd_m=gsd, progress=progress
        )
    print(*read_attribution(folder), sep="\n")
    print(f"Next: mapupdate detect {shlex.quote(str(folder))} --out results")
