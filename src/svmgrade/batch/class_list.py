"""Joins what the download, the rosters and the gradebook export say about the students."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property

from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.gradebook.match_rows import Matching, RowFinder
from svmgrade.batch.gradebook.read_export import Gradebook
from svmgrade.batch.people.identity import Submitter, named, normalised
from svmgrade.batch.people.name_index import group_key
from svmgrade.batch.people.roster import RosterLine, read_roster
from svmgrade.batch.people.student_finder import StudentFinder
from svmgrade.batch.records import Record, digest
from svmgrade.batch.times import read_moment

Rosters = Sequence[tuple[str, bytes, bool]]  # each one's name, content, and whether it is our own


@dataclass(frozen=True)
class ClassList:
    """Everybody whom a run knows of, with or without a submission."""

    submitters: list[Submitter]  # a submission that is named after a group is not among them
    others: list[str]  # in the roster or the export, but with no submission of their own
    strangers: set[str]  # those of the others who are in no export either
    roster: dict[str, RosterLine]
    groups: dict[str, list[str]]
    group_submissions: dict[str, str]  # the group of each submission that is named after one
    matching: Matching
    finder: StudentFinder
    zone: tzinfo  # of times that name none
    export: str  # the digest of the gradebook export

    def time_of(self, record: Record) -> datetime | None:
        """Return when a student's own submission came, if the roster or the LMS says so."""
        student, line = record.student, self.roster.get(record.student.name)
        row = self._rows.get(student.name) if record.older_export != self.export else None
        texts = (
            line and line.submitted,
            student.exact_time,
            row and row.submitted,
            student.submitted,
        )
        return next(filter(None, (read_moment(text, self.zone) for text in texts if text)), None)

    @cached_property
    def _rows(self) -> dict[str, Person]:
        return {name: person for person, name in self.matching.pairs}


def read_class_list(
    students: Sequence[Submitter],
    rosters: Rosters,
    gradebook: Gradebook | None,
    earlier_rows: Mapping[str, str],
    zone: tzinfo = UTC,
) -> ClassList:
    roster = _merged(rosters, StudentFinder(students))
    row_finder = RowFinder(gradebook.export) if gradebook else None
    group_names = {group_key(line.group): line.group for line in roster.values() if line.group}
    named_after = {
        student.name: group
        for student in students
        if student.name not in roster and (group := group_names.get(group_key(student.full_name)))
    }
    # Canvas gives a group's submission the id of one member, so that one is a student too.
    submitters = [
        student
        for student in students
        if student.name not in named_after
        or (student.platform == "Canvas" and row_finder and row_finder.has_own_id(student))
    ]
    matching = Matching()
    if gradebook and row_finder:
        matching = gradebook.match(submitters, list(roster.values()), earlier_rows)
        roster = _found_in_export(roster, matching, row_finder)
    others = [line.student for line in roster.values() if not line.has_submission]
    taken = {student.name for student in students} | set(others)
    strangers = set(others) - {name for _, name in matching.pairs}
    for person in matching.without_submission:
        others.append(_free_name(person, taken))
        matching.pairs.append((person, others[-1]))

    group_of = {
        name: group_names[group_key(line.group)] for name, line in roster.items() if line.group
    }
    group_of = {s.name: named_after[s.name] for s in submitters if s.name in named_after} | group_of
    groups = defaultdict(list)
    for name, group in group_of.items():
        groups[group].append(name)
    aliases = {name: groups[group] for name, group in named_after.items() if name not in group_of}
    listed = [named(line.student) for line in roster.values() if not line.has_submission]
    finder = StudentFinder([*submitters, *listed], matching.pairs, groups | aliases)
    export = digest(gradebook.table.content) if gradebook else ""
    return ClassList(
        submitters,
        others,
        strangers,
        roster,
        dict(groups),
        named_after,
        matching,
        finder,
        zone,
        export,
    )


def _merged(rosters: Rosters, finder: StudentFinder) -> dict[str, RosterLine]:
    """A later roster wins over an earlier one, cell by cell."""
    lines: dict[str, RosterLine] = {}
    for name, content, is_own in rosters:
        for line in read_roster(name, content, finder, is_own=is_own):
            lines[line.student] = line.over(lines.get(line.student, line))
    return lines


def _found_in_export(
    roster: Mapping[str, RosterLine], matching: Matching, row_finder: RowFinder
) -> dict[str, RosterLine]:
    """Find the lines that fit nobody in the download by their row in the export."""
    owners = dict(matching.pairs)
    found = {name: line for name, line in roster.items() if line.has_submission}
    for line in (line for line in roster.values() if not line.has_submission):
        rows = row_finder.candidates(named(line.identifier or line.student))
        if len(rows) == 1 and rows[0] in matching.without_submission:
            matching.without_submission.remove(rows[0])
            matching.pairs.append((rows[0], line.student))
            owners[rows[0]] = line.student
        elif len(rows) == 1 and rows[0] in owners:
            earlier = found.get(owners[rows[0]])
            has_submission = earlier is None or earlier.has_submission
            line = replace(line, student=owners[rows[0]], has_submission=has_submission)
            if earlier:
                line = line.over(earlier) if line.is_in_output_folder else earlier.over(line)
        found[line.student] = line
    return found


def _free_name(person: Person, taken: set[str]) -> str:
    name = (
        person.name if person.name and person.name not in taken else f"{person.name} {person.key}"
    )
    taken.add(name := name.strip())
    return name


def expected_students(class_list: ClassList, last_export: Gradebook | None) -> set[str]:
    """Return the students whom the folder's own roster or its last export already names."""
    lines = class_list.roster.values()
    expected = {line.student for line in lines if line.is_in_output_folder}
    own_groups = {normalised(line.group) for line in lines if line.is_in_output_folder}
    expected |= {n for n, g in class_list.group_submissions.items() if normalised(g) in own_groups}
    if last_export:
        rows = RowFinder(last_export.export)
        for student in class_list.submitters:
            line = class_list.roster.get(student.name)
            known_as = named(line.identifier) if line and line.identifier else student
            if rows.team(known_as) or rows.candidates(known_as):
                expected.add(student.name)
    return expected
