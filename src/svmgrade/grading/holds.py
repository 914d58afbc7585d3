"""Decides when a score would be a guess, so that the result has to wait for a person."""

from collections.abc import Sequence

from svmgrade.results import Result
from svmgrade.submission.files.contents import Unread

_REASONS_SHOWN = 3


def reason(result: Result, unread: Sequence[Unread], missing: list[str]) -> str:
    """Why the lost points may not be the student's fault, or "" if the score can stand."""
    reasons = [file.reason for file in unread if _could_matter(file, result)][:_REASONS_SHOWN]
    if missing:
        reasons.insert(0, f"{_needs(missing)}, which is not installed where it was graded.")
    score = f"What could be graded scores {result.score}/{result.max_score}."
    return " ".join([*reasons, score]) if reasons else ""


def warnings(unread: Sequence[Unread], missing: list[str]) -> list[str]:
    """What a student is told at home, where nothing is held."""
    notes = [file.reason for file in unread if not file.is_document][:_REASONS_SHOWN]
    if missing:
        notes.append(
            f"{_needs(missing)}, which is not installed here. "
            "Use only the packages that the handout allows."
        )
    return notes


def _could_matter(file: Unread, result: Result) -> bool:
    """Any lost point could be in unread code. A document is mostly a report, so it needs more."""
    if file.is_document:
        required = [task for task in result.tasks if not task.is_extra_credit]
        not_started = sum(task.max_score for task in required if task.status == "not_started")
        return not_started > result.max_score / 2
    return any(task.status != "passed" for task in result.tasks)


def _needs(missing: list[str]) -> str:
    return f"The code needs the module {' and the module '.join(map(repr, missing))}"
