"""Options that several commands share."""

from typing import Annotated

import typer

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
ConfineOption = Annotated[
    bool,
    typer.Option(
        "--confine/--no-confine", help="Keep student code from files, network and processes."
    ),
]
