"""What all reports say about a result: its stages, its failures and the next step."""

from dataclasses import dataclass

from svmgrade.results import CheckResult, Result, TaskResult


@dataclass(frozen=True)
class StageSummary:
    """The tasks of one stage, with their total."""

    name: str
    tasks: list[TaskResult]

    @property
    def score(self) -> int:
        return sum(task.score for task in self.tasks)

    @property
    def max_score(self) -> int:
        return sum(task.max_score for task in self.tasks)

    @property
    def started(self) -> bool:
        return any(task.status != "not_started" for task in self.tasks)

    @property
    def state(self) -> str:
        if not self.started:
            return "not started"
        parts = [
            f"{words}: {', '.join(names)}"
            for status, words in (("failed", "to fix"), ("not_started", "to write"))
            if (names := [task.name for task in self.tasks if task.status == status])
        ]
        return "; ".join(parts) or "done"


def remarks(result: Result) -> list[str]:
    """What was left out while reading the submission, and which rival copies count."""
    return [*result.notes, *result.rival_copies]


def stages(result: Result) -> list[StageSummary]:
    names = dict.fromkeys(task.stage for task in result.tasks)
    return [StageSummary(name, [t for t in result.tasks if t.stage == name]) for name in names]


def failures(task: TaskResult) -> list[list[CheckResult]]:
    """The checks that did not pass, grouped by their mistake or their message."""
    groups: dict[str, list[CheckResult]] = {}
    for check in task.checks:
        if check.status != "passed":
            key = check.mistake or check.cause or check.seen or check.message
            groups.setdefault(key, []).append(check)
    return list(groups.values())


def next_task(result: Result) -> str | None:
    """The first task that does not pass or, if it uses a task that fails, that one."""
    unfinished = {task.name: task for task in result.tasks if task.status != "passed"}
    name = next(iter(unfinished), None)
    while name in unfinished and (needed := unfinished.pop(name).fix_first):
        name = needed[0]
    return name


def command(task: str) -> str:
    return f"pytest graders -k {task.lower()}"
