"""`svmgrade regrade`: one student of a class that has been graded."""

from pathlib import Path
from typing import Annotated

import typer

from svmgrade.cli.common import ConfineOption
from svmgrade.errors import SvmgradeError


def regrade(
    student: Annotated[str, typer.Argument(help="A name from grades.csv, or an id or login.")],
    path: Annotated[
        Path | None, typer.Argument(help="New work that replaces the student's submission.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The class's output folder.")] = Path(
        "graded"
    ),
    attempt: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The attempt that the new work replaces.")
    ] = None,
    confine: ConfineOption = True,
) -> None:
    """Grade one student again, with the class's course and seed, and update the output folder."""
    from svmgrade.authoring import materials
    from svmgrade.batch.run import Batch, run_batch
    from svmgrade.cli.console import summary
    from svmgrade.reports.terminal import render

    if path and not path.exists():
        raise SvmgradeError(f"There is no {path}.")
    if attempt and not path:
        raise SvmgradeError("--attempt says which attempt new files replace. Give their path too.")
    settings = Batch(
        path=path, out=out, materials=materials, regrade=student, attempt=attempt, confine=confine
    )
    outcome = run_batch(settings)
    if outcome.regraded:
        print(render(outcome.regraded), end="\n\n")
    print(summary(settings, outcome))
    outcome.require_no_fault()
