"""`mapupdate samples`."""

import shlex
import sys
from typing import Annotated

import typer

from mapupdate.cli.console import progress_bars
from mapupdate.errors import InputError


def samples(
    names: Annotated[list[str] | None, typer.Argument(help="The samples to download.")] = None,
    accept_terms: Annotated[
        bool, typer.Option("--accept-terms", "--yes", help="Accept the terms without being asked.")
    ] = False,
) -> None:
    """List the sample scenes, or download some after showing their terms."""
    from mapupdate.sources.samples import SAMPLES

    if unknown := [name for name in names or [] if name not in SAMPLES]:
        raise InputError(f"There is no sample {', '.join(unknown)}. Choose from {', '.join(SAMPLES)}.")
    for name in names or SAMPLES:
        sample = SAMPLES[name]
        print(f"{name}: {sample.title} ({'here' if sample.is_downloaded else 'not downloaded'})")
        print(f"  {sample.description}\n  {sample.credit}\n  Terms: {sample.terms}", flush=True)
        if not names:
            continue
        if not (sample.is_downloaded or accept_terms):
            if not sys.stdin.isatty():
                raise InputError(f"{name}: its terms are not accepted yet. Add --accept-terms if you agree.")
            typer.confirm("Accept these terms and download?", abort=True)
        with progress_bars() as progress:
            sample.open(progress)
        print(f"Next: mapupdate detect {shlex.quote(str(sample.folder))} --out results")
