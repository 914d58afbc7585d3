"""The files of `student_template/`: generated from `reference/`, with the instructor's edits."""

from svmgrade.authoring.template.edits import read_edits, with_edits
from svmgrade.authoring.template.notebook import NOTEBOOK, notebook_cells, read_cells
from svmgrade.authoring.template.record import RECORD_FILE, digests, read_record, record_text
from svmgrade.authoring.template.stubs import Stubs, stubs_of
from svmgrade.course.layout import TEMPLATE_FOLDER, solution_file
from svmgrade.course.model import Course, Stage
from svmgrade.course.questions import ANSWERS_FILE
from svmgrade.errors import CourseError
from svmgrade.support.files import Files, read_tree
from svmgrade.support.ipynb import Cell, as_notebook

_PACKAGE = b'''"""Your work: one module a stage. Replace each `raise NotImplementedError`.

One module can use another, as in `from .module import function`.
"""
'''


def released_stubs(course: Course) -> dict[str, Stubs]:
    """Return the chosen tasks' stubs by stage, as generated and without any edits."""
    return {
        stage.name: stubs_of(
            course.root / solution_file(stage.name),
            [task.name for task in stage.tasks if task.name in course.chosen],
        )
        for stage in course.stages
    }


class Template:
    """Generates a course's stubs and notebook. `edited` then names the edits that it kept.

    It refuses an edit to a part that would now be generated differently, because the edit may be
    out of date. With `keep_edits`, the instructor says that it is not.
    """

    def __init__(self, course: Course, *, keep_edits: bool = False) -> None:
        self.edited: set[str] = set()
        self._course = course
        self._folder = course.source_folder / TEMPLATE_FOLDER
        # A course that extends another has only hints in this folder, and nothing generated.
        self._keep_edits = keep_edits or bool(course.extends)
        self._before = {} if course.extends else read_record(self._folder)
        self._now: dict[str, set[str]] = {}

    def for_students(self) -> Files:
        """Return the files for the chosen tasks, with any that the instructor added."""
        stubs = self._chosen_stubs()
        generated = {*self._before, *(f"{stage.name}.py" for stage in self._course.all_stages)}
        added = {n: c for n, c in read_tree(self._folder, ".").items() if n not in generated}
        self.edited |= added.keys() - {"__init__.py"}
        places = [question.answer_place(name) for name, question in self._course.questions.items()]
        answers = (
            {ANSWERS_FILE: "\n".join(["# Your answers\n", *places]).encode()} if places else {}
        )
        return {"__init__.py": _PACKAGE} | answers | added | _modules(stubs) | self._notebook(stubs)

    def for_course(self) -> Files:
        """Return what `svmgrade template` writes. It has every task's stub, on or off."""
        notebook = self._notebook(self._chosen_stubs())
        stubs = {
            stage.name: self._with_edits(stage, stubs_of(solved, [t.name for t in stage.tasks]))
            for stage in self._course.all_stages
            for solved in [self._course.root / solution_file(stage.name)]
            if stage.enabled or solved.exists()
        }
        package = {"__init__.py": _PACKAGE} | read_tree(self._folder, "__init__.py")
        record = record_text(self._before | self._now).encode()
        return package | _modules(stubs) | notebook | {RECORD_FILE: record}

    def _chosen_stubs(self) -> dict[str, Stubs]:
        stubs = released_stubs(self._course)
        return {s.name: self._with_edits(s, stubs[s.name]) for s in self._course.stages}

    def _with_edits(self, stage: Stage, stubs: Stubs) -> Stubs:
        name = f"{stage.name}.py"
        before = self._before.get(name, set())
        self._now[name] = digests([stubs.docstring, stubs.preamble, *stubs.tasks.values()])
        known = [task.name for task in stage.tasks]
        edits = read_edits(self._folder / name, known, before | self._now[name])
        changed = {task: stub for task, stub in stubs.tasks.items() if task in edits.stubs}
        changed |= {"the docstring": stubs.docstring} if edits.docstring else {}
        for part, text in changed.items():
            if not digests([text]) <= before and not self._keep_edits:
                raise CourseError(
                    f"You edited {part} in {self._folder / name}, and {solution_file(stage.name)} "
                    "has changed there too. Nothing was written. Bring your version up to date and "
                    "run `svmgrade template --keep-edits`, or delete your version."
                )
        if (result := with_edits(stubs, edits)) != stubs:
            self.edited.add(name)
        return result

    def _notebook(self, stubs: dict[str, Stubs]) -> Files:
        """An edited notebook is kept whole, as long as nothing else would change it."""
        path, cells = self._folder / NOTEBOOK, notebook_cells(self._course, stubs)
        before = self._before.get(NOTEBOOK, set())
        now = self._now[NOTEBOOK] = cell_digests(cells)
        found = cell_digests(read_cells(path)) if path.exists() else now
        if before & now <= found <= before | now:
            return {NOTEBOOK: as_notebook(cells).encode()}
        if now != before and not self._keep_edits:
            raise CourseError(
                f"You edited {path}, and the stubs, handout or tasks that it is made from have "
                "changed too. Nothing was written. Move your edits to the stub modules or the "
                "handout, and delete the notebook. Or bring it up to date yourself, and run "
                "`svmgrade template --keep-edits`."
            )
        self.edited.add(NOTEBOOK)
        return {NOTEBOOK: path.read_bytes()}


def cell_digests(cells: list[Cell]) -> set[str]:
    """The title counts apart from the rest of the first cell, because a course sets it."""
    sources = [source for _, source in cells]
    return digests([*"".join(sources[:1]).split("\n", 1), *sources[1:]])


def _modules(stubs: dict[str, Stubs]) -> Files:
    return {f"{stage}.py": parts.module().encode() for stage, parts in stubs.items()}
