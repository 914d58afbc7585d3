"""The parts of the students' repository that an autograder does not need."""

import re
from pathlib import Path

from svmgrade.authoring.release.cutting import module_name, without
from svmgrade.authoring.shipped_files import rendered, shipped
from svmgrade.authoring.template.handout import fitted_page, left_out_plots, points_sentence
from svmgrade.authoring.template.notebook import EXTRAS
from svmgrade.course.layout import HANDOUT_FOLDER, handout_page, stages_with_checks
from svmgrade.course.model import Course
from svmgrade.support.files import Files, read_tree


def repository_files(course: Course) -> Files:
    handout = _handout(course)
    return handout | {
        "README.md": rendered("README.md.jinja", course=course, files=handout),
        ".gitignore": shipped("gitignore"),
        ".github/workflows/classroom.yml": shipped("classroom.yml"),
    }


def stages_left_out(course: Course) -> set[str]:
    """Return the stages that are off, have no points, or are not in the course's file."""
    known = stages_with_checks(course.root) | {stage.name for stage in course.all_stages}
    return known - {stage.name for stage in course.stages}


def _handout(course: Course) -> Files:
    whole = read_tree(course.root, HANDOUT_FOLDER)
    unwanted = {EXTRAS, *map(handout_page, stages_left_out(course))}
    files = {name: content for name, content in whole.items() if name not in unwanted}
    stage_of = {handout_page(stage.name): stage.name for stage in course.stages}
    for name in [name for name in files if name.endswith(".md")]:
        page = fitted_page(course, course.root / name)
        if name in stage_of:
            title, _, rest = page.partition("\n\n")
            page = f"{title}\n\n{points_sentence(course, stage_of[name])}\n\n{rest}"
        files[name] = page.encode()
    for figure in _figures(whole) - _figures(files):
        files.pop(figure, None)
    plots = {
        f"{module_name(path.relative_to(course.root).as_posix())}.{function}"
        for path, functions in left_out_plots(course).items()
        for function in functions
    }
    return without(files, plots)


def _figures(files: Files) -> set[str]:
    return {
        (Path(name).parent / target).as_posix()
        for name, content in files.items()
        if name.endswith(".md")
        for target in re.findall(r"!\[[^\]]*\]\(([^)\s]+)\)", content.decode(errors="replace"))
    }
