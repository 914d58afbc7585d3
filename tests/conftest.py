import pytest

from svmgrade.course.config import load_course
from tests.support import with_limits


@pytest.fixture(scope="session")
def course():
    """Without the search for the faulty line, which takes up to 1.5 s for each failed task."""
    return with_limits(load_course(), search_seconds=0)


@pytest.fixture(scope="session")
def judge(course):
    from svmgrade.judge.client import Judge

    with Judge(course) as warm:
        yield warm


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright holds the thread's event loop while it is open."""
    from playwright.sync_api import sync_playwright

    from tests.reports.browsing import chromium_path

    program = chromium_path()
    if program is None:
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()
