"""The options of `pytest graders`.

They are registered by an entry point. Otherwise pytest would take the value of --submission for a
folder of tests, and load the submission's conftest.py. svmgrade-pytest.pth does the same for the
submission's pytest.ini. Every pytest run imports this module, so it imports nothing else.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("svmgrade", "grading a submission").addoption
    add(
        "--submission",
        metavar="PATH",
        help="a folder, zip, tar, .py file or notebook (default: student_template/)",
    )
    add(
        "--only",
        action="append",
        default=[],
        metavar="STAGE_OR_TASK",
        help="check just this one, even if it is switched off; may be repeated",
    )
    add("--seed", type=int, help="draw other problems (needs reference/)")
    add(
        "--in-process",
        action="store_true",
        help="run your code inside pytest, with no limits, so that breakpoint() and --pdb work",
    )
    add("--feedback", metavar="FILE.html", help="also write the feedback page")
    add("--result", metavar="FILE.json", help="also write the result")
