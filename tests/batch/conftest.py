import sys
import tempfile
import threading
from pathlib import Path

import pytest

from svmgrade.batch import run
from svmgrade.batch.records import Verdicts
from svmgrade.judge.client import Judge
from tests.batch.classes import Teacher


class WarmPool:
    """Real judges that stay up from one run to the next, which saves a second on each."""

    capacity = 1

    def __init__(self):
        self.judges, self.lock = {}, threading.Lock()

    def open(self, batch, course, staging, hidden):
        key = (course.source, course.fingerprint(), ascii(course.tasks))
        if key not in self.judges:
            self.judges[key] = Judge(course, confine=sys.platform == "linux")
        self.judge = self.judges[key]
        return self

    def grade(self, snapshot, seed):
        with self.lock, tempfile.TemporaryDirectory() as folder:
            path = snapshot.unpack(Path(folder, "work"))
            return Verdicts(*self.judge.grade_with_sources(path, seed))

    def close(self):
        pass


@pytest.fixture(scope="module")
def warm_pool():
    pool = WarmPool()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "_pool", pool.open)
        yield pool
    for judge in pool.judges.values():
        judge.close()


@pytest.fixture
def teacher(warm_pool, tmp_path):
    return Teacher(tmp_path)
