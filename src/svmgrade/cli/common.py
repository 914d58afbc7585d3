"""Options that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from svmgrade.course.model import Course

CourseOption = Annotated[
    str | None,
    typer.Option(
        "--course",
        metavar="DIR_OR_NAME",
        help="A folder made by `svmgrade init`, or the name of a built-in course. Default: svm.",
    ),
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="STAGE_OR_TASK", help="Just this one. May be repeated."),
]
MilestoneOption = Annotated[
    str | None,
    typer.Option("--milestone", metavar="NAME", help="Just this milestone of assignment.toml."),
]
ConfineOption = Annotated[
    bool,
    typer.Option(
        "--confine/--no-confine", help="Keep student code from files, network and processes."
    ),
]


def chosen_course(
    option: str | None, milestone: str | None = None, only: Sequence[str] = ()
) -> "Course":
    """Load the course that the options name, and print which one it is."""
    from svmgrade.course.config import course_line, course_source, load_course
    from svmgrade.reports.escaping import harmless

    course = load_course(course_source(option)).at_milestone(milestone).select(only)
    typer.echo(harmless(course_line(course)) + "\n")
    return course
