import textwrap

import pytest

from svmgrade.checks import Bank, Student
from svmgrade.submission import read_submission
from svmgrade.worker.host.client import ProcessWorker
from svmgrade.worker.host.launch import Launcher
from tests.support import with_limits


@pytest.fixture(scope="session")
def launcher(course):
    warm = Launcher(course.limits.memory_mb, confine=True, hidden=[course.root])
    yield warm
    warm.close()


@pytest.fixture
def student_of(course, launcher, tmp_path):
    """Turns source into the `student` of a check, with a real confined worker behind it."""
    workers = []

    def make(source, task="linear_kernel", seconds=5, launcher=launcher, **options):
        for worker in workers:  # a launcher runs one at a time
            worker.stop()
        files = source if isinstance(source, dict) else {"work.py": source}
        for name, text in files.items():
            (tmp_path / name).write_text("import numpy as np\n" + textwrap.dedent(text), "utf-8")
        limited = with_limits(course, call_seconds=seconds).select([task])
        workers.append(ProcessWorker(launcher, limited, read_submission(tmp_path, limited).code))
        student = Student(limited, workers[-1], Bank(limited, 0), shrink=True, **options)
        student.begin_check(limited.tasks[0], is_large=False, arguments_may_change=False)
        return student

    yield make
    for worker in workers:
        worker.stop()
