"""What the file names in each LMS's download say about the student and the attempt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from svmgrade.batch.intake.canvas_names import canvas_uploads
from svmgrade.batch.intake.clones import shared_start
from svmgrade.batch.intake.clues import Clues, Upload
from svmgrade.batch.people.identity import Submitter
from svmgrade.batch.times import read_time
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.files.tree import Item
from svmgrade.support.file_names import safe_name

_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<number>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(
    r"(?P<owner>.+?)_(?P<word>[^\W\d_]+)_(?P<when>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_BRIGHTSPACE = re.compile(
    r"(?P<number>\d+)-(?P<assignment>\d+) +- +(?P<name>.+?) *- +(?P<when>[^-]*?\b\d{4}\b[^-]*?)"
    r"(?: +- +(?P<file>.+))?"
)


def recognise(items: Sequence[Item], clues: Clues) -> list[Upload]:
    """Return the items that an LMS named. The instructor may have added others."""
    # The LMS that explains the most names wins: a student's own file name can look like another's.
    readings = [lms(items) for lms in (_moodle, _blackboard, _brightspace)]
    return max([*readings, canvas_uploads(items, clues)], key=len)


def _moodle(items: Sequence[Item]) -> list[Upload]:
    uploads = []
    for item in items:
        if found := _MOODLE.fullmatch(item.name):
            name, number = found["name"], found["number"] or ""
            student = Submitter(
                name=f"{name}_{number}".strip("_"),
                platform="Moodle",
                number=number,
                full_name=name,
                feedback_folder=moodle_folder(name, number) if number else "",
            )
            uploads.append(Upload(student, found["file"], item))
    return uploads


def moodle_folder(name: str, number: str) -> str:
    """Moodle splits the name of a feedback folder at `_`, and skips one that starts with . or ~."""
    return f"{safe_name(name).replace('_', ' ').lstrip('.~')}_{number}_assignsubmission_file"


def _blackboard(items: Sequence[Item]) -> list[Upload]:
    named = [(item, found) for item in items if (found := _BLACKBOARD.fullmatch(item.name))]
    # In other languages "attempt" is translated, so we know Blackboard by its receipts.
    if not any(found["word"] == "attempt" or not found["file"] for _, found in named):
        return []
    owners = {found["owner"] for _, found in named}
    receipts = {found["owner"]: item for item, found in named if not found["file"]}
    title = _assignment_title(owners, receipts)
    times = {
        (found["owner"], found["when"]): stated[1].strip()
        for item, found in named
        if not found["file"] and (stated := re.search(r"Date Submitted:(.*)", _receipt_text(item)))
    }
    uploads = []
    for item, found in named:
        login = found["owner"].removeprefix(title)
        time = "{}-{}-{} {}:{}:{}".format(*found["when"].split("-"))
        student = Submitter(
            name=login,
            platform="Blackboard",
            logins=(login,),
            submitted=time,
            attempt=time,
            exact_time=times.get((found["owner"], found["when"]), ""),
        )
        uploads.append(Upload(student, found["file"] or "receipt.txt", item))
    return uploads


def _assignment_title(owners: set[str], receipts: dict[str, Item]) -> str:
    """Find where the title ends and the user name starts. A receipt has that name in brackets."""
    for owner, receipt in receipts.items():
        login = (
            _receipt_text(receipt).partition("\n")[0].strip().rpartition("(")[2].removesuffix(")")
        )
        if owner.endswith(f"_{login}"):
            return owner.removesuffix(login)
    return shared_start(list(owners), "_")


def _brightspace(items: Sequence[Item]) -> list[Upload]:
    uploads = []
    for item in items:
        if found := _BRIGHTSPACE.fullmatch(item.name):
            time = _brightspace_time(found["when"])
            student = Submitter(
                name=f"{found['name']}_{found['number']}",
                platform="Brightspace",
                number=found["number"],
                full_name=found["name"],
                submitted=time or found["when"],
                attempt=time,
                feedback_folder="{number}-{assignment} - {name}".format_map(found),
            )
            uploads.append(Upload(student, found["file"] or "", item))
    return uploads


def _receipt_text(receipt: Item) -> str:
    with suppress(UnreadableSubmission):
        return receipt.read(min(receipt.size or 0, 1000)).decode(errors="replace")
    return ""


def _brightspace_time(text: str) -> str:
    """A file name holds no colon, so "Sep 20, 2024 115 PM" is 13:15. Return "" if it is no time."""
    time = read_time(re.sub(r"(?<=\d{4} )(\d\d?)_?(\d\d)\b", r"\1:\2", text))
    return time.isoformat(" ", "minutes") if isinstance(time, datetime) else ""
