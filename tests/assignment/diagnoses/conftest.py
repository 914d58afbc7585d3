import pytest
from msgspec.structs import replace

from svmgrade.judge.client import Judge
from tests.support import with_limits


@pytest.fixture(scope="package")
def smo_judge(course):
    """A judge that makes only one try, and does not wait long for a solver that hangs."""
    quick = with_limits(replace(course, follow_through=False), call_seconds=3)
    with Judge(quick.select(["smo"])) as judge:
        yield judge
