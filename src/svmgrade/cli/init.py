"""`svmgrade init`."""

from pathlib import Path
from typing import Annotated

import typer

from svmgrade.course.layout import DEFAULT_COURSE, SETTINGS_FILE, built_in_courses
from svmgrade.errors import CourseError


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    extends: Annotated[
        str, typer.Option(metavar="NAME", help="The built-in course to start from.")
    ] = DEFAULT_COURSE,
    copy: Annotated[
        bool, typer.Option("--copy", help="Copy all of it. Later versions then change nothing.")
    ] = False,
) -> None:
    """Start a course of your own. Other commands use it with --course DIR."""
    from svmgrade.authoring.new_course import copy_course, extend_course
    from svmgrade.course.config import load_course
    from svmgrade.course.settings import choices

    if extends not in (known := built_in_courses()):
        raise CourseError(f"There is no built-in course {extends}. {choices(extends, known)}")
    if copy:
        copy_course(load_course(extends), folder)
        typer.echo(f"Copied the course to {folder}. It holds the solution, so keep it private.")
    else:
        extend_course(load_course(extends), folder)
    typer.echo(f"Edit {folder / SETTINGS_FILE}, then pass --course {folder} to any command.")
