"""`mapupdate extract`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mapupdate.cli import options
from mapupdate.cli.console import progress_bars
from mapupdate.files import check_writable


def extract(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of tiles.")],
    out: Annotated[Path, typer.Option(help="Each network goes in here, named after its image.")],
    file_format: Annotated[Literal["geojson", "gpkg", "graphml"], typer.Option("--format")] = "geojson",
    gsd: options.Gsd = None,
    bands: options.Bands = None,
    crs: options.Crs = None,
    weights: options.Weights = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Extract a routable road network, with speeds and travel times, from each image."""
    from mapupdate.pipeline import extraction

    options.refuse_shared_names(images, lambda path: path.stem)
    stated = options.image_options(gsd, bands, crs)
    check_writable(out)

    def run(image: Path) -> str:
        with progress_bars() as progress:
            network = extraction.extract(
                image, weights=weights, scheduler=scheduler, progress=progress, **stated
            )
        path = out / f"{image.resolve().stem}.{file_format}"
        network.save(path)
        return f"{path}: {len(network.edges)} edges, {network.edges['length_m'].sum() / 1000:.1f} km."

    options.run_each(images, run)
