"""Words a verdict for the students of an instructor's own assignment, who never saw ours.

Checks and diagnoses speak our notation. So a sentence is kept only where the adapter leaves it
true, and "Try it" is the call that the adapter made.
"""

import re

from svmgrade.checks import Failure, Mistake, StudentError
from svmgrade.checks.failures import NOTHING_RETURNED
from svmgrade.checks.recording import Retelling
from svmgrade.course.adapters import COMPARED, Adapter
from svmgrade.submission import Program

_CALLS_SHOWN = 4
_LONGEST_CALL = 4000
_OUR_MATERIAL = re.compile(r"\b(stub|handout|docstring|template)s?\b", re.IGNORECASE)
_CODE_NAME = re.compile(r"\b[A-Za-z]\w*_\w*")
_FORMULA = re.compile(r"[=(\[_]|\b(self|fit|predict|gamma|tol|C)\b")


def title_for(title: str, check: str) -> str:
    """A title that states our formula gives way to the name of its check."""
    return check.replace("_", " ").capitalize() if _FORMULA.search(title) else title


def true_remarks(remarks: list[str], adapter: Adapter, program: Program) -> list[str]:
    """A remark is about our task as we state it, so it needs an adapter that converts nothing."""
    return [] if _converts(adapter) else [r for r in remarks if _is_in_their_words(r, program)]


def _converts(adapter: Adapter) -> bool:
    return bool(adapter.converted or adapter.is_class or adapter.gives)


def _is_in_their_words(text: str, program: Program) -> bool:
    """Whether a text names nothing of our assignment, such as a task that the student lacks."""
    code = "\n".join(file.text for file in program.code.files)
    return not _OUR_MATERIAL.search(text) and all(n in code for n in _CODE_NAME.findall(text))


def true_mistake(
    mistake: Mistake | None, failure: Failure, adapter: Adapter, told: Retelling, program: Program
) -> Mistake | None:
    """Return the mistake if its sentence is true in the assignment's notation."""
    if told.calls and told.calls[-1][1] == "None" and not failure.suspects and _is_unread(failure):
        return NOTHING_RETURNED
    if mistake is None or not _is_in_their_words(mistake.cause, program):
        return None
    if mistake.holds == "always":
        return mistake
    if not told.is_as_returned or _names_converted(mistake.cause, adapter):
        return None
    converts = _converts(adapter) or len(told.calls) != 1
    is_in_our_notation = mistake.holds == "in our notation" and adapter.kind != COMPARED
    return None if converts and is_in_our_notation else mistake


def symptom(failure: Failure, adapter: Adapter, told: Retelling) -> str:
    """Say what was seen. Numbers that the adapter converted are marked as such."""
    name, seen = adapter.title, failure.seen
    returned = told.calls[-1][1] if told.calls else None
    if _is_unread(failure) and not failure.suspects:
        error = seen.removeprefix("Your code raised ")
        if returned:
            return f"{name} returns {returned}, which is not in the form that is asked ({error})."
        return f"{name} cannot be used in the way that the assignment describes ({error})."
    if isinstance(failure, StudentError) or adapter.kind == COMPARED or not told.calls:
        return seen
    seen = re.sub(rf"\b{adapter.kind}\b", lambda _: name, seen)
    if returned is None or (told.is_as_returned and not _names_converted(seen, adapter)):
        return seen
    itself = f" {name} itself returns {returned}." if len(told.calls) == 1 else ""
    return f"Converted to the grader's own notation: {seen}{itself}"


def try_it(failure: Failure, told: Retelling) -> str:
    """Return the student's own calls. Of many, take one that returned a number in the message."""
    calls = told.calls
    if len(calls) > _CALLS_SHOWN:
        numbers = re.findall(r"is (-?[\d.]+(?:e[-+]\d+)?),", failure.seen)[:1]
        setting_up = [
            call for call in calls if re.match(r"[\w.]+ = ", call[0]) or call[1] == "None"
        ]
        others = [call for call in calls if call not in setting_up]
        telling = [call for call in others if call[1] in numbers][:1] or others[-1:]
        calls = [call for call in calls if call in setting_up or call in telling]
    code = "; ".join(dict.fromkeys(text for text, _ in calls))
    return code if len(code) <= _LONGEST_CALL else ""


def _is_unread(failure: Failure) -> bool:
    return isinstance(failure, StudentError) and "MemoryError" not in failure.kinds


def _names_converted(text: str, adapter: Adapter) -> bool:
    """Whether a text names an argument of ours that the student's code gets in another form."""
    return not set(adapter.converted).isdisjoint(re.findall(r"\w+", text))
