"""Runs student code in the judge's own process, for a debugger. No limit or wall holds here."""

import bdb
from typing import Any

import pytest

from svmgrade.course.model import Course
from svmgrade.submission.program import Program
from svmgrade.worker import wire
from svmgrade.worker.child.dispatch import Service
from svmgrade.worker.host.client import Reply, load_request, parse_reply
from svmgrade.worker.host.watchdog import CallTimer


class InProcessWorker:
    def __init__(self, course: Course, program: Program) -> None:
        self._service = Service(lambda message: None)
        self.confinement: list[str] = []
        self.cpu = 0.0
        self.last_error: BaseException | None = None
        self.notes = self.request(load_request(course, program, []), CallTimer(0)).notes

    def request(self, message: dict[str, Any], budget: CallTimer) -> Reply:
        reply = self._service.answer(*wire.encode(message))
        self.last_error = self._service.last_error
        if isinstance(self.last_error, KeyboardInterrupt | bdb.BdbQuit | pytest.exit.Exception):
            pytest.exit("Stopped in your code")
        return parse_reply(*wire.encode(reply))

    def stop(self) -> None:
        """There is no process to end."""
