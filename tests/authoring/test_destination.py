import pytest

from svmgrade.authoring import release
from svmgrade.authoring.release import publish
from svmgrade.errors import SvmgradeError
from svmgrade.support import read_tree, write_tree

FIRST = {"a.py": b"one\n", "old/b.py": b"two\n"}
SECOND = {"a.py": b"three\n", "c.py": b"four\n"}


def test_a_new_release_replaces_only_the_last_one(tmp_path):
    write_tree(tmp_path, {".git/HEAD": b"main"})
    publish(tmp_path, "github", FIRST)
    write_tree(tmp_path, {"syllabus.md": b"mine", "a.py": b"one\r\n"})
    publish(tmp_path, "github", SECOND)
    assert read_tree(tmp_path, ".") == SECOND | {"syllabus.md": b"mine"}
    assert (tmp_path / ".git" / "HEAD").read_bytes() == b"main"


@pytest.mark.parametrize("name", ["a.py", "old/b.py", "c.py"])
def test_somebody_s_work_is_never_replaced(tmp_path, name):
    publish(tmp_path, "github", FIRST)
    write_tree(tmp_path, {name: b"work"})
    with pytest.raises(SvmgradeError, match="not as the last release left it"):
        publish(tmp_path, "github", SECOND)
    assert read_tree(tmp_path, ".") == FIRST | {name: b"work"}


def test_a_foreign_folder_is_left_alone(tmp_path):
    write_tree(tmp_path, {"thesis.tex": b"mine"})
    with pytest.raises(SvmgradeError, match="is not empty"):
        publish(tmp_path, "github", FIRST)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_secret_zip_does_not_go_into_the_students_repository(tmp_path):
    publish(tmp_path, "github", FIRST)
    with pytest.raises(SvmgradeError, match="holds a release for github"):
        publish(tmp_path, "gradescope", {"autograder.zip": b"secret"})


def test_an_interrupted_release_can_be_run_again(tmp_path, monkeypatch):
    publish(tmp_path, "github", FIRST)
    write = release.write_atomically

    def disk_fills(path, content):
        if path.name == "c.py":
            raise OSError("no space")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(release, "write_atomically", disk_fills)
        with pytest.raises(OSError, match="no space"):
            publish(tmp_path, "github", SECOND)
    publish(tmp_path, "github", {"a.py": b"five\n"})
    assert read_tree(tmp_path, ".") == {"a.py": b"five\n"}
