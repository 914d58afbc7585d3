"""The options of `pytest graders`.

They are registered by an entry point. Otherwise pytest would take the value of --submission for a
folder of tests, and load the submission's conftest.py. Every pytest run imports this module, so it
imports nothing heavy, and it does nothing unless the run is about a course's checks.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pytest

_OPTIONS: dict[str, dict[str, Any]] = {
    "--submission": {
        "metavar": "PATH",
        "help": "a folder, zip, tar, .py file or notebook (default: student_template/)",
    },
    "--only": {
        "action": "append",
        "default": [],
        "metavar": "STAGE_OR_TASK",
        "help": "check just this one, even if it is switched off; may be repeated",
    },
    "--seed": {"type": int, "metavar": "NUMBER", "help": "draw other problems (needs reference/)"},
    "--in-process": {
        "action": "store_true",
        "help": "run your code inside pytest, with no limits, so that breakpoint() and --pdb work",
    },
    "--feedback": {"metavar": "FILE.html", "help": "also write the feedback page"},
    "--result": {"metavar": "FILE.json", "help": "also write the result"},
}


def pytest_addoption(parser: "pytest.Parser", pluginmanager: "pytest.PytestPluginManager") -> None:
    config: Any = pluginmanager.get_plugin("pytestconfig")
    if _is_about_a_course(config.invocation_params.args):
        group = parser.getgroup("svmgrade", "grading a submission")
        for name, settings in _OPTIONS.items():
            group.addoption(name, **settings)


def join_submission_and_path() -> None:
    """Turn `--submission PATH` into `--submission=PATH`, if pytest is about to run our checks.

    pytest looks for its settings before it loads any plugin. At that time it does not know our
    option, so it takes PATH for a folder of tests. It would read the submission's pytest.ini, and
    run the plugins that are named there. So svmgrade-pytest.pth calls this as Python starts.
    """
    # After `python -m pytest`, sys.argv[0] is still "-m" here.
    program = Path(sys.orig_argv[-len(sys.argv)]).name.removeprefix("-m").removesuffix(".exe")
    if program in ("pytest", "py.test") and _is_about_a_course(sys.argv[1:]):
        sys.argv[:] = "\0".join(sys.argv).replace("\0--submission\0", "\0--submission=").split("\0")


def _is_about_a_course(arguments: Sequence[str]) -> bool:
    """Whether the tests that these arguments name, or else the working folder, are in a course."""
    named = [
        argument.partition("::")[0]
        for before, argument in pairwise(["", *map(str, arguments)])
        if "metavar" not in _OPTIONS.get(before, {}) and not argument.startswith("-")
    ]
    # Unlike Path.is_dir, os.path.isdir takes any text, such as a long value of -k.
    tests = [name for name in named if name.endswith(".py") or os.path.isdir(name)]  # noqa: PTH112
    places = [Path(name).resolve() for name in tests] or [Path.cwd()]
    return any(_is_course(folder) for place in places for folder in [place, *place.parents])


def _is_course(folder: Path) -> bool:
    with suppress(OSError):
        return b"svmgrade" in (folder / "graders" / "conftest.py").read_bytes()
    return False
