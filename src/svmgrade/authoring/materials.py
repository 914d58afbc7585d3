"""What a batch needs from a course's release: its pages, its files, and a sample class.

Most runs need none of it, so each function imports its own tools.
"""

import shutil
import zipfile
from pathlib import Path

from svmgrade.course.model import Course
from svmgrade.support import as_notebook, read_tree, write_tree

_MISTAKES = 4


def fitted_page(course: Course, path: Path) -> str:
    from svmgrade.authoring import handout

    return handout.fitted_page(course, path)


def released_files(course: Course) -> list[tuple[str, bytes]]:
    from svmgrade.authoring import release

    return release.released_files(course)


def write_sample_class(course: Course, folder: Path) -> None:
    """Write a small class made from the course itself, to show what a batch does."""
    from svmgrade.authoring.audit.catalogue import mistakes, right_solutions
    from svmgrade.authoring.template import released_stubs

    course.require_template("make a sample class from")
    solved = {path.name: path.read_bytes() for path in course.reference.glob("*.py")}
    stubs = {f"{stage}.py": s.module().encode() for stage, s in released_stubs(course).items()}
    later = dict(list(stubs.items())[(len(stubs) + 1) // 2 :])
    write_tree(folder / "right-modules", solved)
    write_tree(folder / "unfinished-half", solved | later)
    write_tree(folder / "unfinished-not-started", stubs)
    write_tree(folder / "unfinished-last-stage", solved | dict(list(stubs.items())[-1:]))
    _zip(folder / "unfinished-last-stage")

    styles = sorted((path.read_text(encoding="utf-8") for path in right_solutions(course)), key=len)
    whole = [source for source in styles if all(task in source for task in course.chosen)]
    for source in whole[:1]:
        write_tree(folder, {"right-one-file.py": source.encode()})
    for source in whole[1:2]:
        write_tree(folder, {"right-notebook.ipynb": _notebook(source)})

    named = [mistake for mistake in mistakes(course) if mistake.named and not mistake.hangs]
    by_stage = list({mistake.stage: mistake for mistake in reversed(named)}.values())[::-1]
    for mistake in by_stage[:_MISTAKES]:
        mistake.write(folder / f"wrong-{mistake.task}")
    for mistake in by_stage[:1]:
        _zip(mistake.write(folder / f"wrong-{mistake.task}-copied"))
    write_tree(folder, {"unreadable-cut-short.ipynb": _notebook("import numpy as np\n")[:60]})


def _zip(folder: Path) -> None:
    """Zip the folder without dates, so that each run sees the same submission."""
    with zipfile.ZipFile(f"{folder}.zip", "w") as archive:
        for name, content in read_tree(folder, ".").items():
            archive.writestr(zipfile.ZipInfo(name), content)
    shutil.rmtree(folder)


def _notebook(source: str) -> bytes:
    return as_notebook([("code", "%matplotlib inline"), ("code", source)]).encode()
