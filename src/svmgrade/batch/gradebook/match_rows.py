"""Which row of a gradebook is which student's. Never a guess between two."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from svmgrade.batch.gradebook.lms_formats import Export, Person
from svmgrade.batch.people.identity import Submitter, normalised, words

_Index = Callable[[Iterable[str]], list[Person]]


@dataclass
class Matching:
    """`pairs` hold a row and a student's name. `doubts` tell what was left out, and why."""

    pairs: list[tuple[Person, str]] = field(default_factory=list)
    without_row: list[str] = field(default_factory=list)
    without_hand_in: list[Person] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def match(export: Export, students: Sequence[Submitter]) -> Matching:
    finder, matching = _Finder(export), Matching()
    claims: dict[int, list[str]] = defaultdict(list)
    doubtful = set()
    for student in students:
        team = finder.team(student)
        people = team or finder.candidates(student)
        if not people:
            matching.without_row.append(student.name)
        elif len(people) > 1 and not team:
            matching.doubts.append(f"{student.name} could be {' or '.join(map(str, people))}")
            doubtful |= {person.row.line for person in people}
        else:
            for person in people:
                claims[person.row.line].append(student.name)
    for person in export.people:
        names = claims[person.row.line]
        if len(names) == 1:
            matching.pairs.append((person, names[0]))
        elif names:
            matching.doubts.append(f"{person} could be {' or '.join(names)}")
        elif person.row.line not in doubtful:
            matching.without_hand_in.append(person)
    return matching


class _Finder:
    def __init__(self, export: Export) -> None:
        self._platform = export.platform
        people = export.people
        self._has_numbers = any(person.number for person in people)
        self._by_number = _index(people, lambda p: [_login(p.number)])
        self._by_team = _index(people, lambda p: ("".join(words(team)) for team in p.teams))
        self._by_login = _index(people, lambda p: map(_login, p.logins))
        self._by_any_id = _index(people, lambda p: map(_login, [p.number, *p.logins]))
        self._by_mailbox = _index(people, lambda p: map(_mailbox, p.logins))
        self._by_name = _index(people, lambda p: _spellings(p.name))
        self._by_login_and_name = _index(
            people, lambda p: ("".join(words(f"{login} {p.name}")) for login in p.logins if login)
        )
        self._nameless_by_login = _index(
            people, lambda p: () if p.name else (login.lstrip("#") for login in p.logins)
        )

    def team(self, student: Submitter) -> list[Person]:
        """Moodle names a group's hand-in after the group."""
        return self._by_team(["".join(words(student.full_name))] * (student.platform == "Moodle"))

    def candidates(self, student: Submitter) -> list[Person]:
        if student.platform == self._platform and student.number and self._has_numbers:
            people = self._by_number([student.number])
            # A Moodle group's number can be some other student's too.
            return [p for p in people if self._platform != "Moodle" or _alike(p.name, student)]
        by_id = self._by_login if student.platform else self._by_any_id
        logins = [_login(login) for login in student.logins]
        found = by_id(logins) or self._by_mailbox(logins)
        if found or student.platform == self._platform == "Blackboard":
            return found
        # Brightspace may put a user name before the name.
        first, _, rest = student.full_name.partition(" ")
        return (
            self._by_login_and_name(["".join(words(student.full_name))])
            or self._by_name(_spellings(student.full_name))
            or self._nameless_by_login(
                [first] * (student.platform == "Brightspace" and " " in rest)
            )
        )


def _index(people: list[Person], keys: Callable[[Person], Iterable[str]]) -> _Index:
    index = defaultdict(list)
    for person in people:
        for key in filter(None, keys(person)):
            index[key].append(person)
    return lambda wanted: list({p.row.line: p for k in wanted for p in index.get(k, ())}.values())


def _login(text: str) -> str:
    """Without Brightspace's # and the zeros that a spreadsheet drops or adds."""
    login = normalised(text).lstrip("#'")
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", login)
    return digits[1] if digits else login


def _mailbox(login: str) -> str:
    return normalised(login).rpartition("@")[0]


def _spellings(name: str) -> set[str]:
    """Its words in any order, or run together."""
    return {" ".join(sorted(words(name))), "".join(words(name))}


def _alike(name: str, student: Submitter) -> bool:
    """By the Latin letters alone, which every encoding and file system leaves as they are."""
    listed, shown = (re.sub("[^a-z ]", "", normalised(text)) for text in (name, student.full_name))
    return not listed.strip() or any(word in shown for word in listed.split() if len(word) > 1)
