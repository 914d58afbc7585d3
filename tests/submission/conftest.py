import pytest

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import read_submission
from tests.submission.support import Work, write


@pytest.fixture
def loaded(tmp_path, course):
    """Files by name, or the text of `work.py` -> the loaded work."""

    def make(files, skip=()):
        files = files if isinstance(files, dict) else {"work.py": files}
        return Work(write(tmp_path, files), course, skip)

    return make


@pytest.fixture
def refusal(tmp_path, course):
    """Why these files, or just the one that is named, cannot be graded."""

    def reason(files, name=""):
        with pytest.raises(UnreadableSubmission) as caught:
            read_submission(write(tmp_path, files) / name, course)
        assert str(tmp_path) not in str(caught.value)
        return str(caught.value)

    return reason
