"""`svmgrade batch`: a whole class."""

from pathlib import Path
from typing import Annotated

import typer

from svmgrade.cli.common import ConfineOption, CourseOption, MilestoneOption, OnlyOption


def batch(
    path: Annotated[
        Path | None,
        typer.Argument(help="An LMS download or a folder of submissions. Default: a sample class."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Default: graded, or graded-NAME for a milestone."),
    ] = None,
    only: OnlyOption = None,
    milestone: MilestoneOption = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=2**63 - 1, help="Default: a secret one, kept in DIR."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Submissions at once. Default: all cores."),
    ] = None,
    gradebook: Annotated[
        Path | None, typer.Option(metavar="EXPORT.csv", help="The LMS's gradebook export, to fill.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The assignment's column in the export.")
    ] = None,
    replace_marks: Annotated[
        bool,
        typer.Option("--replace-marks", help="Also replace marks that svmgrade did not write."),
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="The download's new students belong to the class in DIR.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")
    ] = None,
    course: CourseOption = None,
    confine: ConfineOption = True,
) -> None:
    """Grade a class: grades, feedback pages, a class report and a filled gradebook."""
    from svmgrade.authoring import materials
    from svmgrade.batch.run import Batch, run_batch
    from svmgrade.cli.console import progress_bar, summary
    from svmgrade.support.file_names import safe_name

    usual = Path(f"graded-{safe_name(milestone)}" if milestone else "graded")
    settings = Batch(
        materials=materials,
        course=course,
        only=only or (),
        path=path,
        milestone=milestone,
        out=out or (usual if path else usual / "sample"),
        seed=seed,
        jobs=jobs,
        gradebook=gradebook,
        column=column,
        replace_marks=replace_marks,
        add=add,
        scheduler=scheduler,
        confine=confine,
    )
    with progress_bar() as progress:
        outcome = run_batch(settings, progress)
    print(summary(settings, outcome))
    outcome.require_no_fault()
