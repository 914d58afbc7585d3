"""What is asked: the stages, tasks, points and limits of `assignment.toml`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from svmgrade.course.layout import ENGINE
from svmgrade.errors import CourseError
from svmgrade.support.files import Files, read_tree, under

PUBLIC_SEED = 0

# The parts of the engine whose code can change a verdict.
JUDGING_PARTS = ("checks", "grading", "judge", "submission", "worker", "results.py")


class Limits(Struct, frozen=True):
    call_seconds: float = 5
    check_seconds: float = 20
    memory_mb: int = 512


class Task(Struct, frozen=True):
    """One function or class. `points` holds its checks, in the order of `assignment.toml`."""

    name: str
    stage: str
    points: dict[str, int]

    @property
    def max_score(self) -> int:
        return sum(self.points.values())

    def function_name(self, check: str) -> str:
        return f"test_{self.name.lower()}_{check}"


class Stage(Struct, frozen=True):
    name: str
    enabled: bool
    forbidden: tuple[str, ...]
    tasks: tuple[Task, ...]


class Course(Struct, frozen=True):
    """`stages` and `tasks` are what is graded. `all_stages` is everything in the file."""

    folder: str
    title: str
    forbidden: tuple[str, ...]
    limits: Limits
    all_stages: tuple[Stage, ...]
    chosen: tuple[str, ...]

    @property
    def root(self) -> Path:
        return Path(self.folder)

    @property
    def all_tasks(self) -> list[Task]:
        return [task for stage in self.all_stages for task in stage.tasks]

    @property
    def tasks(self) -> list[Task]:
        return [task for task in self.all_tasks if task.name in self.chosen]

    @property
    def stages(self) -> list[Stage]:
        names = {task.stage for task in self.tasks}
        return [stage for stage in self.all_stages if stage.name in names]

    @property
    def max_score(self) -> int:
        return sum(task.max_score for task in self.tasks)

    @property
    def is_whole(self) -> bool:
        """Whether every task that is on, and has points, is among the chosen."""
        tasks = [task for stage in self.all_stages if stage.enabled for task in stage.tasks]
        return all(task.name in self.chosen for task in tasks if task.points)

    def select(self, only: Iterable[str]) -> "Course":
        """The same course with just these stages and tasks, on or off. None changes nothing."""
        chosen: list[str] = []
        for name in only:
            tasks = [t for t in self.all_tasks if name.lower() in (t.name.lower(), t.stage.lower())]
            if not tasks:
                raise CourseError(
                    f"There is no stage or task {name!r}. "
                    f"Stages: {', '.join(stage.name for stage in self.all_stages)}. "
                    f"Tasks: {', '.join(task.name for task in self.all_tasks)}."
                )
            if not any(task.points for task in tasks):
                raise CourseError(f"{name!r} has no points in assignment.toml.")
            chosen += [task.name for task in tasks if task.points]
        return replace(self, chosen=tuple(chosen)) if chosen else self

    def sources(self) -> Files:
        """The checks, and all that they may read."""
        solved = {path.name for path in self.root.glob("reference/*")} - {"_audit"}
        return read_tree(self.root, "graders", "datasets", *(f"reference/{n}" for n in solved))

    def fingerprint(self) -> str:
        """Changes with anything that can change a verdict. Points and `enabled` cannot."""
        bans = {stage.name: stage.forbidden for stage in self.all_stages if stage.forbidden}
        # The engine's code and not its version, which an install from Git need not change.
        files = self.sources() | under("engine", _judging_code())
        digests = sorted((name, hashlib.sha256(file).hexdigest()) for name, file in files.items())
        everything = ascii([astuple(self.limits), self.forbidden, bans, digests])
        return hashlib.sha256(everything.encode()).hexdigest()[:16]


def _judging_code() -> Files:
    for part in JUDGING_PARTS:
        if not (ENGINE / part).exists():
            raise CourseError(f"{ENGINE / part} is missing. Install svmgrade again.")
    return read_tree(ENGINE, *JUDGING_PARTS)
