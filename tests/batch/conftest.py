import sys
import threading
from functools import cache

import pytest
from msgspec.structs import replace

from svmgrade.batch import run
from svmgrade.batch.judging import grade_snapshot
from svmgrade.judge.client import Judge
from tests.batch.classes import Teacher

_SEED = 7


class WarmPool:
    """Real judges that stay up for all tests, and that grade each piece of work only once."""

    capacity = 1

    def __init__(self):
        self.judges, self.verdicts, self.lock = {}, {}, threading.Lock()

    def open(self, batch, course, store, hidden):
        self.course = course
        self.key = (course.title, course.fingerprint(), ascii(course.tasks))
        return self

    def grade(self, snapshot, seed):
        with self.lock:
            if (key := (self.key, snapshot.digest(), snapshot.adapter)) not in self.verdicts:
                if self.key not in self.judges:
                    self.judges[self.key] = Judge(self.course, confine=sys.platform == "linux")
                self.verdicts[key] = grade_snapshot(self.judges[self.key], snapshot, _SEED, None)
        return replace(self.verdicts[key], result=replace(self.verdicts[key].result, seed=seed))

    def close(self):
        pass


@cache
def shared_pool(config):
    pool = WarmPool()
    config.add_cleanup(lambda: [judge.close() for judge in pool.judges.values()])
    return pool


@pytest.fixture(scope="module")
def warm_pool(pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "_pool", shared_pool(pytestconfig).open)
        yield


@pytest.fixture
def teacher(warm_pool, tmp_path):
    return Teacher(tmp_path)
