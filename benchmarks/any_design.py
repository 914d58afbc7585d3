"""What the course any-svm costs for a right submission, beyond the submission's own time."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.grading import row
from svmgrade.course.config import load_course
from svmgrade.judge.client import Judge

SOLVERS = Path(__file__).parents[1] / "tests" / "any_svm" / "solvers"


def right_submissions(work: Path) -> Iterator[str]:
    """Give each of the test suite's solvers a new seed, so that it shares no optimum."""
    spent = {}
    with Judge(load_course("any-svm")) as judge:
        for seed, path in enumerate(sorted(SOLVERS.glob("*.py"))):
            result = judge.grade(path, seed)
            assert result.score == result.max_score, path
            spent[path.stem] = result.cpu_seconds.total - result.cpu_seconds.student
    worst, usual = max(spent, key=spent.__getitem__), statistics.median(spent.values())
    what = "`any-svm`, a right submission, beyond its own time"
    yield row(f"{what}, median of {len(spent)} shapes", f"{usual:.2f} s CPU")
    yield row(f"{what}, the most (`{worst}`)", f"{spent[worst]:.2f} s CPU", aim="at most 2 s")
