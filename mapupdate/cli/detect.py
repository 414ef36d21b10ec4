"""`mapupdate detect` and `mapupdate adapt`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mapupdate.change.thresholds import DEFAULT_METHOD, METHODS, Thresholds
from mapupdate.cli import options
from mapupdate.cli.console import progress_bars
from mapupdate.errors import InputError
from mapupdate.files import bundled, check_writable

if TYPE_CHECKING:
    from mapupdate.geo.scene import Scene


def _scene_openers(
    folders: list[Path],
    old: Path | None,
    new: Path | None,
    road_map: Path | None,
    image_options: dict[str, Any],
) -> list[Callable[[], "Scene"]]:
    from mapupdate.geo.scene import Scene

    if old or new:
        if folders or not (old and new):
            raise InputError("Give either scene folders, or both --old and --new.")
        return [partial(Scene.from_files, old, new, road_map, **image_options)]
    options.refuse_shared_names(folders, lambda path: path.name)
    stated = image_options | ({"road_map": road_map} if road_map else {})
    return [partial(Scene.open, folder, **stated) for folder in folders or [bundled("sample_data") / "town"]]


def detect(
    out: Annotated[Path, typer.Option(help="Each scene's result goes into a folder in here.")],
    scenes: Annotated[
        list[Path] | None, typer.Argument(help="Scene folders. With none, the generated town.")
    ] = None,
    old: options.Old = None,
    new: options.New = None,
    road_map: options.Map = None,
    find: options.Find = "roads",
    method: Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    thresholds: options.ThresholdsFile = None,
    t_new: Annotated[
        float | None, typer.Option(help="Confidence that a road needs in the new image.")
    ] = None,
    t_old: Annotated[
        float | None, typer.Option(help="Confidence in the old image that rules a road out.")
    ] = None,
    t_filter: Annotated[float | None, typer.Option(help="Score that a candidate needs to be kept.")] = None,
    gsd: options.Gsd = None,
    bands: options.Bands = None,
    crs: options.Crs = None,
    weights: options.Weights = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find new roads, removed roads and new buildings. Run a stopped command again to resume it."""
    from mapupdate.models.weights import Weights
    from mapupdate.pipeline import detection

    tuned, stated = Thresholds.default(method), {"new": t_new, "old": t_old, "filter": t_filter}
    chosen = Thresholds.load(thresholds) if thresholds else tuned
    chosen = replace(chosen, **{name: value for name, value in stated.items() if value is not None})
    names, files = detection.parse_find(find), Weights.open(weights)
    openers = _scene_openers(scenes or [], old, new, road_map, options.image_options(gsd, bands, crs))
    check_writable(out)

    def run(open_scene: Callable[[], "Scene"]) -> str:
        scene = open_scene()
        with progress_bars() as progress:
            result = detection.detect(
                scene,
                chosen,
                find=names,
                method=method,
                weights=files,
                scheduler=scheduler,
                progress=progress,
            )
        shifts = f" Aligned: {result.alignment}." if str(result.alignment) else ""
        return f"{result.save(out / scene.name)}: {result.summary()}.{shifts}"

    options.run_each(openers, run)


def adapt(
    out: Annotated[Path, typer.Option(help="The weights folder to write.")],
    scene: Annotated[Path | None, typer.Argument(help="A scene folder.")] = None,
    old: options.Old = None,
    new: options.New = None,
    road_map: options.Map = None,
    steps: Annotated[int, typer.Option(min=1, help="Training steps for each network.")] = 150,
    gsd: options.Gsd = None,
    bands: options.Bands = None,
    crs: options.Crs = None,
    weights: options.Weights = None,
) -> None:
    """Adapt the networks to your own imagery and map, with no labelling."""
    from mapupdate.training import adapt as training

    (open_scene,) = _scene_openers(
        [scene] if scene else [], old, new, road_map, options.image_options(gsd, bands, crs)
    )
    with progress_bars() as progress:
        training.adapt(open_scene(), out, weights=weights, steps=steps, progress=progress)
    print(f"Wrote {out}. Use it with --weights {out}")
