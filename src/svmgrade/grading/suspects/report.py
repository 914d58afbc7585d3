"""Runs the search for each failed task of a submission, and adds its lines to the result."""

from collections.abc import Sequence

from msgspec.structs import replace

from svmgrade.course.model import Course
from svmgrade.grading.diagnose import message
from svmgrade.grading.suspects.ranking import ranked
from svmgrade.grading.suspects.reruns import Reruns
from svmgrade.grading.suspects.search import LineSearch
from svmgrade.grading.tries import Try
from svmgrade.results import encodable

# These are multiples of `search_seconds`. The first two include the time of the diagnoses.
_FOR_A_TASK, _FOR_A_SUBMISSION, _AT_LEAST = 1.15, 2.9, 0.3
_RAN_OUT = "\nThe search for the faulty line ran out of time."


def add_suspects(course: Course, failed: Sequence[Try], passed: list[str]) -> None:
    """Call this after the last verdict, so that no edit can change one.

    `failed` has the try that counts for each failed task. The tasks in `passed` are never blamed.
    """
    seconds = course.limits.search_seconds
    tasks = {task.name: task for task in course.tasks}
    failed = [
        one for one in failed if seconds and not (one.outcome.fix_first or one.trial.undecided)
    ]
    failed = [one for one in failed if any(run.failure for run in one.trial.runs[one.outcome.name])]
    spent = [one.trial.explaining[one.outcome.name] for one in failed]
    left = max(seconds * _FOR_A_SUBMISSION - sum(spent), seconds)
    for position, one in enumerate(failed):
        name = one.outcome.name
        share = max(seconds * _FOR_A_TASK - spent[position], seconds * _AT_LEAST)
        share = min(share, seconds, left / (len(failed) - position))
        # With nothing to fix first, every task that this one uses is right.
        right = {*passed, *one.version.program.findings[name].uses}
        right = {f for task in course.all_tasks if task.name in right for f in task.functions}
        right -= set(tasks[name].functions)
        reruns = Reruns(course, one.trial, tasks[name], sorted(right), share)
        hints = [suspect for check in one.outcome.checks for suspect in check.suspects]
        search = LineSearch(reruns, one.trial.runs[name], hints)
        try:
            search.run()
        except Exception as error:  # it must not cost a score
            one.trial.diagnosis_errors.append(encodable(f"The search in {name}: {error!r}"))
        finally:
            reruns.stop()
        left -= share - reruns.seconds_left
        _write(one, search, right)


def _write(one: Try, search: LineSearch, right: set[str]) -> None:
    checks = one.outcome.checks
    failures = [run.failure for run in one.trial.runs[one.outcome.name] if run.failure]
    suspects = ranked(search.lines, failures, right)
    failed = [check for check in checks if check.status == "failed"]
    # Every failed check gets the lines, but the text names them only beside the cause.
    telling = [check for check in failed if check.cause] or failed[:1]
    for position, check in enumerate(checks):
        if check in telling:
            seen = check.seen + (_RAN_OUT if search.ran_out and not suspects else "")
            check = replace(check, suspects=suspects, seen=seen)
            checks[position] = replace(check, message=message(check))
        elif check in failed:
            text = message(replace(check, suspects=[]))
            checks[position] = replace(check, suspects=suspects, message=text)
