"""Keeps one warm judge for each thread that asks for one."""

import threading
from collections.abc import Sequence
from pathlib import Path

from svmgrade.course.model import Course
from svmgrade.judge.client import Judge


class ThreadJudges:
    """Lets many threads grade at once. The batch and the audit both use it."""

    def __init__(
        self, course: Course, *, confine: bool = True, hidden: Sequence[Path] = ()
    ) -> None:
        self._course, self._confine, self._hidden = course, confine, hidden
        self._by_thread: dict[int, Judge] = {}

    def mine(self) -> Judge:
        """Return the calling thread's judge. Its process starts when it is first used."""
        thread = threading.get_ident()
        if thread not in self._by_thread:
            self._by_thread[thread] = Judge(
                self._course, confine=self._confine, hidden=self._hidden
            )
        return self._by_thread[thread]

    def close(self) -> None:
        while self._by_thread:
            self._by_thread.popitem()[1].close()
