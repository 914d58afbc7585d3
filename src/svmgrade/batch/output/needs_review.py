"""What a person should look at before the grades go out."""

from collections import defaultdict
from collections.abc import Container, Sequence

from svmgrade.batch.intake.group import Intake
from svmgrade.batch.people import roster
from svmgrade.batch.people.identity import Attention
from svmgrade.course.model import Course
from svmgrade.reports.class_rows import GradeRow


def about_class(
    course: Course, totals: Sequence[GradeRow], intake: Intake, adjusted: Container[str]
) -> Attention:
    present = {student.name for hand_in in intake.hand_ins for student in hand_in.students}
    attention: Attention = defaultdict(list, Ungraded=[])
    for total in totals:
        name = total.student
        if total.score is None:
            attention["Ungraded"].append(f"{name}: {total.note}")
            if name in adjusted:
                attention['Ungraded, so not adjusted ("set 70" gives a mark)'].append(name)
        elif total.score > course.max_score:
            attention["Above full marks, which an LMS may refuse"].append(name)
        if name not in present:
            attention["Missing from this download, and kept from an earlier one"].append(name)
        if total.late and name not in adjusted:
            attention["Late, with no line in adjustments.csv"].append(name)
    attention["Not taken as a hand-in"] += (
        item.name for item in intake.paperwork if item.name not in roster.FILES
    )
    return attention
