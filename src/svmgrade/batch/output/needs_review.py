"""Lists the students and files that a person should look at before the marks go out."""

from collections.abc import Iterator, Sequence

from svmgrade.batch.intake.paperwork import USED_FILES
from svmgrade.batch.plan import Plan
from svmgrade.reports.class_rows import GradeRow, copies
from svmgrade.reports.review import Review

_COPIES = "The same code, except for names and layout. This proves nothing, and changes no mark"


def review_of_class(rows: Sequence[GradeRow], plan: Plan) -> Review:
    review = Review()
    for row in rows:
        if row.mark.points is None:
            review.add("Ungraded", row.student, row.mark.waits_because)
    for row in rows:
        for heading, text in _about_student(row, plan):
            review.add(heading, row.student, text)
    for (first, *others), shared in copies(rows):
        review.add(_COPIES, first.student, f"({shared})", *(row.student for row in others))
    with_row = {row.student for row in rows}
    for name in plan.class_list.others:
        line = plan.class_list.roster.get(name)
        if (
            name not in with_row
            and line
            and (name in plan.class_list.strangers or line.is_in_output_folder)
        ):
            review.add("In the roster, with no submission", text=f"{name} ({line.place})")
    for item in plan.intake.paperwork:
        if item.name not in USED_FILES:
            review.add("Not taken as a submission", text=item.name)
    return review


def _about_student(row: GradeRow, plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield a heading and a text for each thing to look at."""
    mark, lines = row.mark, plan.adjustments.get(row.student, [])
    adjustments = "; ".join(map(str, lines))
    has_penalty = bool(plan.deadline and plan.deadline.has_penalty)
    extra_credit = sum(task.max_score for task in plan.course.tasks) - plan.course.max_score
    if mark.points is None and adjustments:
        yield 'Ungraded, so not adjusted ("set 70" gives a mark)', adjustments
    if mark.points is not None and mark.points > mark.out_of + extra_credit:
        yield "Above full marks, which an LMS may refuse", ""
    overridden = [step.reason for step in mark.steps if step.kind != "adjustment" and step.points]
    if overridden and any(line.sets for line in lines):
        yield 'A "set" line takes the place of written marks or a late penalty', adjustments
    if row.late:
        penalty = [step.reason for step in mark.steps if step.kind == "late"]
        yield "Late", " ".join([*penalty, adjustments]).strip() or "No penalty is taken yet."
    elif row.may_be_late:
        yield "Moodle's status seems to show a delay, so it may be late", adjustments
    elif has_penalty and row.late is None and row.tasks and not row.submitted:
        yield "No time is known, so no late penalty was taken (roster.csv can give one)", ""
    if row.student in plan.memory.absent:
        yield "Not in the last download, so the earlier submission counts", ""
    for sentence in row.rival_copies:
        yield "Several copies of the work, and the best counts", sentence
