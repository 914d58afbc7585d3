"""Which of several files holds the student's answer to each task."""

from collections.abc import Callable
from functools import cached_property

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.analysis.definitions import Definition, Standing, definition_in
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.slicing import Slicer
from svmgrade.submission.files import filenames
from svmgrade.submission.source.syntax import without_docstrings


class Chooser:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.notes: list[str] = []
        self.chosen: dict[str, Definition] = {}
        self._seen_from = {
            task: {m: found for m in project.modules if (found := definition_in(project, m, task))}
            for task in project.tasks
        }
        self.working = {
            found.module
            for seen in self._seen_from.values()
            for found in seen.values()
            if found.is_attempt
        }
        for task, seen in self._seen_from.items():
            if seen:
                self.chosen[task] = self._choose(task, list(dict.fromkeys(seen.values())))

    def _choose(self, task: str, claims: list[Definition]) -> Definition:
        attempts = [claim for claim in claims if claim.is_attempt]
        if not attempts:
            return max(claims, key=lambda claim: (claim.standing, self._is_home(task, claim)))
        rivals = attempts
        signs: list[Callable[[Definition], int]] = [
            lambda claim: -filenames.scratch_marks(claim.module.document.name),
            lambda claim: claim.standing > Standing.COMPUTED or self._is_home(task, claim),
            lambda claim: self._is_in_place(task, claim, rivals),
            lambda claim: self._is_imported(task, claim, rivals),
            lambda claim: claim.standing,
        ]
        for sign in signs:
            if len(rivals) > 1:
                marks = [sign(rival) for rival in rivals]
                top = max(marks)
                rivals = [rival for rival, mark in zip(rivals, marks, strict=True) if mark == top]
        best = rivals[0]
        if len(attempts) == 1:
            return best
        code = self._code(task, best)
        different = [claim for claim in attempts if self._code(task, claim) != code]
        tied = [claim for claim in different if claim in rivals]
        if tied and not best.error:
            message = (
                f"{task} has two different implementations, and nothing shows which is meant: "
                f"{best} and {tied[0]}. Remove one of them."
            )
            if task in self._project.course.chosen:
                raise UnreadableSubmission(message)
            return Definition(Standing.BROKEN, best.module, best.line, error=message)
        if different:
            self.notes.append(f"{task} is taken from {best}, not from {different[0]}.")
        return best

    def _is_home(self, task: str, claim: Definition) -> bool:
        return filenames.import_name(claim.module.document.name) == self._project.tasks[task].stage

    def _is_in_place(self, task: str, claim: Definition, rivals: list[Definition]) -> bool:
        """The stage's module beats other files, but not a notebook or `smo_final.py`."""
        name = claim.module.document.name
        return (
            filenames.kind_of(name) == "ipynb"
            or self._project.tasks[task].stage in filenames.import_name(name)
            or not any(self._is_home(task, rival) for rival in rivals)
        )

    def _is_imported(self, task: str, claim: Definition, rivals: list[Definition]) -> bool:
        """Whether other work uses this copy. `import smo` says nothing against `smo (1).py`."""
        name = filenames.import_name(claim.module.document.name)
        others = [rival.module for rival in rivals if rival.module is not claim.module]
        if any(filenames.import_name(other.document.name) == name for other in others):
            return False
        for module in self.working - {claim.module, *others}:
            self._project.effort.spend(len(module.statements))
            links = [each.link for s in module.statements for each in (s, *s.inner) if each.link]
            if any(link.module is claim.module and link.name in (task, "") for link in links):
                return True
        return False

    @cached_property
    def _slicer(self) -> Slicer:
        return Slicer(self._project, {})

    def _code(self, task: str, claim: Definition) -> set[tuple[str, ...]]:
        """The definition with its helpers and constants, but without the other tasks."""
        if not claim.statement:
            return {(claim.error,)}
        others = self._project.tasks.keys() - {task}
        start = self._slicer.providers(claim.module, task)
        reached = self._slicer.reach(start, lambda s: not others.isdisjoint(s.names.binds))
        code = {tuple(without_docstrings(s.node)) for s in reached if not s.alias}
        self._project.effort.spend(sum(map(len, code)) // 20)
        return code
