"""Decides which marks and pages go to Canvas, and why the others do not. Sends nothing."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from svmgrade.batch.final_marks import FinalMark
from svmgrade.canvas.records import CanvasClass, CanvasSubmission
from svmgrade.reports.class_rows import written
from svmgrade.reports.review import Review

_PAGE_PREFIX = "feedback-"
_ONE_MARK = (
    "Canvas would copy the mark to the whole group, and it does not fit every member "
    '(tick "Assign grades to each student individually" in the assignment)'
)


@dataclass(frozen=True)
class CanvasChange:
    """What one student gets. Marks are in the assignment's points."""

    user: int
    old: str
    new: str
    page_name: str  # without ".html", and empty if Canvas has the page already

    @property
    def has_new_mark(self) -> bool:
        return self.old != self.new

    def __str__(self) -> str:
        mark = (
            f"{self.old or 'no mark'} -> {self.new}" if self.has_new_mark else f"{self.old} stays"
        )
        return f"{mark}, with a new page" if self.page_name else mark


@dataclass(frozen=True)
class ChangeFinder:
    """Compares the output folder with Canvas. The keys are user ids."""

    canvas: CanvasClass
    marks: Mapping[int, FinalMark]
    graded_files: Mapping[int, int]  # the id of the newest file that was graded
    posted: Mapping[int, list[str]]  # the marks of ours that Canvas may hold now

    def teams(self) -> list[list[int]]:
        """Return the students who have a mark here, each with all who share their Canvas mark."""
        groups = (
            {} if self.canvas.assignment.grade_group_students_individually else self.canvas.groups
        )
        teams = {
            tuple(member.id for member in groups[user].users) if user in groups else (user,): None
            for user in self.marks
        }
        return [list(team) for team in teams]

    def changes(
        self, team: Sequence[int], submissions: Mapping[int, CanvasSubmission], left: Review
    ) -> list[CanvasChange]:
        """Return the changes for one team. `left` is told about each student who is left out."""
        wanted = [
            change
            for user in team
            if user in self.marks and (change := self._change(user, submissions.get(user), left))
        ]
        # Canvas copies a mark to every member who is not excused.
        reached = [user for user in team if not (user in submissions and submissions[user].excused)]
        if len(wanted) < len(reached) or len({change.new for change in wanted}) > 1:
            for change in wanted:
                if change.has_new_mark:
                    left.add(_ONE_MARK, self.name(change.user), f"ours is {change.new}")
            wanted = [change for change in wanted if not change.has_new_mark]
        return [change for change in wanted if change.has_new_mark or change.page_name]

    def name(self, user: int) -> str:
        return str(self.canvas.students.get(user) or self.marks[user].student)

    def is_other_work(self, submission: CanvasSubmission) -> bool:
        """Whether Canvas holds other files than those that were graded."""
        graded = self.graded_files.get(submission.user_id)
        newest = max((file.id for file in submission.files), default=None)
        return bool(graded and submission.submitted_at) and graded != newest

    def _change(
        self, user: int, submission: CanvasSubmission | None, left: Review
    ) -> CanvasChange | None:
        mark, name = self.marks[user], self.name(user)
        if submission is None:
            left.add("Does not have this assignment in Canvas", name)
        elif submission.excused:
            left.add("Excused in Canvas", name)
        elif mark.points is None:
            left.add("The mark waits for a person (see index.html)", name)
        elif self.is_other_work(submission):
            left.add("Has submitted again (pull and grade again)", name)
        else:
            points = self.canvas.assignment.points_possible or mark.out_of
            old, new = submission.mark, written(mark.points * points / mark.out_of)
            uploaded = [cell.replace(",", ".") for cell in mark.earlier_uploads]
            if old in ("", new, *self.posted.get(user, uploaded)):
                return CanvasChange(user, old, new, self._new_page_name(mark, submission))
            left.add(
                "Has a mark that someone else entered (clear it in Canvas to get ours)",
                name,
                f"{old} stays, and ours is {new}",
            )
        return None

    def _new_page_name(self, mark: FinalMark, submission: CanvasSubmission) -> str:
        """The name holds a digest of the page, so Canvas itself tells whether the page arrived."""
        name = _PAGE_PREFIX + hashlib.sha256(mark.page.read_bytes()).hexdigest()[:10]
        sent = [
            file.display_name
            for comment in sorted(submission.submission_comments, key=lambda comment: comment.id)
            if comment.author_id not in self.canvas.students
            for file in comment.attachments
            if file.display_name.startswith(_PAGE_PREFIX) and file.display_name.endswith(".html")
        ]
        # Canvas adds a number to a name that it has seen before.
        return "" if sent and sent[-1].startswith(name) else name
