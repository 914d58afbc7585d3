"""An instructor's own copy of a course."""

from pathlib import Path

from svmgrade.authoring.boilerplate import shipped
from svmgrade.authoring.destination import require_empty
from svmgrade.authoring.release import COURSE_PARTS, require_outside
from svmgrade.course import Course
from svmgrade.files import read_tree, write_tree


def copy_course(course: Course, folder: Path) -> None:
    require_outside(course, folder)
    require_empty(folder)
    ignored = shipped("gitignore") + b"graded/\n"  # students' work and the secret seed
    extras = {"pytest.ini": shipped("pytest.ini"), ".gitignore": ignored}
    write_tree(folder, read_tree(course.root, *COURSE_PARTS) | extras)
