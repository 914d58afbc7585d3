"""The student's installation stops early where CVXOPT has no wheel."""

import pytest
from packaging import tags

from svmgrade.authoring.release import engine_files
from svmgrade.authoring.shipped import engine_hook
from svmgrade.support import write_tree
from tests.support import python


def is_stopped(monkeypatch, packages, minor, platforms):
    supported = tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms)
    monkeypatch.setattr(engine_hook, "sys_tags", lambda: supported)
    monkeypatch.setattr(engine_hook.sysconfig, "get_path", lambda name: packages)
    try:
        engine_hook.PythonCheck(*[None] * 6).initialize("standard", {})
    except SystemExit:
        return True
    return False


@pytest.mark.parametrize(
    ("platforms", "minors"),
    [
        (["win_amd64"], [11, 12, 13, 14]),
        (["win_arm64"], []),
        (list(tags.mac_platforms((14, 0), "arm64")), [11, 12]),
        (list(tags.mac_platforms((14, 0), "x86_64")), [11, 12, 13]),
        (list(tags.mac_platforms((15, 0), "arm64")), [11, 12, 13, 14]),
        (list(tags.mac_platforms((26, 0), "x86_64")), [11, 12, 13, 14]),
    ],
)
def test_only_a_python_with_a_wheel_goes_on(monkeypatch, tmp_path, platforms, minors):
    assert [
        m for m in range(9, 16) if not is_stopped(monkeypatch, tmp_path, m, platforms)
    ] == minors


def test_a_cvxopt_that_is_installed_will_do(monkeypatch, tmp_path):
    (tmp_path / "cvxopt").mkdir()
    assert not is_stopped(monkeypatch, tmp_path, 15, ["win_arm64"])


def test_building_the_engine_gives_the_advice(course, tmp_path):
    write_tree(tmp_path, engine_files(course, plots=False))
    code = (
        "import sysconfig, packaging.tags, hatchling.build\n"
        "packaging.tags.sys_tags, sysconfig.get_path = list, lambda name: '.'\n"
        "hatchling.build.build_wheel('.')"
    )
    done = python("-c", code, cwd=tmp_path / "engine")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "Install Python 3.12" in done.stderr
