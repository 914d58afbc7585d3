"""Builds what goes out: the students' repository, or a platform's autograder."""

import io
import secrets
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2

from svmgrade.authoring.release.destination import earlier_release, publish
from svmgrade.authoring.release.leaks import leaks
from svmgrade.authoring.release.settings import released_settings
from svmgrade.authoring.release.student_engine import engine_files
from svmgrade.authoring.shipped_files import shipped
from svmgrade.authoring.template.build import released_stubs, template_files
from svmgrade.authoring.template.notebook import EXTRAS
from svmgrade.course.config import load_course
from svmgrade.course.layout import COURSE_PARTS, SETTINGS_FILE, TEMPLATE_FOLDER, stages_with_checks
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import CourseError, SvmgradeError
from svmgrade.hosted import gradescope
from svmgrade.judge.client import Judge
from svmgrade.results import Result
from svmgrade.support.files import Files, read_tree, under, write_tree


def build_release(course: Course, folder: Path, platform: str) -> None:
    """Nothing is written to `folder` until the release has passed its own checks."""
    require_outside(course, folder)
    earlier_release(folder, platform)
    seed = 2**62 + secrets.randbits(62) if platform == "gradescope" else PUBLIC_SEED
    stubs = template_files(course, released_stubs(course))
    template = under(TEMPLATE_FOLDER, {name: text.encode() for name, text in stubs.items()})
    checks = _checks(course, seed)
    if platform == "github":
        files = _repository(course, checks | template)
    else:
        files = under("course", checks) | engine_files(course, plots=False)
        if platform == "classroom50":
            files["autograder.py"] = shipped("autograder.py")
        else:
            files = {"autograder.zip": _gradescope_zip(course, files, seed)}
    if found := leaks(files, course.root / "reference"):
        raise CourseError(f"Not released, because {'; '.join(found)}. Take it out of the course.")
    _rehearse(course, checks | template, seed)
    publish(folder, platform, files)


def require_outside(course: Course, folder: Path) -> None:
    """What lies inside one of the course's own folders would go out with the next release."""
    for part in COURSE_PARTS:
        if folder.resolve().is_relative_to(course.root / part):
            raise SvmgradeError(f"{folder} is inside the course's {part}/. Name another folder.")


def _checks(course: Course, seed: int) -> Files:
    """The course without its solution: in its place is the bank for this seed."""
    files = read_tree(course.root, "datasets", "graders")
    files[SETTINGS_FILE] = released_settings(course)
    for stage in _stages_left_out(course):
        files.pop(f"graders/test_{stage}.py", None)
    files = {name: file for name, file in files.items() if not name.startswith("graders/bank/")}
    with TemporaryDirectory() as scratch, Judge(course) as judge:
        judge.write_bank(seed, Path(scratch, "graders", "bank"))
        files |= read_tree(Path(scratch), "graders")
    return files | {"pytest.ini": shipped("pytest.ini")}


def _stages_left_out(course: Course) -> set[str]:
    """Those that are off, have no points, or were deleted from the course's file."""
    known = stages_with_checks(course.root) | {stage.name for stage in course.all_stages}
    return known - {stage.name for stage in course.stages}


def _repository(course: Course, files: Files) -> Files:
    files = files | read_tree(course.root, "handout") | engine_files(course, plots=True)
    for name in [EXTRAS, *(f"handout/{stage}.md" for stage in _stages_left_out(course))]:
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


def _gradescope_zip(course: Course, files: Files, seed: int) -> bytes:
    scripts = {name: shipped(name) for name in ("setup.sh", "run_autograder")}
    extras = {
        gradescope.SEED_FILE: str(seed).encode(),
        "not_graded.json": gradescope.fallback(course).encode(),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (scripts | extras | files).items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the modes count when built on Windows too
            entry.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _rehearse(course: Course, files: Files, seed: int) -> None:
    """Grade with the released checks themselves, which also shows that the bank is complete."""
    with TemporaryDirectory() as scratch:
        write_tree(Path(scratch), files)
        with Judge(load_course(Path(scratch))) as judge:
            solved = _graded(judge.grade(course.root / "reference", seed), "reference")
            blank = _graded(judge.grade(Path(scratch, TEMPLATE_FOLDER), seed), "stubs")
    for task in solved.tasks:
        for check in task.checks:
            if check.status != "passed":
                raise CourseError(
                    f"Not released, because the reference scores {solved.score}/{solved.max_score}."
                    f" It fails {task.name}.{check.name}: {' '.join(check.message.split())}"
                )
    if earning := [task.name for task in blank.tasks if task.score]:
        raise CourseError(f"Not released, because the stubs earn points in {', '.join(earning)}.")


def _graded(result: Result, what: str) -> Result:
    if result.status != "graded":
        raise CourseError(f"Not released, because the {what} cannot be graded. {result.reason}")
    return result
