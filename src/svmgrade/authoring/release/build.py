"""Builds what goes out: the students' repository, or a platform's autograder."""

from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from svmgrade.authoring.release import gradescope_zip
from svmgrade.authoring.release.destination import earlier_release, publish, require_outside
from svmgrade.authoring.release.leaks import leaks
from svmgrade.authoring.release.rehearsal import rehearse
from svmgrade.authoring.release.settings import released_settings
from svmgrade.authoring.release.student_engine import engine_files
from svmgrade.authoring.shipped_files import shipped
from svmgrade.authoring.template.build import Template
from svmgrade.authoring.template.notebook import EXTRAS
from svmgrade.course.layout import (
    BANK_FOLDER,
    DATASETS_FOLDER,
    GRADERS_FOLDER,
    HANDOUT_FOLDER,
    SETTINGS_FILE,
    STAND_INS_FOLDER,
    TEMPLATE_FOLDER,
    checks_file,
    handout_page,
    stages_with_checks,
)
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import CourseError
from svmgrade.hosted.gradescope import COURSE_FOLDER
from svmgrade.judge.client import Judge
from svmgrade.support.files import Files, read_tree, under


def build_release(course: Course, folder: Path, platform: str) -> None:
    """Build a release and check it. Nothing is written to `folder` unless it passes."""
    require_outside(course, folder)
    earlier_release(folder, platform)
    is_private = platform == "gradescope"
    seed = gradescope_zip.secret_seed(folder) if is_private else PUBLIC_SEED
    template = under(TEMPLATE_FOLDER, Template(course).for_students())
    checks = _checks(course, seed)
    if platform == "github":
        files = _repository(course, checks | template)
    else:
        files = under(COURSE_FOLDER, checks) | engine_files(course, plots=False)
    if found := leaks(files, course.reference):
        raise CourseError(f"Not released, because {'; '.join(found)}. Take it out of the course.")
    if platform == "classroom50":
        files["autograder.py"] = shipped("autograder.py")
    elif is_private:
        checks |= _stand_ins(course)
        files = gradescope_zip.pack(course, files | under(COURSE_FOLDER, checks), seed)
    rehearse(course, checks | template, seed)
    publish(folder, platform, files)


def _checks(course: Course, seed: int) -> Files:
    """Return the course without its solution. The bank for this seed takes its place."""
    files = read_tree(course.root, DATASETS_FOLDER, GRADERS_FOLDER)
    files[SETTINGS_FILE] = released_settings(course)
    for stage in _stages_left_out(course):
        files.pop(checks_file(stage), None)
    files = {name: file for name, file in files.items() if not name.startswith(f"{BANK_FOLDER}/")}
    with TemporaryDirectory() as scratch, Judge(course) as judge:
        judge.write_bank(seed, Path(scratch, BANK_FOLDER))
        files |= read_tree(Path(scratch), BANK_FOLDER)
    return files | {"pytest.ini": shipped("pytest.ini")}


def _stand_ins(course: Course) -> Files:
    if not course.follow_through or not any(task.stand_ins for task in course.tasks):
        return {}
    return under(STAND_INS_FOLDER, read_tree(course.reference, *course.solution_parts()))


def _stages_left_out(course: Course) -> set[str]:
    """Return the stages that are off, have no points, or are not in the course's file."""
    known = stages_with_checks(course.root) | {stage.name for stage in course.all_stages}
    return known - {stage.name for stage in course.stages}


def _repository(course: Course, files: Files) -> Files:
    files = files | read_tree(course.root, HANDOUT_FOLDER) | engine_files(course, plots=True)
    for name in [EXTRAS, *map(handout_page, _stages_left_out(course))]:
        files.pop(name, None)
    stages = [
        (stage.name, sum(task.max_score for task in tasks), [task.name for task in tasks])
        for stage in course.stages
        for tasks in [[task for task in course.tasks if task.stage == stage.name]]
    ]
    readme = jinja2.Template(
        shipped("README.md.jinja").decode(), trim_blocks=True, keep_trailing_newline=True
    )
    return files | {
        "README.md": readme.render(course=course, stages=stages, files=files).encode(),
        ".gitignore": shipped("gitignore"),
        ".github/workflows/classroom.yml": shipped("classroom.yml"),
    }
