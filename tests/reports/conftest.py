import pytest

from tests.reports.browsing import watched


@pytest.fixture
def show(browser):
    with watched(browser.new_context()) as open_file:
        yield open_file
