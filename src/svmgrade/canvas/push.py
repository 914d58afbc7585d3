"""Posts the marks and pages of an output folder to its assignment in Canvas."""

import shutil
from collections.abc import Callable
from typing import Literal

import msgspec

from svmgrade.batch.final_marks import read_final_marks
from svmgrade.batch.same_assignment import last_export
from svmgrade.batch.store import Store, load
from svmgrade.canvas.api import CanvasApi, CanvasRefusal
from svmgrade.canvas.changes import CanvasChange, ChangeFinder
from svmgrade.canvas.records import CanvasClass
from svmgrade.errors import SvmgradeError
from svmgrade.reports.review import Review
from svmgrade.support.files import write_atomically

_COMMENT = "Your feedback is attached. Download the page and open it in a browser."
_TAKE_NO_POINTS = ("pass_fail", "not_graded")


class _PostedMarks(msgspec.Struct):
    """The marks that svmgrade has posted. During an update, the old and the new are kept."""

    address: str
    marks: dict[int, list[str]] = {}
    format: Literal[1] = 1


class CanvasPush:
    """One push to Canvas: its changes, and `send` to post them. `store` must be locked."""

    def __init__(self, api: CanvasApi, canvas: CanvasClass, store: Store) -> None:
        self._api, self._canvas, self._store = api, canvas, store
        self._path = store.state / "canvas.json"
        self._posted = load(self._path, _PostedMarks) or _PostedMarks(str(canvas.address))
        self.left = Review()
        self._finder = self._read_folder()
        self._require_same_assignment()
        self._plan = [
            (team, changes)
            for team in self._finder.teams()
            if (changes := self._finder.changes(team, canvas.submissions, self.left))
        ]
        self.changes = [change for _, changes in self._plan for change in changes]
        self._require_fitting_marks()

    def send(self, progress: Callable[[int, int], object]) -> Review:
        """Return the students whose changes were not made."""
        failed = Review()
        for done, (team, changes) in enumerate(self._plan):
            progress(done, len(self._plan))
            names = ", ".join(self._finder.name(change.user) for change in changes)
            try:
                # Somebody may be marking while a large class is sent.
                known = [user for user in team if user in self._canvas.submissions]
                now = {user: self._api.read_submission(user) for user in known}
                if self._finder.changes(team, now, Review()) == changes:
                    self._send_to_team(changes)
                else:
                    failed.add("Changed in Canvas a moment ago (run again)", names)
            except CanvasRefusal as refusal:
                failed.add("Refused by Canvas", names, refusal)
        return failed

    def _send_to_team(self, changes: list[CanvasChange]) -> None:
        marked = [change for change in changes if change.has_new_mark]
        # Write this down first, since Canvas may act on a request and then fail to answer.
        self._remember({change.user: [change.old, change.new] for change in marked})
        for change in changes:
            mark = change.new if change in marked[:1] else ""  # Canvas copies it to the others
            file_id = self._upload(change) if change.page_name else None
            if mark or file_id:
                self._api.post(change.user, mark, _COMMENT, file_id)
        self._remember({change.user: [change.new] for change in marked})

    def _upload(self, change: CanvasChange) -> int:
        page = self._store.staging / f"{change.page_name}.html"
        shutil.copyfile(self._finder.marks[change.user].page, page)
        return self._api.upload(change.user, page)

    def _remember(self, marks: dict[int, list[str]]) -> None:
        self._posted.marks.update(marks)
        write_atomically(self._path, msgspec.json.encode(self._posted))

    def _read_folder(self) -> ChangeFinder:
        marks = {}
        for mark in read_final_marks(self._store.out):
            if mark.canvas_id.isdecimal():
                marks[int(mark.canvas_id)] = mark
            else:
                self.left.add("Has no Canvas id (roster.csv can give one)", mark.student)
        graded_files = {
            int(student.number): int(student.attempt)
            for student in (record.student for record in self._store.records())
            if student.platform == "Canvas" and student.number.isdecimal() and student.attempt
        }
        return ChangeFinder(self._canvas, marks, graded_files, self._posted.marks)

    def _require_same_assignment(self) -> None:
        canvas, finder, export = self._canvas, self._finder, last_export(self._store)
        strangers = finder.marks.keys() - canvas.students.keys()
        other_work = sum(map(finder.is_other_work, canvas.submissions.values()))
        if self._posted.address != str(canvas.address):
            reason = f"It was pushed to {self._posted.address}."
        elif export and export.column.key != str(canvas.address.assignment):
            reason = f'It was graded for the column "{export.heading}".'
        elif not finder.marks:
            reason = "It knows no Canvas ids. Grade a folder that `svmgrade canvas pull` made."
        elif 2 * len(strangers) > len(finder.marks):
            reason = "Most of its students are not in that course."
        elif 2 * other_work > len(finder.graded_files):
            reason = (
                "Most students have other files there. If they are newer, pull and grade again."
            )
        else:
            return
        raise SvmgradeError(f'{self._store.out} does not fit "{canvas.assignment.name}". {reason}')

    def _require_fitting_marks(self) -> None:
        if self._canvas.assignment.grading_type in _TAKE_NO_POINTS:
            raise SvmgradeError(
                'This assignment takes no points. Set "Display Grade as" to Points.'
            )
        penalised = [c.user for c in self.changes if self._finder.marks[c.user].late_penalty]
        if penalised and self._canvas.takes_late_penalty:
            raise SvmgradeError(
                f"Canvas takes its own late penalty, and ours is in the mark of "
                f"{self._finder.name(penalised[0])}. So that it is taken only once, pull and grade "
                "again, or switch off the late policy in Canvas."
            )
