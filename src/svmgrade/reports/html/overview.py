"""`index.html`: the class at a glance, for the instructor."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from svmgrade.course.model import Course
from svmgrade.reports.class_rows import GradeRow, MistakeRow
from svmgrade.reports.html.pages import render_page
from svmgrade.reports.review import Review, ReviewCase

_BINS = 10


@dataclass(frozen=True)
class TaskRate:
    """How many students passed a task, failed it, or did not start it."""

    name: str
    passed: int
    failed: int
    not_started: int


def overview_page(
    course: Course, rows: Sequence[GradeRow], review: Review, changes: Sequence[ReviewCase]
) -> str:
    marks = [row.mark.points for row in rows if row.mark.points is not None]
    stages = [task.stage for task in course.tasks]
    return render_page(
        "overview.html",
        script="overview.js",
        course=course,
        rows=rows,
        by_name={row.student: row for row in rows},
        marks=marks,
        statistics=statistics,
        distribution=_distribution(marks, course.full_marks),
        rates=_task_rates(course, rows),
        mistakes=_commonest_mistakes(rows),
        attention=review.cases,
        changes=changes,
        stage_maxima=_by_stage(stages, [task.max_score for task in course.tasks]),
        stage_scores=partial(_stage_scores, stages),
    )


def _distribution(marks: Sequence[Decimal], out_of: int) -> list[tuple[int, int]]:
    """Return the lowest percentage of each bin, and its count. Full marks have their own bin."""
    counts = Counter(min(_BINS, int(mark * _BINS / out_of)) for mark in marks)
    return [(100 * place // _BINS, counts[place]) for place in range(_BINS + 1)]


def _task_rates(course: Course, rows: Sequence[GradeRow]) -> list[TaskRate]:
    rates = []
    for place, task in enumerate(course.tasks):
        count = Counter(row.tasks[place].status for row in rows if row.tasks)
        rates.append(TaskRate(task.name, count["passed"], count["failed"], count["not_started"]))
    return rates


def _by_stage(stage_of_task: Sequence[str], points: Sequence[int]) -> dict[str, int]:
    totals = dict.fromkeys(stage_of_task, 0)
    for stage, amount in zip(stage_of_task, points, strict=False):
        totals[stage] += amount
    return totals


def _stage_scores(stage_of_task: Sequence[str], row: GradeRow) -> list[str]:
    scores = _by_stage(stage_of_task, [task.score for task in row.tasks])
    return [str(score) if row.tasks else "" for score in scores.values()]


def _commonest_mistakes(rows: Sequence[GradeRow]) -> list[tuple[MistakeRow, list[GradeRow]]]:
    """Return each mistake, in the words that its first student got, with everyone who made it."""
    found: dict[str, tuple[MistakeRow, list[GradeRow]]] = {}
    for row in rows:
        for mistake in row.mistakes:
            found.setdefault(mistake.name, (mistake, []))[1].append(row)
    return sorted(found.values(), key=lambda pair: (-len(pair[1]), pair[0].name))
