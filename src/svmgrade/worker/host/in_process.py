"""Runs student code in the judge's own process, for a debugger. Nothing is limited or confined."""

import bdb

import pytest

from svmgrade.course.model import Course
from svmgrade.worker import wire
from svmgrade.worker.child.dispatch import Service
from svmgrade.worker.host.client import load_request
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import Code, Reply, Request, parse_from_worker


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
