"""What a wrong submission costs: loops that never end, and the search for a cause."""

import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks.grading import COURSE, PYTEST, SVMGRADE, row
from benchmarks.measure import cost, medians
from svmgrade.authoring.audit import catalogue
from svmgrade.judge.client import Judge


def endless_loops(work: Path) -> Iterator[str]:
    """Time `pytest graders` on each mistake that hangs, beside the solution that it is made in."""
    cost(*SVMGRADE, "release", "release", cwd=work)
    run = partial(cost, *PYTEST, "graders", cwd=work / "release")
    loops = [mistake for mistake in catalogue.mistakes(COURSE) if mistake.hangs]
    right, *wrong = medians(
        1,
        partial(run, f"--submission={_right_solution(work)}"),
        *(partial(run, f"--submission={m.write(work / m.name)}", expect=1) for m in loops),
    )
    for mistake, spent in zip(loops, wrong, strict=True):
        what, measured = f"`pytest graders`, mistake `{mistake.name}`", f"{spent.wall:.2f} s wall"
        yield row(what, measured, spent.wall / right.wall, "a right solution", "at most 4")


def explaining(work: Path) -> Iterator[str]:
    """Give the time of causes, pictures and lines. Building stored answers is not counted."""

    def added(path: Path, *only: str) -> float:
        return judge.grade(path, only=only).cpu_seconds.explaining

    course = COURSE.select(stage.name for stage in COURSE.all_stages)
    known = [mistake for mistake in catalogue.mistakes(course) if not mistake.hangs]
    with Judge(replace(course, follow_through=False)) as judge:
        whole = added(_wrong_in_every_task(work, known))
        each = {m.name: added(m.write(work / "one"), m.task) for m in known}
    worst, usual = max(each, key=each.__getitem__), statistics.median(each.values())
    yield row(f"Explaining a failed task, median of {len(each)} mistakes", f"{usual:.2f} s CPU")
    yield row(f"The dearest of them, `{worst}`", f"{each[worst]:.2f} s CPU", aim="at most 2 s")
    yield row(
        "Explaining a mistake in every task, electives included",
        f"{whole:.2f} s CPU",
        aim="at most 6 s",
    )


def _right_solution(work: Path) -> Path:
    only_code = shutil.ignore_patterns("_audit", "__pycache__")
    return shutil.copytree(COURSE.reference, work / "solution", ignore=only_code)


def _wrong_in_every_task(work: Path, known: list[catalogue.CataloguedMistake]) -> Path:
    folder = _right_solution(work)
    for mistake in {mistake.task: mistake for mistake in reversed(known)}.values():
        module = folder / f"{mistake.stage}.py"
        for old, new in mistake.edits:
            module.write_text(module.read_text("utf-8").replace(old, new), encoding="utf-8")
    return folder
