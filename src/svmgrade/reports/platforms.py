"""What every platform shows of one task: it becomes one test there, with partial credit."""

from textwrap import indent

from svmgrade.reports import outline
from svmgrade.reports.text import harmless
from svmgrade.results import TaskResult


def task_name(task: TaskResult) -> str:
    return f"{task.stage} / {task.name}"


def task_feedback(task: TaskResult) -> str:
    if task.status == "not_started":
        return harmless(f"Not started. {task.checks[0].message}".strip())
    blocks = [
        "\n".join(f"{check.score}/{check.max_score}  {check.title}" for check in checks)
        + "\n"
        + indent(checks[0].message.strip(), "     ")
        for checks in [*outline.failures(task), [c for c in task.checks if c.status == "passed"]]
        if checks
    ]
    return harmless("\n\n".join(block.rstrip() for block in blocks))
