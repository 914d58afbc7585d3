import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmgrade.reports.escaping import harmless
from svmgrade.reports.summary import next_task
from svmgrade.reports.terminal import render
from svmgrade.results import Result
from tests.reports.samples import SEED, check, midway, result, task
from tests.support import ROOT, python

PIECES = [*":#[ \t\n\r\x1b\x07\x08\x85\x9b\xa0\u2028\u200b\u202e\ud800a", "::", "##[", "::notice"]


def is_inert(text):
    return "##[" not in text and all(
        line.replace("\t", "").isprintable() and not line.lstrip().startswith("::")
        for line in text.split("\n")
    )


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_becomes_an_escape_or_a_workflow_command(text):
    assert is_inert(harmless(text))
    assert harmless(harmless(text)) == harmless(text)
    failed = check(text, seen=text, printed=text)
    missing = check("", "not_started", message=text)
    assert is_inert(render(result(task("s", "t", failed), task("s", "u", missing), notes=[text])))
    assert is_inert(render(Result(status="ungraded", score=None, max_score=1, seed=0, reason=text)))


@pytest.mark.parametrize("text", ["X[::2, ::-1]", "Zoë η 支持", "a\n\tb", "## heading", "C:\\new"])
def test_ordinary_text_is_left_alone(text):
    assert harmless(text) == text


def test_what_was_changed_can_still_be_read():
    assert harmless("\x1b[2J\r\n  ::error::x ##[group]") == "\\x1b[2J\n  : :error::x ## [group]"


def test_a_result_reads_from_the_failures_to_the_next_step():
    assert [line for line in words(render(midway())) if line] == [
        "smo / pair_step: the move is the best one 0/2",
        "ZeroDivisionError: division by zero",
        "Where: smo.py, line 12",
        "Your code printed:",
        "| eta 0.0",
        "| step 2",
        "smo / pair_bounds: opposite labels stay in the box 0/2",
        "You return H = 1.0. That would push alpha_i to 1.5, above C = 1.",
        "Likely cause: H is C here.",
        "Read: handout/smo.md#the-interval",
        "Try it: pair_bounds(0.75, 0.25, 1.0, -1.0, 1.0)",
        "Also failed:",
        "equal labels stay in the box 0/2",
        "Other numbers.",
        "smo / pair_bounds: the ends are in order 0/2",
        "L is above H.",
        "smo / solve_smo: not started 0/2",
        "Did you mean solve_SMO?",
        "Note: smo.py, line 40: skipped a call at the top level.",
        "kernels 4/4 done",
        "smo 0/12 to fix: pair_step, pair_bounds; to write: solve_smo, simplified_smo",
        "model 0/2 not started",
        "Total 4/18",
        "Next: pair_bounds. Check it alone with: pytest graders -k pair_bounds",
    ]
    assert str(SEED) not in render(midway())


def test_an_untouched_template_takes_one_line_a_stage(course):
    stub = check("", "not_started", message="Still the stub.")
    lines = words(render(result(*(task(t.stage, t.name, stub) for t in course.tasks))))
    assert [line.split()[0] for line in lines if line] == [
        *(stage.name for stage in course.stages),
        "Total",
        "Next:",
    ]


def test_the_same_message_and_the_same_prints_are_shown_once():
    checks = [
        check(name, seen="It crashed.", call="f(1)" * len(name), printed="hello")
        for name in ("first", "two")
    ]
    text = render(result(task("s", "T", *checks, check("three", seen="No.", printed="hello"))))
    assert [text.count(part) for part in ("It crashed.", "hello", "two", "No.")] == [1, 1, 1, 1]
    assert "Next:" not in text  # the only task has just been checked alone


def test_a_task_that_fails_through_another_is_explained_once():
    checks = [check(name, seen=f"Saw {name}.", cause="Fix u first.") for name in "abc"]
    text = render(result(task("s", "t", *checks, fix_first=["u"])))
    assert [text.count(part) for part in ("Saw", "Fix u first.", "0/2")] == [3, 1, 3]


@pytest.mark.parametrize(
    ("uses", "expected"),
    [
        ({"a": [], "b": []}, "a"),
        ({"a": ["b"], "b": ["c"], "c": []}, "c"),
        ({"a": ["b"], "b": ["a"]}, "a"),
        ({"a": ["not_run"]}, "not_run"),
        ({}, None),
    ],
)
def test_the_next_task_follows_fix_first(uses, expected):
    failing = [task("s", name, check("x"), fix_first=first) for name, first in uses.items()]
    assert next_task(result(task("s", "done", check("x", "passed")), *failing)) == expected


def test_an_ungraded_result_shows_its_reason_and_no_score(course):
    ungraded = Result.ungraded(course, 0, "The zip is damaged.")
    assert render(ungraded) == "Not graded: The zip is damaged."


def test_it_imports_nothing_heavy():
    script = """
import sys
from svmgrade.reports.terminal import render
from tests.reports.samples import check, result, task
render(result(task("s", "t", check("x"))))
print({"jinja2", "numpy", "rich"} & set(sys.modules))
"""
    done = python("-c", script, cwd=ROOT)
    assert done.stdout == "set()\n", done.stderr
