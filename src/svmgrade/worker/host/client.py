"""The judge's end of a worker: loads the program, makes calls, and starts again after a loss."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from svmgrade.course.model import Course
from svmgrade.submission.program import Program
from svmgrade.worker import wire
from svmgrade.worker.host.launch import Launcher, Process
from svmgrade.worker.host.watchdog import CallTimer, Watchdog

LARGE_FACTOR = 3
_STATEMENT_SHARE = 0.4  # of a call's time, for a top-level statement that is not an import
_LOAD_ATTEMPTS = 6
_SAMPLES_KEPT = 1000


class Frame(Struct):
    file: str
    line: int
    cell: int | None
    text: str
    function: str
    state: dict[str, int] = {}


class Raised(Struct):
    kinds: list[str]
    text: str
    frames: list[Frame]


class Reply(Struct, forbid_unknown_fields=True):
    """Any message from a worker. `statement` and `progress` come ahead of the answer."""

    value: Any = None
    is_method: bool = False
    error: Raised | None = None
    unavailable: str | None = None
    banned: str | None = None
    changed: int | None = None
    too_large: bool = False
    printed: str = ""
    cpu: float = 0
    notes: list[str] = []
    statement: int | None = None
    slow: bool = False
    progress: list[Frame] | None = None


def parse_reply(header: bytes, body: bytes) -> Reply:
    try:
        return msgspec.convert(wire.decode(header, body), Reply)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise wire.WireError(str(error)) from None


@dataclass
class WorkerLost(Exception):
    """The process ended, or was ended, before it answered."""

    reason: Literal["time", "memory", "ended", "garbled", "loading"]
    budget: CallTimer
    ending: str = ""
    statement: int | None = None
    samples: list[list[Frame]] = field(default_factory=list)


class Worker(Protocol):
    notes: list[str]
    confinement: list[str]
    cpu: float
    last_error: BaseException | None

    def request(self, message: dict[str, Any], budget: CallTimer) -> Reply: ...

    def stop(self) -> None: ...


def load_request(course: Course, program: Program, skip: list[int]) -> dict[str, Any]:
    return {
        "code": program.code,
        "skip": skip,
        "forbidden": course.forbidden,
        "forbidden_by_stage": {stage.name: stage.forbidden for stage in course.all_stages},
    }


def greet(process: Process) -> tuple[int, list[str]]:
    """The worker's id and confinement, sent before any student code is there to forge them."""
    try:
        hello = wire.decode(*wire.read(process.replies))
    except EOFError:
        raise ChildProcessError(f"a worker {_ending(process.stop()[0])} as it started") from None
    return hello["pid"], hello["confinement"]


class ProcessWorker:
    """`confinement` is what to report if no process is ever needed, as for stubs."""

    last_error: BaseException | None = None

    def __init__(
        self, launcher: Launcher, course: Course, program: Program, confinement: Sequence[str] = ()
    ) -> None:
        self._launcher, self._course, self._program = launcher, course, program
        self._running: tuple[Process, Watchdog] | None = None
        self._skipped: dict[int, str] = {}
        self._cannot_load: WorkerLost | None = None
        self._code = 0
        self.notes: list[str] = []
        self.confinement = list(confinement)
        self.cpu = 0.0

    def request(self, message: dict[str, Any], budget: CallTimer) -> Reply:
        if self._running is None:
            self._load()
        return self._exchange(message, budget)

    def stop(self) -> None:
        if self._running is not None:
            (process, watchdog), self._running = self._running, None
            watchdog.stop()
            self._code, cpu = process.stop()
            self.cpu += max(cpu, watchdog.cpu)

    def _load(self) -> None:
        """A top-level statement that hangs or crashes is left out of the next attempt."""
        statements = self._program.statements
        while self._cannot_load is None:
            process = self._launcher.start()
            pid, self.confinement = greet(process)
            self._running = process, Watchdog(pid, self._launcher.memory_mb)
            give_up = len(self._skipped) >= _LOAD_ATTEMPTS
            skip = list(range(len(statements)) if give_up else self._skipped)
            budget = CallTimer(self._course.limits.call_seconds * LARGE_FACTOR)
            try:
                reply = self._exchange(load_request(self._course, self._program, skip), budget)
            except WorkerLost as lost:
                if lost.statement is None or lost.statement in skip:
                    self._cannot_load = WorkerLost("loading", CallTimer(0))
                    break
                why = {"time": "took too long", "memory": "took too much memory"}
                outcome = why.get(lost.reason, "ended the process")
                self._skipped[lost.statement] = (
                    f"Skipped {statements[lost.statement]} (it {outcome})."
                )
            else:
                self.notes = [*self._skipped.values(), *(note[:500] for note in reply.notes[:100])]
                return
        raise self._cannot_load

    def _exchange(self, message: dict[str, Any], budget: CallTimer) -> Reply:
        assert self._running is not None
        process, watchdog = self._running
        lost = WorkerLost("ended", budget)
        encoded = wire.encode(message)
        announced: set[int] = set()
        watchdog.watch(budget)
        try:
            wire.write(process.requests, *encoded)
            while not budget.exceeded:
                reply = parse_reply(*wire.read(process.replies))
                if reply.progress is not None:
                    lost.samples = [*lost.samples[-_SAMPLES_KEPT:], reply.progress]
                elif reply.statement is None:
                    watchdog.watch(None)
                    if not budget.exceeded:
                        return reply
                elif "code" in message and 0 <= reply.statement < len(self._program.statements):
                    lost.statement = reply.statement
                    if reply.statement not in announced:
                        announced.add(reply.statement)
                        share = LARGE_FACTOR if reply.slow else _STATEMENT_SHARE
                        budget.seconds = budget.spent + share * self._course.limits.call_seconds
                else:
                    raise wire.WireError("a statement outside loading")
        except wire.WireError:
            lost.reason = "garbled"
        except (EOFError, OSError):
            pass
        self.stop()
        lost.reason, lost.ending = budget.exceeded or lost.reason, _ending(self._code)
        raise lost


def _ending(code: int) -> str:
    if code < 0 and -code in list(signal.Signals):
        name = signal.Signals(-code).name
        return f"crashed with {name}" + (" (a segmentation fault)" if name == "SIGSEGV" else "")
    return f"exited with code {code}"
