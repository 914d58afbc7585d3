"""What is asked: the stages, tasks, points and limits of `assignment.toml`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from svmgrade.course.layout import (
    AUDIT_FOLDER,
    DATASETS_FOLDER,
    ENGINE,
    ENGINE_FOLDER,
    GRADERS_FOLDER,
    MISTAKES_FOLDER,
    REFERENCE_FOLDER,
    STAND_INS_FOLDER,
    built_in_courses,
)
from svmgrade.course.settings import Limits as Limits
from svmgrade.errors import CourseError
from svmgrade.support.files import Files, read_tree, under

PUBLIC_SEED = 0

# The parts of the engine whose code can change a verdict.
JUDGING_PARTS = ("checks", "grading", "judge", "submission", "worker", "results.py")


class Task(Struct, frozen=True):
    """One function or class that students write."""

    name: str
    stage: str
    points: dict[str, int]  # by check, in the order of `assignment.toml`
    stand_ins: tuple[str, ...] = ()  # the tasks whose right version it may be tried with

    @property
    def max_score(self) -> int:
        return sum(self.points.values())

    def function_name(self, check: str) -> str:
        return f"test_{self.name.lower()}_{check}"


class Stage(Struct, frozen=True):
    """The tasks of one module."""

    name: str
    enabled: bool
    forbidden: tuple[str, ...]
    tasks: tuple[Task, ...]


class Course(Struct, frozen=True):
    """An assignment, with a choice of tasks to grade.

    `stages` and `tasks` are what is graded. `all_stages` and `all_tasks` include the rest.
    """

    source: str  # a built-in course's name, or the instructor's folder: `load_course` takes it
    folder: str  # where the checks and the reference are
    title: str
    forbidden: tuple[str, ...]
    limits: Limits
    follow_through: bool
    all_stages: tuple[Stage, ...]
    chosen: tuple[str, ...]

    @property
    def root(self) -> Path:
        return Path(self.folder)

    @property
    def source_folder(self) -> Path:
        return built_in_courses().get(self.source, Path(self.source))

    @property
    def private_folders(self) -> list[Path]:
        """The folders that student code must not read."""
        return list(dict.fromkeys([self.root, self.source_folder]))

    @property
    def reference(self) -> Path:
        return self.root / REFERENCE_FOLDER

    @property
    def solution_folder(self) -> Path | None:
        """Where stand-ins come from. A release that students can read has no such folder."""
        return next(filter(Path.is_dir, [self.reference, self.root / STAND_INS_FOLDER]), None)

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
        """Choose these stages and tasks, even if they are off. With none, keep the choice."""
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

    def solution_parts(self) -> list[str]:
        """Return the names of the files and folders in `reference/` that hold the solution."""
        return sorted({path.name for path in self.reference.glob("*")} - {AUDIT_FOLDER})

    def sources(self) -> Files:
        """Return the checks, and every file that they may read."""
        parts = [f"{REFERENCE_FOLDER}/{name}" for name in self.solution_parts()]
        return read_tree(self.root, GRADERS_FOLDER, DATASETS_FOLDER, MISTAKES_FOLDER, *parts)

    def fingerprint(self) -> str:
        """Return a digest of all that can change a verdict. Points and `enabled` cannot."""
        bans = {stage.name: stage.forbidden for stage in self.all_stages if stage.forbidden}
        stand_ins = {task.name: task.stand_ins for task in self.all_tasks if task.stand_ins}
        rules = [astuple(self.limits), self.forbidden, bans, self.follow_through, stand_ins]
        # The engine's code counts, not its version: an install from Git may keep the version.
        files = self.sources() | under(ENGINE_FOLDER, _judging_code())
        digests = sorted((name, hashlib.sha256(file).hexdigest()) for name, file in files.items())
        everything = ascii([rules, digests])
        return hashlib.sha256(everything.encode()).hexdigest()[:16]


def _judging_code() -> Files:
    for part in JUDGING_PARTS:
        if not (ENGINE / part).exists():
            raise CourseError(f"{ENGINE / part} is missing. Install svmgrade again.")
    return read_tree(ENGINE, *JUDGING_PARTS)
