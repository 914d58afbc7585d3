"""A course that holds only what its instructor changed."""

import re
from textwrap import dedent

import pytest
from hypothesis import given, settings, strategies

from svmgrade.authoring.audit.catalogue import mistakes
from svmgrade.authoring.release import build_release
from svmgrade.authoring.template import Template
from svmgrade.course.config import load_course
from svmgrade.course.tasks import spread
from svmgrade.errors import CourseError
from svmgrade.judge.client import Judge
from svmgrade.support import read_tree
from tests.authoring.courses import extending
from tests.support import ROOT, linux_only, lost, messages, svmgrade


def points(course):
    return {task.name: task.points for task in course.tasks}


def test_init_writes_one_file_whose_every_comment_can_be_used(tmp_path):
    course = load_course()
    assert svmgrade("init", tmp_path).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == {"assignment.toml", ".gitignore"}
    own = load_course(tmp_path)
    assert (own.all_stages, own.fingerprint()) == (course.all_stages, course.fingerprint())
    path = tmp_path / "assignment.toml"
    path.write_text(re.sub(r"(?m)^# ", "", path.read_text("utf-8")), encoding="utf-8")
    own = load_course(tmp_path)
    assert (own.max_score, own.limits, list(own.milestones)) == (100, course.limits, ["first"])
    assert own.extra_credit


def test_totals_extra_credit_and_milestones(tmp_path):
    own = extending(
        tmp_path,
        """
        extra_credit = ["multiclass", "is_mercer", "log_grid"]
        [stages.kernels.tasks]
        rbf_kernel = 9
        sigmoid_kernel = 0
        linear_kernel = { mercer = 4 }
        [milestones.first]
        only = ["kernels", "margins", "qp"]
        """,
    )
    assert points(own)["rbf_kernel"] == {"values": 5, "symmetry": 2, "mercer": 2}
    assert points(own)["linear_kernel"] == {"values": 1, "mercer": 4}
    assert {"OneVsOne", "log_grid"} < set(own.extra_credit) < set(own.chosen)
    assert not {"sigmoid_kernel", "gamma_grid"} & set(own.chosen)
    assert own.max_score == 100 + 4 - 2 + 3 - 4
    assert own.at_milestone("first").max_score == 52 + 4 - 2 + 3 - 4
    assert own.select(["multiclass"]).max_score == 19
    with pytest.raises(CourseError, match=r"no milestone 'frist'. Did you mean first"):
        own.at_milestone("frist")


@settings(derandomize=True, database=None)
@given(strategies.lists(strategies.integers(1, 9), min_size=1), strategies.integers(0, 60))
def test_a_total_is_spread_in_whole_points_and_in_proportion(worths, more):
    weights = dict(enumerate(worths))
    shares = spread(len(worths) + more, weights)
    assert sum(shares.values()) == len(worths) + more
    assert min(shares.values()) >= 1
    assert all(shares[a] >= shares[b] for a in weights for b in weights if weights[a] > weights[b])
    assert spread(3 * sum(worths), weights) == {k: 3 * worth for k, worth in weights.items()}


def test_questions_and_deadlines_follow_the_milestone_and_no_rubric_is_released(tmp_path):
    course = load_course()
    own = extending(
        tmp_path / "own",
        """
        due = 2027-03-01T12:00:00+01:00
        late = { percent_per_day = 10 }
        [questions.mercer]
        [questions.why]
        points = 10
        text = "Why solve the dual?"
        rubric = "For the markers only"
        [milestones]
        first = { only = ["linear_kernel", "why"], due = 2027-02-01T12:00:00+01:00 }
        second = { only = ["kkt"] }
        """,
    )
    assert (own.max_score, own.full_marks, own.fingerprint()) == (100, 114, course.fingerprint())
    first, second = own.at_milestone("first"), own.at_milestone("second")
    assert (first.full_marks, first.deadline.due.month, first.deadline.late) == (
        12,
        2,
        own.deadline.late,
    )
    assert (second.questions, second.deadline) == ({}, None)
    build_release(first, tmp_path / "out", "github")
    files = read_tree(tmp_path / "out", ".")
    for name in ("answers.md", "assignment.ipynb"):
        assert b"## Question why (10 points)" in files[f"student_template/{name}"]
    for text in (b"Due: 2027-02-01 at 12:00 UTC+01:00", b"loses 10%", b"| Total | 12 |"):
        assert text in files["README.md"]
    assert not [name for name, file in files.items() if b"For the markers only" in file]


