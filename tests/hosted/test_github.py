import base64
import json
import os
import re
import shutil

import pytest
import yaml

from tests.authoring.courses import solve
from tests.hosted.support import COMMAND, LOUD, add_stray_modules, linux_only, run
from tests.support import ROOT

WORKFLOW = ".github/workflows/classroom.yml"


def run_steps(student_bin, clone, *names):
    """The workflow's own commands, as a runner would start them."""
    temp = clone.parent / "runner"
    temp.mkdir()
    env = {
        "PATH": f"{student_bin}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_WORKSPACE": clone,
        "GITHUB_OUTPUT": temp / "output",
        "GITHUB_STEP_SUMMARY": temp / "summary",
    }
    workflow = yaml.safe_load((clone / WORKFLOW).read_bytes())
    for step in workflow["jobs"]["run-autograding-tests"]["steps"]:
        if step.get("name") in names:
            folder = step.get("working-directory", str(clone))
            cwd = folder.replace("${{ runner.temp }}", str(temp))
            done = run("bash", "-e", "-c", step["run"], cwd=cwd, env=env)
            assert done.returncode == 0, done.stdout + done.stderr
        elif "upload-artifact" in step.get("uses", ""):
            assert step["with"]["path"] == "${{ runner.temp }}/feedback.html"
            assert "<html" in (temp / "feedback.html").read_text(encoding="utf-8")
    outputs = dict(x.split("=", 1) for x in (temp / "output").read_text("utf-8").splitlines())
    reporter = json.loads(base64.b64decode(outputs["result"]))
    assert outputs["status"] == reporter["status"]
    commands = [line for line in done.stdout.splitlines() if re.match(r"\s*::|.*##\[", line)]
    return commands, reporter, (temp / "summary").read_text(encoding="utf-8")


@linux_only
def test_the_workflow_gives_partial_credit_and_keeps_student_text_as_text(
    student_bin, clone, course
):
    solve(clone / "student_template", "margins")
    (clone / "student_template" / "kernels.py").write_text(LOUD, encoding="utf-8")
    add_stray_modules(clone)
    commands, reporter, summary = run_steps(student_bin, clone, "Install", "Grade")

    score = course.select(["margins", "linear_kernel"]).max_score
    annotation, *notices = commands
    assert annotation.startswith("::error title=rbf_kernel%3A ")
    assert ",file=student_template/kernels.py,line=9::" in annotation
    assert "100%250A" in annotation
    assert notices == [
        f"::notice title=Autograding complete::Points {score}/100",
        f'::notice title=Autograding report::{{"totalPoints":{score},"maxPoints":100}}',
    ]

    assert (reporter["version"], reporter["status"], reporter["max_score"]) == (1, "fail", 100)
    assert sum(test["score"] for test in reporter["tests"]) == score
    fields = {"name", "status", "score", "message", "test_code", "filename", "line_no", "duration"}
    assert all(test.keys() == fields for test in reporter["tests"])
    assert not any(COMMAND in test["message"].splitlines() for test in reporter["tests"])

    outside, inside, after = re.split(r"(?m)^`{4,}\w*$", summary)
    assert f"Score: {score}/100" in outside
    assert "<script>" in inside
    assert "<script>" not in outside + after


@linux_only
def test_an_unreadable_hand_in_posts_no_points(student_bin, clone):
    (clone / "student_template" / "assignment.ipynb").write_text('{"cells": [', encoding="utf-8")
    commands, reporter, summary = run_steps(student_bin, clone, "Grade")
    assert [command.split("::")[1] for command in commands] == ["error title=Not graded"]
    assert (reporter["status"], reporter["max_score"]) == ("error", 0)
    assert "not a readable notebook" in summary


def test_the_workflow_may_only_read(release):
    workflow = yaml.safe_load((release / WORKFLOW).read_bytes())
    assert workflow["permissions"] == {"contents": "read"}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflows_pass_actionlint(release):
    ours = list(ROOT.glob(".github/workflows/*.yml"))
    assert ours
    done = run("actionlint", release / WORKFLOW, *ours, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
