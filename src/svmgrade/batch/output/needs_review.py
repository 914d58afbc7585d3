"""Lists the students and files that a person should look at before the marks go out."""

from collections.abc import Sequence

from svmgrade.batch.intake.group import Intake
from svmgrade.batch.marks.marking import Marking
from svmgrade.batch.people import roster
from svmgrade.reports.class_rows import GradeRow
from svmgrade.reports.review import Review


def review_of_class(rows: Sequence[GradeRow], marking: Marking, intake: Intake) -> Review:
    review = Review()
    for row in rows:
        if row.mark.points is None:
            review.add("Ungraded", row.student, row.mark.waits_because)
    for row in rows:
        name, points = row.student, row.mark.points
        adjustments = "; ".join(map(str, marking.adjustments.get(name, [])))
        if points is None and adjustments:
            review.add('Ungraded, so not adjusted ("set 70" gives a mark)', name, adjustments)
        if points is not None and points > marking.course.max_score:
            review.add("Above full marks, which an LMS may refuse", name)
        if row.late or row.may_be_late:
            heading = "Late" if row.late else "Moodle's status gives a time, so it may be late"
            review.add(heading, name, adjustments or "no line in adjustments.csv")
        if name not in marking.present:
            review.add("Not in this download, so the earlier submission counts", name)
        for sentence in row.rival_copies:
            review.add("Several copies of the work, and the best counts", name, sentence)
    for line in marking.class_list.roster:
        if not line.has_submission:
            review.add("In the roster, with no submission", text=f"{line.student} ({line.place})")
    for item in intake.paperwork:
        if item.name not in roster.FILES:
            review.add("Not taken as a submission", text=item.name)
    return review
