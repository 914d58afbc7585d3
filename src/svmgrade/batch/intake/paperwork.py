"""Uses the files of a download that describe the class: rosters, and notes of a Canvas pull."""

import msgspec
from msgspec.structs import replace

from svmgrade.batch.class_list import ClassList
from svmgrade.batch.csv_table import LARGEST
from svmgrade.batch.intake.group import Intake
from svmgrade.batch.people import roster
from svmgrade.batch.records import Memory
from svmgrade.errors import SvmgradeError

_CANVAS_NOTES = "canvas.json"
USED_FILES = (*roster.FILES, _CANVAS_NOTES, "export.csv")


class _CanvasPolicy(msgspec.Struct):
    takes_late_penalty: bool


def remember_paperwork(intake: Intake, memory: Memory) -> None:
    """A later download, such as one of e-mailed work, may come without these files."""
    for item in intake.paperwork:
        if item.name in roster.FILES:
            memory.rosters = memory.rosters | {item.name: item.read(LARGEST + 1)}
        elif item.name == _CANVAS_NOTES:
            try:
                policy = msgspec.json.decode(item.read(LARGEST), type=_CanvasPolicy)
            except msgspec.DecodeError as error:
                raise SvmgradeError(f"{item.name} is damaged ({error}). Pull again.") from None
            memory.lms_takes_late_penalty = policy.takes_late_penalty


def add_platform_times(intake: Intake, class_list: ClassList) -> None:
    """A time in the download's own roster belongs to the submission that came with it."""
    if any(item.name in roster.FILES for item in intake.paperwork):
        for submission in intake.submissions:
            for place, student in enumerate(submission.students):
                if (line := class_list.roster.get(student.name)) and line.platform_time:
                    submission.students[place] = replace(student, exact_time=line.platform_time)
