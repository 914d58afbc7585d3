"""Finds each student's row in a gradebook export. It never guesses between two."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from svmgrade.batch.gradebook.lms_formats import Export, Person
from svmgrade.batch.people.identity import Submitter, named, normalised
from svmgrade.batch.people.name_index import NameIndex
from svmgrade.batch.people.roster import RosterLine
from svmgrade.reports.review import ReviewCase

_STUDENT_NUMBER = re.compile(r"(?<![^\W_])[A-Za-z]{0,3}\d{5,}(?![^\W_])")
_LIKELY_TYPO = 0.8  # how alike two names must be, from 0 to 1


@dataclass
class Matching:
    """Which row belongs to which student, and who is left over on either side."""

    pairs: list[tuple[Person, str]] = field(default_factory=list)
    without_row: list[str] = field(default_factory=list)
    without_submission: list[Person] = field(default_factory=list)
    doubts: list[ReviewCase] = field(default_factory=list)


def match(
    export: Export,
    students: Sequence[Submitter],
    roster: Sequence[RosterLine] = (),
    earlier_rows: Mapping[str, str] | None = None,
) -> Matching:
    """`earlier_rows` holds the key of each student's row in earlier exports."""
    finder, matching = RowFinder(export), Matching()
    identifiers = {line.student: line.identifier for line in roster if line.identifier}
    typos = _likely_typos(finder, [s for s in students if s.name not in identifiers], roster)
    claims: dict[Person, list[str]] = defaultdict(list)
    doubtful: set[Person] = set()
    for student in students:
        team, doubt = [], ""
        if student.name in identifiers:
            people = finder.candidates(named(identifiers[student.name]))
        else:
            people = (team := finder.team(student)) or finder.candidates(student)
            if len(people) == 1 and not team and not finder.has_own_id(student):
                doubt = _doubt(
                    people[0], typos.get(student.name), (earlier_rows or {}).get(student.name)
                )
        if len(people) > 1 and not team:
            doubt = f"could be {' or '.join(map(str, people))}"
        if doubt:
            matching.doubts.append(ReviewCase(student.name, doubt))
            doubtful.update(people)
        elif not people:
            matching.without_row.append(student.name)
        for person in () if doubt else people:
            claims[person].append(student.name)
    for person in export.people:
        names = claims[person]
        if len(names) == 1:
            matching.pairs.append((person, names[0]))
        elif names:
            matching.doubts.append(ReviewCase("", f"{person} could be {' or '.join(names)}"))
        elif person not in doubtful:
            matching.without_submission.append(person)
    return matching


def _doubt(
    person: Person, typo: tuple[RosterLine, list[Person]] | None, earlier: str | None
) -> str:
    if typo and person not in typo[1]:
        line = typo[0]
        return f"fits {person}, but {line.student!r} ({line.place}) may be a misspelling of them"
    if earlier not in (None, person.key):
        return f"fits {person}, but had the id {earlier} in an earlier export"
    return ""


def _likely_typos(
    finder: "RowFinder", unlisted: Sequence[Submitter], roster: Sequence[RosterLine]
) -> dict[str, tuple[RosterLine, list[Person]]]:
    """For each student, return a roster line that probably misspells them, and its rows."""
    names = {normalised(student.name): student.name for student in unlisted}
    typos = {}
    for line in roster:
        if line.has_submission or not line.identifier:
            continue
        rows = finder.candidates(named(line.identifier))
        if rows and rows == finder.candidates(named(line.student)) and len(rows) == 1:
            continue  # the export knows this spelling, so the student just handed nothing in
        for close in difflib.get_close_matches(normalised(line.student), names, 1, _LIKELY_TYPO):
            typos[names[close]] = line, rows
    return typos


class RowFinder:
    """Searches an export for a student, by the surest id that both sides have."""

    def __init__(self, export: Export) -> None:
        self._platform = export.platform
        people = export.people
        self._has_numbers = any(person.number for person in people)
        self._numbers = NameIndex.of(people, lambda p: [p.number])
        self._teams = NameIndex.of(people, names=lambda p: p.teams)
        self._logins = NameIndex.of(people, lambda p: p.logins, lambda p: [p.name])
        self._any_id = NameIndex.of(people, lambda p: p.ids)
        # Brightspace may put the user name before the name.
        self._login_and_name = NameIndex.of(
            people, names=lambda p: (f"{login} {p.name}" for login in p.logins if login and p.name)
        )

    def team(self, student: Submitter) -> list[Person]:
        """Moodle names a group's submission after the group."""
        return self._teams.by_name(student.full_name) if student.platform == "Moodle" else []

    def has_own_id(self, student: Submitter) -> bool:
        """Whether the download and the export come from one LMS, and both show its id."""
        has_id = student.platform == "Blackboard" or (student.number and self._has_numbers)
        return student.platform == self._platform and bool(has_id)

    def candidates(self, student: Submitter) -> list[Person]:
        if self.has_own_id(student):
            if not student.number:
                return self._logins.by_id(*student.logins)
            people = self._numbers.by_id(student.number)
            # A Moodle group's number can also be the number of some student.
            return [p for p in people if self._platform != "Moodle" or _alike(p.name, student)]
        first, _, rest = student.full_name.partition(" ")
        starts_with_login = student.platform == "Brightspace" and " " in rest
        return (
            (self._logins if student.platform else self._any_id).by_id(*student.logins)
            or self._login_and_name.by_name(student.full_name)
            or self._logins.by_name(student.full_name)
            or [p for p in self._logins.by_id(first) if starts_with_login and not p.name]
            or self._logins.by_id(*_STUDENT_NUMBER.findall(student.full_name))
        )


def _alike(name: str, student: Submitter) -> bool:
    """Compare the Latin letters alone, which every encoding and file system leaves as they are."""
    listed, shown = (re.sub("[^a-z ]", "", normalised(text)) for text in (name, student.full_name))
    return not listed.strip() or any(word in shown for word in listed.split() if len(word) > 1)
