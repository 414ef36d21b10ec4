"""The `mapupdate` command. Commands import what they need when they run, so that help comes at once."""

import gc
import sys

import typer

from mapupdate.cli import app as web_app
from mapupdate.cli import detect, export, extract, fetch, samples, score, train
from mapupdate.cli.console import complain
from mapupdate.errors import MapUpdateError

commands = typer.Typer(
    help="Find what was built between two aerial images and propose it as edits to a street map.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
commands.command(context_settings=web_app.CONTEXT_SETTINGS)(web_app.app)
_JOBS = (detect.detect, export.export, extract.extract, fetch.fetch, samples.samples, detect.adapt)
for command in (*_JOBS, score.apls, score.evaluate, score.look_angles):
    commands.command()(command)
commands.add_typer(train.app, name="train")


def main() -> None:
    """Run a command, and turn errors that users can act on into one message."""
    gc.set_threshold(100_000)  # the default sweeps torch and pandas over and over, for nothing
    try:
        commands(prog_name="mapupdate")
    except MapUpdateError as error:
        complain(error)
        sys.exit(1)
