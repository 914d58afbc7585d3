"""A result as Gradescope's `results.json`."""

import json
from collections.abc import Mapping

from svmgrade.reports import summary
from svmgrade.reports.escaping import harmless
from svmgrade.reports.platforms.common import task_feedback, task_name
from svmgrade.results import Result, TaskResult

Entry = dict[str, object]

_NO_SCORE = "There is no score yet. Submit again, or tell your instructor."
# Gradescope shows students no total while a test is hidden.
_FOR_INSTRUCTOR: Entry = {
    "name": "NEEDS A PERSON",
    "status": "failed",
    "output": "This is not a zero. Export the submissions, and run `svmgrade batch` on them.",
    "visibility": "hidden",
}


def render(result: Result, unfinished: Mapping[str, str] | None = None) -> str:
    """Give a score only if every task was graded. `unfinished` says why some were not."""
    results: Entry = {}
    if result.status == "ungraded":
        status, output = "ungraded", f"NOT GRADED. {result.reason} {_NO_SCORE}"
        tests = [_test("NOT GRADED", result.reason or ""), _FOR_INSTRUCTOR]
    elif unfinished:
        status = "incomplete"
        output = f"INCOMPLETE: {', '.join(unfinished)} could not be graded. {_NO_SCORE}"
        tests = [*map(_task_without_score, result.tasks), _FOR_INSTRUCTOR]
        tests += [_test(f"{name}: NOT GRADED", why) for name, why in unfinished.items()]
    else:
        status, output = "graded", f"Score: {result.score}/{result.max_score}"
        tests = list(map(_task_with_score, result.tasks))
        results["score"] = result.score
    results |= {
        "output": harmless(
            "\n".join([output, *(f"Note: {note}" for note in summary.remarks(result))])
        ),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"status": status, "confinement": result.confinement},
        "tests": tests,
    }
    text = json.dumps(results, indent=1)
    # A grader's fault may quote the secret seed. Small seeds are public, and look like scores.
    return text.replace(str(result.seed), "[seed]") if result.seed > 10**6 else text


def _task(task: TaskResult) -> Entry:
    return _test(task_name(task), task_feedback(task), passed=task.status == "passed")


def _task_with_score(task: TaskResult) -> Entry:
    out_of = 0 if task.is_extra_credit else task.max_score
    return _task(task) | {"score": task.score, "max_score": out_of}


def _task_without_score(task: TaskResult) -> Entry:
    return _task(task) | {"name": f"{task_name(task)}: {task.score} of {task.max_score}"}


def _test(name: str, output: str, *, passed: bool = False) -> Entry:
    status = "passed" if passed else "failed"
    return {"name": name, "status": status, "output": harmless(output), "visibility": "visible"}
