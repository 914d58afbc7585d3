"""A simulated term. It knows what really happened, and writes that as each LMS's files.

It works out the true marks by itself, and reads the output folder as people do.
"""

import csv
import io
import json
import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from svmgrade.batch.answers import AnswerReader
from svmgrade.course.config import load_course
from svmgrade.submission.tree import DiskItem
from tests.batch.classes import HALF, RIGHT, WRONG

ZONE = ZoneInfo("America/Los_Angeles")
DUE = datetime(2026, 10, 31, 23, 59, tzinfo=ZONE)  # the clocks go back two hours later
RULES = (
    'due = 2026-10-31T23:59:00\ntimezone = "America/Los_Angeles"\n[late]\npercent_per_day = 20\n'
)
QUESTION = '[questions.why]\npoints = 10\ntext = "Why?"\n'
SCORES = {RIGHT: 90, HALF: 45, WRONG: 0}
UNTOUCHED = "*Write your answer here.*"
ANSWERS = {"Only inner products are needed. " * 4: 10, "No idea at all. " * 4: 2, UNTOUCHED: 0}
_PLACE = "## Question why (10 points)\n\n> Why?\n\n{}\n"
IDS = {"ann": 101, "bob": 102, "cy": 103, "di": 104}
PLATFORMS = ("Blackboard", "Brightspace", "Gradescope", "Moodle", "Moodle de", "Canvas", "pull")


@dataclass
class HandedIn:
    student: str
    group: str
    number: int
    time: datetime
    code: str
    answer: str
    file_id: int
    is_seen: bool = False  # by a run
    is_dated: bool = False  # a run has been told its time

    @property
    def files(self):
        return {
            "hw.py": f"{self.code}# version {self.number}\n",
            "answers.md": _PLACE.format(self.answer),
        }


def days_late(time, due):
    clock, limit = (t.astimezone(ZONE).replace(second=0, tzinfo=None) for t in (time, due))
    return max(0, math.ceil((clock - limit) / timedelta(days=1)))


