"""Sorts a download into one hand-in a student, and accounts for every file in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.intake import gradescope_export, lms_filenames
from svmgrade.batch.intake.lms_filenames import Upload
from svmgrade.batch.people.identity import Attention, Submitter
from svmgrade.course.layout import TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.errors import SvmgradeError
from svmgrade.submission.files import filenames
from svmgrade.submission.files.tree import DiskItem, Item

_JUNK = re.compile(
    r"\._.*|\.(DS_Store|git.*|ipynb_checkpoints|venv)|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini"
)
_PAPERWORK = re.compile(r"readme.*|index\.html|.*\.(csv|tsv|xlsx?|md|json|ya?ml|toml|log)", re.I)
_CLONES = re.compile(r"(.+?)[-_]submissions(?:[-_ ][\d_:.TZ -]*)?")


@dataclass
class Submission:
    """`items` go by the names that the student gave them. A team has several `students`."""

    students: list[Submitter]
    items: dict[str, Item]
    refusal: str = ""


@dataclass
class Intake:
    """`paperwork` holds the files that are nobody's hand-in."""

    platform: str
    hand_ins: list[Submission] = field(default_factory=list)
    paperwork: list[Item] = field(default_factory=list)


def take_in(
    download: Item, course: Course, attention: Attention, ours: Collection[Path] = ()
) -> Intake:
    """`ours` are the output folder and the gradebook, which may lie among the hand-ins."""
    folder, items = _unwrapped(download, course, ours)
    if _is_one_hand_in(items, course):
        raise SvmgradeError(
            f"{download.name} holds one student's files. Use `svmgrade grade`, "
            "or give the folder that holds all the hand-ins."
        )
    intake = Intake("a folder of hand-ins")
    if uploads := lms_filenames.recognise(items):
        intake.platform = f"a {uploads[0].student.platform} download"
        intake.hand_ins += _latest_attempts(uploads, attention)
        used = {upload.item.name for upload in uploads}
    elif teams := gradescope_export.submitters(items):
        intake.platform = "a Gradescope export"
        intake.hand_ins += [
            Submission(students, {"": item}) for item, students in teams if students
        ]
        used = {gradescope_export.METADATA, *(item.name for item, _ in teams)}
    elif clones := _clones(folder, items):
        intake.platform = "cloned repositories"
        intake.hand_ins += [
            Submission([_named(login)], {"": item}) for login, item in clones.items()
        ]
        used = {item.name for item in clones.values()}
    else:
        used = set()
    _add_loose(intake, [item for item in items if item.name not in used])
    _part_namesakes(intake.hand_ins, attention)
    if not intake.hand_ins:
        raise SvmgradeError(f"{download.name} holds no hand-in: no folder, zip, .py or .ipynb.")
    return intake


def _unwrapped(folder: Item, course: Course, ours: Collection[Path]) -> tuple[Item, list[Item]]:
    """Steps into the one folder that zipping or unzipping a class puts around it."""
    items = [
        item
        for item in folder.children()
        if not _JUNK.fullmatch(item.name) and not (isinstance(item, DiskItem) and item.path in ours)
    ]
    if len(items) != 1 or not items[0].is_folder or lms_filenames.recognise(items):
        return folder, items
    inner, inside = _unwrapped(items[0], course, ours)
    from_platform = (
        lms_filenames.recognise(inside)
        or any(item.name == gradescope_export.METADATA for item in inside)
        or _clones(inner, inside)
    )
    zipped_class = (
        not isinstance(folder, DiskItem) and len(inside) > 1 and not _is_one_hand_in(inside, course)
    )
    return (inner, inside) if from_platform or zipped_class else (folder, items)


def _is_one_hand_in(items: Sequence[Item], course: Course) -> bool:
    names = {item.name for item in items}
    modules = names & {f"{stage.name}.py" for stage in course.all_stages}
    return len(modules) > 1 or {TEMPLATE_FOLDER, "graders"} <= names


