import pytest

from svmgrade.course.config import load_course
from svmgrade.judge.client import Judge


@pytest.fixture(scope="package")
def any_judge():
    with Judge(load_course("any-svm")) as judge:
        yield judge


@pytest.fixture
def graded(any_judge, tmp_path):
    """Grades a text as the file work.py."""

    def grade(text, judge=any_judge, seed=0):
        (tmp_path / "work.py").write_text(text, encoding="utf-8")
        result = judge.grade(tmp_path / "work.py", seed)
        assert not result.is_grader_fault, result.reason
        return result

    return grade
