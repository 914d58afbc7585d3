"""The mistakes of the guard set keep their names and their lines."""

import pytest

from svmgrade.judge.client import Judge
from tests.assignment.diagnoses.guard import explained, guard_set
from tests.support import with_limits

QUICK = [one for one in guard_set() if one.quick]


@pytest.fixture(scope="module")
def searching(course):
    whole = course.select([task.name for task in course.all_tasks])
    with Judge(with_limits(whole, search_seconds=1.5), at_home=True) as judge:
        yield judge


def test_every_edit_fits_its_solution():
    assert all(one.wrong_lines() for one in guard_set())


@pytest.mark.parametrize("one", QUICK, ids=lambda one: one.name)
def test_a_mistake_gets_its_name_and_its_line_first(searching, tmp_path, one):
    names, suspects = explained(searching.grade(one.write(tmp_path), only=[one.task]))
    assert one.named in names
    assert suspects[0].line in one.wrong_lines()
