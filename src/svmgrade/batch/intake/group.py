"""Sorts a download into one submission for each student, and accounts for every file in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.intake import gradescope_export, lms_filenames
from svmgrade.batch.intake.clones import SCORES, clone_owner, clones, read_scores
from svmgrade.batch.intake.clues import Clues, Upload
from svmgrade.batch.intake.item_kinds import is_paperwork, may_be_code
from svmgrade.batch.intake.last_commit import last_commit_time
from svmgrade.batch.intake.separate_works import count_separate_works, has_course_layout
from svmgrade.batch.people.identity import Submitter, named
from svmgrade.errors import SvmgradeError
from svmgrade.reports.review import Review
from svmgrade.submission.files import filenames
from svmgrade.submission.files.tree import DiskItem, Item

_JUNK = re.compile(
    r"\._.*|\.(DS_Store|git.*|ipynb_checkpoints|venv)|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini"
)
_SMALLEST_SECTION = 3


@dataclass
class Submission:
    """The work of one student, or of one team."""

    students: list[Submitter]
    items: dict[str, Item]  # by the names that the student gave them
    is_from_lms: bool = False
    refusal: str = ""


@dataclass
class Intake:
    """All that a download holds."""

    platform: str
    download: str = ""  # its path
    submissions: list[Submission] = field(default_factory=list)
    regraded: str = ""  # the student whom `svmgrade regrade` names
    paperwork: list[Item] = field(default_factory=list)  # files that are nobody's submission

    @property
    def students(self) -> list[Submitter]:
        return [student for submission in self.submissions for student in submission.students]


def take_in(download: Item, clues: Clues, review: Review, ours: Collection[Path] = ()) -> Intake:
    """`ours` are the output folder and the export, which may lie among the submissions."""
    intake = Intake("a folder of submissions")
    folder, items = _unwrapped(download, clues, ours, intake.paperwork)
    if has_course_layout({item.name for item in items}, clues.course):
        raise SvmgradeError(
            f"{download.name} holds one student's files. Use `svmgrade grade`, "
            "or give the folder that holds all the submissions."
        )
    used = _add_from_platform(intake, folder, items, clues, review)
    if not used:
        _refuse_sections(download, items, clues)
    _add_loose(intake, [item for item in items if item.name not in used])
    _refuse_garbled_names(download, intake, items)
    _part_namesakes(intake.submissions, review)
    if clues.course.deadline:
        _add_commit_times(intake.submissions)
    if not intake.submissions:
        raise SvmgradeError(f"{download.name} holds no submission: no folder, zip, .py or .ipynb.")
    return intake


def _add_from_platform(
    intake: Intake, folder: Item, items: Sequence[Item], clues: Clues, review: Review
) -> set[str]:
    """Add the submissions that a platform has named. Return the names of the items used."""
    if uploads := lms_filenames.recognise(items, clues):
        intake.platform = f"a {uploads[0].student.platform} download"
        intake.submissions += _latest_attempts(uploads, review)
        return {upload.item.name for upload in uploads}
    if teams := gradescope_export.submitters(items):
        intake.platform = "a Gradescope export"
        intake.submissions += [Submission(team, {"": item}, True) for item, team in teams if team]
        return {gradescope_export.METADATA, *(item.name for item, _ in teams)}
    if repositories := clones(folder, items, clues.knows_name):
        intake.platform = "cloned repositories"
        scores = read_scores(items)
        for user, item in repositories.items():
            intake.submissions.append(Submission([clone_owner(user, scores)], {"": item}))
        return {SCORES, *(item.name for item in repositories.values())}
    return set()


def _contents(folder: Item, ours: Collection[Path]) -> list[Item]:
    return [
        item
        for item in folder.children()
        if not _JUNK.fullmatch(item.name) and not (isinstance(item, DiskItem) and item.path in ours)
    ]


def _unwrapped(
    folder: Item, clues: Clues, ours: Collection[Path], paperwork: list[Item]
) -> tuple[Item, list[Item]]:
    """Step into the folders that zipping or unzipping puts around a class."""
    items = _contents(folder, ours)
    beside = [item for item in items if is_paperwork(item)]
    work = [item for item in items if not is_paperwork(item)]
    if len(work) != 1 or not work[0].is_folder or clues.knows_name(work[0].name):
        return folder, items
    if _add_from_platform(Intake(""), folder, items, clues, Review()):
        return folder, items
    inner, inside = _unwrapped(work[0], clues, ours, beside)
    by_name = {item.name: item for item in inside}
    is_class = (
        work[0].name == folder.name  # as after "Extract all" on Windows
        or _add_from_platform(Intake(""), inner, inside, clues, Review())
        or count_separate_works(by_name, clues.course) > 1
    )
    if not is_class or has_course_layout(set(by_name), clues.course):
        return folder, items
    paperwork += beside
    return inner, inside


def _refuse_sections(download: Item, items: Sequence[Item], clues: Clues) -> None:
    """A folder for each section would otherwise make one student of each section."""
    work = [item for item in items if not is_paperwork(item)]
    if len(work) < 2 or not all(i.is_folder and not clues.knows_name(i.name) for i in work):
        return
    names: list[str] = []
    for folder in work:
        inside = {item.name: item for item in _contents(folder, ())}
        names += inside
        if count_separate_works(inside, clues.course) < _SMALLEST_SECTION:
            return
    if 4 * len(set(names)) > 3 * len(names):  # students' own file names would repeat
        raise SvmgradeError(
            f"Each folder in {download.name}, such as {work[0].name}, holds the work of several "
            "students. Grade each into its own --out, or move all submissions into one folder."
        )


def _refuse_garbled_names(download: Item, intake: Intake, items: Sequence[Item]) -> None:
    garbled = [item.name for item in items if not item.has_utf8_name]
    for student in intake.students if garbled else ():
        if "\\x" in student.name:
            raise SvmgradeError(
                f"The file names in {download.name} are not UTF-8, so students cannot be told "
                f"apart (one is {student.name}). Unzip it on a computer that shows the names "
                "correctly, and give that folder, or zip it again with UTF-8 names."
            )


def _latest_attempts(uploads: Sequence[Upload], review: Review) -> list[Submission]:
    by_student: dict[str, list[Upload]] = defaultdict(list)
    for upload in uploads:
        by_student[upload.student.number or upload.student.name].append(upload)
    submissions = []
    for own in by_student.values():
        student = max((u.student for u in own), key=lambda s: (s.submitted, bool(s.late)))
        student = replace(student, attempt=max(upload.student.attempt for upload in own))
        submission = Submission([student], {}, is_from_lms=True)
        times = sorted({upload.student.submitted for upload in own})
        if len(times) > 1 and not all(upload.student.attempt for upload in own):
            submission.refusal = (
                f"Cannot tell which attempt is the latest: {'; '.join(times)}. "
                "Delete the others from the download."
            )
        earlier = set()
        for upload in own:
            if upload.student.submitted == student.submitted:
                submission.items |= _files(upload, submission.items)
            else:
                earlier |= {name for name in _files(upload) if filenames.kind_of(name)}
        if (lacking := sorted(earlier - submission.items.keys())) and not submission.refusal:
            review.add(
                "Only in an earlier attempt, so not graded", student.name, ", ".join(lacking)
            )
        submissions.append(submission)
    return submissions


def _files(upload: Upload, taken: Collection[str] = ()) -> dict[str, Item]:
    files = {upload.name or upload.item.name: upload.item}
    if upload.item.is_folder and not upload.name:
        files = {item.name: item for item in upload.item.children()}
    # A second file of one name goes into a folder of its own.
    return {f"{len(taken)}/{name}" if name in taken else name: item for name, item in files.items()}


def _add_loose(intake: Intake, items: Sequence[Item]) -> None:
    """Each item is a student. A file without code joins the code of the same name, if any."""
    by_stem: dict[str, Submission] = {}
    for item in sorted(items, key=lambda item: not may_be_code(item)):
        stem = _stem(item)
        if is_paperwork(item):
            intake.paperwork.append(item)
        elif not may_be_code(item) and stem in by_stem:
            by_stem[stem].items[item.name] = item
        else:
            by_stem[stem] = Submission([named(stem)], {"" if item.is_folder else item.name: item})
            intake.submissions.append(by_stem[stem])


def _stem(item: Item) -> str:
    if item.is_folder:
        return item.name
    return (filenames.stem(item.name) if may_be_code(item) else Path(item.name).stem) or item.name


def _add_commit_times(submissions: Sequence[Submission]) -> None:
    for submission in submissions:
        if not submission.is_from_lms and "" in submission.items:
            (student,) = submission.students
            committed = max(student.committed, last_commit_time(submission.items[""]))
            submission.students = [replace(student, committed=committed)]


def _part_namesakes(submissions: Sequence[Submission], review: Review) -> None:
    """`a.py` beside `a.zip` gives the students `a.py` and `a.zip`."""
    counts = Counter(student.name for submission in submissions for student in submission.students)
    shared: dict[str, list[str]] = defaultdict(list)
    for submission in submissions:
        for place, student in enumerate(submission.students):
            if counts[student.name] > 1:
                item = next(iter(submission.items.values()), None)
                name = student.name if student.platform or item is None else item.name
                while name in shared[student.name] or (name != student.name and name in counts):
                    name += "+"
                submission.students[place] = replace(student, name=name)
                shared[student.name].append(name)
    for names in shared.values():
        review.add("Several submissions of one name, each with its own row", text=", ".join(names))
