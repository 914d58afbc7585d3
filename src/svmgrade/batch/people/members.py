"""Decides whose submission counts for each student: their own, or their group's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from svmgrade.batch.class_list import ClassList
from svmgrade.batch.people.identity import file_stem, normalised
from svmgrade.batch.records import Record


@dataclass(frozen=True)
class Member:
    """A student who gets a row in grades.csv."""

    name: str
    stem: str
    record: Record | None  # of the submission that counts
    team: tuple[str, ...]  # everybody for whom it counts, this student too
    group: str = ""
    doubt: str = ""  # why it is not clear which submission counts

    @property
    def version(self) -> str:
        """Changes whenever another submission counts."""
        if self.record is None:
            return ""
        owner = self.record.student.name
        return (
            f"{self.record.revision}" if owner == self.name else f"{self.record.revision} {owner}"
        )


def members_of_class(
    class_list: ClassList, records: Mapping[str, Record], given_marks: Collection[str]
) -> list[Member]:
    """A student with no submission gets a row only if they are among `given_marks`."""
    stems = {name: record.stem for name, record in records.items()}
    taken = set(map(normalised, stems.values()))
    for name in class_list.others:
        stems[name] = file_stem(name, taken)
        taken.add(normalised(stems[name]))

    members = {}
    for group, names in class_list.groups.items():
        owners = [*names, *(n for n, of in class_list.group_submissions.items() if of == group)]
        record, doubt = _latest(
            [records[name] for name in dict.fromkeys(owners) if name in records], class_list
        )
        if record or not set(names).isdisjoint(given_marks):
            for name in names:
                members[name] = Member(name, stems[name], record, tuple(names), group, doubt)
    teams: dict[tuple[str, str], list[str]] = {}  # as Gradescope's export shows them
    for name in (student.name for student in class_list.submitters):
        if name not in members:
            teams.setdefault((records[name].origin, records[name].work), []).append(name)
    for team in teams.values():
        members |= {name: Member(name, stems[name], records[name], tuple(team)) for name in team}
    for name in class_list.others:
        if name in given_marks and name not in members:
            members[name] = Member(name, stems[name], None, (name,))
    return list(members.values())


def _latest(records: Sequence[Record], class_list: ClassList) -> tuple[Record | None, str]:
    """Return the latest of a group's submissions, and a reason if that cannot be told."""
    if not records:
        return None, ""
    records = sorted(records, key=lambda record: (record.student.attempt, record.student.name))
    # Work that was given by hand also replaces the other members' copies of the old work.
    replaced = {work for record in records if not record.is_from_lms for work in record.replaced}
    timed = [(time, one) for one in records if (time := class_list.time_of(one))]
    timed.sort(key=lambda pair: pair[0])
    if _are_the_same(records):  # then the first time counts
        return timed[0][1] if timed else records[0], ""
    if all(record.student.attempt for record in records):
        return max(records, key=lambda one: (one.student.attempt, not one.is_from_lms)), ""
    current = [record for record in records if record.work not in replaced] or records
    timed = [pair for pair in timed if pair[1] in current]
    if len(timed) == len(current):
        current = [record for time, record in timed if time == timed[-1][0]]
    if _are_the_same(current):
        return current[0], ""
    names = " and ".join(record.student.name for record in current)
    return current[0], (
        f"The group has different submissions from {names}, and no times tell which is the "
        "latest. Give each its time in the column submitted of roster.csv."
    )


def _are_the_same(records: Sequence[Record]) -> bool:
    return len({(record.work, record.written) for record in records}) == 1