def test_bans_add_up_unless_one_is_lifted(tmp_path):
    own = extending(tmp_path, 'forbidden = ["torch"]\nallowed = ["cv2", "quadprog"]')
    assert {"torch", "sklearn"} < set(own.forbidden)
    assert not {"cv2", "quadprog"} & {*own.forbidden, *own.select(["smo"]).stages[0].forbidden}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ('extra_credt = ["smo"]', 2, "unknown key extra_credt. Did you mean extra_credit? Allowed"),
        ('\nextra_credit = [\n"smo",\n"multiclas"]', 3, "Did you mean multiclass?"),
        ('hidden = ["solve_smo.degenerat"]', 2, "Did you mean degenerate?"),
        ('hidden = ["solve_sm.large"]', 2, "Did you mean solve_smo?"),
        ('hidden = "solve_smo"', 2, "Allowed: a list of names"),
        ('allowed = ["skleran"]', 2, "Did you mean sklearn?"),
        ("[stages.kernals]\nenabled = false", 2, "Did you mean kernels?"),
        ("[stages.kernels]\nrbf_kernel = 9", 3, "Allowed: enabled, forbidden, tasks."),
        ("[stages.kernels.tasks]\nrbf_kernal = 0", 3, "Did you mean rbf_kernel?"),
        ("[stages.kernels.tasks]\nrbf_kernel = { value = 0 }", 3, "Did you mean values?"),
        ("[stages.kernels.tasks]\nrbf_kernel = 2", 3, "Allowed: 0, or 3 or more."),
        ("[stages.kernels.tasks]\nrbf_kernel = 4.5", 3, "Allowed: a whole number"),
        ("[stages.kernels.tasks]\nsolve_qp = 12", 3, "is also a task of stage qp"),
        ("[stages.model.tasks]\nsolve_qp = 12", 3, "is also a task of stage qp"),
        ('[milestones.first]\nonly = ["kernel"]', 3, "Did you mean kernels?"),
        ("[milestones.first]", 2, "must list stages or tasks"),
        ('[milestones."../up"]\nonly = ["qp"]', 2, "Allowed: letters"),
        ("[late]\npercent_per_day = 10", 2, "[late] needs `due`"),
        ("due = 2027-01-01", 2, "Allowed: a date and time"),
        ("due = 2027-01-01T12:00:00", 2, "due has no time zone"),
        ('timezone = "Paris"', 2, "Allowed: a name such as"),
        ("[questions.mercr]\nenabled = true", 2, "Did you mean mercer?"),
        ('[questions.smo]\npoints = 1\ntext = "Why?"', 2, "is named smo too"),
        ('[questions.note]\npoints = 1\ntext = "Why?"', 2, "column of grades.csv is named note"),
        ("[options]\nfast = true", 3, "unknown key options.fast"),
    ],
)
def test_a_mistake_gets_its_line_and_the_nearest_name(tmp_path, text, line, said):
    with pytest.raises(CourseError, match=f"toml, line {line}: .*{re.escape(said)}"):
        extending(tmp_path, text)


def test_an_unknown_base_is_refused(tmp_path):
    (tmp_path / "assignment.toml").write_text('extends = "smv"', encoding="utf-8")
    with pytest.raises(
        CourseError, match=r"line 1: there is no built-in course smv. Did you mean svm"
    ):
        load_course(tmp_path)


def test_own_definitions_replace_ours_and_a_new_stage_is_added(tmp_path):
    files = {
        "reference/kernels.py": '''
            from __future__ import annotations
            import numpy as np

            def linear_kernel(A, B):
                """Return A B' + 1."""
                return A @ B.T + 1
            ''',
        "graders/test_kernels.py": """
            def test_linear_kernel_values(student):
                assert student.linear_kernel(np.eye(1), np.eye(1)) == 2
            """,
        "reference/loss.py": "def hinge(m):\n    return max(0, 1 - m)\n",
        "graders/test_loss.py": "def test_hinge_values(student): assert student.hinge(-1) == 2",
    }
    own = extending(tmp_path, "[stages.loss.tasks]\nhinge = 3", files)
    assert not [mistake for mistake in mistakes(own) if mistake.task == "linear_kernel"]
    assert [mistake for mistake in mistakes(own) if mistake.task == "is_mercer"]
    own = own.select(["linear_kernel", "is_mercer", "loss"])
    with Judge(own) as judge:
        result = judge.grade(own.reference)
    assert (lost(result), result.score) == (set(), 2 + 4 + 3)
    stubs = Template(own).for_students()["kernels.py"].decode()
    assert (stubs.count("import numpy"), stubs.count("def linear_kernel")) == (1, 1)
    assert "Return A B' + 1." in stubs


def test_a_hint_without_a_docstring_keeps_ours(course, tmp_path):
    hint = (
        "def rbf_kernel(A, B, gamma):\n    # Start with A @ B.T.\n    raise NotImplementedError\n"
    )
    hinted = Template(extending(tmp_path, "", {"student_template/kernels.py": hint})).for_students()
    plain = Template(course).for_students()["kernels.py"]
    assert hinted["kernels.py"] != plain
    assert hinted["kernels.py"].replace(b"    # Start with A @ B.T.\n", b"") == plain
    assert b"Start with A @ B.T." in hinted["assignment.ipynb"]


def test_the_revision_follows_what_students_get(tmp_path):
    changes = [
        ("", {}),
        ("[stages.kernels.tasks]\nrbf_kernel = 9", {}),
        ("", {"handout/kkt.md": "# Mine"}),
        ("", {"student_template/notes.txt": "A hint"}),
    ]
    revisions = [extending(tmp_path / str(k), *c).revision for k, c in enumerate(changes)]
    assert len(set(revisions)) == len(changes)
    assert extending(tmp_path / "elsewhere", "# Only a comment").revision == revisions[0]


@linux_only
def test_student_code_reads_none_of_the_course_s_folders(tmp_path):
    own = extending(tmp_path / "own", "").select(["linear_kernel"])
    assert {own.root, tmp_path / "own", ROOT} <= set(own.private_folders)
    with Judge(own) as judge:
        for folder in own.private_folders:
            source = f"""
                def linear_kernel(A, B):
                    return open({str(folder / "assignment.toml")!r}).read()
                """
            (tmp_path / "work.py").write_text(dedent(source), encoding="utf-8")
            assert "PermissionError" in messages(judge.grade(tmp_path / "work.py"))
