import pytest

from svmgrade.judge.client import Judge
from tests.support import with_limits


@pytest.fixture(scope="package")
def smo_judge(course):
    """Grades as at home: in one try, and with no second wait for a solver that hangs."""
    quick = with_limits(course, call_seconds=3)
    with Judge(quick.select(["smo"]), at_home=True) as judge:
        yield judge
