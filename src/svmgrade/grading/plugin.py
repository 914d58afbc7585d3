"""The pytest plugin behind every score: it ties checks to points and runs them on a submission.

`local.LocalRun` drives it for `pytest graders`, and `serve.JudgeRun` for all other grading.
"""

import gc
import inspect
from collections.abc import Generator
from pathlib import Path

import pytest

from svmgrade.checks import Bank, Student
from svmgrade.course.model import Course, Task
from svmgrade.errors import CourseError
from svmgrade.grading.scorer import Grading
from svmgrade.results import CheckResult

CHECK = pytest.StashKey[tuple[Task, str]]()
VERDICT = pytest.StashKey[CheckResult]()


class ChecksPlugin:
    grading: Grading

    def __init__(self, course: Course) -> None:
        self.course = course
        self.without_points: list[str] = []
        self.collected: set[tuple[str, str]] = set()

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "large: each call may take three times as long")
        config.addinivalue_line("markers", "arguments_may_change: another check judges that")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Stages that are off are not even imported."""
        is_stage = collection_path.match("graders/test_*.py")
        stage = collection_path.stem.removeprefix("test_")
        off = {s.name for s in self.course.all_stages} - {s.name for s in self.course.stages}
        return True if is_stage and stage in off else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Keep the checks that have points, in the order of `assignment.toml`."""
        folder = self.course.root / "graders"
        found: dict[tuple[str, str], list[pytest.Item]] = {}
        others = []
        for item in items:
            if isinstance(item, pytest.Function) and item.path.resolve().parent == folder:
                stage = item.path.stem.removeprefix("test_")
                found.setdefault((stage, item.originalname), []).append(item)
            else:
                others.append(item)
        self.collected = set(found)
        checks = []
        for task in self.course.tasks:
            for check in task.points:
                for item in found.pop((task.stage, task.function_name(check)), []):
                    item.stash[CHECK] = task, check
                    checks.append(item)
        listed = {t.function_name(check) for t in self.course.all_tasks for check in t.points}
        self.without_points = [name for _, name in found if name not in listed]
        items[:] = checks + others

    def pytest_collection_finish(self) -> None:
        """What is loaded by now stays. Searching it for garbage would take a tenth of a run."""
        gc.freeze()
        gc.enable()

    def require_checks(self, stages: set[str]) -> None:
        """Every check with points in these stages must exist."""
        for task in (task for task in self.course.tasks if task.stage in stages):
            prefix = task.function_name("")
            names = {name for stage, name in self.collected if stage == task.stage}
            present = sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))
            if missing := [check for check in task.points if check not in present]:
                raise CourseError(
                    f"assignment.toml: stages.{task.stage}.tasks.{task.name}.{missing[0]} needs "
                    f"a function {prefix}{missing[0]} in graders/test_{task.stage}.py. "
                    f"Allowed: {', '.join(present) or 'none yet'}."
                )

    @pytest.fixture
    def student(self) -> Student:
        return self.grading.student

    @pytest.fixture
    def bank(self) -> Bank:
        return self.grading.bank

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if CHECK not in pyfuncitem.stash:
            return None
        task, check = pyfuncitem.stash[CHECK]
        function = pyfuncitem.obj
        fixtures = {
            name: pyfuncitem.funcargs[name] for name in inspect.signature(function).parameters
        }
        title = (inspect.getdoc(function) or check).partition("\n")[0].rstrip(".")
        marks = {mark.name for mark in pyfuncitem.iter_markers()}
        verdict = self.grading.run(task, check, title, marks, lambda: function(**fixtures))
        pyfuncitem.stash[VERDICT] = verdict
        self.report(verdict)
        return True

    def report(self, verdict: CheckResult) -> None:
        """Tell pytest of a verdict, where somebody reads pytest's own report."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if CHECK in item.stash:
            if call.when == "setup" and VERDICT in item.stash:
                del item.stash[VERDICT]
            if call.excinfo is not None and VERDICT not in item.stash:
                self.grading.blame_grader(item.name, call.excinfo.value)
        return (yield)
