"""Passes a student's calls of correct helpers on to a second worker, which holds their code."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from svmgrade.course.model import Course, Task
from svmgrade.errors import CourseError
from svmgrade.worker import wire
from svmgrade.worker.host.client import ProcessWorker, WorkerLost
from svmgrade.worker.host.launch import Launcher
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import Code, Outline, OutlineRequest, Reply, StandInCall

# Of each call. The solution checks its arguments and starts with cold caches, so for a tiny helper
# it is many times slower than the student's own would be.
_FREE_SECONDS = 0.0002
# A trip takes longer on a busy machine, and that must not change a score.
_FREE_TRIPS, _TRIP_SECONDS = 120_000, 0.0005


class StandIns:
    """The correct versions of the tasks in `names`, for one try of `task`.

    `launcher` must not be the one that starts the student's worker. `called` collects the names
    that the student's code has used.
    """

    def __init__(
        self,
        launcher: Launcher,
        course: Course,
        solution: Code,
        task: Task,
        names: Collection[str],
    ) -> None:
        # No request can reach a task that may not stand in, least of all the task itself.
        tasks = course.all_tasks
        barred = {name for t in tasks if t.name not in task.stand_ins for name in t.functions}
        barred -= {name for t in tasks if t.name in task.stand_ins for name in t.functions}
        allowed = {name: file for name, file in solution.tasks.items() if name not in barred}
        code = replace(solution, tasks=allowed, adapters=None)
        self._worker = ProcessWorker(launcher, course, code)
        # For each function that is replaced, the tasks that it stands in for.
        self._tasks = {
            n: [t for t in tasks if t.name in names and n in t.functions] for n in allowed
        }
        self.outlines = {n: self._outline(n, course) for n, own in self._tasks.items() if own}
        for name, outline in self.outlines.items():
            if outline.methods and all(helper.methods for helper in self._tasks[name]):
                wanted = {method for helper in self._tasks[name] for method in helper.methods}
                outline.methods, outline.properties = sorted(wanted), []
        self.called: set[str] = set()

    def imitate(self) -> None:
        """Let each function answer in the form of the student's own, such as a column or a list."""
        for outline in self.outlines.values():
            outline.imitates = True

    def answer(self, call: StandInCall, timer: CallTimer) -> Reply:
        """The student is charged for the helper's work, but not for the trip to it."""
        outline = self.outlines.get(call.task)
        members = outline.methods + outline.properties if outline else []
        if outline is None or (members and call.method not in members):
            raise wire.WireError("no such stand-in")
        helpers = self._tasks[call.task]
        self.called.update(t.name for t in helpers if call.method in t.methods or not t.methods)
        is_free = timer.handovers < 2 * _FREE_TRIPS
        trip = max(0, min(call.overhead, _TRIP_SECONDS)) if is_free else 0
        timer.spent -= trip
        timer.excuse(call.overhead - trip)
        timer.handovers += 1
        try:
            reply = self._worker.request(call, CallTimer(timer.seconds - timer.charged))
        except WorkerLost as lost:
            timer.spent += lost.timer.charged
            timer.exceeded = lost.timer.exceeded
            raise EOFError from None
        finally:
            timer.handovers += 1
        timer.spent += max(0, reply.cpu - _FREE_SECONDS)
        return reply

    def stop(self) -> float:
        """End the worker, and return the CPU time that it has used."""
        self._worker.stop()
        cpu, self._worker.cpu = self._worker.cpu, 0.0
        return cpu

    def _outline(self, name: str, course: Course) -> Outline:
        try:
            reply = self._worker.request(
                OutlineRequest(name), CallTimer(course.limits.call_seconds)
            )
            return msgspec.convert(reply.value, Outline)
        except WorkerLost:
            raise CourseError(f"The solution's {name} cannot be loaded as a stand-in.") from None
