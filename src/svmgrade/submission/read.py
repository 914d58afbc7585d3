"""Reads a submission's files as documents, and gives their text back as plain Python."""

from pathlib import Path

from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.analysis.choosing import Chooser
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.files import filenames
from svmgrade.submission.files.archives import DamagedFile
from svmgrade.submission.files.contents import Contents, Unread
from svmgrade.submission.source import documents, notebooks
from svmgrade.submission.source.documents import Document
from svmgrade.submission.source.magics import plain_python
from svmgrade.submission.source.syntax import is_stub


def read_documents(contents: Contents, path: Path, course: Course) -> list[Document]:
    """The submission's code. A damaged file is added to `contents.unread`."""
    tasks = [task.name for task in course.all_tasks]
    found: list[Document] = []
    waiting = []
    for file, content in contents.files(path):
        try:
            if file.kind == "py":
                contents.left.source.spend(len(content))
                found.append(documents.read_python(file.name, content))
            else:
                waiting.append((file.name, notebooks.as_json(file.name, content, contents.left)))
        except DamagedFile as error:
            contents.unread.append(Unread(str(error)))
    has_modules = any(f"def {task}(" in document.text for document in found for task in tasks)
    for name, notebook in waiting:
        if not (has_modules and notebooks.is_untouched(notebook, tasks)):
            try:
                found += notebooks.read_notebook(name, notebook)
            except DamagedFile as error:
                contents.unread.append(Unread(str(error)))
    return [side for document in found for side in document.sides()]


def require_work(
    contents: Contents, found: list[Document], chooser: Chooser, course: Course
) -> None:
    """Refuse a submission in which there is nothing to grade, rather than give it zero."""
    if course.whole_submission and found:
        return
    reasons = [file.reason for file in contents.unread if not file.is_document]
    if reasons and not chooser.working:
        raise UnreadableSubmission(" ".join(reasons[:3]))
    if chooser.chosen:
        return
    if found:
        files = _some([document.file for document in found])
        tasks = _some([task.name for task in course.tasks])
        raise UnreadableSubmission(
            f"None of the assignment's names ({tasks}) is defined at the top level of {files}."
        )
    holds = f"It has only {_some(contents.others)}." if contents.others else "It is empty."
    raise UnreadableSubmission(
        "The submission has no Python file or notebook. "
        f"{contents.unread[0].reason if contents.unread else holds} "
        "The work has to be submitted as .py files or a notebook, alone or in a zip."
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def plain_sources(found: list[Document], project: Project, chooser: Chooser) -> dict[str, str]:
    """Each file that the student worked in, as plain Python under a safe name."""
    modules = {module.document: module for module in project.modules}
    sources: dict[str, str] = {}
    taken: set[str] = set()
    for document in found:
        lines = document.lines
        if module := modules.get(document):
            lines = module.parsed.plain
            written = [s.node for s in module.statements if s.kind == "definition"]
            if module not in chooser.working and written and all(map(is_stub, written)):
                continue
        elif filenames.stem(document.name) == "__init__" and not project.defines[document]:
            continue
        elif document.cells:
            lines = [plain_python(text, cell=True)[0] for text in document.parts()]
        if text := "\n".join(lines).rstrip():
            sources[filenames.source_name(document.name, taken)] = text + "\n"
    return sources
