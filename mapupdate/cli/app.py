"""`mapupdate app`."""

import os
from pathlib import Path
from typing import Annotated

import typer

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
"""Register the command with these, so that Streamlit's own options pass through."""


def app(
    context: typer.Context,
    scenes: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder of scenes or of finished results."),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A weights folder to use instead of the shipped one.")
    ] = None,
) -> None:
    """Open the app in a browser. Other options go to Streamlit, such as --server.port 8600."""
    from streamlit.web.cli import main as streamlit

    from mapupdate.files import bundled
    from mapupdate.models.weights import Weights

    Weights.open(weights)
    for variable, folder in (("MAPUPDATE_SCENES", scenes), ("MAPUPDATE_WEIGHTS", weights)):
        if folder is not None:
            os.environ[variable] = str(folder.resolve())
    streamlit(["run", str(bundled("app.py")), *context.args], prog_name="streamlit")
