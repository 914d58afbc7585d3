"""`svmgrade template`."""

from typing import Annotated

import typer

from svmgrade.cli.common import CourseOption, chosen_course


def template(
    course: CourseOption = None,
    keep_edits: Annotated[
        bool, typer.Option("--keep-edits", help="Keep your edits even where the source changed.")
    ] = False,
) -> None:
    """Update student_template/ from the course's reference/ and handout/. Your edits stay."""
    from svmgrade.authoring.template import Template
    from svmgrade.course.layout import TEMPLATE_FOLDER
    from svmgrade.support.files import write_atomically

    loaded = chosen_course(course)
    loaded.require_template("generate")
    generator = Template(loaded, keep_edits=keep_edits)
    if loaded.extends:
        generator.for_students()
        typer.echo("The stubs can be made. `svmgrade release` makes them, with your hints.")
        return
    for name, content in generator.for_course().items():
        write_atomically(loaded.root / TEMPLATE_FOLDER / name, content)
    typer.echo(f"Updated {loaded.root / TEMPLATE_FOLDER}.")
    if generator.edited:
        typer.echo(f"Kept your edits in {', '.join(sorted(generator.edited))}.")
