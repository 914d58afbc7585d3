"""A result as Classroom 50's `result.json`."""

from collections.abc import Mapping
from datetime import UTC, datetime

from svmgrade.reports.platforms.common import task_feedback, task_name
from svmgrade.results import Result


def render(
    result: Result, environment: Mapping[str, str], committed: datetime
) -> dict[str, object]:
    """An ungraded hand-in is 0 out of 0 with no tests, which is how the platform marks an error."""
    return {
        "schema": "classroom50/result/v1",
        "classroom": environment["CLASSROOM"],
        "assignment": environment["ASSIGNMENT"],
        "submission": environment["SUBMISSION_TAG"],
        "commit": environment["COMMIT_URL"],
        "release": environment["RELEASE_URL"],
        "review": environment.get("REVIEW_URL") or environment["COMMIT_URL"],
        "datetime": f"{committed.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "score": sum(task.score for task in result.tasks),
        "max-score": sum(task.max_score for task in result.tasks),
        "tests": [
            {
                "test-name": task_name(task),
                "passed": task.status == "passed",
                "score": task.score,
                "max-score": task.max_score,
                "output": task_feedback(task),
            }
            for task in result.tasks
        ],
    }
