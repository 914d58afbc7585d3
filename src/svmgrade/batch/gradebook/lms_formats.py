"""Where each LMS's gradebook export keeps its students, assignments and points."""

import re
from dataclasses import dataclass, field

from svmgrade.batch.csv_table import Row, Table, number
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.name_index import id_key

EXPECTED = (
    "a gradebook export from Canvas (Student, ID), Moodle (a grading worksheet), "
    "Blackboard (Username, a column that ends in |id) or Brightspace (... Points Grade)"
)
_BLACKBOARD_COLUMN = re.compile(
    r"(?P<title>.*?) *(\[[^\[\]:]*:(?P<limit>\D*)(?P<points>\d[\d.,]*)(?P<kind>[^\[\]]*)\])?"
    r" *\|(?P<id>\d+)"
)
_TIME = re.compile(r"^-$|\d[:h.]\d\d")
_NOT_POINTS = ("text", "letter", "percentage", "complete/incomplete")


@dataclass(frozen=True)
class Column:
    """The column of one assignment."""

    index: int
    title: str
    key: str  # the same in every export of this assignment
    points: str  # the maximum as written, or empty
    stated_on: Row


@dataclass(frozen=True, eq=False)
class Person:
    """The row of one student."""

    row: Row
    name: str
    logins: list[str]
    number: str = ""  # the LMS's own id
    teams: list[str] = field(default_factory=list)  # cells that may hold a group's name
    # Only Moodle's worksheet describes the submission.
    status: str = ""
    submitted: str = ""
    due_times: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [text for text in (self.number, *self.logins) if text]

    @property
    def key(self) -> str:
        """Identifies the row in every export of the class."""
        return id_key(self.ids[0])

    def __str__(self) -> str:
        return f"{self.name or next(filter(None, self.logins), self.number)} (line {self.row.line})"


@dataclass(frozen=True)
class Export:
    """What an export holds, and what the LMS needs of it in an upload."""

    platform: str
    columns: list[Column]
    people: list[Person]
    identity: list[int]  # the columns that an upload needs beside the marks
    leading_rows: list[Row] = field(default_factory=list)  # they stand before the students
    is_moodle_worksheet: bool = False


def recognise(table: Table) -> Export | None:
    layouts = (_canvas, _brightspace, _blackboard, _moodle_grades, _moodle_worksheet)
    return next(filter(None, (layout(table) for layout in layouts)), None)


def _canvas(table: Table) -> Export | None:
    identifier, section = table.column("id"), table.column("section")
    names = [table.column("student", "last name"), table.column("first name")]
    if identifier is None or names[0] is None or section is None:
        return None
    stated = next((r for r in table.rows if r[names[0]].lower() == "points possible"), None)
    columns = []
    for index, heading in enumerate(table.header.cells):
        points = stated[index] if stated else ""
        title = re.fullmatch(r"(.*?) *\((\d+)\)", heading)
        # Totals of a grading period can end in a number too. Their points say "(read only)".
        if title and not normalised(points).startswith("("):
            columns.append(Column(index, title[1], title[2], points, stated or table.header))
    logins = [table.column(title) for title in ("sis user id", "sis login id", "integration id")]
    people = [
        Person(row, _joined(row, names), [row[c] for c in logins], row[identifier])
        for row in table.rows
        if row[identifier]
    ]
    return Export("Canvas", columns, people, list(range(section + 1)), [stated] if stated else [])


def _brightspace(table: Table) -> Export | None:
    logins = [table.column(title) for title in ("username", "org defined id", "email")]
    columns = []
    for index, heading in enumerate(table.header.cells):
        if title := re.fullmatch(r"(.*) +Points +Grade *(<.*>)?", heading, re.IGNORECASE):
            points = re.search(r"Max[ _]?Points: *(\d[\d.,]*)", title[2] or "", re.IGNORECASE)
            stated = points[1] if points else ""
            columns.append(Column(index, title[1], normalised(title[1]), stated, table.header))
    if not columns or logins[:2] == [None, None]:
        return None
    names = [table.column("first name"), table.column("last name")]
    identity = _present(*names, *logins, table.column("end of line indicator"))
    return Export("Brightspace", columns, _people(table, names, logins), identity)


