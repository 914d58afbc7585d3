"""What adapters cost: the same submission and tasks, with them and in the template."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.grading import COURSE, TYPICAL, row
from svmgrade.course.config import load_course
from svmgrade.judge.client import Judge

ADAPTER = "def {0}(*args, **options):\n    return student.{0}(*args, **options)\n"
SETTINGS = 'extends = "svm"\nsolution = "typical.py"\nadapters = "adapters.py"\n'
ROUNDS = 5


def beside_the_template(work: Path) -> Iterator[str]:
    for what, course in {"kernels": COURSE.select(["kernels"]), "100 points": COURSE}.items():
        (folder := work / what).mkdir()
        shutil.copy(TYPICAL, folder)
        (folder / "assignment.toml").write_text(SETTINGS)
        adapters = ["import student\n", *map(ADAPTER.format, course.chosen)]
        (folder / "adapters.py").write_text("\n".join(adapters))
        with Judge(load_course(folder)) as adapted, Judge(course) as plain:
            rounds = [[j.grade(TYPICAL) for j in (adapted, plain)] for _ in range(ROUNDS + 1)][1:]
        assert all(result.score == course.max_score for pair in rounds for result in pair)
        own, ours = (
            statistics.median(result.cpu_seconds.total for result in side)
            for side in zip(*rounds, strict=True)
        )
        title = f"A right submission through adapters, {what}"
        yield row(title, f"{own:.2f} s CPU", own / ours, "the template", "at most 1.2")
