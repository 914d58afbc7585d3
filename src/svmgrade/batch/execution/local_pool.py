"""A warm judge for each thread of this process, on the instructor's machine or a Dask worker."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from svmgrade.batch.execution.snapshot import Snapshot
from svmgrade.batch.store import Verdicts
from svmgrade.course.model import Course
from svmgrade.judge.client import Judge, require_confinement


class JudgePool(Protocol):
    """Any number of threads may call `grade`. `seats` of them keep the panel busy."""

    @property
    def capacity(self) -> int: ...
    def grade(self, snapshot: Snapshot, seed: int) -> Verdicts: ...
    def close(self) -> None: ...


class LocalPool:
    def __init__(
        self, course: Course, staging: Path, *, capacity: int, confine: bool, hidden: Sequence[Path]
    ) -> None:
        self.capacity = capacity
        self._course = course
        self._staging = staging
        self._confine = confine
        self._hidden = [staging, *(path for path in hidden if path.exists())]
        self._by_thread: dict[int, tuple[Judge, list[str]]] = {}

    def start(self) -> list[str]:
        """Starts this thread's judge, and returns what confinement enforces."""
        thread = threading.get_ident()
        if thread not in self._by_thread:
            judge = Judge(self._course, confine=self._confine, hidden=self._hidden)
            try:
                enforced = judge.start()
                if self._confine:
                    require_confinement(enforced)
            except BaseException:
                judge.close()
                raise
            self._by_thread[thread] = judge, enforced
        return self._by_thread[thread][1]

    def grade(self, snapshot: Snapshot, seed: int) -> Verdicts:
        self.start()
        judge, _ = self._by_thread[threading.get_ident()]
        with tempfile.TemporaryDirectory(dir=self._staging) as folder:
            path = snapshot.unpack(Path(folder, "hand-in"))
            return Verdicts(*judge.grade_with_sources(path, seed))

    def close(self) -> None:
        while self._by_thread:
            judge, _ = self._by_thread.popitem()[1]
            judge.close()
