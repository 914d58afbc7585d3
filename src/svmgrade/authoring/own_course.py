"""An instructor's own copy of a course."""

from pathlib import Path

from svmgrade.authoring.boilerplate import shipped
from svmgrade.authoring.destination import require_empty
from svmgrade.authoring.release import COURSE_PARTS, require_outside
from svmgrade.course import Course
from svmgrade.files import read_tree, write_tree

# Students' work and marks, and the secret seed.
_PRIVATE = b"graded/\n/*.csv\n/*.zip\n/result.json\n"


def copy_course(course: Course, folder: Path) -> None:
    require_outside(course, folder)
    require_empty(folder)
    ignored = shipped("gitignore") + _PRIVATE
    extras = {"pytest.ini": shipped("pytest.ini"), ".gitignore": ignored}
    write_tree(folder, read_tree(course.root, *COURSE_PARTS) | extras)
