"""Reads what Moodle's grading worksheet says about a submission: draft, late, extended."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from svmgrade.batch.gradebook.lms_formats import Person
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.records import Record

_ENGLISH = ("submitted", "draft", "no submission", "reopened")
_LATE = re.compile(r"\b(late|overdue)\b")
_YEAR = re.compile(r"\d{4}")


@dataclass(frozen=True, kw_only=True)
class Status:
    """One student's row of the worksheet."""

    text: str
    doubt: str  # why the submission may not count
    is_late: bool | None  # None if the worksheet does not tell
    submitted: str
    due_times: list[str]  # from an extension or an override
    is_stale: bool  # the submission came after the worksheet was exported


def statuses(
    rows: Sequence[tuple[Person, str, Record]], export: str
) -> Iterator[tuple[str, Status]]:
    """Yield each student's status. `export` is the digest of the worksheet."""
    rows = [row for row in rows if row[0].status or row[0].submitted]
    states = [normalised(person.status).partition(" - ")[0] for person, _, _ in rows]
    is_english = any(state.startswith(_ENGLISH) for state in states)
    # In another language, the commonest state among those with a file means "submitted".
    usual = Counter(
        s for s, row in zip(states, rows, strict=True) if row[2].is_from_lms
    ).most_common(2)
    is_clear = len(usual) == 1 or (bool(usual) and usual[0][1] > usual[1][1])
    for (person, student, record), state in zip(rows, states, strict=True):
        text, remarks = person.status, person.status.split(" - ")[1:]
        is_late: bool | None = _LATE.search(normalised(text)) is not None
        is_draft, meaning = state.startswith("draft"), ""
        if not is_english:
            is_late = (
                None if any(re.search(r"\d", x) and not _YEAR.search(x) for x in remarks) else False
            )
            is_draft, meaning = not is_clear or state != usual[0][0], ", which may mean a draft"
        is_stale = record.older_export == export
        extensions = [
            re.split("[:\uff1a] ?", x, maxsplit=1)[-1] for x in remarks if _YEAR.search(x)
        ]
        doubt = (
            f'Moodle\'s worksheet says "{text}"{meaning}. A draft gets no mark. '
            "If that is out of date, export the worksheet again."
        )
        status = Status(
            text=text,
            doubt=doubt if is_draft and record.is_from_lms else "",
            is_late=is_late or (None if is_stale else is_late),
            submitted="" if is_stale else person.submitted,
            due_times=[*extensions, *person.due_times],
            is_stale=is_stale,
        )
        yield student, status
