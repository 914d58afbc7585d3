"""An instructor's own copy of a course."""

from pathlib import Path

from svmgrade.authoring.destination import require_empty
from svmgrade.authoring.release import COURSE_PARTS, require_outside
from svmgrade.authoring.tree import read_tree, shipped, write_tree
from svmgrade.course import Course


def copy_course(course: Course, folder: Path) -> None:
    require_outside(course, folder)
    require_empty(folder)
    ignored = shipped("gitignore") + b"graded/\n"  # students' work and the secret seed
    extras = {"pytest.ini": shipped("pytest.ini"), ".gitignore": ignored}
    write_tree(folder, read_tree(course.root, *COURSE_PARTS) | extras)
