"""`svmgrade release`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svmgrade.cli.common import CourseOption, MilestoneOption, chosen_course


class Platform(StrEnum):
    """The services that a release can be built for."""

    github = "github"
    classroom50 = "classroom50"
    gradescope = "gradescope"


_NEXT_STEP = {
    Platform.github: "Push {folder} to a repository, and make that a template. "
    "Students take a later fix with `python -m svmgrade.update URL_OR_ZIP`.",
    Platform.classroom50: "Copy the files in {folder} to CLASSROOM/autograders/ASSIGNMENT/.",
    Platform.gradescope: "Upload autograder.zip from {folder}. It holds the solution, so keep it "
    "from students. Release a fix to the same folder: the problems then stay the same.",
}


def release(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier release.")
    ],
    platform: Annotated[
        Platform, typer.Option("--for", case_sensitive=False, help="Where it goes.")
    ] = Platform.github,
    course: CourseOption = None,
    milestone: MilestoneOption = None,
) -> None:
    """Build the students' repository, or the autograder for Classroom 50 or Gradescope."""
    from svmgrade.authoring.release import build_release

    loaded = chosen_course(course, milestone)
    build_release(loaded, folder, platform.value)
    tried = f"The reference scores {loaded.max_score}/{loaded.max_score}, and the stubs 0."
    if loaded.whole_submission:
        is_full = platform is Platform.gradescope
        tried = "It has every check." if is_full else "It checks only that the code can be called."
    typer.echo(f"Released {', '.join(stage.name for stage in loaded.stages)}. {tried}")
    typer.echo(_NEXT_STEP[platform].format(folder=folder))
