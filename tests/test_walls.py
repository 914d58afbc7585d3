"""The import walls of docs/architecture.md."""

import ast
import re
from functools import cache

import pytest

from tests.support import ROOT, python

ENGINE = ROOT / "src" / "svmgrade"


@cache
def imports(*patterns):
    return list(_imports(patterns))


def _imports(patterns):
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


def below(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        ("graders/**/*.py", ["checks", "results", "activation"]),
        ("reference/*.py", []),
        ("student_template/*.py", []),
        ("src/svmgrade/reports/*.py", ["reports", "results", "course"]),
        ("src/svmgrade/submission/*.py", ["submission", "results", "course", "errors"]),
        ("src/svmgrade/worker/*.py", ["worker", "course", "processes", "submission.program"]),
        ("src/svmgrade/checks/*.py", ["checks", "worker", "course", "results", "errors", "files"]),
    ],
)
def test_each_part_imports_only_what_is_below_it(pattern, allowed):
    found = imports(pattern)
    engine = [f"svmgrade.{part}" for part in allowed]
    assert found
    assert [i for i in found if below(i[1], "svmgrade") and not below(i[1], *engine)] == []


@pytest.mark.parametrize(
    ("module", "users"),
    [
        # The first three are left out of a release.
        ("cli", {"__main__.py"}),
        ("batch", {"cli"}),
        ("authoring", {"cli", "batch"}),
        ("hosted", {"authoring"}),
        # One path leads to a score.
        ("grading", {"plugin.py", "local.py", "serve.py"}),
        ("plugin", {"local.py", "serve.py"}),
        # Student code runs in the worker, or behind --in-process.
        ("worker.loading", {"worker"}),
        ("worker.service", {"worker"}),
        ("worker.debugging", {"local.py"}),
    ],
)
def test_each_part_is_imported_only_from_above(module, users):
    found = {
        path.relative_to(ENGINE).parts[0]
        for path in ENGINE.rglob("*.py")
        for _, name in imports(path.relative_to(ROOT).as_posix())
        if below(name, f"svmgrade.{module}")
    }
    assert found - {module} == users


def test_only_the_loader_runs_source():
    running = {
        path.name
        for path in ENGINE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Name) and node.id in ("exec", "eval")
    }
    assert running == {"loading.py"}


def test_nothing_imports_a_solver_that_it_may_not_have():
    engine, checks = imports("src/**/*.py"), imports("graders/**/*.py", "student_template/*.py")
    assert [i for i in engine if below(i[1], "graders", "reference", "sklearn")] == []
    assert [i for i in checks if below(i[1], "reference", "cvxopt", "sklearn")] == []
    assert [i for i in imports("reference/*.py") if below(i[1], "graders", "sklearn")] == []


def test_the_engine_names_no_task(course):
    names = re.compile("|".join(rf"\b{t.name}\b" for t in course.all_tasks if "_" in t.name))
    found = {p.name: names.findall(p.read_text(encoding="utf-8")) for p in ENGINE.rglob("*.py")}
    assert {name: tasks for name, tasks in found.items() if tasks} == {}


def test_nothing_crosses_as_a_pickle():
    found = imports("src/svmgrade/worker/*.py", "src/svmgrade/checks/*.py", "src/svmgrade/*.py")
    assert [i for i in found if below(i[1], "pickle", "marshal", "multiprocessing")] == []


@pytest.mark.parametrize(
    ("module", "allowed"),
    [("worker.server", r"svmgrade(\.worker.*)?"), ("options", r"svmgrade(\.options)?")],
)
def test_a_worker_and_other_pytest_runs_load_nothing_else_of_the_engine(module, allowed):
    code = f"import sys, svmgrade.{module}; print(*[m for m in sys.modules if 'svmgrade' in m])"
    loaded = python("-c", code).stdout.split()
    assert f"svmgrade.{module}" in loaded
    assert [name for name in loaded if not re.fullmatch(allowed, name)] == []
