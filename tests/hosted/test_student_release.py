"""The release as a student has it: in a new environment, away from this checkout."""

import re
from importlib import metadata

from svmgrade.authoring.catalogue import mistakes
from svmgrade.authoring.tree import read_tree
from svmgrade.results import Result
from tests.authoring.courses import solve
from tests.hosted.support import assert_no_solver, run


def grade(student_bin, clone, *options):
    done = run(student_bin / "pytest", "graders", "--result=../result.json", *options, cwd=clone)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return done, Result.from_json((clone.parent / "result.json").read_bytes())


def verdicts(result):
    return [(t.name, c.name, c.score, c.mistake) for t in result.tasks for c in t.checks]


def test_the_stubs_fail_and_a_right_solution_gets_full_marks(student_bin, clone, course):
    done, result = grade(student_bin, clone)
    assert (done.returncode, result.score, result.max_score) == (1, 0, 100)
    solve(clone / "student_template", *(stage.name for stage in course.stages))
    done, result = grade(student_bin, clone, "--feedback", "feedback.html")
    assert (done.returncode, result.score) == (0, 100), done.stdout
    assert (clone / "feedback.html").is_file()


def test_a_mistake_scores_as_it_does_for_the_instructor(student_bin, clone, course, judge):
    last_of_stage = {mistake.stage: mistake for mistake in mistakes(course)}
    for mistake in (last_of_stage[stage] for stage in ("kernels", "kkt", "smo")):
        handin = mistake.write(clone.parent / mistake.name)
        _, result = grade(student_bin, clone, f"--submission={handin}", "--only", mistake.task)
        assert result.score < result.max_score
        assert verdicts(result) == verdicts(judge.grade(handin, only=[mistake.task]))


def test_the_environment_has_the_students_engine_and_our_hypothesis(student_bin, clone):
    listed = run(student_bin / "python", "-m", "pip", "list", "--format=freeze", cwd=clone).stdout
    assert f"hypothesis=={metadata.version('hypothesis')}" in listed.split()
    assert "+student" in listed
    assert "tox" not in listed


def test_no_file_holds_a_solver(release):
    assert_no_solver(read_tree(release, "."))


def test_the_links_of_the_readme_and_the_handout_lead_somewhere(release):
    pages = [release / "README.md", *release.glob("handout/*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
