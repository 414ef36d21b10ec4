"""`mapupdate train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mapupdate.cli.console import progress_bars
from mapupdate.errors import InputError

app = typer.Typer(help="Train the networks. Run a stopped command again to resume it.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The weights folder to write.")]
Steps = Annotated[int, typer.Option(min=1)]
_DEFAULT_MIX = "massachusetts-roads=0.62,massachusetts-buildings=0.24,santa-monica=0.14"


def parse_shares(mix: str) -> dict[str, float]:
    """Read NAME=SHARE,NAME=SHARE."""
    try:
        shares = {name.strip(): float(share) for name, share in (part.split("=") for part in mix.split(","))}
    except ValueError:
        shares = {}
    if not shares or not all(0 < share < float("inf") for share in shares.values()):
        raise InputError(
            f"--mix {mix}: not understood. Write shares above zero, like towns=0.3,santa-monica=0.7."
        )
    return shares


@app.command()
def roads(
    out: Out,
    data: Annotated[Path | None, typer.Option(help="The folder of real data sets.")] = None,
    mix: Annotated[str, typer.Option(help="Data sets and their shares of the crops.")] = _DEFAULT_MIX,
    start: Annotated[Path | None, typer.Option(help="A weights folder to go on from.")] = None,
    architecture: Literal["compact", "resnet34-unet", "maid"] = "compact",
    imagenet: Annotated[bool, typer.Option(help="Start a new ResNet encoder from ImageNet weights.")] = True,
    looks: Annotated[
        Literal["7", "NADIR", "OFF", "VOFF", "ALL"] | None, typer.Option(help="Look angles to train on.")
    ] = None,
    mvoi: Annotated[Path | None, typer.Option(help="A SpaceNet MVOI folder, for the mvoi data set.")] = None,
    towns: Annotated[int, typer.Option(min=1, help="How many towns to generate.")] = 40,
    steps: Steps = 3000,
    batch_size: Steps = 12,
    learning_rate: float = 2e-3,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the road network: directions, centre lines, speeds and buildings."""
    from mapupdate.models.weights import ROADS_FILE, Weights
    from mapupdate.training.loop import Recipe
    from mapupdate.training.mixtures import LOOK_SETS, Sources, load_mixture
    from mapupdate.training.roads import train_roads

    shares, first = parse_shares(mix), Weights.open(start).roads if start else None
    recipe = Recipe(
        steps, batch_size, learning_rate, seed, {"mixture": shares, "looks": looks, "towns": towns}
    )
    with progress_bars() as progress:
        mixture = load_mixture(
            shares, Sources(data, mvoi, first, LOOK_SETS[looks] if looks else (), towns), progress
        )
        path = train_roads(
            mixture,
            recipe,
            out / ROADS_FILE,
            start=first,
            architecture=architecture,
            imagenet=imagenet,
            progress=progress,
        )
    print(f"Wrote {path}")


@app.command()
def matcher(
    out: Out,
    data: Annotated[Path, typer.Option(help="The folder that holds naip-california.")],
    start: Annotated[
        Path | None,
        typer.Option(help="Weights whose road network draws the masks. A classifier there is continued."),
    ] = None,
    steps: Steps = 2000,
    batch_size: Steps = 16,
    learning_rate: float = 2e-3,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the matching classifier on NAIP pairs, with no labels, and score it on the held-out sites."""
    from mapupdate.models.weights import MATCHER_FILE, Weights
    from mapupdate.training.loop import Recipe
    from mapupdate.training.matcher import matcher_auc, train_matcher
    from mapupdate.training.mixtures import naip_pair_sites

    weights = Weights.open(start)
    first = weights.matcher if start and (start / MATCHER_FILE).exists() else weights.roads
    recipe = Recipe(steps, batch_size, learning_rate, seed, {"pairs": "naip-california"})
    with progress_bars() as progress:
        sites = naip_pair_sites(data, weights.roads)
        path = train_matcher(sites, recipe, out / MATCHER_FILE, start=first, progress=progress)
    auc = matcher_auc(path, naip_pair_sites(data, weights.roads, held_out=True))
    print(f"Wrote {path}. AUC on held-out sites: {auc:.4f}")
