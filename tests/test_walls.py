"""The walls of docs/architecture.md."""

import ast
import re
from collections import Counter
from functools import cache

import pytest

from tests.support import ROOT, python

ENGINE = ROOT / "src" / "svmgrade"
CHECKS = ("graders/**/*.py", "any_svm/graders/**/*.py")
BASE = {"errors", "support", "course"}

# Each part of the engine, and the parts that it may use beside BASE. No part uses a later one.
PARTS = {
    "errors": set(),
    "support": set(),
    "course": set(),
    "options": set(),
    "update": set(),
    "results": set(),
    "worker": set(),
    "submission": {"results", "worker"},
    "checks": {"results", "worker"},
    "reports": {"results"},
    "grading": {"checks", "reports", "results", "submission", "worker"},
    "activation": {"grading", "worker"},
    "judge": {"activation", "checks", "grading", "results", "submission", "worker"},
    "notebook": {"judge", "reports", "results"},
    "again": {"checks", "notebook", "reports", "submission", "worker"},
    "api": {"judge", "reports", "results", "worker"},
    "hosted": {"judge", "reports", "results"},
    "authoring": {"hosted", "judge", "notebook", "results", "submission", "update", "worker"},
    "batch": {"judge", "reports", "results", "submission"},
    "canvas": {"batch", "reports"},
    "cli": {"authoring", "batch", "canvas", "judge", "reports", "update"},
    "__main__": {"cli"},
    "__init__": {"api"},
}


@cache
def nodes(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def modules_named(path):
    """Yield what a file imports, and each module of the engine that one of its strings names."""
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"^svmgrade(?:\.\w+)+$", node.value)


def uses(patterns, *packages):
    """Return each file that uses one of these packages, with the name that it uses."""
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    assert paths
    return {
        (path.relative_to(ROOT).as_posix(), name)
        for path in paths
        for name in modules_named(path)
        if any(f"{name}.".startswith(f"{package}.") for package in packages)
    }


def parts_used(*patterns):
    return {name.split(".")[1] for _, name in uses(patterns, "svmgrade") if "." in name} & {*PARTS}


def test_each_part_uses_only_the_parts_below_it():
    found = {
        path.stem for path in ENGINE.iterdir() if path.suffix == ".py" or any(path.glob("*.py"))
    }
    assert found == set(PARTS)
    for place, (part, allowed) in enumerate(PARTS.items()):
        used = parts_used(f"src/svmgrade/{part}.py", f"src/svmgrade/{part}/**/*.py") - {part}
        assert used <= (allowed | BASE) & {*list(PARTS)[:place]}, part


def test_a_course_uses_only_what_the_manual_offers():
    assert parts_used(*CHECKS) == {"checks", "results", "activation"}
    assert parts_used("reference/*.py", "student_template/*.py") == set()


def test_the_workers_side_is_used_only_to_start_it_or_to_debug():
    users = {file for file, _ in uses(["src/**/*.py"], "svmgrade.worker.child")}
    outside = {file for file in users if "/worker/child/" not in file}
    assert {file.split("/")[3] for file in outside} == {"host"}
    assert not uses(["src/svmgrade/worker/child/**/*.py"], "svmgrade.worker.host")


def test_source_is_run_only_on_the_workers_side():
    running = {
        path.relative_to(ENGINE).parts[:2]
        for path in ENGINE.rglob("*.py")
        for node in nodes(path)
        if isinstance(node, ast.Name) and node.id in ("exec", "eval")
    }
    assert running == {("worker", "child")}


def test_nothing_imports_a_solver_that_it_may_not_have():
    assert not uses(["src/**/*.py"], "graders", "reference", "sklearn")
    assert not uses(["graders/**/*.py", "student_template/*.py"], "reference", "cvxopt", "sklearn")
    assert not uses(["reference/*.py"], "graders", "sklearn")


def test_the_engine_names_no_task(course):
    names = re.compile("|".join(rf"\b{t.name}\b" for t in course.all_tasks if "_" in t.name))
    found = {p.name: names.findall(p.read_text(encoding="utf-8")) for p in ENGINE.rglob("*.py")}
    assert {name: tasks for name, tasks in found.items() if tasks} == {}


def test_the_judge_reads_no_pickle():
    judging = [f"src/svmgrade/{part}/**/*.py" for part in ("worker/host", "checks", "grading")]
    judging += ["src/svmgrade/worker/*.py", "src/svmgrade/judge/*.py"]
    assert not uses(judging, "pickle", "cloudpickle", "marshal", "multiprocessing")


@pytest.mark.parametrize(
    ("module", "allowed"),
    [
        ("worker.child.main", r"svmgrade(\.worker.*)?"),
        ("options", r"svmgrade(\.options)?"),
    ],
)
def test_a_worker_and_other_pytest_runs_load_nothing_else_of_the_engine(module, allowed):
    code = f"import sys, svmgrade.{module}; print(*[m for m in sys.modules if 'svmgrade' in m])"
    loaded = python("-c", code).stdout.split()
    assert f"svmgrade.{module}" in loaded
    assert [name for name in loaded if not re.fullmatch(allowed, name)] == []


def test_no_class_name_of_the_engine_means_two_things():
    classes = (node for path in ENGINE.rglob("*.py") for node in nodes(path))
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
