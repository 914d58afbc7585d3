"""Warns a student who imports a package that may be missing where the work is graded."""

import re
from importlib.metadata import packages_distributions

from svmgrade.course.layout import REQUIREMENTS_FILE
from svmgrade.course.model import Course
from svmgrade.submission.analysis.statements import PROVIDED
from svmgrade.submission.versions import Version

ALLOWED = PROVIDED | {"scipy", "tqdm"}


def unlisted_imports(version: Version, course: Course) -> list[str]:
    """A warning for each package that the tasks import and that the assignment does not list."""
    places = {
        each.package: statement.module.document.place(each.node.lineno)
        for statement in sorted(version.needed, key=lambda s: (s.module.document.name, s.position))
        for each in (statement, *statement.inner)
        if each.kind == "import" and each.package
        if each.package not in ALLOWED and each.package not in course.forbidden
    }
    required = _required(course) if places else set()
    return [
        f"{place} imports {package}, which is not among the packages that this assignment allows. "
        "It may be missing where your work is graded, so do without it."
        for package, place in places.items()
        if _normalised(package) not in required
    ]


def _required(course: Course) -> set[str]:
    """The names under which the packages of the course's requirements.txt are imported."""
    path = course.root / REQUIREMENTS_FILE
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    listed = {_normalised(name) for name in re.findall(r"^\s*(\w[\w.-]*)", text, re.MULTILINE)}
    return listed | {
        _normalised(package)
        for package, distributions in packages_distributions().items()
        if listed.intersection(map(_normalised, distributions))
    }


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