def _latest_attempts(uploads: Sequence[Upload], attention: Attention) -> list[Submission]:
    by_student: dict[str, list[Upload]] = defaultdict(list)
    for upload in uploads:
        by_student[upload.student.number or upload.student.name].append(upload)
    hand_ins = []
    for own in by_student.values():
        student = max((upload.student for upload in own), key=lambda s: (s.submitted, bool(s.late)))
        hand_in = Submission([student], {})
        times = sorted({upload.student.submitted for upload in own})
        if len(times) > 1 and not all(map(lms_filenames.ISO_TIME.match, times)):
            hand_in.refusal = (
                f"Cannot tell which attempt is the latest: {'; '.join(times)}. "
                "Delete the others from the download."
            )
        earlier = set()
        for upload in own:
            if upload.student.submitted == student.submitted:
                hand_in.items |= _files(upload, hand_in.items)
            else:
                earlier |= {name for name in _files(upload) if filenames.kind_of(name)}
        if (lacking := sorted(earlier - hand_in.items.keys())) and not hand_in.refusal:
            attention["Only in an earlier attempt, so not graded"].append(
                f"{student.name}: {', '.join(lacking)}"
            )
        hand_ins.append(hand_in)
    return hand_ins


def _files(upload: Upload, taken: Collection[str] = ()) -> dict[str, Item]:
    named = {upload.name or upload.item.name: upload.item}
    if upload.item.is_folder and not upload.name:
        named = {item.name: item for item in upload.item.children()}
    # A second file of one name goes into a folder of its own.
    return {f"{len(taken)}/{name}" if name in taken else name: item for name, item in named.items()}


def _clones(folder: Item, items: Sequence[Item]) -> dict[str, Item]:
    """GitHub Classroom and Classroom 50 put `<slug>-<user name>` into `<slug>-submissions`."""
    slug = _CLONES.fullmatch(folder.name)
    return {
        item.name.removeprefix(f"{slug[1]}-"): item
        for item in items
        if slug and item.is_folder and item.name.startswith(f"{slug[1]}-")
    }


def _add_loose(intake: Intake, items: Sequence[Item]) -> None:
    """Each is a student, even a lone PDF, which gets an ungraded row."""
    stems = set()
    for item in sorted(items, key=lambda item: not _may_be_code(item)):
        stem = _stem(item)
        if not _may_be_code(item) and (stem in stems or _PAPERWORK.fullmatch(item.name)):
            intake.paperwork.append(item)
        else:
            stems.add(stem)
            intake.hand_ins.append(
                Submission([_named(stem)], {"" if item.is_folder else item.name: item})
            )


def _stem(item: Item) -> str:
    if item.is_folder:
        return item.name
    return (filenames.stem(item.name) if _may_be_code(item) else Path(item.name).stem) or item.name


def _may_be_code(item: Item) -> bool:
    return item.is_folder or bool(filenames.kind_of(item.name))


def _named(name: str) -> Submitter:
    return Submitter(name=name, full_name=name, logins=(name,))


def _part_namesakes(hand_ins: Sequence[Submission], attention: Attention) -> None:
    """`a.py` beside `a.zip` gives the students `a.py` and `a.zip`."""
    counts = Counter(student.name for hand_in in hand_ins for student in hand_in.students)
    shared: dict[str, list[str]] = defaultdict(list)
    for hand_in in hand_ins:
        for place, student in enumerate(hand_in.students):
            if counts[student.name] > 1:
                item = next(iter(hand_in.items.values()), None)
                name = student.name if student.platform or item is None else item.name
                while name in shared[student.name] or (name != student.name and name in counts):
                    name += "+"
                hand_in.students[place] = replace(student, name=name)
                shared[student.name].append(name)
    attention["Several hand-ins of one name, each with its own row"] += map(
        ", ".join, shared.values()
    )
