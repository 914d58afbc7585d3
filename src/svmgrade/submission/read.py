"""The steps from a hand-in to a program, in order."""

from pathlib import Path

from svmgrade.course.model import Course
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.analysis import skipped_code
from svmgrade.submission.analysis.choosing import Chooser
from svmgrade.submission.analysis.definitions import protect
from svmgrade.submission.analysis.emitting import Emitter
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.slicing import Slicer
from svmgrade.submission.analysis.task_status import findings
from svmgrade.submission.files import filenames
from svmgrade.submission.files.select import FileSelector
from svmgrade.submission.program import Program
from svmgrade.submission.source import documents
from svmgrade.submission.source.documents import DamagedFile, Document
from svmgrade.submission.source.magics import plain_python
from svmgrade.submission.source.syntax import is_stub


def read_submission(path: Path, course: Course) -> Program:
    """Raises `UnreadableSubmission`, with the reason, when a person has to look at it."""
    try:
        return _read(path, course)
    except (RecursionError, SyntaxError):
        raise UnreadableSubmission("The code is nested too deeply to be read.") from None
    except MemoryError:
        raise UnreadableSubmission("The hand-in is too large for this machine's memory.") from None


def _read(path: Path, course: Course) -> Program:
    selector = FileSelector()
    found = _documents(selector, path, course)
    project = Project(found, course, selector.left)
    chooser = Chooser(project)
    _require_work(selector, found, chooser, course)
    sources = _sources(found, project, chooser)
    protect(project, chooser.chosen)
    homes = {task: found.module for task, found in chooser.chosen.items() if not found.error}
    slicer = Slicer(project, homes)
    needed = slicer.needed()
    states = findings(project, chooser.chosen, slicer)
    emitter = Emitter(project, needed)
    code = emitter.code(homes, {t: f.message for t, f in states.items() if t not in homes})
    remarks = [*selector.damaged.values(), *selector.notes[:10], *chooser.notes]
    used = {statement.module for statement in needed} | chooser.working
    for module in project.modules:
        if module in used:
            remarks += skipped_code.skipped(module, needed)
    return Program(code, states, emitter.descriptions, remarks, sources)


def _documents(selector: FileSelector, path: Path, course: Course) -> list[Document]:
    tasks = [task.name for task in course.all_tasks]
    found: list[Document] = []
    notebooks = []
    for name, content in selector.files(path):
        try:
            if filenames.kind_of(name) == "py":
                selector.left.source.spend(len(content))
                found.append(documents.read_python(name, content))
            else:
                notebooks.append((name, documents.notebook_json(name, content, selector.left)))
        except DamagedFile as error:
            selector.damaged[name] = str(error)
    has_modules = any(f"def {task}(" in document.text for document in found for task in tasks)
    for name, notebook in notebooks:
        if not (has_modules and documents.is_untouched(notebook, tasks)):
            try:
                found += documents.read_notebook(name, notebook)
            except DamagedFile as error:
                selector.damaged[name] = str(error)
    return found


def _require_work(
    selector: FileSelector, found: list[Document], chooser: Chooser, course: Course
) -> None:
    """Refuse rather than give zero for work that may be in a file that cannot be read."""
    done = {task for task, claim in chooser.chosen.items() if claim.is_attempt}
    for name, reason in selector.damaged.items():
        if not done or not (filenames.scratch_marks(name) or done.issuperset(course.chosen)):
            raise UnreadableSubmission(reason)
    if chooser.chosen:
        return
    if found:
        files = _some([document.file for document in found])
        tasks = _some([task.name for task in course.tasks])
        raise UnreadableSubmission(
            f"None of the assignment's names ({tasks}) is defined at the top level of {files}."
        )
    holds = f"it has only {_some(selector.others)}" if selector.others else "it is empty"
    pdf = any(name.lower().endswith(".pdf") for name in selector.others)
    raise UnreadableSubmission(
        " ".join(selector.notes[:1])
        or f"The hand-in has no Python file or notebook: {holds}. "
        + ("A PDF cannot be graded. " if pdf else "")
        + "Hand in .py files or a notebook, as they are or in a zip."
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _sources(found: list[Document], project: Project, chooser: Chooser) -> dict[str, str]:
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
