"""A result as Classroom 50's `result.json`."""

from collections.abc import Mapping
from datetime import UTC, datetime

from svmgrade.reports.platforms.common import task_feedback, task_name
from svmgrade.results import Result


def render(
    result: Result, environment: Mapping[str, str], committed: datetime
) -> dict[str, object]:
    """Report an ungraded submission as 0 out of 0, which is how the platform marks an error."""
    is_graded = result.status == "graded"
    return {
        "schema": "classroom50/result/v1",
        "classroom": environment["CLASSROOM"],
        "assignment": environment["ASSIGNMENT"],
        "submission": environment["SUBMISSION_TAG"],
        "commit": environment["COMMIT_URL"],
        "release": environment["RELEASE_URL"],
        "review": environment.get("REVIEW_URL") or environment["COMMIT_URL"],
        "datetime": f"{committed.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "score": min(result.score or 0, result.max_score),  # extra credit stops at the maximum
        "max-score": result.max_score if is_graded else 0,
        "tests": [
            {
                "test-name": task_name(task),
                "passed": task.status == "passed",
                "score": task.score,
                "max-score": task.max_score,
                "output": task_feedback(task),
            }
            for task in result.tasks
            if is_graded
        ],
    }
