"""What the tasks need is run, and nothing else."""

import sys

import pytest

from tests.submission.support import answer, notebook, stub

NEEDED = {
    "item": "T = {}\nT['a'] = 7\n" + answer("T['a']"),
    "update": answer("T['a']") + "T = {}\nT.update(a=7)",
    "loop": "T = []\nfor i in range(7):\n    T.append(i)\n" + answer("len(T)"),
    "augmented": "X = 3\nX += 4\n" + answer("X"),
    "semicolons": "é = 'é'; X = 7; print(X)\n" + answer("X"),
    "method": "class A: pass\ndef f(self): return 7\nA.f = f\n" + answer("A().f()"),
    "setattr": "class A: pass\nsetattr(A, 'x', 7)\n" + answer("A.x"),
    "register": "T = {}\ndef reg(f):\n    T[f.__name__] = f\n@reg\ndef a(): return 7\n"
    + answer("T['a']()"),
    "register by call": "T = {}\ndef reg(k, v):\n    T[k] = v\nreg('a', 7)\n" + answer("T['a']"),
    "own registry": "class R:\n    def put(self, v): self.v = v\nr = R()\nr.put(7)\n"
    + answer("r.v"),
    "patch": "class A: pass\ndef to(c):\n    return lambda f: setattr(c, 'f', f)\n"
    "@to(A)\ndef f(self): return 7\n" + answer("A().f()"),
    "subclasses": "class A: pass\nclass B(A):\n    x = 7\n" + answer("A.__subclasses__()[0].x"),
    "singledispatch": "from functools import singledispatch\n@singledispatch\ndef f(x): return 0\n"
    "@f.register\ndef _(x: int): return 7\n" + answer("f(1)"),
    "init": "X = 0\ndef init():\n    global X\n    X = 7\ninit()\n" + answer("X"),
    "globals": "def seven(): return 7\n" + answer("globals()['sev' + 'en']()"),
    "star": "from numpy import *\n" + answer("sum([[3], [4]])"),
    "try import": "try:\n    import keras\n    X = 0\nexcept ImportError:\n    X = 7\n"
    + answer("X"),
    "try import flag": "X = 7\ntry:\n    import keras\n    X = 0\nexcept ImportError:\n    pass\n"
    + answer("X"),
    "import list": "import keras, numpy as np, seaborn\n" + answer("np.abs(-7)"),
    "if": "import sys\nif sys.maxsize < 0:\n  X = 0\nelif sys.maxsize:\n  X = 7\n" + answer("X"),
    "if False": answer(7) + "if False:\n    def rbf_kernel(): return 0",
    "failing with": "with open('absent.csv') as f:\n    def rbf_kernel():\n        return 7",
    "failing if": "if data_loaded:\n    @staticmethod\n    def rbf_kernel():\n        return 7",
    "main": stub() + "if __name__ == '__main__':\n    X = 7\n    def rbf_kernel(): return X",
    "main does not override": "X = 7\n" + answer("X") + "if __name__ == '__main__':\n    X = 0",
    "later constant": answer("X") + "X = 7",
    "later default": "def rbf_kernel(x=X): return x\nY = 3\nX = Y + 4",
    "default at its time": "X = 7\ndef rbf_kernel(x=X): return x\nX = 0",
    "lost default": "X = open('absent.csv')\ndef rbf_kernel(x=X): return 7",
    "lost decorator": "from numba_absent import njit\n@njit(cache=True)\n" + answer(7),
    "failed rebinding": "X = 7\nX = open('absent.csv')\n" + answer("X"),
    "annotation": "def rbf_kernel(x: Absent = 7) -> also.absent: return x",
    "late future": "X = 7\nfrom __future__ import annotations\n" + answer("X"),
    "dataclass": "from dataclasses import dataclass\nfrom typing import ClassVar\n@dataclass\n"
    "class A:\n    k: ClassVar[int] = 1\n    x: int\n" + answer("A(7).x"),
    "init var": "from dataclasses import *\n@dataclass\nclass A:\n    x: InitVar[int]\n"
    "    def __post_init__(self, x): self.y = x\n" + answer("A(7).y"),
    "class scope": "X = 7\nclass A:\n    X = X\n    def f(self): return X\n" + answer("A().f()"),
    "comprehension": "X = [7]\n" + answer("[X for X in X][0]"),
    "last wins": answer(1) + answer(2) + answer(7),
    "wraps the earlier": answer(6) + "old = rbf_kernel\n" + answer("old() + 1"),
    "later stub": answer(7) + stub(),
    "comparison": answer(7) + "from sklearn.metrics.pairwise import rbf_kernel",
    "comparison by star": answer(7) + "from sklearn.metrics.pairwise import *",
    "comparison of a helper": answer(7, "scale")
    + answer("scale()")
    + "from sklearn.preprocessing import scale",
    "result under its name": answer(7) + "rbf_kernel = rbf_kernel()",
    "number under its name": answer(7) + "rbf_kernel = abs(-1)",
    "deleted": answer(7) + "del rbf_kernel",
    "lambda": "rbf_kernel = lambda: 7",
    "partial": "from functools import partial\nrbf_kernel = partial(abs, -7)",
    "alias": stub() + answer(7, "gaussian") + "rbf_kernel = gaussian",
}


