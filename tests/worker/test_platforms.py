"""What differs on Windows and under WSL. Each test runs on every system that it can."""

import contextlib
import tempfile
from pathlib import Path

import psutil
import pytest

from svmgrade.judge.client import Judge
from tests.support import linux_only, python

_LOSES_RULES = """
import sys, tempfile, landlockpy
from pathlib import Path
from svmgrade.worker.sandbox import Confinement

packages, lost = sys.argv[1:]
allow = landlockpy.Ruleset.allow_path
landlockpy.Ruleset.allow_path = lambda rules, path, *rights: (
    str(path) == lost or allow(rules, path, *rights)
)
enforced = Confinement([packages], [packages + "/lib"]).apply(Path(tempfile.mkdtemp(dir=".")))
sys.path.append(packages + "/lib")
import late_import
print("files" in enforced)
"""


@linux_only
def test_files_are_not_confined_where_the_rules_would_break_imports(judge):
    if "files" not in judge.start():
        pytest.skip("needs Landlock")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        (folder / "lib").mkdir()
        (folder / "lib" / "late_import.py").touch()
        runs = [
            python("-c", _LOSES_RULES, folder, lost, cwd=folder) for lost in ("", folder / "lib")
        ]
    assert [done.stdout.strip() or done.stderr for done in runs] == ["True", "False"]


def test_a_job_that_never_ends_ends_the_judge():
    code = "from svmgrade.judge.server import OwnTimeLimit as L\nL(0.1).restart()\nwhile True: 0"
    done = python("-c", code, timeout=120)
    assert (done.returncode != 0, done.stderr) == (True, "")


def test_a_process_that_student_code_starts_ends_with_the_worker(course, tmp_path):
    record = tmp_path / "pid"
    (tmp_path / "work.py").write_text(
        "import pathlib, subprocess, sys\n"
        "def linear_kernel(A, B):\n"
        f"    if not (record := pathlib.Path({str(record)!r})).exists():\n"
        "        child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(300)'])\n"
        "        record.write_text(str(child.pid))\n"
        "    return A @ B.T\n",
        encoding="utf-8",
    )
    with Judge(course.select(["linear_kernel"]), confine=False) as unconfined:
        unconfined.grade(tmp_path / "work.py")
        with contextlib.suppress(psutil.NoSuchProcess):
            child = psutil.Process(int(record.read_text(encoding="utf-8")))
            _, alive = psutil.wait_procs([child], timeout=5)
            assert not alive or child.status() == psutil.STATUS_ZOMBIE
