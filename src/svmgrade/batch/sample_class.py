"""A small class made from the course itself, to show what a batch does."""

import shutil
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from svmgrade.authoring.audit.catalogue import mistakes, right_solutions
from svmgrade.authoring.template import released_stubs
from svmgrade.batch.intake.clues import Clues
from svmgrade.batch.intake.group import Intake, take_in
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.records import Record
from svmgrade.batch.store import Store
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.reports.review import Review
from svmgrade.submission.files.tree import DiskItem
from svmgrade.support.files import read_tree, write_tree
from svmgrade.support.ipynb import as_notebook

FOLDER = "sample-class"
_PLATFORM = "sample"
_MISTAKES = 4


def is_sample(student: Submitter) -> bool:
    return student.platform == _PLATFORM


def require_no_real_class(store: Store, real: Sequence[Record]) -> None:
    if real:
        raise SvmgradeError(
            f"{store.out} holds a real class. Give its PATH, or another --out for the sample."
        )


def take_in_sample(course: Course, stack: ExitStack) -> Intake:
    """Make the sample class in a temporary folder, which lasts as long as `stack`."""
    folder = Path(stack.enter_context(TemporaryDirectory()), FOLDER)
    write_sample_class(course, folder)
    intake = take_in(DiskItem(folder), Clues(course), Review())
    for submission in intake.submissions:
        submission.students = [replace(s, platform=_PLATFORM) for s in submission.students]
    intake.platform, intake.download = "a sample class", FOLDER
    return intake


def keep_copy(course: Course, out: Path) -> None:
    """The sample holds the solution, so its place is inside the private output folder."""
    shutil.rmtree(out / FOLDER, ignore_errors=True)
    write_sample_class(course, out / FOLDER)


def write_sample_class(course: Course, folder: Path) -> None:
    solved = {path.name: path.read_bytes() for path in course.reference.glob("*.py")}
    stubs = {f"{stage}.py": s.module().encode() for stage, s in released_stubs(course).items()}
    later = dict(list(stubs.items())[(len(stubs) + 1) // 2 :])
    write_tree(folder / "right-modules", solved)
    write_tree(folder / "unfinished-half", solved | later)
    write_tree(folder / "unfinished-not-started", stubs)
    write_tree(folder / "unfinished-last-stage", solved | dict(list(stubs.items())[-1:]))
    _zip(folder / "unfinished-last-stage")

    styles = sorted((path.read_text(encoding="utf-8") for path in right_solutions(course)), key=len)
    whole = [source for source in styles if all(task in source for task in course.chosen)]
    for source in whole[:1]:
        write_tree(folder, {"right-one-file.py": source.encode()})
    for source in whole[1:2]:
        write_tree(folder, {"right-notebook.ipynb": _notebook(source)})

    named = [mistake for mistake in mistakes(course) if mistake.named and not mistake.hangs]
    by_stage = list({mistake.stage: mistake for mistake in reversed(named)}.values())[::-1]
    for mistake in by_stage[:_MISTAKES]:
        mistake.write(folder / f"wrong-{mistake.task}")
    for mistake in by_stage[:1]:
        _zip(mistake.write(folder / f"wrong-{mistake.task}-copied"))
    write_tree(folder, {"unreadable-cut-short.ipynb": _notebook("import numpy as np\n")[:60]})


def _zip(folder: Path) -> None:
    """Zip the folder without dates, so that each run sees the same submission."""
    with zipfile.ZipFile(f"{folder}.zip", "w") as archive:
        for name, content in read_tree(folder, ".").items():
            archive.writestr(zipfile.ZipInfo(name), content)
    shutil.rmtree(folder)


def _notebook(source: str) -> bytes:
    return as_notebook([("code", "%matplotlib inline"), ("code", source)]).encode()
