"""Writes one student's files: the result, the feedback page and the code as plain Python."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from svmgrade.batch.people.identity import file_stem, normalised
from svmgrade.batch.people.members import Member
from svmgrade.batch.records import Verdicts
from svmgrade.batch.store import Store, write_if_changed
from svmgrade.reports.class_rows import Mark
from svmgrade.reports.html.feedback import feedback_page
from svmgrade.reports.html.handout import Handout


def write_student_files(
    store: Store, handout: Handout, member: Member, verdicts: Verdicts, mark: Mark
) -> None:
    page = feedback_page(
        verdicts.result, handout, student=member.name, mark=mark, sources=verdicts.sources
    )
    write_if_changed(store.result_path(member.stem), verdicts.result.to_json())
    write_if_changed(feedback_path(store, member.stem), page)
    # A team's code is written once, or a search for copies would report every team.
    is_first = member.name == member.team[0]
    _write_code(store.out / "code" / member.stem, verdicts.sources if is_first else {})


def remove_student_files(store: Store, stem: str) -> None:
    store.result_path(stem).unlink(missing_ok=True)
    feedback_path(store, stem).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(store.out / "code" / stem)


def feedback_path(store: Store, stem: str) -> Path:
    return store.out / "feedback" / f"{stem}.html"


def _write_code(folder: Path, sources: Mapping[str, str]) -> None:
    """Each student gets one flat folder, which is what MOSS, JPlag and Dolos all take."""
    files: dict[str, str] = {}
    taken: set[str] = set()
    for name, source in sources.items():
        stem = file_stem(name.removesuffix(".py").replace("/", "_"), taken)
        taken.add(normalised(stem))
        files[f"{stem}.py"] = source
    for old in folder.glob("*.py"):
        if old.name not in files:
            old.unlink()
    for name, source in files.items():
        write_if_changed(folder / name, source)