@pytest.mark.parametrize("source", NEEDED.values(), ids=NEEDED)
@pytest.mark.parametrize("form", ["py", "ipynb"])
def test_needed_statements_are_kept(loaded, source, form):
    expected = 0 if form == "ipynb" and source == NEEDED["main does not override"] else 7
    assert loaded({f"a.{form}": source if form == "py" else notebook(source)})() == expected


@pytest.mark.parametrize(
    "line",
    [
        "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()",
        "import pandas as pd\nX = pd.read_csv('absent.csv')",
        "from google.colab import drive\ndrive.mount('x')",
        "name = input()",
        "import sys\nsys.exit(1)",
        "while True:\n    rbf_kernel(1)",
        "X = np.append(np.load('absent.npy'), 1)\ny = rbf_kernel(X)",
        "for X in range(10**12):\n    LOG.append(rbf_kernel(X))",
        "def main():\n    rbf_kernel(1)\nmain()",
        "log.info(rbf_kernel(1))",
        "if __name__ == '__main__':\n    LOG.append(input())",
    ],
)
def test_other_statements_are_listed_and_never_run(loaded, line):
    head = "import numpy as np\nimport logging\nLOG = []\nlog = logging.root\n"
    body = "def rbf_kernel(X=-7):\n    LOG.append(log)\n    y = np.abs(X)\n    return y\n"
    work = loaded(head + body + line)
    assert work() == 7
    assert work.ran == ["work.py, line 4: log = logging.root"]
    assert len(work.notes) == 1
    assert "not run" in work.notes[0]


def test_training_inside_a_block_is_left_out(loaded):
    work = loaded("""
        try:
            X = 7
            print(
                input()
            ); Y = 1
            for step in range(10**12):
                pass
            def rbf_kernel():
                return X + Y + absent
        except KeyError:
            pass
    """)
    with pytest.raises(NameError) as caught:
        work()
    assert caught.value.name == "absent"
    assert caught.traceback[-1].lineno + 1 == 9
    assert work.notes == ["work.py, lines 3-7: not run, because no task needs it."]


def test_a_plotting_method_imports_its_package_only_when_called(loaded, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    work = loaded("import matplotlib\nclass SVM:\n    def plot(self): return matplotlib.__name__")
    model = work("SVM")
    assert (work.ran, work.notes) == ([work.steps[0]], [])
    monkeypatch.undo()
    assert model.plot() == "matplotlib"


def test_solver_options_are_set_under_any_name(loaded, monkeypatch):
    monkeypatch.setattr("cvxopt.solvers.options", {})
    source = "import cvxopt\nfrom cvxopt import solvers\nsolvers.options['maxiters'] = 7\n"
    assert loaded(source + answer("cvxopt.solvers.options['maxiters']"))() == 7


def test_a_registry_in_another_module_is_filled(loaded):
    table = "T = {}\ndef register(f):\n    T[f.__name__] = f"
    user = "from table import T, register\n@register\ndef a(): return 7\n" + answer("T['a']()")
    assert loaded({"table.py": table, "work.py": user})() == 7


def test_uses_follows_helpers_but_not_local_names(loaded):
    source = answer(1, "pair_bounds") + answer("pair_bounds()", "helper") + answer(2, "pair_step")
    work = loaded(source + "def solve_smo(pair_step=0):\n    return helper() + pair_step")
    assert work.findings["solve_smo"].uses == ("pair_bounds",)
