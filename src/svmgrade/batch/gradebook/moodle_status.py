"""Reads the Status column of Moodle's grading worksheet, which shows drafts and late work."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import normalised

_SUBMITTED = "submitted"
_DRAFT = "draft"
_LATE = re.compile(r"\b(late|overdue)\b")


class Status(NamedTuple):
    """What the worksheet says about one student's submission."""

    text: str
    doubt: str  # why the submission may not count
    is_late: bool | None  # None if the text gives a time, in a language that is not English


def statuses(rows: Sequence[tuple[Person, str]]) -> Iterator[tuple[str, Status]]:
    """Yield the status of each student. `rows` are those of students with a file in Moodle."""
    states = [normalised(person.status).partition(" - ")[0] for person, _ in rows]
    is_english = any(state.startswith((_SUBMITTED, _DRAFT)) for state in states)
    usual = Counter(states).most_common(2)
    is_clear = len(usual) == 1 or (bool(usual) and usual[0][1] > usual[1][1])
    for (person, student), state in zip(rows, states, strict=True):
        text, doubt = person.status, ""
        if not text:
            continue
        if is_english:
            is_late: bool | None = _LATE.search(normalised(text)) is not None
            if state.startswith(_DRAFT):
                doubt = f'Moodle\'s worksheet says "{text}".'
        else:
            is_late = None if re.search(r"\d", text) else False
            if not is_clear or state != usual[0][0]:
                doubt = f'Moodle\'s worksheet says "{text}", which may mean a draft.'
        yield student, Status(text, doubt, is_late)
