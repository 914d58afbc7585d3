"""A student takes an instructor's fix."""

import shutil

import nbformat
import pytest

from svmgrade.authoring.release import publish
from svmgrade.support import as_notebook, read_tree, write_tree
from tests.hosted.support import run, served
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


def test_an_update_finds_the_release_at_the_courses_address(clone):
    assert "Name the new version" in without_source(clone, b"").stderr
    as_zip(clone.parent / "fix")
    with served(clone.parent) as site:
        done = without_source(clone, f'release_url = "{site}/fix.zip"'.encode())
    assert "You have revision two." in done.stdout, done.stderr


def without_source(clone, settings):
    (clone / "assignment.toml").write_bytes(settings)
    return python("-m", "svmgrade.update", cwd=clone, env={"NO_PROXY": "127.0.0.1"})


def stub(name, docstring="old"):
    return "code", f'def {name}():\n    """{docstring}"""\n    raise NotImplementedError'


IMPORTS, CLOSING = ("code", "import numpy as np"), ("markdown", "# Before you submit")
QUESTION = ("markdown", "## Question why\n\nWrite here.")
RELEASED = [
    ("markdown", "# Kernels\n\nA tpyo."),
    IMPORTS,
    *map(stub, ["solved", "untouched", "withdrawn", "deleted"]),
    QUESTION,
    CLOSING,
]
SOLVED, OWN_ANSWER = ("code", "def solved():\n    return 1"), ("markdown", "My answer.")
WORKED = [RELEASED[0], IMPORTS, SOLVED, *RELEASED[3:5], QUESTION, OWN_ANSWER, CLOSING]
FIXED = [
    ("markdown", "# Kernels\n\nA typo."),
    stub("solved", "fixed"),
    stub("untouched", "fixed"),
    stub("deleted"),
    QUESTION,
    stub("next_milestone"),
    CLOSING,
]


@pytest.mark.parametrize("minor", [0, 5])
def test_a_notebook_gets_new_and_fixed_cells_and_keeps_the_students(tmp_path, minor):
    publish(tmp_path / "clone", "github", {"a.ipynb": as_notebook(RELEASED).encode()}, "one")
    publish(tmp_path / "fix", "github", {"a.ipynb": as_notebook(FIXED).encode()}, "two")
    path, manifest = tmp_path / "clone/a.ipynb", tmp_path / "clone/.svmgrade-release.json"
    worked = nbformat.reads(as_notebook(WORKED), 4)
    worked.cells[2].execution_count, worked.nbformat_minor = 7, minor
    for cell in worked.cells if minor == 0 else []:  # as Colab saves it
        cell.metadata.id = cell.pop("id")
    nbformat.write(worked, path)
    before, old_manifest = path.read_bytes(), manifest.read_bytes()
    for _ in range(2):  # the second time as if the first had been cut off
        manifest.write_bytes(old_manifest)
        done = update(tmp_path / "clone", tmp_path / "fix")
        assert "You changed the cell `solved`" in done.stdout, done.stderr
        updated = nbformat.read(path, 4)
        nbformat.validate(updated)
        cells = [(cell.cell_type, cell.source) for cell in updated.cells]
        kind, note = cells.pop(2)
        assert (kind, FIXED[1][1] in note) == ("markdown", True)
        assert cells == [FIXED[0], IMPORTS, SOLVED, FIXED[2], QUESTION, OWN_ANSWER, *FIXED[-2:]]
        assert updated.cells[3].execution_count == 7
    assert before in read_tree(tmp_path / "clone/.updated/backups", ".").values()
