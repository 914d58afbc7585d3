"""The feedback page: one HTML file with no script and nothing to fetch."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise

from msgspec.structs import replace

from svmgrade.course.layout import HANDOUT_FOLDER
from svmgrade.course.questions import Question
from svmgrade.reports import summary
from svmgrade.reports.class_rows import Mark, WaitKind
from svmgrade.reports.html import svg
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.html.pages import render_page
from svmgrade.results import Excerpt, Figure, Location, Result, TaskResult

_WAITS = "Your instructor has to look at this submission before it gets a mark."
_WAITS_FOR_A_MARKER = "Your written answers are waiting for a marker."
_FOR_MARKERS = {WaitKind.UNMARKED, WaitKind.CHANGED_ANSWER, WaitKind.CONFLICT}
_YOURS, _THE_OPTIMUM = "Your", "The optimum"  # how the titles of two figures to compare start


def feedback_page(
    result: Result,
    handout: Handout | None = None,
    *,
    student: str = "",
    mark: Mark | None = None,
    sources: Mapping[str, str] | None = None,
    questions: Mapping[str, Question] | None = None,
) -> str:
    """Without a `mark`, the page shows the score. `sources` is all the code that was read."""
    if mark is None:
        mark = Mark(None if result.score is None else Decimal(result.score), result.max_score)
    if mark.points is None and result.score is not None:
        kinds = {wait.kind for wait in mark.waits}
        reasons = [_WAITS_FOR_A_MARKER] if kinds & _FOR_MARKERS else []
        if kinds - _FOR_MARKERS or not kinds:
            reasons.append(_WAITS)
        result = replace(result, reason=" ".join(reasons))
    elif mark.points is not None and result.score is None:
        result = replace(result, score=0, notes=[])  # the mark was given by hand
    first = summary.next_task(result)
    failed = [task for task in result.tasks if task.status == "failed"]
    failed.sort(key=lambda task: task.name != first)
    not_started = [task for task in result.tasks if task.status == "not_started"]
    readings = [check.reading for task in failed for check in task.checks]
    readings += [_stage_page(task) for task in not_started]
    return render_page(
        "feedback.html",
        result=result,
        student=student,
        mark=mark,
        first=first,
        failed=failed,
        not_started=not_started,
        passed=[task for task in result.tasks if task.status == "passed"],
        sections={name: found for name in readings if handout and (found := handout.section(name))},
        sources=sources or {},
        questions=questions or {},
        stage_page=_stage_page,
        marked_lines=_marked_lines,
        figure_rows=_figure_rows,
        summary=summary,
        svg=svg,
    )


def _stage_page(task: TaskResult) -> str:
    return f"{HANDOUT_FOLDER}/{task.stage}.md"


def _marked_lines(excerpt: Excerpt, task: TaskResult) -> set[int]:
    """Return the suspects, and a line that a message names, such as that of a syntax error."""
    places: list[Location] = [suspect for check in task.checks for suspect in check.suspects]
    places += [c.location for c in task.checks if c.location and str(c.location) in c.seen]
    return {place.line for place in places if excerpt.holds(place)}


def _figure_rows(figures: Sequence[Figure]) -> list[list[Figure]]:
    """The student's figure and the optimum's get a row of their own, to stand side by side."""
    for at, (one, other) in enumerate(pairwise(figures)):
        if one.title.startswith(_YOURS) and other.title.startswith(_THE_OPTIMUM):
            rest = [*figures[:at], *figures[at + 2 :]]
            return [[one, other], *_figure_rows(rest)]
    return [list(figures)] if figures else []
