"""Takes in the one student of `svmgrade regrade`."""

from collections.abc import Sequence
from pathlib import Path

from svmgrade.batch.class_list import ClassList
from svmgrade.batch.intake.group import Intake, Submission
from svmgrade.batch.people.identity import named
from svmgrade.batch.people.members import members_of_class
from svmgrade.batch.records import Record
from svmgrade.errors import SvmgradeError
from svmgrade.submission.files.tree import DiskItem


def take_in_one_student(
    text: str, path: Path | None, class_list: ClassList, records: Sequence[Record]
) -> Intake:
    """`path` replaces the submission that counts for the student, which may be their group's."""
    name = class_list.finder.students(text, SvmgradeError)[0]
    members = members_of_class(class_list, {r.student.name: r for r in records}, [name])
    member = next(member for member in members if member.name == name)
    record = member.record
    intake = Intake("the output folder", regraded=record.student.name if record else name)
    if path:
        item = DiskItem(path.resolve())
        files = {"" if item.is_folder else item.name: item}
        # In a team from Gradescope, each member has a record of the same submission.
        owners = [intake.regraded] if member.group else member.team
        intake.submissions.append(Submission([named(owner) for owner in owners], {**files}))
        intake.download = str(item.path)
    elif record is None or not record.work:
        raise SvmgradeError(f"The output folder holds no files of {name}. Give their path too.")
    return intake
