"""The worker's side: announcing, skipping, and explaining failures."""

import inspect
import traceback

import pytest

from svmgrade.worker.child.loader import Unavailable
from tests.submission.support import answer, notebook

RISKY = "import numpy as np\nimport jinja2\nA = 1\nB = np.abs(A)\n" + answer("jinja2 and B")


def test_only_what_could_hang_is_announced(hand_in):
    work = hand_in(RISKY)
    assert work.ran == ["work.py, line 2: import jinja2", "work.py, line 4: B = np.abs(A)"]
    assert [is_import for _, is_import in work.announced] == [True, False]


def test_a_skipped_statement_explains_its_name(hand_in):
    work = hand_in(RISKY, skip=[hand_in(RISKY).announced[1][0]])
    assert len(work.ran) == 1
    with pytest.raises(NameError):
        work()
    assert work.loaded.why_undefined("B").startswith("work.py, line 4: B = np.abs(A)")
    assert work.loaded.why_undefined("A") is None


@pytest.mark.parametrize("error", ["SystemExit", "KeyboardInterrupt", "ValueError"])
def test_a_failing_statement_costs_only_itself(hand_in, error):
    source = f"def make():\n    raise {error}('no')\nSVM = make()\n" + answer(7)
    work = hand_in(source)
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
def test_name_errors_are_explained(hand_in, head, name, cause):
    work = hand_in(f"{head}\n{answer(name)}")
    with pytest.raises(NameError):
        work()
    why = work.loaded.why_undefined(name)
    assert cause in why
    assert "site-packages" not in why


def test_frames_map_to_cells_and_debuggers_see_the_source(hand_in):
    work = hand_in({"a.ipynb": notebook("# Title", "X = 0\nY = 1", "%%time\n" + answer("Y / X"))})
    with pytest.raises(ZeroDivisionError) as caught:
        work()
    outer, *_, inner = traceback.extract_tb(caught.tb)
    place = {"file": "a.ipynb", "cell": 3, "line": 3, "text": "return Y / X"}
    assert work.loaded.locate(inner.filename, inner.lineno) == place
    assert work.loaded.locate(outer.filename, outer.lineno) is None
    assert inner.line == "return Y / X"
    assert inspect.getsource(work.loaded.lookup("rbf_kernel")) == answer("Y / X")


def test_loop_start_is_the_outermost_loop_of_the_same_function(hand_in):
    work = hand_in("""
        import math
        def rbf_kernel():
            x = math.pi
            while x:
                for i in x:
                    x += 1
                def inner():
                    for j in x:
                        j += 1
    """)
    filename = work.loaded.lookup("rbf_kernel").__code__.co_filename
    starts = [work.loaded.loop_start(filename, line) for line in range(3, 10)]
    assert starts == [3, 4, 4, 4, 4, 8, 8]
    assert work.loaded.loop_start("other.py", 5) == 5
