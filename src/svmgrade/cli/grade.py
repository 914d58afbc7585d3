"""`svmgrade grade`: one submission."""

from pathlib import Path
from typing import Annotated

import typer

from svmgrade.cli.common import (
    ConfineOption,
    CourseOption,
    MilestoneOption,
    OnlyOption,
    chosen_course,
)
from svmgrade.errors import SvmgradeError


def grade(
    path: Annotated[Path, typer.Argument(help="A folder, zip, .py file or notebook.")],
    only: OnlyOption = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the problems.")] = 0,
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the result.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the feedback page.")
    ] = None,
    course: CourseOption = None,
    milestone: MilestoneOption = None,
    confine: ConfineOption = True,
) -> None:
    """Grade one submission."""
    from svmgrade.judge.client import Judge, require_confinement
    from svmgrade.reports.terminal import render
    from svmgrade.support.files import write_atomically

    if not path.exists():
        raise SvmgradeError(f"There is no {path}.")
    chosen = chosen_course(course, milestone, only or ())
    with Judge(chosen, confine=confine, hidden=[path]) as judge:
        if confine:
            require_confinement(judge.start())
        result = judge.grade(path, seed)
    if json:
        write_atomically(json, result.to_json())
    if html:
        from svmgrade.authoring.handout import fitted_page
        from svmgrade.reports.html.feedback import feedback_page
        from svmgrade.reports.html.handout import Handout

        handout = Handout(chosen.root, lambda page: fitted_page(chosen, page))
        write_atomically(html, feedback_page(result, handout))
    if result.is_grader_fault:
        raise SvmgradeError(result.reason)
    print(render(result))
