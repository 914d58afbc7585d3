"""The worker's side: announcing, skipping, and explaining failures."""

import inspect
import traceback

import pytest

from svmgrade.worker.child.loader import Unavailable
from svmgrade.worker.protocol import SourceLine
from tests.submission.support import answer, notebook

RISKY = "import numpy as np\nimport jinja2\nA = 1\nB = np.abs(A)\n" + answer("jinja2 and B")


def test_only_what_could_hang_is_announced(loaded):
    work = loaded(RISKY)
    assert work.ran == ["work.py, line 2: import jinja2", "work.py, line 4: B = np.abs(A)"]
    assert [notice.is_import for notice in work.announced] == [True, False]


def test_a_skipped_statement_explains_its_name(loaded):
    work = loaded(RISKY, skip=[loaded(RISKY).announced[1].step])
    assert len(work.ran) == 1
    with pytest.raises(NameError):
        work()
    assert work.loaded.why_undefined("B").text.startswith("work.py, line 4: B = np.abs(A)")
    assert work.loaded.why_undefined("A") is None


@pytest.mark.parametrize("error", ["SystemExit", "KeyboardInterrupt", "ValueError"])
def test_a_failing_statement_costs_only_itself(loaded, error):
    source = f"def make():\n    raise {error}('no')\nSVM = make()\n" + answer(7)
    work = loaded(source)
    assert work() == 7
    with pytest.raises(Unavailable, match=f"(?s)work.py, line 3: SVM = make.*{error}: no"):
        work.loaded.lookup("SVM")
    assert len(work.notes) == 1


@pytest.mark.parametrize(
    ("head", "name", "cause"),
    [
        ("from keras import backend", "backend", "No module named 'keras'"),
        ("from keras import *", "backend", "No module named 'keras'"),
        ("A = open('absent.csv')\nB = A.read()", "B", "FileNotFoundError"),
        ("from numpy import *", "mat", "np.asmatrix"),
        ("from numpy import absent", "absent", "cannot import name 'absent' from 'numpy'"),
        ("", "xrange", "Python 2"),
    ],
)
def test_name_errors_are_explained(loaded, head, name, cause):
    work = loaded(f"{head}\n{answer(name)}")
    with pytest.raises(NameError):
        work()
    why = work.loaded.why_undefined(name).text
    assert cause in why
    assert "site-packages" not in why


def test_frames_map_to_cells_and_debuggers_see_the_source(loaded):
    work = loaded({"a.ipynb": notebook("# Title", "X = 0\nY = 1", "%%time\n" + answer("Y / X"))})
    with pytest.raises(ZeroDivisionError) as caught:
        work()
    outer, *_, inner = traceback.walk_tb(caught.tb)
    assert work.loaded.locate(*inner) == SourceLine("a.ipynb", 3, 3, "return Y / X", "rbf_kernel")
    assert work.loaded.locate(*outer) is None
    assert traceback.extract_tb(caught.tb)[-1].line == "return Y / X"
    assert inspect.getsource(work.loaded.lookup("rbf_kernel")) == answer("Y / X")
