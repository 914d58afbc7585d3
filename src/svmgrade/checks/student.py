"""The `student` of a check: call it as if it were the student's module."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from svmgrade.checks import error_text
from svmgrade.checks.bank import Bank
from svmgrade.checks.failures import CHANGES_ARGUMENT, Banned, Failure, Unanswered
from svmgrade.checks.reproducer import Call, as_python
from svmgrade.checks.time_budget import TaskTime
from svmgrade.course.model import Course, Task
from svmgrade.results import Figure
from svmgrade.worker.host.client import Reply, Worker, WorkerLost
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.wire import MAX_REPLY_ARRAYS, Handle

T = TypeVar("T")
_SHRINK_TRIES = 480
_PRINTED_LIMIT = 600
_METHOD = object()


class Student:
    """`student.name(...)` calls a task. An object comes back as a stand-in that works alike."""

    _task: Task
    _allowance: TaskTime

    def __init__(self, course: Course, worker: Worker, bank: Bank, *, shrink: bool) -> None:
        self._course, self._worker, self.bank = course, worker, bank
        self._names = {task.name for task in course.all_tasks}
        self._allowances: dict[str, TaskTime] = defaultdict(lambda: TaskTime(course.limits))
        self._objects: dict[Handle, Remote] = {}
        self._methods: set[tuple[str, str]] = set()
        self._is_probing = self._arguments_may_change = False
        self.shrink_tries = _SHRINK_TRIES if shrink else 0
        self.cpu = 0.0
        self.figures: dict[str, list[Figure]] = defaultdict(list)
        self.about(None)

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_names", ()):
            raise AttributeError(f"{name!r} is not a task in assignment.toml")
        return lambda *args, **kwargs: self._ask(Call(None, name, args, kwargs, is_call=True))

    def about(self, subject: object) -> None:
        """Begin a new example. A failure shows the calls made since, and a time-out names it."""
        self._subject, self._printed = subject, ""
        self._calls: list[Call] = []

    def each(self, subjects: Iterable[T]) -> Iterator[T]:
        for subject in subjects:
            self.about(subject)
            yield subject

    def draw(self, figure: Figure) -> None:
        """Show a figure with the task at hand, even if it passes."""
        self.figures[self._task.name].append(figure)

    def restart(self) -> None:
        """Go on in a new process and scratch folder. Every object made so far is lost."""
        self._worker.stop()

    def begin_check(self, task: Task, *, is_large: bool, arguments_may_change: bool) -> None:
        self._task, self._arguments_may_change = task, arguments_may_change
        self._allowance = self._allowances[task.name]
        self._allowance.is_large, self._allowance.check_spent = is_large, 0
        self.about(None)
        if self._allowance.is_used_up:
            raise Unanswered(f"Not run, because {task.name} timed out in the checks before.")

    @contextlib.contextmanager
    def probing(self) -> Iterator[None]:
        """For calls that only explain a failure. They take no time from any verdict."""
        self._is_probing = True
        try:
            yield
        finally:
            self._is_probing = False

    def explain(self, failure: Failure) -> Failure:
        """Attach the example at hand, unless the failure has its own already."""
        if failure.call is None:
            failure.subject, failure.printed = self._subject, self._printed
            failure.call = as_python(self._calls, self._subject)
        return failure

    def not_a_method(self, error: TypeError) -> Failure | None:
        """If the check's error came from calling an attribute that turned out to be data."""
        if self._calls and not self._calls[-1].is_call and "not callable" in str(error):
            return self.explain(Failure(f"{self._calls[-1].name} should be a method, but is data."))
        return None

    def _ask(self, call: Call) -> Any:
        call.args = tuple(a.handle if isinstance(a, Remote) else a for a in call.args)
        self._calls.append(call)
        reply = self._exchange(call)
        self.cpu += reply.cpu if 0 <= reply.cpu < 1e6 else 0
        self._printed = (self._printed + reply.printed)[-_PRINTED_LIMIT:]
        self._refuse_mishaps(call, reply)
        if reply.is_method:
            return _METHOD
        if isinstance(reply.value, Handle):
            call.made = reply.value
        else:
            self._allowance.has_answered = True
        if isinstance(reply.value, list):
            return [self._stand_in(item) for item in reply.value]
        return self._stand_in(reply.value)

    def _attribute(self, owner: Handle, name: str) -> Any:
        """What was a method once is taken to be one for all objects of that class."""
        if (owner.kind, name) not in self._methods:
            if (value := self._ask(Call(owner, name, (), {}, is_call=False))) is not _METHOD:
                return value
            self._calls.pop()
            self._methods.add((owner.kind, name))
        return functools.partial(self._call_method, owner, name)

    def _call_method(self, owner: Handle, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._ask(Call(owner, name, args, kwargs, is_call=True))

    def _exchange(self, call: Call) -> Reply:
        allowance = self._allowance
        seconds = allowance.for_probe() if self._is_probing else allowance.for_call()
        if self._is_probing and seconds <= 0:
            raise Unanswered("There is no time left to look for the cause.")
        budget = CallTimer(seconds)
        request = {
            "owner": None if call.owner is None else call.owner.number,
            "name": call.name,
            "call": call.is_call,
            "args": call.args,
            "kwargs": call.kwargs,
            "stage": self._task.stage,
        }
        try:
            return self._worker.request(request, budget)
        except WorkerLost as loss:
            about = f" on {text}" if (text := getattr(self._subject, "summary", "")) else ""
            limit, memory_mb = allowance.binding_limit(), self._course.limits.memory_mb
            raise error_text.lost(loss, call.name, about, limit, memory_mb) from None
        finally:
            allowance.charge(budget, is_probe=self._is_probing)

    def _refuse_mishaps(self, call: Call, reply: Reply) -> None:
        if reply.banned is not None:
            name, stage = reply.banned[:100], self._task.stage
            raise Banned(f"{call.name} calls {name}, which is not allowed in stage {stage}.", name)
        if reply.unavailable is not None:
            raise Unanswered(reply.unavailable[:1000])
        # Before an error, which is often just its consequence.
        if reply.changed in range(len(call.args)) and not self._arguments_may_change:
            raise Failure(
                f"{call.name} changed the array that it was given as argument "
                f"{(reply.changed or 0) + 1}. No function may change its arguments.",
                CHANGES_ARGUMENT,
            )
        if reply.error is not None:
            failure = error_text.raised(reply.error, self._course.limits.memory_mb)
            if isinstance(failure, Unanswered):
                self._worker.stop()  # what it still holds must not starve the next task
            raise failure
        if reply.too_large:
            raise Unanswered(f"The answer is larger than the limit of {MAX_REPLY_ARRAYS >> 20} MB.")

    def _stand_in(self, value: Any) -> Any:
        if not isinstance(value, Handle):
            return value
        return self._objects.setdefault(value, Remote(self, value))


class Remote:
    """One object has one stand-in, so `model.fit(X, y) is model` holds as it does in the worker."""

    def __init__(self, student: Student, handle: Handle) -> None:
        self._student, self.handle = student, handle

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._student._attribute(self.handle, name)
