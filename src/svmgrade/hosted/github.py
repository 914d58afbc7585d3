"""The grading step of a release's workflow. Arguments: the checkout, and the page to write."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from svmgrade.course.layout import DATASETS_FOLDER, GRADERS_FOLDER, SETTINGS_FILE
from svmgrade.errors import SvmgradeError
from svmgrade.hosted.actions import append, grade_checkout
from svmgrade.reports.escaping import harmless
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.platforms import github
from svmgrade.support.files import write_atomically


def main(checkout: Path, page: Path) -> None:
    # The checks can only come from the student's own repository, so this score is only feedback.
    # They run from a copy, where no other file of the student's can be imported by accident.
    with TemporaryDirectory() as course:
        shutil.copy(checkout / SETTINGS_FILE, course)
        for part in (GRADERS_FOLDER, DATASETS_FOLDER):
            if (checkout / part).is_dir():
                shutil.copytree(checkout / part, Path(course, part))
        result = grade_checkout(Path(course), checkout)
    print(*github.commands(result), sep="\n")
    append("GITHUB_OUTPUT", f"status={github.status(result)}\n")
    append("GITHUB_OUTPUT", f"result={github.reporter_result(result)}\n")
    write_atomically(page, feedback_page(result, Handout(checkout)))


if __name__ == "__main__":
    try:
        main(*(Path(argument).resolve() for argument in sys.argv[1:]))
    except (SvmgradeError, OSError) as error:
        sys.exit(harmless(f"svmgrade: {error}"))
