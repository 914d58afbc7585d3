"""An instructor's own copy of a course."""

from pathlib import Path

from svmgrade.authoring.release.destination import require_empty, require_outside
from svmgrade.authoring.shipped_files import shipped
from svmgrade.authoring.template.build import Template
from svmgrade.course.layout import COURSE_PARTS, TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.support.files import read_tree, under, write_tree

# Students' work and marks, and the secret seed.
_PRIVATE = b"graded/\n/*.csv\n/*.zip\n/result.json\n"


def copy_course(course: Course, folder: Path) -> None:
    require_outside(course, folder)
    require_empty(folder)
    ignored = shipped("gitignore") + _PRIVATE
    extras = {"pytest.ini": shipped("pytest.ini"), ".gitignore": ignored}
    extras |= under(TEMPLATE_FOLDER, Template(course).for_course())
    write_tree(folder, read_tree(course.root, *COURSE_PARTS) | extras)
