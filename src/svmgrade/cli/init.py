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
    solution: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="SOLUTION", help="Your own assignment, solved: a file or a folder."
        ),
    ] = None,
    starter: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="With --from: what students start with."),
    ] = None,
) -> None:
    """Start a course of your own. Other commands use it with --course DIR."""
    from svmgrade.authoring.new_course import copy_course, extend_course
    from svmgrade.course.config import load_course
    from svmgrade.course.settings import choices

    if extends not in (known := built_in_courses()):
        raise CourseError(f"There is no built-in course {extends}. {choices(extends, known)}")
    if (solution and copy) or (starter and not solution):
        raise CourseError("--starter goes with --from, and --copy goes with neither.")
    if solution:
        _from_solution(extends, folder, solution, starter)
    elif copy:
        copy_course(load_course(extends), folder)
        typer.echo(f"Copied the course to {folder}. It holds the solution, so keep it private.")
    else:
        extend_course(load_course(extends), folder)
    typer.echo(f"Edit {folder / SETTINGS_FILE}, then pass --course {folder} to any command.")


def _from_solution(extends: str, folder: Path, solution: Path, starter: Path | None) -> None:
    from svmgrade.authoring.new_course import adapt_course
    from svmgrade.cli.console import progress_bar
    from svmgrade.course.config import load_course
    from svmgrade.judge.client import Judge
    from svmgrade.reports.escaping import harmless

    with progress_bar() as progress:
        proposals = adapt_course(load_course(extends), folder, solution, starter, progress)
    lines = [f"Read {folder / 'adapters.py'}. It has {len(proposals.found)} adapter(s):"]
    lines += [f"  {function} is checked as {task}" for task, function in proposals.found]
    if proposals.outlines:
        names = ", ".join(proposals.outlines)
        lines.append(f"It has an outline, to finish if you grade it, for each of: {names}.")
    typer.echo(harmless("\n".join(lines)))
    if proposals.found:
        course = load_course(folder)
        try:
            with Judge(course) as judge:
                judge.start()
            typer.echo(f"The solution scores {course.max_score}/{course.max_score}.")
        except CourseError as error:
            typer.echo(harmless(f"{error}\nUntil then, the course grades nobody."))
    typer.echo(f"{folder} holds your solution, so keep it private.")
