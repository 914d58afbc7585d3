"""Grades a batch's submissions on one machine: the instructor's, or a Dask worker."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from svmgrade.batch.execution.snapshot import Snapshot
from svmgrade.batch.records import Verdicts
from svmgrade.course.model import Course
from svmgrade.judge.client import ThreadJudges, require_confinement


class JudgePool(Protocol):
    """A set of judges that threads can share. `capacity` threads keep them all busy."""

    @property
    def capacity(self) -> int: ...
    def grade(self, snapshot: Snapshot, seed: int) -> Verdicts: ...
    def close(self) -> None: ...


class LocalPool:
    """Grades snapshots on this machine. Each is unpacked below `staging` while it is graded."""

    def __init__(
        self, course: Course, staging: Path, *, capacity: int, confine: bool, hidden: Sequence[Path]
    ) -> None:
        self.capacity = capacity
        self._staging = staging
        self._confine = confine
        hidden = [staging, *(path for path in hidden if path.exists())]
        self._judges = ThreadJudges(course, confine=confine, hidden=hidden)

    def start(self) -> list[str]:
        """Start this thread's judge, and return what confinement enforces."""
        enforced = self._judges.mine().start()
        if self._confine:
            require_confinement(enforced)
        return enforced

    def grade(self, snapshot: Snapshot, seed: int) -> Verdicts:
        self.start()
        with tempfile.TemporaryDirectory(dir=self._staging) as folder:
            path = snapshot.unpack(Path(folder, "submission"))
            return Verdicts(*self._judges.mine().grade_with_sources(path, seed))

    def close(self) -> None:
        self._judges.close()
