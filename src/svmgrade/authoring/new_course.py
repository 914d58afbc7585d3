"""Starts an instructor's own course."""

import json
from pathlib import Path

from svmgrade.authoring.release import require_empty, require_outside
from svmgrade.authoring.shipped_files import rendered, shipped
from svmgrade.authoring.stubs import RECORD_FILE
from svmgrade.course.layout import COURSE_PARTS, SETTINGS_FILE, TEMPLATE_FOLDER
from svmgrade.course.model import Course
from svmgrade.support.files import Files, read_tree, write_tree

# Students' work and marks, and the secret seed.
_PRIVATE = b"graded*/\n/*.csv\n/*.zip\n/result.json\n"


def extend_course(base: Course, folder: Path) -> None:
    """Write a course that changes nothing yet, and shows every setting in comments."""
    settings = rendered("assignment.toml.jinja", course=base, toml=_toml_value)
    _write(base, folder, {SETTINGS_FILE: settings})


def copy_course(course: Course, folder: Path) -> None:
    """Write a full copy, which no later version of svmgrade changes."""
    files = read_tree(course.root, *COURSE_PARTS) | {"pytest.ini": shipped("pytest.ini")}
    if (record := course.root / TEMPLATE_FOLDER / RECORD_FILE).exists():
        files[f"{TEMPLATE_FOLDER}/{RECORD_FILE}"] = record.read_bytes()
    _write(course, folder, files)


def _write(base: Course, folder: Path, files: Files) -> None:
    require_outside(base, folder)
    require_empty(folder)
    write_tree(folder, files | {".gitignore": shipped("gitignore") + _PRIVATE})


def _toml_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {entry}' for key, entry in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)