def _blackboard(table: Table) -> Export | None:
    found = {
        index: match
        for index, heading in enumerate(table.header.cells)
        if (match := _BLACKBOARD_COLUMN.fullmatch(heading))
    }
    username = table.column("username")
    if not found or (username is None and min(found) < 3):
        return None
    # A calculated column says "up to 100".
    columns = [
        Column(index, match["title"], match["id"], match["points"] or "", table.header)
        for index, match in found.items()
        if not (match["limit"] or "").strip()
        and (match["kind"] or "").strip().lower() not in _NOT_POINTS
    ]
    names = [table.column("first name"), table.column("last name")]
    logins = [username, table.column("student id")]
    if username is None:  # another language, in the same order
        names, logins = [1, 0], [2]
    return Export("Blackboard", columns, _people(table, names, logins), _present(*names, *logins))


def _moodle_grades(table: Table) -> Export | None:
    columns = [
        Column(index, title[1], normalised(title[1]), "", table.header)
        for index, heading in enumerate(table.header.cells)
        if (title := re.fullmatch(r"[^:]+: (.*) \(Real\)", heading, re.IGNORECASE))
    ]
    names = [table.column("first name"), table.column("last name", "surname")]
    logins = _logins(table)
    export = Export("Moodle", columns, _people(table, names, logins), _present(*names, *logins))
    return export if columns else None


def _moodle_worksheet(table: Table) -> Export | None:
    first = table.column("identifier")
    if first is None:
        first = next(index for index, heading in enumerate(table.header.cells) if heading)
    rows = [row for row in table.rows if re.fullmatch(r"\D+\d+", row[first])]
    if not rows or re.search(r"\d", table.header[first]):
        return None
    grade, maximum = table.column("grade"), table.column("maximum grade")
    name = table.column("full name")
    if grade is None or maximum is None:
        if rows[0] is not table.rows[0] or (maximum := _constant_maximum(table, rows)) is None:
            return None
        grade = maximum - 1
        if grade > first + 2:  # blind marking leaves only the status in between
            name = first + 1
    logins = _logins(table)
    status = table.column("status") or _status_column(rows, range((name or first) + 1, grade))
    # In any language, the last two columns of times say when it was submitted and graded.
    times = [None, None, *_time_columns(rows, range(maximum + 1, len(table.header.cells)))]
    submitted = table.column("last modified submission") or times[-2]
    graded_at = table.column("last modified grade") or times[-1]
    due = _time_columns(rows, range(first + 1, grade))
    if table.column("grade") is not None:  # in English, the heading tells which one is the due date
        due = _present(table.column("due date"))
    people = [
        Person(
            row,
            row[name],
            [row[c] for c in logins] + [cell for cell in row.cells[:grade] if "@" in cell],
            re.sub(r"\D", "", row[first]),
            row.cells[max(grade - 2, first + 2) : grade],
            row[status],
            row[submitted].strip("-"),
            [row[place] for place in due if _TIME.search(row[place]) and row[place] != "-"],
        )
        for row in rows
    ]
    stated = next((row for row in rows if row[maximum]), rows[0])
    column = Column(grade, table.header[grade], "worksheet", stated[maximum], stated)
    identity = _present(first, name, *logins, maximum, graded_at)
    return Export("Moodle", [column], people, identity, is_moodle_worksheet=True)


def _status_column(rows: list[Row], places: range) -> int | None:
    """In any language, the status is the first column of plain words after the student's name."""
    return next(
        (p for p in places if all(re.match(r"[^\W\d_][^\d@_]*( - |$)", row[p]) for row in rows)),
        None,
    )


def _time_columns(rows: list[Row], places: range) -> list[int]:
    return [place for place in places if all(_TIME.search(row[place]) for row in rows)]


def _present(*columns: int | None) -> list[int]:
    return [column for column in columns if column is not None]


def _constant_maximum(table: Table, rows: list[Row]) -> int | None:
    """Find the maximum in any language: one number in all rows, between the marks and a word."""
    fitting = [
        index
        for index in range(3, len(table.header.cells) - 2)
        if number(rows[0][index])
        and all(
            row[index] == rows[0][index]
            and (not row[index - 1] or number(row[index - 1]) is not None)
            and re.fullmatch(r"\D+", row[index + 1])
            for row in rows
        )
    ]
    return fitting[0] if len(fitting) == 1 else None


def _logins(table: Table) -> list[int | None]:
    return [table.column(title) for title in ("username", "id number", "email address")]


def _people(table: Table, names: list[int | None], logins: list[int | None]) -> list[Person]:
    return [
        Person(row, _joined(row, names), [row[c] for c in logins])
        for row in table.rows
        if any(row[c] for c in logins)
    ]


def _joined(row: Row, columns: list[int | None]) -> str:
    return " ".join(row[column] for column in columns).strip()
