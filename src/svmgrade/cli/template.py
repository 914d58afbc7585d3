"""`svmgrade template`."""

import typer

from svmgrade.cli.common import CourseOption


def template(course: CourseOption = None) -> None:
    """Write student_template/ anew from the course's reference/ and handout/."""
    from svmgrade.authoring.template.build import every_stub, template_files
    from svmgrade.course.config import load_course
    from svmgrade.course.layout import TEMPLATE_FOLDER
    from svmgrade.support.files import write_atomically

    loaded = load_course(course)
    files = template_files(loaded, every_stub(loaded))
    for name, text in files.items():
        write_atomically(loaded.root / TEMPLATE_FOLDER / name, text)
    typer.echo(f"Wrote {len(files)} files to {loaded.root / TEMPLATE_FOLDER}")
