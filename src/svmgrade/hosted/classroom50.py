"""Grading on Classroom 50. Arguments: the bundle's course, and the student's checkout."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from svmgrade.hosted.actions import append, grade_checkout
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.platforms import classroom50, github
from svmgrade.support.files import write_atomically


def main(course: Path, checkout: Path) -> int:
    result = grade_checkout(course, checkout)
    payload = classroom50.render(result, os.environ, _commit_date(checkout))
    write_atomically(checkout / "result.json", json.dumps(payload, indent=1))
    write_atomically(checkout / "release-body.md", github.markdown(result))
    write_atomically(checkout / "feedback.html", feedback_page(result, Handout(checkout)))
    if result.is_grader_fault:
        return 1
    if result.status == "ungraded":
        # Without this line, the runner would call a result without tests a success.
        append("GITHUB_OUTPUT", "status=error\nsummary=Not graded: the release says why\n")
    return 0


def _commit_date(checkout: Path) -> datetime:
    commit = os.environ.get("GITHUB_SHA") or "HEAD"
    try:
        seconds = subprocess.check_output(
            ["git", "-C", str(checkout), "log", "-1", "--format=%ct", commit, "--"],
            stderr=subprocess.DEVNULL,
        )
        return datetime.fromtimestamp(int(seconds), UTC)
    except (OSError, subprocess.CalledProcessError, ValueError, OverflowError):
        return datetime.now(UTC)  # a container without git must not cost the grade


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
