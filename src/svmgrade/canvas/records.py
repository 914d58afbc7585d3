"""The parts of Canvas's answers that svmgrade uses. The fields have Canvas's own names."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from msgspec import UNSET, Struct, UnsetType

from svmgrade.canvas.address import CanvasAddress
from svmgrade.reports.class_rows import written


class CanvasAssignment(Struct):
    """An assignment's settings."""

    name: str
    due_at: datetime | None  # for those who have no date of their own
    points_possible: Decimal | None
    grading_type: str
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = False


class CanvasUser(Struct):
    """A student of the course."""

    id: int
    sortable_name: str
    sis_user_id: str | None = None
    login_id: str | None = None

    def __str__(self) -> str:
        return f"{self.sortable_name} ({self.id})"


class CanvasGroup(Struct):
    """A group. Within a submission it lists no users, and has no id if there is no group."""

    id: int | None = None
    name: str | None = None
    group_category_id: int | None = None
    users: list[CanvasUser] = []


class CanvasFile(Struct):
    """A file of a submission or of a comment."""

    id: int
    display_name: str
    size: int | None = None
    url: str = ""


class CanvasComment(Struct):
    """A comment on a submission."""

    id: int
    author_id: int | None = None
    attachments: list[CanvasFile] = []


class CanvasSubmission(Struct):
    """A student's latest attempt and mark. A student who has submitted nothing has one too."""

    user_id: int
    cached_due_date: datetime | None  # the student's own, after every override
    submitted_at: datetime | None = None
    submission_type: str | None = None
    attachments: list[CanvasFile] = []
    body: str | None = None
    url: str | None = None
    group: CanvasGroup | None = None
    late: bool = False
    late_policy_status: str | None = None  # a status that an instructor chose
    seconds_late: float = 0
    excused: bool | None = None
    entered_score: Decimal | None = None  # before Canvas's own late penalty
    grader_id: int | UnsetType | None = UNSET
    submission_comments: list[CanvasComment] = []

    @property
    def files(self) -> list[CanvasFile]:
        """Leave out the picture that Canvas itself attaches to a submitted link."""
        return self.attachments if self.submission_type == "online_upload" else []

    @property
    def mark(self) -> str:
        """Return the mark that somebody gave. Canvas's own mark for missing work has no grader."""
        if self.entered_score is None or self.grader_id is None:
            return ""
        return written(self.entered_score)


@dataclass(frozen=True)
class CanvasClass:
    """One assignment with its students, as Canvas has them now. The keys are user ids."""

    address: CanvasAddress
    assignment: CanvasAssignment
    students: Mapping[int, CanvasUser]
    submissions: Mapping[int, CanvasSubmission]  # of those students who have this assignment
    groups: Mapping[int, CanvasGroup]
    takes_late_penalty: bool
