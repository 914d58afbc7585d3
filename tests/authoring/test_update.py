"""A student takes an instructor's fix."""

import shutil

import pytest

from svmgrade.authoring.release import publish
from svmgrade.support.files import read_tree, write_tree
from tests.hosted.support import run
from tests.support import python

FIRST = {
    "graders/test_a.py": b"old check\n",
    "graders/test_gone.py": b"dropped\n",
    "README.md": b"read me\n",
    "student_template/a.py": b"old stub\n",
    "student_template/b.py": b"old stub\n",
    "student_template/gone.py": b"old stub\n",
}
SECOND = {
    "graders/test_a.py": b"new check\n",
    "README.md": b"read me\n",
    "student_template/a.py": b"new stub\n",
    "student_template/b.py": b"new stub\n",
    "student_template/c.py": b"new stub\n",
    "student_template/d.py": b"new stub\n",
}
WORK = {
    "README.md": b"my report\n",
    "student_template/a.py": b"my work\n",
    "student_template/gone.py": b"my work\n",
    "student_template/d.py": b"my own file of that name\n",
}


@pytest.fixture
def clone(tmp_path):
    publish(tmp_path / "clone", "github", FIRST, "one")
    write_tree(tmp_path / "clone", WORK | {"student_template/b.py": b"old stub\r\n"})
    publish(tmp_path / "fix", "github", SECOND, "two")
    return tmp_path / "clone"


def as_zip(folder):
    return shutil.make_archive(folder, "zip", folder.parent, folder.name)


def as_git_url(folder):
    git = ("git", "-c", "user.name=instructor", "-c", "user.email=instructor@example.org")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Fix"]):
        assert run(*git, *arguments, cwd=folder).returncode == 0
    return folder.as_uri()


def update(clone, source):
    return python("-m", "svmgrade.update", source, cwd=clone)


@pytest.mark.parametrize("form", [str, as_zip, as_git_url])
def test_an_update_changes_everything_but_the_work(clone, form):
    source = form(clone.parent / "fix")
    done = update(clone, source)
    assert "You have revision two." in done.stdout, done.stderr
    assert read_tree(clone, ".") == SECOND | WORK
    beside = {name: SECOND[name] for name in ("student_template/a.py", "student_template/d.py")}
    assert read_tree(clone / ".updated", ".") == beside
    assert done.stdout.count("so it stays") == 2
    assert update(clone, source).stdout == "You have revision two. Files updated: 0.\n"
    assert read_tree(clone, ".") == SECOND | WORK


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda fix: (fix / ".svmgrade-release.json").unlink(), "not a release"),
        (lambda fix: (fix / "student_template/c.py").unlink(), "not as it was released"),
        (lambda fix: write_tree(fix, {"student_template/c.py": b"a friend's"}), "not as it was"),
        (shutil.rmtree, "is no file or folder"),
    ],
)
def test_a_faulty_update_changes_nothing(clone, spoil, said):
    spoil(clone.parent / "fix")
    before = read_tree(clone, ".")
    done = update(clone, clone.parent / "fix")
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert read_tree(clone, ".") == before
