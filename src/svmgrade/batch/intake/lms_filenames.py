"""What the file names in each LMS's download say about the student and the attempt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from svmgrade.batch.people.identity import Submitter
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.files.tree import Item

_CANVAS = re.compile(
    r"(?:(?P<name>\S*?)_)??(?P<late>LATE_)?(?P<number>\d+|anon_[A-Za-z0-9]{5})_"
    r"(?:\d+_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
)
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<number>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(
    r"(?P<owner>.+?)_(?P<word>[^\W\d_]+)_(?P<when>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_BRIGHTSPACE = re.compile(
    r"(?P<number>\d+)-\d+ +- +(?P<name>.+?) *- +(?P<when>[^-]*?\b\d{4}\b[^-]*?)"
    r"(?: +- +(?P<file>.+))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")


@dataclass(frozen=True)
class Upload:
    """A file or folder of one attempt, under the name that the student gave it.

    A folder with no name holds the files themselves. `student.submitted` marks the attempt.
    """

    student: Submitter
    name: str
    item: Item


def recognise(items: Sequence[Item]) -> list[Upload]:
    """The items that an LMS named. There may be others: the instructor can add a hand-in."""
    # The most, not the first: a student's own file name can look like another LMS's.
    return max((lms(items) for lms in (_moodle, _blackboard, _brightspace, _canvas)), key=len)


def _canvas(items: Sequence[Item]) -> list[Upload]:
    uploads = []
    for item in items:
        if not item.is_folder and (found := _CANVAS.fullmatch(item.name)):
            name, number = found["name"] or "", found["number"]
            student = Submitter(
                name=f"{name}_{number}".lstrip("_"),
                platform="Canvas",
                number=number,
                full_name=name,
                late=bool(found["late"]),
            )
            uploads.append(Upload(student, found["file"] or found["entry"], item))
    # Names such as ann_2025_01_hw.py fit too. In Canvas, one number has one name.
    students = {upload.student.name: upload.student.number for upload in uploads}
    is_canvas = 2 * len(uploads) >= len(items) and len(set(students.values())) == len(students)
    return uploads if is_canvas else []


def _moodle(items: Sequence[Item]) -> list[Upload]:
    uploads = []
    for item in items:
        if found := _MOODLE.fullmatch(item.name):
            name, number = found["name"], found["number"] or ""
            student = Submitter(
                name=f"{name}_{number}".strip("_"), platform="Moodle", number=number, full_name=name
            )
            uploads.append(Upload(student, found["file"], item))
    return uploads


def _blackboard(items: Sequence[Item]) -> list[Upload]:
    named = [(item, found) for item in items if (found := _BLACKBOARD.fullmatch(item.name))]
    # In another language "attempt" is another word, so only the receipts tell.
    if not any(found["word"] == "attempt" or not found["file"] for _, found in named):
        return []
    owners = {found["owner"] for _, found in named}
    receipts = {found["owner"]: item for item, found in named if not found["file"]}
    title = _assignment_title(owners, receipts)
    uploads = []
    for item, found in named:
        login = found["owner"].removeprefix(title)
        student = Submitter(
            name=login,
            platform="Blackboard",
            logins=(login,),
            submitted="{}-{}-{} {}:{}:{}".format(*found["when"].split("-")),
        )
        uploads.append(Upload(student, found["file"] or "receipt.txt", item))
    return uploads


def _assignment_title(owners: set[str], receipts: dict[str, Item]) -> str:
    """Both the title and a user name can hold underscores. A receipt names the user in brackets."""
    for owner, receipt in receipts.items():
        with suppress(OSError, UnreadableSubmission):
            text = receipt.read(min(receipt.size or 0, 1000)).decode(errors="replace")
            login = text.partition("\n")[0].strip().rpartition("(")[2].removesuffix(")")
            if owner.endswith(f"_{login}"):
                return owner.removesuffix(login)
    return _shared_start(owners, "_")


def _shared_start(names: set[str], end: str) -> str:
    first, last = min(names), max(names)
    shared = next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), None)
    return first[: first.rfind(end, 0, shared) + 1]


def _brightspace(items: Sequence[Item]) -> list[Upload]:
    uploads = []
    for item in items:
        if found := _BRIGHTSPACE.fullmatch(item.name):
            student = Submitter(
                name=f"{found['name']}_{found['number']}",
                platform="Brightspace",
                number=found["number"],
                full_name=found["name"],
                submitted=_brightspace_time(found["when"]),
            )
            uploads.append(Upload(student, found["file"] or "", item))
    return uploads


def _brightspace_time(text: str) -> str:
    """Such as "Sep 20, 2024 115 PM", which is 13:15. What cannot be read is left as it is."""
    found = re.fullmatch(
        r"(?P<day>.*?)(?P<year>\d{4})\s+(?P<hour>\d\d?)[:_]?(?P<minute>\d\d)\s*(?P<half>[ap]m)?",
        text.lower().replace(".", ""),
    )
    if not found:
        return text
    day = re.findall(r"\d+", found["day"])
    month = [n for n, name in enumerate(_MONTHS, 1) if re.search(rf"\b{name}", found["day"])]
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    try:
        when = datetime(int(found["year"]), month[0], int(day[0]), hour, int(found["minute"]))
    except (IndexError, ValueError):
        return text
    return when.isoformat(" ", "minutes")
