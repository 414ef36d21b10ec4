"""Options that several commands share."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mapupdate.cli.console import complain
from mapupdate.errors import InputError, MapUpdateError

Weights = Annotated[Path | None, typer.Option(help="A weights folder from `train` or `adapt`.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the networks on this Dask cluster.")
]
Gsd = Annotated[
    float | None, typer.Option(metavar="METRES", help="The pixel size of images with no georeference.")
]
Bands = Annotated[
    str | None, typer.Option(metavar="R,G,B", help="Which bands are red, green and blue, from 1.")
]
Crs = Annotated[str | None, typer.Option(help="The CRS of images that have coordinates but name none.")]
Find = Annotated[str, typer.Option(help="Any of roads, removed and buildings, with commas between.")]
ThresholdsFile = Annotated[Path | None, typer.Option(help="A thresholds file, as the app saves it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Old = Annotated[Path | None, typer.Option(help="The old image, or a folder of tiles.")]
New = Annotated[Path | None, typer.Option(help="The new image, or a folder of tiles.")]
Map = Annotated[Path | None, typer.Option("--map", help="The existing map.")]


def image_options(gsd: float | None, bands: str | None, crs: str | None) -> dict[str, Any]:
    """The keywords of `Imagery.open`."""
    try:
        return {
            "gsd_m": gsd,
            "bands": [int(band) for band in bands.split(",")] if bands else None,
            "crs": crs,
        }
    except ValueError as error:
        raise InputError(f"--bands {bands}: not understood. Write band numbers, like 3,2,1.") from error


def refuse_shared_names(paths: Sequence[Path], name_of: Callable[[Path], str]) -> None:
    """Stop before one input's output would replace another's."""
    for name, count in Counter(name_of(path.resolve()) for path in paths).items():
        if count > 1:
            raise InputError(
                f"{count} inputs are named {name}, and would share one output. Rename them or run them apart."
            )


def run_each(inputs: Sequence[Any], work: Callable[[Any], str]) -> None:
    """Do the work for every input and print what it says. A bad input stops none of the others."""
    failed = False
    for item in inputs:
        try:
            print(work(item), flush=True)
        except MapUpdateError as error:
            complain(error)
            failed = True
    if failed:
        raise typer.Exit(1)
