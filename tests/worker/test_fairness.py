"""Being looked at costs nothing, what passes at home passes in a grade, and a seed repeats."""

import pytest

from svmgrade.checks import TimedOut, Watch
from svmgrade.judge.client import Judge
from tests.support import linux_only, lost, messages, one_file

# As with code that is compiled on first use, tracing makes it far slower.
SLOW_WHEN_WATCHED = """
import sys, time
def linear_kernel(A):
    while sys.gettrace():
        time.sleep(10)
    return A
"""


def test_a_watched_call_that_times_out_uses_none_of_the_tasks_time(student_of, course):
    student = student_of(SLOW_WHEN_WATCHED, seconds=0.3, stop_at_time_out=True)
    with student.watching(Watch(statements=100)) as recording:
        student.linear_kernel(1)
    assert isinstance(recording.failure, TimedOut)
    student.begin_check(course.tasks[0], is_large=False, arguments_may_change=False)
    assert (student.linear_kernel(1), student.time.wasted) == (1, 0)


def test_a_call_that_was_cut_short_leaves_nothing_behind(student_of):
    student = student_of("""
        pending = []
        def linear_kernel():
            pending.append(1)
            for _ in range(50):
                pass
            return pending.pop() + len(pending)
    """)
    with student.watching(Watch(statements=10)) as recording:
        student.linear_kernel()
    assert (recording.is_cut_short, student.linear_kernel()) == (True, 1)
    assert 0 < student.watched_cpu < student.cpu


def test_a_trace_whose_end_the_code_has_caught_is_not_taken_for_whole(student_of):
    student = student_of("""
        def linear_kernel():
            for _ in range(50):
                try:
                    a = 1; b = 2
                    c = 3
                    d = 4
                except:
                    pass
    """)
    for statements in range(10, 15):
        with student.watching(Watch(statements=statements)) as recording:
            student.linear_kernel()
        assert recording.is_cut_short


def test_a_crash_in_a_remark_is_recorded_and_fails_no_check(student_of):
    student = student_of("def linear_kernel(): pass")
    with student.aside():
        student.linear_kernel()[0]
    assert "TypeError" in student.shrinking_errors[0]


def test_looks_at_a_deep_recursion_do_not_make_it_time_out(student_of):
    source = """
        import sys
        def linear_kernel(depth):
            sys.setrecursionlimit(10**6)
            while depth:
                sum(range(1000))
                return linear_kernel(depth - 1)
            return "done"
    """
    assert student_of(source).linear_kernel(30_000) == "done"


def test_functions_with_one_decorator_are_told_apart(student_of):
    student = student_of("""
        def timed(function):
            return lambda *args: function(*args)
        @timed
        def scale_gamma(X): return 1
        @timed
        def rbf_kernel(A): return 2
        def linear_kernel(): return scale_gamma(0) + rbf_kernel(0)
    """)
    with student.watching(Watch(tasks=("rbf_kernel",))) as recording:
        student.linear_kernel()
    assert [call.result for call in recording.calls] == [2]


@pytest.mark.parametrize("draw", ["np.random.rand()", "rng.random()", "old.rand()", "own.random()"])
def test_draws_do_not_depend_on_the_objects_and_calls_before(student_of, draw):
    source = f"""
        import random
        rng, old, own = np.random.default_rng(1), np.random.RandomState(1), random.Random(1)
        class SVM:
            def fit(self, other, number): return {draw}
    """
    student = student_of(source, "SVM")
    draws = [student.SVM().fit(student.SVM(), number) for number in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


def kernel_that(statement):
    head = "import multiprocessing.pool, os, subprocess, sys\n"
    return f"{head}def linear_kernel(A, B):\n    {statement}\n    return A @ B.T\n"


@pytest.mark.parametrize(
    "statement",
    [
        "with multiprocessing.pool.ThreadPool() as pool: pool.map(abs, [1, 2])",
        "with multiprocessing.Lock(): pass",
        "import concurrent.futures as c; c.ThreadPoolExecutor().submit(abs, 1).result()",
        "import asyncio; asyncio.run(asyncio.to_thread(abs, 1))",
    ],
)
def test_threads_work_when_confined(judge, tmp_path, statement):
    result = judge.grade(one_file(tmp_path, kernel_that(statement)), only=["linear_kernel"])
    assert (lost(result), result.notes) == (set(), [])


@pytest.fixture(scope="module")
def at_home(course):
    with Judge(course.select(["linear_kernel"]), confine=False, at_home=True) as judge:
        yield judge


@linux_only
@pytest.mark.parametrize(
    ("statement", "deed"),
    [
        ("subprocess.run([sys.executable, '-SEc', ''])", "starts a process"),
        ("with multiprocessing.Pool(1) as pool: pool.map(abs, [1])", "starts a process"),
        ("open('a', 'w').close(); os.chmod('a', 0o600)", "changes a file's mode"),
        ("open({log!r}, 'a').close()", "opens a file outside its working folder"),
    ],
)
def test_what_a_grade_refuses_is_named_there_and_at_home(judge, at_home, tmp_path, statement, deed):
    path = one_file(tmp_path, kernel_that(statement.format(log=str(tmp_path / "log"))))
    warned = at_home.grade(path)
    assert (lost(warned), [deed in note for note in warned.notes]) == (set(), [True])
    assert "may not start a process" in messages(judge.grade(path, only=["linear_kernel"]))


def test_a_process_that_is_spawned_as_on_macos_gets_the_warning(at_home, tmp_path):
    start = "multiprocessing.get_context('spawn').Process(target=abs, args=[1]).start()"
    once = f"if not sys.argv[1:]: {start}; sys.argv += 'x'"
    result = at_home.grade(one_file(tmp_path, kernel_that(once)))
    assert "starts a process" in result.notes[0]


def test_imports_and_files_in_the_working_folder_get_no_warning(at_home, tmp_path):
    statement = "import fractions, scipy.linalg; np.save('A.npy', A); np.load('A.npy')"
    result = at_home.grade(one_file(tmp_path, kernel_that(statement)))
    assert [note for note in result.notes if "confined" in note] == []
