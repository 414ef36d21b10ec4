"""`mapupdate apls`, `evaluate` and `look-angles`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mapupdate.change.thresholds import DEFAULT_METHOD, METHODS, Thresholds
from mapupdate.cli import options
from mapupdate.cli.console import progress_bars
from mapupdate.errors import InputError
from mapupdate.files import write_atomically

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

Out = Annotated[Path | None, typer.Option(help="A folder for the numbers and for figures as HTML.")]


def _print_table(table: "pd.DataFrame") -> None:
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))


def _write(folder: Path, texts: dict[str, str], figures: dict[str, "Figure"]) -> None:
    pages = {f"{name}.html": figure.to_html(include_plotlyjs=True) for name, figure in figures.items()}
    for name, text in (texts | pages).items():
        write_atomically(folder / name, text.encode())


def apls(
    truth: Annotated[Path, typer.Argument(help="A vector file, or a road mask.")],
    proposal: Annotated[Path, typer.Argument(help="A vector file, or a road mask.")],
    gsd: options.Gsd = None,
    as_json: options.AsJson = False,
) -> None:
    """Score one road network against another, by route length and by travel time."""
    from mapupdate.scoring import apls as scoring
    from mapupdate.scoring.networks import read_networks

    networks = read_networks(truth, proposal, gsd_m=gsd)
    scores = {weight: asdict(scoring.apls(*networks, weight)) for weight in scoring.WEIGHTS}
    print(
        json.dumps(scores) if as_json else "\n".join(f"APLS_{w}: {s['score']:.4f}" for w, s in scores.items())
    )


def evaluate(
    scenes: Annotated[list[Path], typer.Argument(help="Scene folders with truth.geojson.")],
    method: Annotated[str, typer.Option(help=f"`all`, or some of {','.join(METHODS)}.")] = DEFAULT_METHOD,
    find: options.Find = "roads",
    maps: Annotated[bool, typer.Option(help="Without maps, only change can tell new from old.")] = True,
    backwards: Annotated[
        bool, typer.Option("--backwards", help="Swap the dates and score removed roads.")
    ] = False,
    equal_recall: Annotated[
        float, typer.Option(min=0, max=1, help="The recall that error rates are compared at.")
    ] = 0.5,
    thresholds: options.ThresholdsFile = None,
    weights: options.Weights = None,
    out: Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Score methods on labelled scenes: precision, recall and APLS."""
    from mapupdate.studies import comparison

    with progress_bars() as progress:
        evaluation = comparison.evaluate(
            scenes,
            methods=METHODS if method == "all" else method.split(","),
            find=find,
            thresholds=Thresholds.load(thresholds) if thresholds else None,
            with_maps=maps,
            backwards=backwards,
            weights=weights,
            progress=progress,
        )
    if as_json:
        print(evaluation.to_json(equal_recall))
    else:
        _print_table(evaluation.table(equal_recall))
        if not evaluation.apls.empty:
            print("\nMean APLS of the map")
            _print_table(evaluation.mean_apls())
    if out:
        from mapupdate.plots.curves import apls_figure, precision_recall_figure

        figures = {
            kind: precision_recall_figure(evaluation, kind) for kind in evaluation.counts["kind"].unique()
        }
        figures |= {} if evaluation.apls.empty else {"apls": apls_figure(evaluation)}
        _write(out, {"evaluation.json": evaluation.to_json(equal_recall)}, figures)


def look_angles(
    images: Annotated[
        list[Path] | None,
        typer.Argument(help="Real images, each with its true roads beside it as <name>.geojson."),
    ] = None,
    mvoi: Annotated[Path | None, typer.Option(help="A SpaceNet MVOI folder: real looks.")] = None,
    towns: Annotated[
        int, typer.Option(min=1, max=999, help="Generated towns, used when nothing else is given.")
    ] = 6,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FOLDER", help="Weights to score. Repeat for more.")
    ] = None,
    out: Out = None,
) -> None:
    """APLS at each of the 27 look angles. All but MVOI's looks are simulated."""
    from mapupdate.geo.imagery import Imagery
    from mapupdate.geo.road_map import RoadMap
    from mapupdate.studies import look_angles as study

    if any("=" not in named for named in model or []):
        raise InputError("--model takes a name and a weights folder, like NADIR=runs/nadir.")
    subjects = study.mvoi_subjects(mvoi) if mvoi else []
    for path in images or []:
        imagery = Imagery.open(path)
        subjects.append(
            study.image_subject(imagery, RoadMap.open(path.with_suffix(".geojson")).ways(imagery.metric_crs))
        )
    with progress_bars() as progress:
        subjects = subjects or [study.town_subject(seed) for seed in range(1, towns + 1)]
        table = study.look_angle_table(
            subjects, dict(named.split("=", 1) for named in model or []), progress=progress
        )
    _print_table(table.drop(columns="catalog_id"))
    print("\nMeans by bin")
    _print_table(
        table.groupby(["source", "model", "bin"], sort=False)[["apls_length", "apls_time"]]
        .mean()
        .reset_index()
    )
    if out:
        from mapupdate.plots.look_angles import look_angle_figure

        _write(
            out,
            {"look_angles.csv": table.round(4).to_csv(index=False)},
            {"look_angles": look_angle_figure(table)},
        )
