"""Proposes the adapters of an instructor's own assignment, from their solution.

The base course knows how its tasks are usually stated. Its search runs beside the solution, in a
worker, and keeps only adapters that give the reference's answers.
"""

import ast
import runpy
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from svmgrade.course.layout import CONVERSIONS_FILE, solution_file
from svmgrade.course.model import Course
from svmgrade.course.python_source import Function, parse
from svmgrade.errors import CourseError, UnreadableSubmission
from svmgrade.submission import read_submission
from svmgrade.worker.host.client import ProcessWorker, WorkerLost
from svmgrade.worker.host.launch import Launcher
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import CallRequest

Progress = Callable[[int, int], object]  # is told how many functions are done, and of how many

_Matches = dict[tuple[str, str], list[list[str]]]  # by task and function, a body for each layout
_SEARCH_SECONDS = 3  # the search ends sooner by itself, unless a single call is that slow
_FUNCTION_SECONDS = 4  # after this much CPU time, a function is tried for no further task
_OPENING = '''"""How to call the students' code. `student.NAME` is a top-level name of a submission.

Each adapter below gave the right answers on your solution. Read it all the same: it must pass
what your assignment promises, such as columns. Delete it if students do not write that function.
"""

import numpy as np

import student'''
_OUTLINES = """\
# These functions match none of svmgrade's tasks. To grade one, remove the "# " before its lines,
# and check the arguments: `rng` makes them. Its answers are compared with your solution's."""


class Proposals:
    """Searches a solution. `found` has the adapters' bodies by task and function."""

    def __init__(self, base: Course, solution: Path, progress: Progress) -> None:
        if not (base.root / CONVERSIONS_FILE).is_file():
            raise CourseError(f"The course {base.source} has no tasks to match a solution with.")
        self._spent = 0.0
        self._source = (base.root / CONVERSIONS_FILE).read_text(encoding="utf-8")
        self._table = runpy.run_path(str(base.root / CONVERSIONS_FILE))
        self._parameters = {
            node.name: [parameter.arg for parameter in node.args.args]
            for stage in base.all_stages
            for node in parse(base.root / solution_file(stage.name))[1].body
            if isinstance(node, Function) and node.name in self._table["FORMS"]
        }
        with ExitStack() as stack:
            reference = self._worker(stack, base, base.reference)
            examples = {task: self._examples(reference, task) for task in self._parameters}
            reference.stop()
            whole = replace(base, whole_submission=True, forbidden=())
            self._solution = self._worker(stack, whole, solution)
            if (names := self._ask("names")) is None:
                raise CourseError(f"{solution} crashes or hangs while it is being loaded.")
            matches: _Matches = {}
            for done, name in enumerate(names):
                progress(done, len(names))
                matches |= self._matches(name, examples)
            # Where a function takes rows and columns alike, the other functions decide.
            votes = Counter(k for own in matches.values() for k, body in enumerate(own) if body)
            layouts = sorted(votes, key=lambda k: (-votes[k], k)) or [0]
            self.found = {
                key: next(own[k] for k in layouts if own[k]) for key, own in matches.items()
            }
            others = [name for name in names if all(name != own for _, own in matches)]
            self.outlines = {name: self._ask("outline", name, layouts[0]) or [] for name in others}

    def source(self) -> str:
        """Return the text of the adapters' file."""
        served = Counter(task for task, _ in self.found)
        adapters = []
        for (task, function), body in self.found.items():
            name = f"{task}__{_identifier(function)}" if served[task] > 1 else task
            adapters.append(_function(name, self._parameters[task], body))
        used = {node.id for node in ast.walk(ast.parse("\n".join(adapters))) if hasattr(node, "id")}
        helpers = [text for name, text in self._table["HELPERS"].items() if name in used]
        taken = {task for task, count in served.items() if count == 1}
        outlines = [
            _function(_identifier(name) + "__compared" * (name in taken), ["rng"], body)
            for name, body in self.outlines.items()
        ]
        comments = ["\n".join(f"# {line}" for line in text.split("\n")) for text in outlines]
        parts = [_OPENING, *helpers, *adapters, *([_OUTLINES, *comments] if comments else [])]
        return "\n\n\n".join(parts) + "\n"

    def _worker(self, stack: ExitStack, course: Course, path: Path) -> ProcessWorker:
        try:
            code = read_submission(path, course).code
        except UnreadableSubmission as error:
            raise CourseError(f"{path} cannot be read. {error}") from None
        launcher = Launcher(course.limits.memory_mb, confine=True, hidden=[])
        worker = ProcessWorker(stack.enter_context(closing(launcher)), course, code)
        stack.callback(worker.stop)
        return worker

    def _examples(self, reference: ProcessWorker, task: str) -> tuple[object, object]:
        problems = self._table["problems"](self._parameters[task])
        calls = (CallRequest(None, task, True, [], problem, "") for problem in problems)
        return problems, [reference.request(c, CallTimer(_SEARCH_SECONDS)).value for c in calls]

    def _matches(self, name: str, examples: dict[str, tuple[object, object]]) -> _Matches:
        matches: _Matches = {}
        spent = self._spent
        for task, (problems, answers) in examples.items():
            if self._spent - spent < _FUNCTION_SECONDS:
                bodies = self._ask("search", name, task, problems, answers)
                matches |= {(task, name): bodies} if bodies else {}
        return matches

    def _ask(self, function: str, *args: object) -> Any:
        """Call a function of the search. Return None if it hangs or crashes in the solution."""
        request = CallRequest(None, function, True, list(args), {}, "", helper=self._source)
        try:
            reply = self._solution.request(request, CallTimer(_SEARCH_SECONDS))
        except WorkerLost:
            self._spent += _SEARCH_SECONDS
            return None
        self._spent += reply.cpu
        return reply.value


def _identifier(name: str) -> str:
    return name.replace(".", "_").replace("___call__", "")


def _function(name: str, parameters: list[str], body: list[str]) -> str:
    return "\n    ".join([f"def {name}({', '.join(parameters)}):", *body])
