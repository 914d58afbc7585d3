"""The files of `student_template/`, generated from `reference/`."""

from svmgrade.authoring.template.notebook import NOTEBOOK, notebook_text
from svmgrade.authoring.template.stubs import Stubs, stubs_of
from svmgrade.course.model import Course

_PACKAGE = '''"""Your work: one module a stage. Replace each `raise NotImplementedError`.

One module can use another, as in `from .module import function`.
"""
'''


def released_stubs(course: Course) -> dict[str, Stubs]:
    """By stage: the stages that are on, with the tasks that have points."""
    return {
        stage.name: stubs_of(
            course.root / "reference" / f"{stage.name}.py",
            [task.name for task in stage.tasks if task.name in course.chosen],
        )
        for stage in course.stages
    }


def every_stub(course: Course) -> dict[str, Stubs]:
    """By stage: every task, on or off. A stage that is off need not be solved yet."""
    return {
        stage.name: stubs_of(solved, [task.name for task in stage.tasks])
        for stage in course.all_stages
        for solved in [course.root / "reference" / f"{stage.name}.py"]
        if stage.enabled or solved.exists()
    }


def template_files(course: Course, stubs: dict[str, Stubs]) -> dict[str, str]:
    """The modules of `stubs`. The notebook always holds just what is graded."""
    modules = {f"{stage}.py": parts.module() for stage, parts in stubs.items()}
    notebook = notebook_text(course, released_stubs(course))
    return {"__init__.py": _PACKAGE, **modules, NOTEBOOK: notebook}
