import pytest

from tests.authoring.courses import small_course


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return small_course(tmp_path_factory.mktemp("small"))
