"""nbgrader and Otter on one trivial task, in an environment of their own."""

import json
import os
import subprocess
import venv
from pathlib import Path

from benchmarks.measure import Cost, cost, medians, one_more

SOLUTION = "import numpy as np\n\ndef linear_kernel(A, B):\n    return A @ B.T\n"
TEST = "assert linear_kernel(np.eye(2), np.eye(2)).trace() == 2"
OTTER_TEST = """OK_FORMAT = False
from otter.test_files import test_case
name = "kernel"

@test_case(points=1)
def test_values(linear_kernel, np):
    {}
"""


class Peers:
    def __init__(self, environment: Path) -> None:
        self._bin = environment.absolute() / "bin"
        if not (self._bin / "otter").exists():
            venv.create(environment, with_pip=True)
            packages = ["nbgrader", "otter-grader", "ipykernel", "numpy"]
            subprocess.run([self._bin / "pip", "install", "--quiet", *packages], check=True)

    def versions(self) -> str:
        frozen = subprocess.check_output([self._bin / "pip", "freeze"], text=True).split()
        return ", ".join(line for line in frozen if line.startswith(("nbgrader", "otter")))

    def nbgrader(self, folder: Path) -> float:
        """CPU seconds for one more submission in `nbgrader autograde`."""

        def batch(size: int) -> Cost:
            root = folder / f"nbgrader-{size}"
            _write_notebook(root / "source/svm/work.ipynb")
            self._run(root, "nbgrader", "generate_assignment", "svm")
            for k in range(size):
                _write_notebook(root / f"submitted/s{k}/svm/work.ipynb")
            spent = self._run(root, "nbgrader", "autograde", "svm")
            self._run(root, "nbgrader", "export")
            rows = (root / "grades.csv").read_text(encoding="utf-8").splitlines()[1:]
            assert [row.endswith("1.0,1.0") for row in rows] == [True] * size, rows
            return spent

        return one_more(batch, 2, 12)

    def otter(self, folder: Path) -> float:
        """CPU seconds for `otter run`, its way to grade one submission without Docker."""
        root = folder / "otter"
        _write_notebook(root / "work.ipynb", with_test=False)
        (root / "tests").mkdir()
        (root / "tests/kernel.py").write_text(OTTER_TEST.format(TEST), encoding="utf-8")
        self._run(root, "otter", "generate")
        (spent,) = medians(1, lambda: self._run(root, "otter", "run", "work.ipynb"))
        assert '"score": 1' in (root / "results.json").read_text(encoding="utf-8")
        return spent.cpu

    def _run(self, cwd: Path, program: str, *arguments: str) -> Cost:
        path = f"{self._bin}{os.pathsep}{os.environ['PATH']}"
        return cost(self._bin / program, *arguments, cwd=cwd, PATH=path)


def _write_notebook(path: Path, *, with_test: bool = True) -> None:
    def cell(name: str, source: str, **role: object) -> dict[str, object]:
        flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
        metadata = {"nbgrader": {**flags, "grade_id": name, **role}}
        empty: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
        return {**empty, "id": name, "source": source, "metadata": metadata}

    cells = [cell("answer", SOLUTION, solution=True), cell("test", TEST, grade=True, points=1)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({**notebook, "cells": cells[: 1 + with_test]}), encoding="utf-8")