class Term:
    """Each public method is something that happens. `run` checks every mark."""

    def __init__(self, teacher, course, platform, has_groups):
        self.teacher, self.platform = teacher, platform
        self.course = str(course)
        self.now = (DUE - timedelta(days=2)).astimezone(UTC)
        self.attempts, self.downloads, self.sheets = [], [], []
        self.groups = dict.fromkeys(IDS, "")
        if has_groups and platform != "pull":
            self.groups = {"ann": "Red", "bob": "Red", "cy": "Blue", "di": "Blue"}
        self.typed_dues, self.lms_dues, self.known_lms_dues = {}, {}, {}
        self.roster_lines = []
        self.bonuses, self.sets, self.marked = {}, {}, set()
        self.moved, self.marks = set(), {}
        self.cells, self.by_hand, self.exported, self.offered = (
            dict.fromkeys(IDS, ""),
            set(),
            {},
            {},
        )
        self.counts = {"marks": 0, "waits": 0}
        self._write_roster()
        self.submit("ann", WRONG, UNTOUCHED, 1)

    # The true mark

    def true_mark(self, name):
        if name in self.sets:
            points, known = self.sets[name]
            counted, earned = self._counted(name)
            is_for_other_work = (
                self._content(counted) not in known and self._days(counted, name) == 0
            )
            if is_for_other_work and earned != points:
                return None  # only the instructor knows
        else:
            points = self._counted(name)[1]
        return points + self.bonuses.get(name, 0)

    def _counted(self, name):
        own = self._attempts_of(name)
        on_time = [place for place, one in enumerate(own) if not self._days(one, name)]
        earned = [
            (
                one,
                Decimal(SCORES[one.code] + ANSWERS[one.answer])
                * max(0, 5 - self._days(one, name))
                / 5,
            )
            for one in own[max(on_time, default=0) :]
        ]
        return max(earned, key=lambda pair: pair[1])

    def _days(self, attempt, name):
        typed = [self.typed_dues.get(one) for one in (*self._team(name), attempt.student)]
        due = max(filter(None, typed), default=self.known_lms_dues.get(name, DUE))
        return days_late(attempt.time, due)

    def _team(self, name):
        return [one for one in IDS if one == name or self.groups[one] == self.groups[name] != ""]

    def _attempts_of(self, name):
        group = self.groups[name]
        seen = [one for one in self.attempts if one.is_seen]
        return [one for one in seen if (one.group == group if group else one.student == name)]

    def _content(self, attempt):
        return attempt.code, attempt.answer

    def has_doubt(self, name):
        """Whether the files leave open something that this student's mark may depend on."""
        own = self._attempts_of(name)
        last_sure = [p for p, a in enumerate(own) if a.is_dated and not self._days(a, name)]
        open_ones = own[max(last_sure, default=0) :]
        if self.groups[name] and not all(one.is_dated for one in own):
            open_ones = own  # the order of two members' work may be unknown
        if self.groups[name] and any(
            (one.student, one.number) in self.moved for one in self.attempts
        ):
            return True
        if name in self.sets:
            return any(self._content(one) not in self.sets[name][1] for one in open_ones)
        return any(not one.is_dated for one in open_ones) or any(
            one.answer != UNTOUCHED
            and not any((x, one.answer) in self.marked for x in self._team(name))
            for one in open_ones
        )

    # What students do

    def submit(self, name, code, answer, minutes):
        self.now += timedelta(minutes=minutes, seconds=7)
        number = 1 + sum(one.student == name for one in self.attempts)
        file_id = 500 + 2 * len(self.attempts)
        self.attempts.append(
            HandedIn(name, self.groups[name], number, self.now, code, answer, file_id)
        )

    def submit_in_the_last_minute(self, name, code, answer):
        self.now = max(self.now, DUE.astimezone(UTC) - timedelta(minutes=1))
        self.submit(name, code, answer, 1)

    # What staff do

    def extend(self, name, days, in_lms):
        due = max(
            DUE + timedelta(days=days),
            *(x.get(name, DUE) for x in (self.typed_dues, self.lms_dues)),
        )
        can = self.platform.startswith(("Moodle", "pull")) and not self.groups[name]
        if in_lms and can and name not in self.typed_dues:
            self.lms_dues[name] = due
        else:
            self.typed_dues[name] = due
            self._write_roster()

    def change_group(self, name):
        if len(self._team(name)) > 1:
            self.run()
            self.groups[name] = "Red" if self.groups[name] == "Blue" else "Blue"
            decided = {line[0] for line in self.roster_lines if line[1]}
            self.moved |= {
                (name, one.number)
                for one in self.attempts
                if one.is_seen and one.student == name and self._label(one) not in decided
            }
            self._write_roster()

    def take_sheet(self):
        """A marker takes the sheet, and reads the answers that it is about."""
        if self.marks:
            self.sheets.append(
                [(line, self._answer_on(line)) for line in self._read("answers/sheet.csv")]
            )

    def hand_in_marks(self, which, has_versions):
        if not self.sheets:
            return
        columns = ["student", "question", *["version"] * has_versions, "points"]
        rows = []
        for line, answer in self.sheets[which % len(self.sheets)]:
            is_clear = (
                sum(
                    x["student"] == line["student"]
                    for x, _ in self.sheets[which % len(self.sheets)]
                )
                == 1
            )
            if answer and (has_versions or is_clear):
                rows.append([(line | {"points": ANSWERS[answer]})[column] for column in columns])
                if has_versions:
                    self.marked.add((self._name(line["student"]), answer))
        self.teacher.write(
            f"marks/{len([*self.teacher.out.glob('marks/*')])}.csv", _csv([columns, *rows])
        )

    def mark_what_is_there(self):
        self.take_sheet()
        self.hand_in_marks(-1, has_versions=True)
        self.run_old_download(-1)

    def adjust(self, name, sets):
        if name not in self.marks:
            return
        if sets and name not in self.sets and not self.moved and not self.groups[name]:
            self.sets[name] = Decimal(50), {self._content(one) for one in self._attempts_of(name)}
        else:
            self.bonuses[name] = self.bonuses.get(name, 0) + Decimal("1.5")
        self._write_adjustments()

    def save_in_a_spreadsheet(self, style):
        def respelled(found):
            time = datetime.fromisoformat(found[0])
            form = (
                f"{time.month}/{time.day}/%Y {time.hour}:%M" if style == "," else "%d.%m.%Y %H:%M"
            )
            return time.strftime(form)

        self.run()  # a time that no run has read could be ambiguous in its new spelling
        for path in [*self.teacher.out.glob("*.csv"), *self.teacher.out.glob("marks/*")]:
            if path.name != "gradebook.csv":
                header, *rows = _rows(path.read_text("utf-8-sig"))
                rows = [
                    [re.sub(r"^\d{4}-\d\d-\d\d [\d:]+$", respelled, c) for c in row] for row in rows
                ]
                if style == ";":
                    rows = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", c) for c in row] for row in rows]
                path.write_bytes(_csv([header, *sorted(rows, reverse=True)], style).encode())

    def upload(self):
        for name, cell in self._upload_file().items():
            if name not in self.by_hand:
                self.cells[name] = cell

    def mark_in_the_lms(self, name):
        """The mark may be one that an earlier run gave. Only the latest upload file's is ours."""
        *earlier, latest = ["3.25", *self.offered.get(name, [""])]
        known = (latest, self.cells[name], self.exported.get(name))
        self.cells[name] = next(c for c in [*reversed(earlier), "3.5", "3.75"] if c not in known)
        self.by_hand.add(name)
        self.run()

    def run_old_download(self, which):
        if self.downloads:  # a pull always brings one folder up to date
            self._run(
                self.downloads[-1 if self.platform == "pull" else which % len(self.downloads)], None
            )

    def run(self, has_new_export=True):
        has_new_export = has_new_export or not self.downloads or self.platform == "pull"
        latest = {one.student: one for one in self.attempts}.values()
        shows_all = self.platform in ("Blackboard", "Brightspace", "Gradescope", "pull")
        shown, files = self.attempts if shows_all else [*latest], {}
        for one in shown:
            files |= self._named_files(one)
            one.is_seen = True
            is_told = has_new_export if "Moodle" in self.platform else not self._is_late_in_lms(one)
            one.is_dated |= shows_all or is_told
        self.downloads.append(f"{len(self.downloads)}.zip")
        self.teacher.download(files | self._paperwork(), self.downloads[-1])
        if has_new_export:
            self.known_lms_dues, self.exported = dict(self.lms_dues), dict(self.cells)
        self._run(
            self.downloads[-1], self.teacher.export(self._export()) if has_new_export else None
        )

    def finish(self):
        """Do what the waits ask for, with the truth. Then no mark may wait."""
        self.run()
        for _ in range(2 * len(self.attempts) + 2):
            waits = [(row.student, w) for row in self.teacher.outcome.rows for w in row.mark.waits]
            if not waits:
                return
            self.take_sheet()
            self.hand_in_marks(-1, has_versions=True)
            for student, wait in waits:
                self._settle(self._name(student), wait)
            self.run()
        raise AssertionError(f"These cannot be settled: {waits}")

    def _settle(self, name, wait):
        if wait.kind.name == "OLD_SET":
            self.sets.pop(name, None)
            self._write_adjustments()
        for label, number in re.findall(r"(?m)^([^,;]*) \(attempt (\d+)\)", wait.settle):
            own = [x for x in self.attempts if x.is_seen and x.student == self._name(label)]
            one = own[int(number) - 1]
            if wait.kind.name == "GROUP" and "TIME" not in wait.settle:
                self.roster_lines.append((self._label(one), one.group, "", ""))
                self.moved.discard((one.student, one.number))
            elif wait.kind.name != "OLD_SET":
                time = one.time.astimezone(ZONE)
                form = "%Y-%m-%d %H:%M:%S" + " %z" * (time.day == 1)  # that night has an hour twice
                self.roster_lines.append((self._label(one), "", "", time.strftime(form)))
                one.is_dated = True
        self._write_roster()

    # Running a batch, and reading its output

    def _run(self, download, export):
        self.teacher.run(download, course=self.course, only=[], gradebook=export, add=True)
        rows = {self._name(row["student"]): row for row in self._read("grades.csv")}
        self.marks = {name: Decimal(r["score"]) if r["score"] else None for name, r in rows.items()}
        for name in IDS:
            mark = self.marks.get(name)
            if not self._attempts_of(name):
                assert mark is None or name in self.bonuses, name
            elif mark is None:
                assert name in rows, f"{name} has no row"
                assert self.has_doubt(name), f"{name} waits for nothing: {rows[name]['note']}"
            else:
                assert mark == self.true_mark(name), f"{name} has a wrong mark"
            self.counts["waits" if mark is None else "marks"] += name in rows
        uploaded = self._upload_file()
        for name, cell in uploaded.items():
            assert Decimal(cell) == min(self.marks[name], 100 if "Moodle" in self.platform else 999)
            assert name not in self.by_hand or Decimal(cell) == Decimal(self.exported[name])
            self.offered.setdefault(name, []).append(cell)
        free = {n for n, mark in self.marks.items() if mark is not None and not self.exported[n]}
        assert free <= uploaded.keys()

    def _read(self, name):
        header, *rows = _rows((self.teacher.out / name).read_text("utf-8-sig"))
        return [dict(zip(header, row, strict=True)) for row in rows]

    def _name(self, text):
        return re.search("|".join(IDS), text.lower())[0]

    def _upload_file(self):
        if not self.marks:
            return {}
        header, *rows = _rows((self.teacher.out / "gradebook.csv").read_text("utf-8-sig"))
        column = next(p for p, h in enumerate(header) if re.match("SVM|Grade$|Bewertung$", h))
        people = [row for row in rows if "Points Possible" not in row]
        return {self._name(" ".join(row[:3])): row[column].replace(",", ".") for row in people}

    def _answer_on(self, line):
        """Return the answer that a line of the sheet is about. An untouched one is left out."""
        return _answers_by_version(self.course).get(line["version"])

    # The staff's files

    def _label(self, attempt):
        own = [one for one in self.attempts if one.is_seen and one.student == attempt.student]
        return f"{attempt.student} (attempt {own.index(attempt) + 1})"

    def _write_roster(self):
        dues = {name: f"{due:%Y-%m-%d %H:%M}" for name, due in self.typed_dues.items()}
        lines = [(name, self.groups[name], dues.get(name, ""), "") for name in IDS]
        header = ("student", "group", "due", "submitted")
        self.teacher.write("roster.csv", _csv([header, *lines, *dict.fromkeys(self.roster_lines)]))

    def _write_adjustments(self):
        sets = (f"{name},set {points},Oral exam" for name, (points, _) in self.sets.items())
        self.teacher.adjust(*sets, *(f"{name},{x},Poster" for name, x in self.bonuses.items()))

    # The LMS's files

    def _is_late_in_lms(self, attempt):
        due = self.lms_dues.get(attempt.student, DUE).astimezone(UTC)
        return attempt.time > due + timedelta(seconds=0 if "Moodle" in self.platform else 59)

    def _named_files(self, one):
        name, number, time = one.student, IDS[one.student], one.time.astimezone(ZONE)
        late = "LATE_" if self._is_late_in_lms(one) else ""
        start = {
            "Blackboard": f"SVM_{name}_attempt_{time:%Y-%m-%d-%H-%M-%S}_",
            "Brightspace": f"{number}-9 - {name} - {time:%b %d, %Y %I%M %p}/",
            "Gradescope": f"submission_{one.file_id}/",
            "Moodle": f"{name}_{number}_assignsubmission_file/",
        }.get(self.platform.split()[0], f"{name}_{late}{number}_{{}}_")
        files = enumerate(one.files.items(), one.file_id)
        named = {start.format(file_id) + file: text for file_id, (file, text) in files}
        if self.platform == "Blackboard":
            receipt = (
                f"Name: {name} ({name})\nDate Submitted: {time:%A, %B %d, %Y %I:%M:%S %p %Z}\n"
            )
            named[f"{start[:-1]}.txt"] = receipt
        return named

    def _paperwork(self):
        if self.platform == "Gradescope":
            entries = (
                f"submission_{one.file_id}:\n  :submitters:\n  - :name: {one.student}\n"
                f"    :email: {one.student}@example.org\n"
                f"  :created_at: {one.time:%Y-%m-%d %H:%M:%S}.000000000 Z\n"
                for one in self.attempts
            )
            return {"submission_metadata.yml": "".join(entries)}
        if self.platform != "pull":
            return {}
        students = {
            name: {"id": number, "name": name, "attempts": []} for name, number in IDS.items()
        }
        for one in self.attempts:
            attempt = {
                "number": one.number,
                "submitted": one.time.isoformat(),
                "due": self.lms_dues.get(one.student, DUE).replace(second=59).isoformat(),
                "late": self._is_late_in_lms(one),
                "files": dict(zip(self._named_files(one), one.files, strict=True)),
            }
            students[one.student]["attempts"].append(attempt)
        due = DUE.replace(second=59).isoformat()
        pull = {"takes_late_penalty": False, "due": due, "students": [*students.values()]}
        return {"canvas.json": json.dumps(pull)}

    def _export(self):
        if "Moodle" in self.platform:
            return self._worksheet(is_german=self.platform == "Moodle de")
        cells = self.cells.items()
        if self.platform == "Blackboard":
            header = ["Last Name", "First Name", "Username", "SVM [Total Pts: 100 Score] |7"]
            return _csv([header, *([name, "", name, cell] for name, cell in cells)])
        if self.platform == "Brightspace":
            column = "SVM Points Grade <Numeric MaxPoints:100>"
            header = ["Username", "Last Name", "First Name", column, "End-of-Line Indicator"]
            return _csv([header, *([f"#{name}", name, "", cell, "#"] for name, cell in cells)])
        header = ["Student", "ID", "SIS Login ID", "Section", "SVM (7)"]
        rows = ([name, IDS[name], f"{name}@example.org", "A", cell] for name, cell in cells)
        return _csv([header, ["Points Possible", "", "", "", 100], *rows])

    def _worksheet(self, is_german):
        """Extensions are overrides here, so three columns of dates appear."""

        def shown(time):
            time = time.astimezone(ZONE)
            german = f"{time.day}. {'Oktober' if time.month == 10 else 'November'} {time:%Y, %H:%M}"
            return german if is_german else f"{time:%A, %d %B %Y, %I:%M %p}"

        header, words = _GERMAN if is_german else _ENGLISH
        rows = []
        for name, number in IDS.items():
            last = next((one for one in reversed(self.attempts) if one.student == name), None)
            due, status = self.lms_dues.get(name, DUE), words[0] if last else words[1]
            if last and self._is_late_in_lms(last):
                delay = last.time - due.astimezone(UTC)
                hours, seconds = divmod(delay.seconds, 3600)
                parts = list(zip((delay.days, hours, *divmod(seconds, 60)), words[3:], strict=True))
                first = next(place for place, (count, _) in enumerate(parts) if count)
                units = (f"{count} {unit}" for count, unit in parts[first : first + 2] if count)
                status += f" - {' '.join(units)} {words[2]}"
            dates = ["", shown(due), shown(DUE + timedelta(days=20))]
            time = shown(last.time) if last else "-"
            rows.append(
                [
                    f"Participant {number}",
                    name,
                    status,
                    *dates,
                    self.cells[name],
                    100,
                    "Yes",
                    time,
                    "-",
                ]
            )
        if not self.lms_dues:
            return _csv([row[:3] + row[6:] for row in [header, *rows]])
        return _csv([header, *rows])


