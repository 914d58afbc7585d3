"""Builds what goes out: the students' repository, or a platform's autograder."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from svmgrade.authoring.release import gradescope_zip
from svmgrade.authoring.release.cutting import module_name, without
from svmgrade.authoring.release.destination import earlier_release, publish, require_outside
from svmgrade.authoring.release.leaks import leaks
from svmgrade.authoring.release.rehearsal import rehearse
from svmgrade.authoring.release.repository import repository_files, stages_left_out
from svmgrade.authoring.release.settings import released_settings, without_hidden_checks
from svmgrade.authoring.release.student_engine import engine_files
from svmgrade.authoring.shipped_files import shipped
from svmgrade.authoring.template.build import Template
from svmgrade.course.layout import (
    BANK_FOLDER,
    DATASETS_FOLDER,
    GRADERS_FOLDER,
    SETTINGS_FILE,
    STAND_INS_FOLDER,
    TEMPLATE_FOLDER,
    checks_file,
)
from svmgrade.course.model import PUBLIC_SEED, Course
from svmgrade.errors import CourseError
from svmgrade.hosted.gradescope import COURSE_FOLDER
from svmgrade.judge.client import Judge
from svmgrade.support.files import Files, read_tree, under, write_tree

# A backup, or a Python file that nothing can import, such as "test_smo copy.py".
_BACKUP = re.compile(r"(~|\.(bak|old|orig|rej|save|swp|tmp)|\.py\.\w+|[^\w/][^/]*\.py)$")


def build_release(course: Course, folder: Path, platform: str) -> None:
    """Build a release and check it. Nothing is written to `folder` unless it passes."""
    course.require_template("release")
    require_outside(course, folder)
    earlier_release(folder, platform)
    is_private = platform == "gradescope"
    seed = gradescope_zip.secret_seed(folder) if is_private else PUBLIC_SEED
    template = under(TEMPLATE_FOLDER, Template(course).for_students())
    files = repository_files(course) if platform == "github" else {}
    if is_private:
        checks = _checks(course, course.sources(), seed)
    else:
        checks = _checks(without_hidden_checks(course), _public_sources(course, files), seed)
    files |= checks | template if platform == "github" else under(COURSE_FOLDER, checks)
    files |= engine_files(course, plots=platform == "github")
    if found := leaks(files, course.reference):
        raise CourseError(f"Not released, because {'; '.join(found)}. Take it out of the course.")
    if platform == "classroom50":
        files["autograder.py"] = shipped("autograder.py")
    elif is_private:
        checks |= _stand_ins(course)
        files = gradescope_zip.pack(course, files | under(COURSE_FOLDER, checks), seed)
    rehearse(course, checks | template, seed)
    publish(folder, platform, files, course.revision)


def _public_sources(course: Course, handout: Files) -> Files:
    """Cut out the hidden checks. What the handout's scripts use must stay."""
    hidden = {
        f"{module_name(checks_file(task.stage))}.{task.function_name(check)}"
        for task in course.all_tasks
        for check in task.hidden
    }
    sources = course.sources()
    public = {name: file for name, file in sources.items() if _is_public(name)}
    scripts = {name: file for name, file in handout.items() if name.endswith(".py")}
    private = {name: file for name, file in sources.items() if name not in public}
    cut = without(public | scripts, hidden)
    for function in (name.rpartition(".")[2] for name in hidden):
        if holders := [name for name, file in cut.items() if f"def {function}(".encode() in file]:
            raise CourseError(f"Not released, because {holders[0]} holds the hidden {function}.")
    return cut | private


def _is_public(name: str) -> bool:
    is_for_checks = name.startswith((f"{GRADERS_FOLDER}/", f"{DATASETS_FOLDER}/"))
    return is_for_checks and not name.startswith(f"{BANK_FOLDER}/") and not _BACKUP.search(name)


def _checks(course: Course, sources: Files, seed: int) -> Files:
    """Return the course without its solution. The bank for this seed takes its place."""
    left_out = set(map(checks_file, stages_left_out(course)))
    files = {n: file for n, file in sources.items() if _is_public(n) and n not in left_out}
    with TemporaryDirectory() as scratch:
        root, built = Path(scratch, "course").resolve(), Path(scratch, "built")
        write_tree(root, sources)
        with Judge(replace(course, folder=str(root))) as judge:
            judge.write_bank(seed, built / BANK_FOLDER)
        files |= read_tree(built, BANK_FOLDER)
    return files | {SETTINGS_FILE: released_settings(course), "pytest.ini": shipped("pytest.ini")}


def _stand_ins(course: Course) -> Files:
    if not course.follow_through or not any(task.stand_ins for task in course.tasks):
        return {}
    return under(STAND_INS_FOLDER, read_tree(course.reference, *course.solution_parts()))
