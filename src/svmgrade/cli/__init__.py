"""The `svmgrade` command."""

import io
import sys
from typing import Annotated

import typer

from svmgrade import __version__
from svmgrade.cli.canvas import canvas
from svmgrade.cli.commands import audit, batch, grade, init, regrade, release, template
from svmgrade.errors import SvmgradeError
from svmgrade.reports.escaping import harmless


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"svmgrade {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Autograding for the 'write an SVM from scratch' assignment."""


def main() -> None:
    app = typer.Typer(
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # the boxed help of some versions puts "<bool>" after each flag
    )
    for command in (grade, batch, regrade, release, audit, init, template):
        app.command(short_help=str(command.__doc__).splitlines()[0])(command)
    app.add_typer(canvas, name="canvas")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="svmgrade")
    except SvmgradeError as error:
        sys.exit(harmless(f"svmgrade: {error}"))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(harmless(f"svmgrade: {where}{error.strerror or error}"))
