"""In any term, every mark is the true one, and every wait has a real doubt behind it.

For a long run with new terms, set SVMGRADE_TERMS to the number of terms for each platform.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from svmgrade.batch import guards
from svmgrade.course.config import load_course
from svmgrade.course.model import Course
from tests.batch.classes import Teacher
from tests.batch.courses import one_task_course
from tests.batch.term import ANSWERS, IDS, PLATFORMS, QUESTION, RULES, SCORES, Term

LONG = int(os.environ.get("SVMGRADE_TERMS", "0"))


def event(name, *arguments):
    return st.tuples(st.just(name), *arguments)


students, which = st.sampled_from(list(IDS)), st.integers(0, 9)
work = students, st.sampled_from(list(SCORES)), st.sampled_from(list(ANSWERS))
submissions = st.one_of(
    event("submit", *work, st.sampled_from([95, 610, 1439, 1500])),
    event("submit_in_the_last_minute", *work),
)
chores = st.one_of(
    event("extend", students, st.integers(1, 3), st.booleans()),
    event("change_group", students),
    event("take_sheet"),
    event("hand_in_marks", which, st.booleans()),
    event("adjust", students, st.booleans()),
    event("save_in_a_spreadsheet", st.sampled_from(",;")),
    event("upload"),
    event("mark_in_the_lms", students),
    event("run_old_download", which),
)
# In a week some students hand in, the instructor grades, and the staff do some chores.
weeks = st.tuples(
    st.lists(submissions, min_size=1, max_size=3),
    st.lists(event("run", st.booleans()), min_size=1, max_size=1),
    st.sampled_from([[("mark_what_is_there",)], []]),
    st.lists(chores, min_size=1, max_size=4),
).map(lambda parts: [one for part in parts for one in part])


@pytest.fixture(scope="module")
def course_folder(tmp_path_factory):
    """The course never changes here, so it is read only once."""
    folder = one_task_course(tmp_path_factory.mktemp("term"), QUESTION, RULES)
    course = load_course(folder)
    fingerprint = course.fingerprint()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(guards, "load_course", lambda source: course)
        patch.setattr(Course, "fingerprint", lambda course: fingerprint)
        yield folder


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_mark_is_the_true_one_or_waits_for_a_real_doubt(warm_pool, course_folder, platform):
    counts = Counter()

    @settings(
        max_examples=LONG or 3,
        derandomize=not LONG,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(has_groups=st.booleans(), term_time=st.lists(weeks, min_size=3, max_size=4))
    def live_through(has_groups, term_time):
        with tempfile.TemporaryDirectory() as folder:
            term = Term(Teacher(Path(folder)), course_folder, platform, has_groups)
            for name, *arguments in (one for week in term_time for one in week):
                getattr(term, name)(*arguments)
            term.finish()
            counts.update(term.counts, terms=1)

    live_through()
    print(platform, dict(counts))
    assert counts["marks"]
