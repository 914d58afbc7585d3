"""Runs student code in the judge's own process, for a debugger. Nothing is limited or confined."""

import bdb
import linecache
import sysconfig
from collections.abc import Callable
from types import FrameType
from typing import Any

import pytest

from svmgrade.course.layout import ENGINE
from svmgrade.course.model import Course
from svmgrade.worker import wire
from svmgrade.worker.child.dispatch import Service
from svmgrade.worker.child.student_module import StudentModule
from svmgrade.worker.child.watching import CutShort, Tracer
from svmgrade.worker.host.client import load_request
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import (
    Code,
    Reply,
    Request,
    SourceFile,
    SourceLine,
    Step,
    Watch,
    parse_from_worker,
)


class InProcessWorker:
    """Answers requests as a worker does. They are still encoded, so the answers are the same."""

    def __init__(self, course: Course, code: Code) -> None:
        self._service = Service(lambda notice: None)
        self.confinement: list[str] = []
        self.cpu = 0.0
        self.last_error: BaseException | None = None
        self.notes = self.request(load_request(course, code, []), CallTimer(0)).notes

    def request(self, request: Request, timer: CallTimer) -> Reply:
        reply = self._service.answer(*wire.encode(request))
        self.last_error = self._service.last_error
        if isinstance(self.last_error, KeyboardInterrupt | bdb.BdbQuit | pytest.exit.Exception):
            pytest.exit("Stopped in your code")
        received = parse_from_worker(*wire.encode(reply))
        assert isinstance(received, Reply)
        return received

    def stop(self) -> None:
        """There is no process to end."""


def traced_call(watch: Watch, call: Callable[[], object]) -> tuple[Reply, Exception | None]:
    """Record a call of code that the user has imported or typed, and return what it raised."""
    files: Any = _OwnFiles()
    reply = Reply()
    try:
        with Tracer(files, watch).recording() as reply.trace:
            reply.value = call()
    except CutShort:
        reply.is_cut_short = True
    except Exception as error:
        return reply, error
    return reply, None


class _OwnFiles:
    """Gives a `Tracer` the source of every file or notebook cell that is not part of a library."""

    def __init__(self) -> None:
        self.by_filename = self
        self._files: dict[str, StudentModule | None] = {}
        self._libraries = (str(ENGINE), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))

    def get(self, name: str) -> StudentModule | None:
        if name not in self._files:
            text = "" if name.startswith(self._libraries) else "".join(linecache.getlines(name))
            whole = Step(number=0, about="", line=1, source=text, binds=[])
            source = SourceFile(
                file=name, text=text, cells=[], origins=[], steps=[whole], broken={}
            )
            self._files[name] = StudentModule(source, "_watched") if text else None
        return self._files[name]

    def locate(self, frame: FrameType, lineno: int) -> SourceLine | None:
        file = self.get(frame.f_code.co_filename)
        return file.locate(lineno, frame.f_code.co_name) if file else None
