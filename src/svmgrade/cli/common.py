"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

CourseOption = Annotated[
    Path | None,
    typer.Option("--course", metavar="DIR", help="A course made by `svmgrade init`."),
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
