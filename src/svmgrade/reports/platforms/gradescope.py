"""A result as Gradescope's `results.json`."""

import json
from collections.abc import Mapping

from svmgrade.reports.escaping import harmless
from svmgrade.reports.platforms.common import task_feedback, task_name
from svmgrade.results import Result, TaskResult

_NO_VERDICT = "Gradescope needs a number, so it shows 0 for that, but this is not a score of zero."


def render(result: Result, unfinished: Mapping[str, str] | None = None) -> str:
    """`unfinished` gives the reason for each task that has no verdict. The seed never shows."""
    tests = [_test(task) for task in result.tasks]
    if result.status == "ungraded":
        status = "ungraded"
        output = f"NOT GRADED. {_NO_VERDICT} Submit again, or tell your instructor."
        tests = [_without_verdict("NOT GRADED", result.reason or "")]
    elif unfinished:
        status = "incomplete"
        output = f"INCOMPLETE: {', '.join(unfinished)} could not be graded. {_NO_VERDICT}"
        tests += [_without_verdict(f"{name}: NOT GRADED", why) for name, why in unfinished.items()]
    else:
        status, output = "graded", f"Score: {result.score}/{result.max_score}"
    results = {
        "score": result.score or 0,
        "output": harmless("\n".join([output, *(f"Note: {note}" for note in result.notes)])),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"status": status, "confinement": result.confinement},
        "tests": tests,
    }
    text = json.dumps(results, indent=1)
    # A fault of the grader may quote the bank's path. Small seeds are public, and look like scores.
    return text.replace(str(result.seed), "[seed]") if result.seed > 10**6 else text


def _test(task: TaskResult) -> dict[str, object]:
    return {
        "name": task_name(task),
        "score": task.score,
        "max_score": task.max_score,
        "status": "passed" if task.status == "passed" else "failed",
        "output": task_feedback(task),
        "visibility": "visible",
    }


def _without_verdict(name: str, reason: str) -> dict[str, object]:
    return {"name": name, "status": "failed", "output": harmless(reason), "visibility": "visible"}
