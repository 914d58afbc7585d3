"""The `svmgrade` command. Each subcommand is the function of its name in the module of its name."""

import io
import sys
from importlib import import_module

import typer

from svmgrade.errors import SvmgradeError
from svmgrade.reports.text import harmless

COMMANDS = ("grade", "batch", "release", "audit", "init", "template")


def main() -> None:
    app = typer.Typer(
        help="Autograding for the 'write an SVM from scratch' assignment.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="svmgrade")
    except SvmgradeError as error:
        sys.exit(harmless(f"svmgrade: {error}"))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(harmless(f"svmgrade: {where}{error.strerror or error}"))