_ENGLISH = (
    [
        "Identifier",
        "Full name",
        "Status",
        "Allow submissions from",
        "Due date",
        "Cut-off date",
        "Grade",
        "Maximum grade",
        "Grade can be changed",
        "Last modified (submission)",
        "Last modified (grade)",
    ],
    ["Submitted for grading", "No submission", "late", "days", "hours", "mins", "secs"],
)
_GERMAN = (
    [
        "ID",
        "Name",
        "Status",
        "Abgabebeginn",
        "Fälligkeitsdatum",
        "Letzte Abgabemöglichkeit",
        "Bewertung",
        "Bestwertung",
        "Änderbar",
        "Zuletzt geändert (Abgabe)",
        "Zuletzt geändert (Bewertung)",
    ],
    ["Abgegeben", "Keine Abgabe", "zu spät", "Tage", "Stunden", "Minuten", "Sekunden"],
)


@cache
def _answers_by_version(course):
    """Stands in for the marking screen."""
    found = {}
    for answer in ANSWERS.keys() - {UNTOUCHED}:
        reader = AnswerReader(load_course(course), lambda course: [])
        path = Path(course, "..", "answers.md").resolve()
        path.write_text(_PLACE.format(answer), encoding="utf-8")
        found[reader.answers(reader.keep({path.name: DiskItem(path)}))["why"].version] = answer
    return found


def _csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def _rows(text):
    separator = ";" if ";" in text.partition("\n")[0] else ","
    return list(csv.reader(io.StringIO(text), delimiter=separator))
