"""Where each LMS's gradebook export keeps its students, assignments and points."""

import re
from dataclasses import dataclass, field

from svmgrade.batch.csv_table import Row, Table, number
from svmgrade.batch.people.identity import normalised

EXPECTED = (
    "a gradebook export from Canvas (Student, ID), Moodle (a grading worksheet), "
    "Blackboard (Username, a column that ends in |id) or Brightspace (... Points Grade)"
)
_BLACKBOARD_COLUMN = re.compile(
    r"(?P<title>.*?) *(\[[^\[\]:]*:(?P<limit>\D*)(?P<points>\d[\d.,]*)(?P<kind>[^\[\]]*)\])?"
    r" *\|\d+"
)
_NOT_POINTS = ("text", "letter", "percentage", "complete/incomplete")


@dataclass(frozen=True)
class Column:
    """`points` is the maximum as written on row `stated_on`, or empty."""

    index: int
    title: str
    points: str
    stated_on: Row


@dataclass(frozen=True)
class Person:
    """One student's row. `number` is the LMS's own id, and `teams` may hold a group's name."""

    row: Row
    name: str
    logins: list[str]
    number: str = ""
    teams: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        label = self.name or next(filter(None, self.logins), self.number)
        return f"{label} (line {self.row.line})"


@dataclass(frozen=True)
class Export:
    platform: str
    columns: list[Column]
    people: list[Person]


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
        title = re.fullmatch(r"(.*?) *\(\d+\)", heading)
        # Totals of a grading period can end in a number too. Their points say "(read only)".
        if title and not normalised(points).startswith("("):
            columns.append(Column(index, title[1], points, stated or table.header))
    logins = [table.column(title) for title in ("sis user id", "sis login id", "integration id")]
    people = [
        Person(row, _joined(row, names), [row[c] for c in logins], row[identifier])
        for row in table.rows
        if row[identifier]
    ]
    return Export("Canvas", columns, people)


def _brightspace(table: Table) -> Export | None:
    logins = [table.column(title) for title in ("username", "org defined id", "email")]
    columns = []
    for index, heading in enumerate(table.header.cells):
        if title := re.fullmatch(r"(.*) +Points +Grade *(<.*>)?", heading, re.IGNORECASE):
            points = re.search(r"Max[ _]?Points: *(\d[\d.,]*)", title[2] or "", re.IGNORECASE)
            columns.append(Column(index, title[1], points[1] if points else "", table.header))
    if not columns or logins[:2] == [None, None]:
        return None
    names = [table.column("first name"), table.column("last name")]
    return Export("Brightspace", columns, _people(table, names, logins))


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
        Column(index, match["title"], match["points"] or "", table.header)
        for index, match in found.items()
        if not (match["limit"] or "").strip()
        and (match["kind"] or "").strip().lower() not in _NOT_POINTS
    ]
    names = [table.column("first name"), table.column("last name")]
    logins = [username, table.column("student id")]
    if username is None:  # another language, in the same order
        names, logins = [1, 0], [2]
    return Export("Blackboard", columns, _people(table, names, logins))


def _moodle_grades(table: Table) -> Export | None:
    columns = [
        Column(index, title[1], "", table.header)
        for index, heading in enumerate(table.header.cells)
        if (title := re.fullmatch(r"[^:]+: (.*) \(Real\)", heading, re.IGNORECASE))
    ]
    names = [table.column("first name"), table.column("last name", "surname")]
    return Export("Moodle", columns, _people(table, names, _logins(table))) if columns else None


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
    people = [
        Person(
            row,
            row[name],
            [row[c] for c in logins] + [cell for cell in row.cells[:grade] if "@" in cell],
            re.sub(r"\D", "", row[first]),
            row.cells[max(grade - 2, first + 2) : grade],
        )
        for row in rows
    ]
    stated = next((row for row in rows if row[maximum]), rows[0])
    return Export("Moodle", [Column(grade, table.header[grade], stated[maximum], stated)], people)


def _constant_maximum(table: Table, rows: list[Row]) -> int | None:
    """In any language: one number all the way down, after the grades and before a yes or no."""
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
