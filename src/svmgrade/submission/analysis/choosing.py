"""Chooses, for one version of a submission, the file in which each task is defined."""

from svmgrade.submission.analysis.definitions import Definition, definition_in
from svmgrade.submission.analysis.imports import Project
from svmgrade.submission.analysis.statements import Module
from svmgrade.submission.files import filenames


class Chooser:
    """Gives each task its definition. `working` holds the modules with an attempt at any task."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.chosen: dict[str, Definition] = {}
        self.working: set[Module] = set()
        for task in project.tasks:
            claims = [found for m in project.modules if (found := definition_in(project, m, task))]
            attempts = {claim.module for claim in claims if claim.is_attempt}
            self.working |= attempts
            if len(attempts) > 1:
                project.rivals |= {module.document for module in attempts}
            if claims:
                self.chosen[task] = self._best(task, claims)

    def _best(self, task: str, claims: list[Definition]) -> Definition:
        """Code that can run comes first, then the version's preferred file, then the stage's."""
        stage = self._project.tasks[task].stage
        return max(
            claims,
            key=lambda claim: (
                claim.is_attempt and not claim.error,
                claim.is_attempt and self._project.choice.rank(claim.module.document),
                claim.standing,
                filenames.import_name(claim.module.document.name) == stage,
                not filenames.copy_number(claim.module.document.name),
            ),
        )
