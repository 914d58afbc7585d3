"""`svmgrade init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Make a copy of the course to edit. Other commands use it with --course DIR."""
    from svmgrade.authoring.new_course import copy_course
    from svmgrade.course.config import load_course

    copy_course(load_course(), folder)
    typer.echo(f"Copied the course to {folder}. It holds the solution, so keep it private.")
    typer.echo(f"Edit {folder / 'assignment.toml'}, then pass --course {folder} to any command.")
