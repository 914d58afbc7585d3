"""Any input gives a program or a reason, never a crash."""

import json
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import read_submission
from svmgrade.worker.child.loader import Loaded, Unavailable
from tests.submission.support import answer, notebook, write, zipped

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
# Nothing here can loop or reach outside, so whatever comes of it is safe to load.
LINES = [
    *answer("X").splitlines(keepends=True),
    *(answer("SVM"), answer("rbf_kernel", "SVM"), "def SVM(x=X): pass\n", "class SVM(X):\n"),
    *("X = 1\n", "X = SVM\n", "SVM = X\n", "X = rbf_kernel()\n", "X.a = 1\n", "del X\n", "@X\n"),
    *("from a import *\n", "from b import *\n", "from .b import SVM, X\n", "import a as X\n"),
    *("import a.b\n", "from . import b\n", "from kernels import rbf_kernel\n", "import math\n"),
    *("from sklearn_absent import *\n", "__all__ = ['X', X]\n", "%run a.py\n", "%%time\n", "!x\n"),
    *("if X:\n", "else:\n", "try:\n", "except X:\n", "with X as a:\n", "if X: X = 2\n"),
    *("if __name__ == '__main__':\n", "%%writefile b.py\n", "%time ", "    global X\n"),
    *("    ", "\t", "\n", "\r", "\f", "\\\n", "(", ")", "'", '"""', "#", ";", "é", "\0", "\ud800"),
]
code = st.lists(st.sampled_from(LINES), max_size=14).map("".join)
json_values = st.recursive(
    st.none() | st.integers() | code | st.just("code"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "worksheets", "cell_type", "source"]), inner)
    ),
    max_leaves=8,
)


def read(files, course):
    with tempfile.TemporaryDirectory() as folder:
        try:
            program = read_submission(write(Path(folder), files), course)
        except UnreadableSubmission as error:
            reason = str(error)
        else:
            assert program.findings.keys() == {task.name for task in course.all_tasks}
            return program
    assert reason.endswith(".")
    assert folder not in reason
    assert "too deeply" not in reason
    return None


@seeded
@given(a=code, b=code, cells=st.lists(code, max_size=3))
def test_any_code(course, a, b, cells):
    files = {"a.py": a.encode(errors="replace"), "b.py": b.encode(errors="replace")}
    if program := read({**files, "c.ipynb": notebook(*cells)}, course):
        loaded = Loaded(program.code, (), lambda *_: None)
        assert not any("failed: SyntaxError" in n or "IndentationError" in n for n in loaded.notes)
        for task in program.findings:
            try:
                found = loaded.lookup(task)
            except Unavailable:
                continue
            assert callable(found)


@seeded
@given(name=st.sampled_from(["a.py", "a.ipynb", "a.zip"]), content=st.binary())
def test_any_bytes(course, name, content):
    read({name: content}, course)


@seeded
@given(value=json_values)
def test_any_json_as_a_notebook(course, value):
    read({"a.ipynb": json.dumps(value).encode(), "b.py": answer(1, "SVM")}, course)


@seeded
@given(changes=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4))
def test_any_damage_to_a_zip(course, changes):
    content = bytearray(zipped({"hw/a.py": answer(7), "hw/b.py": answer(1, "SVM")}))
    for position, byte in changes:
        content[position % len(content)] = byte
    read({"a.zip": bytes(content)}, course)
