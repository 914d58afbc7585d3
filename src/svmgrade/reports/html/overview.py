"""`index.html`: the class at a glance, for the instructor."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from svmgrade.course.model import Course
from svmgrade.reports.class_rows import GradeRow, MistakeRow, copies, written
from svmgrade.reports.html.feedback import templates
from svmgrade.reports.review import Case, Review

_BINS = 10


@dataclass(frozen=True)
class TaskRate:
    name: str
    stage: str
    passed: int
    failed: int
    not_started: int


def overview_page(
    course: Course, totals: Sequence[GradeRow], review: Review, changes: Sequence[Case]
) -> str:
    scores = [total.mark.points for total in totals if total.mark.points is not None]
    page = templates().get_template("index.html")
    return page.render(
        course=course,
        totals=totals,
        graded=len(scores),
        mean=written(statistics.mean(scores)) if scores else "",
        median=written(statistics.median(scores)) if scores else "",
        distribution=distribution(scores, course.full_marks),
        rates=task_rates(course, totals),
        mistakes=commonest_mistakes(totals),
        copies=copies(totals),
        attention=review.cases,
        changes=changes,
        stage_scores=partial(stage_scores, [task.stage for task in course.tasks]),
        written=written,
    )


def distribution(scores: Sequence[Decimal], out_of: int) -> list[tuple[int, int]]:
    """Counts by the lowest percentage of each bin. Full marks have a bin of their own."""
    counts = Counter(min(_BINS, int(score * _BINS / out_of)) for score in scores)
    return [(100 * place // _BINS, counts[place]) for place in range(_BINS + 1)]


def task_rates(course: Course, totals: Sequence[GradeRow]) -> list[TaskRate]:
    rates = []
    for place, task in enumerate(course.tasks):
        n = Counter(total.tasks[place].status for total in totals if total.tasks)
        rates.append(TaskRate(task.name, task.stage, n["passed"], n["failed"], n["not_started"]))
    return rates


def stage_scores(stage_of_task: Sequence[str], total: GradeRow) -> list[str]:
    scores = dict.fromkeys(stage_of_task, 0)
    for stage, task in zip(stage_of_task, total.tasks, strict=False):
        scores[stage] += task.score
    return [str(score) if total.tasks else "" for score in scores.values()]


def commonest_mistakes(totals: Sequence[GradeRow]) -> list[tuple[MistakeRow, list[GradeRow]]]:
    """Each as the first student made it, with everyone who did."""
    found: dict[str, tuple[MistakeRow, list[GradeRow]]] = {}
    for total in totals:
        for mistake in total.mistakes:
            found.setdefault(mistake.name, (mistake, []))[1].append(total)
    return sorted(found.values(), key=lambda pair: (-len(pair[1]), pair[0].name))
