"""The module `student` in a course with no template, with adapters that come with a submission."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import read_submission
from svmgrade.worker.host.client import ProcessWorker
from svmgrade.worker.host.launch import Launcher
from svmgrade.worker.host.watchdog import CallTimer
from svmgrade.worker.protocol import CallRequest
from tests.adapters.support import written

SCRIPT = """
    class Model:
        def fit(self, X):
            self.mean = X.mean()
            return self

    def shifted(z):
        return z + total

    def remember():
        global remembered
        remembered = X.max()

    if __name__ == "__main__":
        X, scale = np.loadtxt("data.csv"), 2
        scale = 3
        X = X + 1
        total = 0
        for x in X:
            total += scale * x
        noise = np.random.rand()
        same_noise = noise
        model = Model()
        history = model.fit(X)
        mean = model.mean
        remember()
        input("never needed")
"""


@pytest.fixture(scope="module")
def launcher():
    with closing(Launcher(512, confine=True, hidden=[])) as started:
        yield started


def answer(course, launcher, folder, body, script=SCRIPT):
    written(folder / "work.py", script)
    lines = body.replace("; ", "\n    ")
    written(folder / "adapter.py", f"import student\ndef ask():\n    {lines}")
    whole = replace(course, whole_submission=True)
    worker = ProcessWorker(launcher, whole, read_submission(folder, whole).code)
    reply = worker.request(CallRequest(None, "ask", True, [], {}, ""), CallTimer(5))
    worker.stop()
    return reply.unavailable or (reply.error.text if reply.error else reply.value)


GIVE = "student.X = np.array([1.0, 2.0]); "


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (GIVE + "return student.total", 15),
        (GIVE + "student.scale = 1; return student.total", 5),
        ("student(X=np.array([1.0, 2.0])); return student.total", 9),
        (GIVE + "student.total; student.X = np.ones(1); return student.total", 6),
        (GIVE + "return student.shifted(1)", 16),
        (GIVE + "return student.mean, student.total, student.remembered", [2.5, 15, 3]),
        (GIVE + "return student.noise == student.same_noise", True),
        ("student.total = 4; return student.shifted(1)", 5),
        ("return student.nothing", "nothing is not defined in the submission."),
    ],
)
def test_only_the_statements_between_run(course, launcher, tmp_path, body, wanted):
    assert answer(course, launcher, tmp_path, body) == wanted


def test_a_variable_that_needs_a_data_file_says_so(course, launcher, tmp_path):
    assert "data.csv" in answer(course, launcher, tmp_path, "return student.mean")


def test_a_base_class_that_a_package_exports_is_found(course, launcher, tmp_path):
    written(tmp_path / "pkg" / "base.py", "class Base:\n    value = 7")
    written(tmp_path / "pkg" / "__init__.py", "from .base import Base")
    script = "from pkg import Base\nclass Model(Base):\n    def get(self): return self.value"
    assert answer(course, launcher, tmp_path, "return student.Model().get()", script) == 7


def test_an_adapter_that_does_not_parse_holds_the_mark(course, launcher, tmp_path):
    with pytest.raises(UnreadableSubmission, match="adapter is not valid Python"):
        answer(course, launcher, tmp_path, "return (")
