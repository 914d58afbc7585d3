"""The feedback page: one HTML file with no script and nothing to fetch."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec.structs import replace

from svmgrade.course.layout import HANDOUT_FOLDER
from svmgrade.reports import summary
from svmgrade.reports.class_rows import Mark
from svmgrade.reports.html import svg
from svmgrade.reports.html.handout import Handout
from svmgrade.reports.html.pages import render_page
from svmgrade.results import Excerpt, Result, TaskResult

_WAITS = "Your instructor has to look at this submission before it gets a mark."


def feedback_page(
    result: Result,
    handout: Handout | None = None,
    *,
    student: str = "",
    mark: Mark | None = None,
    sources: Mapping[str, str] | None = None,
) -> str:
    """Without a `mark`, the page shows the score. `sources` is all the code that was read."""
    if mark is None:
        mark = Mark(None if result.score is None else Decimal(result.score), result.max_score)
    if mark.points is None and result.score is not None:
        result = replace(result, reason=_WAITS)
    elif mark.points is not None and result.score is None:
        result = replace(result, score=0, notes=[result.reason or ""])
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
        stage_page=_stage_page,
        suspect_lines=_suspect_lines,
        summary=summary,
        svg=svg,
    )


def _stage_page(task: TaskResult) -> str:
    return f"{HANDOUT_FOLDER}/{task.stage}.md"


def _suspect_lines(excerpt: Excerpt, task: TaskResult) -> set[int]:
    return {one.line for check in task.checks for one in check.suspects if excerpt.holds(one)}
