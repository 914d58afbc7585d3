"""What a batch shows in the terminal: its progress, then a summary."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from svmgrade.batch.run import GRADEBOOK, Batch, Outcome
from svmgrade.reports.class_rows import written
from svmgrade.reports.escaping import harmless

_CASES_SHOWN = 20
_CASE_WIDTH = 300
_LOG_SECONDS = 15


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], object]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _Log()
        return
    columns = ("Grading", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left")
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class _Log:
    """A line now and then, for output that goes to a file."""

    def __init__(self) -> None:
        self._started = self._last = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not done:
            self._started = self._last = now
        elif now - self._last > _LOG_SECONDS and done < total:
            self._last = now
            left = timedelta(seconds=round((now - self._started) * (total - done) / done))
            print(f"Graded {done}/{total}, {left} left", file=sys.stderr, flush=True)


def summary(batch: Batch, outcome: Outcome) -> str:
    scores = [total.score for total in outcome.totals if total.score is not None]
    count = len(outcome.totals)
    lines = [
        f"Read {outcome.platform}. Students: {count}. "
        f"Judged in this run: {outcome.judged}. Ungraded: {count - len(scores)}."
    ]
    if scores:
        part = "" if batch.course.is_whole else " (only some tasks)"
        lines.append(
            f"Out of {batch.course.max_score}{part}: lowest {written(min(scores))}, "
            f"median {written(statistics.median(scores))}, highest {written(max(scores))}."
        )
    if any(outcome.attention.values()):
        lines += ["", "Needs a person"]
    for heading, cases in outcome.attention.items():
        if cases:
            lines.append(f"  {heading} ({len(cases)})")
        lines += (f"    - {_one_line(case)}" for case in cases[:_CASES_SHOWN])
        if len(cases) > _CASES_SHOWN:
            lines.append(f"    and {len(cases) - _CASES_SHOWN} more in index.html")
    files = {"Class report": "index.html", "Grades": "grades.csv", "Feedback": "feedback"}
    files |= {"To upload": GRADEBOOK} if outcome.filled else {}
    lines += ["", *(f"{label:<13} {batch.out / name}" for label, name in files.items())]
    return harmless("\n".join(lines))


def _one_line(case: str) -> str:
    line = " ".join(case.split())
    return line if len(line) <= _CASE_WIDTH else f"{line[:_CASE_WIDTH]}..."
