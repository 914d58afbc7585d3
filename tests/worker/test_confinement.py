"""Each promise of docs/security.md, tried on files and listeners that the test makes.

Each attempt also runs unconfined, where it must succeed, or the test would prove nothing.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from svmgrade.errors import ConfinementError
from svmgrade.judge.client import Judge, require_confinement
from svmgrade.worker.sandbox import NOBODY
from tests.support import REFERENCE, ROOT, linux_only, lost, one_file, python, svmgrade

pytestmark = linux_only
ATTEMPT = """
import os, signal, socket, subprocess, sys, time
def linear_kernel(A, B):
    try:
        outcome = {}
    except (OSError, ImportError, KeyError) as error:
        raise RuntimeError(f"refused: {{type(error).__name__}}")
    raise RuntimeError(f"done: {{outcome}}")
"""
# Makes the kernel answer "no such call" to Landlock, in this process and all that it starts.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc, word = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", 4, ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="module", params=["fork", "spawn"])
def confined(request, course):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SVMGRADE_WORKER", request.param)
        patch.setenv("INSTRUCTORS_TOKEN", "secret")
        with Judge(course.select(["linear_kernel"])) as judge:
            if "files" not in judge.start():
                pytest.skip("this kernel has no Landlock")
            yield judge


@pytest.fixture(scope="module")
def unconfined(course):
    with Judge(course.select(["linear_kernel"]), confine=False) as judge:
        yield judge


def attempt(judge, folder, code):
    result = judge.grade(one_file(folder, ATTEMPT.format(code)), fail_fast=True)
    return result.tasks[0].checks[0].seen.partition("RuntimeError: ")[2].partition("\n")[0]


@pytest.fixture
def is_stopped(confined, unconfined, tmp_path):
    def check(code):
        stopped = attempt(confined, tmp_path, code)
        assert attempt(unconfined, tmp_path, code).startswith("done")
        return stopped.startswith("refused")

    return check


@pytest.mark.parametrize(
    "code",
    [
        "open(FILE).read()",
        "os.listdir(os.path.dirname(FILE))",
        "open(FILE, 'a').write('x')",
        "open(FILE + '.new', 'w')",
        "os.truncate(FILE, 0)",
        "os.chmod(FILE, 0o600)",
        "os.utime(FILE, (0, 0))",
        "os.remove(FILE)",
        "os.symlink(FILE, 'link') or open('link').read()",
        "os.link(FILE, 'link')",
    ],
)
def test_the_instructors_files_are_out_of_reach(is_stopped, tmp_path, code):
    file = tmp_path / "result.json"
    file.write_text("100")
    assert is_stopped(code.replace("FILE", repr(str(file))))


@pytest.mark.parametrize("path", [REFERENCE / "smo.py", ROOT / "graders" / "test_smo.py"])
def test_the_course_cannot_be_read(is_stopped, path):
    assert is_stopped(f"len(open({str(path)!r}).read())")


@pytest.mark.parametrize("name", ["reference.smo", "graders.theory", "svmgrade._course.reference"])
def test_the_course_cannot_be_imported_even_unconfined(unconfined, tmp_path, name):
    code = f"sys.path.append({str(ROOT)!r}) or __import__('importlib').import_module({name!r})"
    assert attempt(unconfined, tmp_path, code) == "refused: ModuleNotFoundError"


def test_an_installed_reference_is_carved_out_of_its_readable_folder(tmp_path):
    course = tmp_path / "svmgrade" / "_course"
    course.mkdir(parents=True)
    (course / "smo.py").write_text("secret")
    (tmp_path / "library.py").write_text("public")
    (tmp_path / "alias").symlink_to(course)
    code = f"""
import os, pathlib
from svmgrade.worker.sandbox import Confinement
os.chdir({str(tmp_path)!r}); os.mkdir("scratch")
print("files" in Confinement([], ["."]).apply(pathlib.Path("scratch")), open("library.py").read())
for path in ("svmgrade/_course/smo.py", "alias/smo.py"):
    try: print(open(path).read())
    except PermissionError: print("refused")
"""
    assert python("-c", code).stdout.split() == ["True", "public", "refused", "refused"]


def test_the_environment_and_the_seed_do_not_reach_the_worker(confined, is_stopped, tmp_path):
    assert attempt(confined, tmp_path, "os.environ['INSTRUCTORS_TOKEN']") == "refused: KeyError"
    assert is_stopped(f"len(open('/proc/{os.getpid()}/environ').read())")
    source = """
    import gc
    def linear_kernel(A, B):
        secret = str(111_222_333 * 4_000_037)
        holders = [o for o in gc.get_objects() if isinstance(o, dict | list) and o is not locals()]
        flat = [v for o in holders for v in (o.values() if isinstance(o, dict) else o)]
        assert not any(type(v) in (int, str) and secret in str(v) and v is not secret for v in flat)
        return A @ B.T
    """
    assert lost(confined.grade(one_file(tmp_path, source), seed=111_222_333 * 4_000_037)) == set()


def test_the_scratch_folder_is_writable_and_goes_with_the_worker(confined, tmp_path):
    assert attempt(confined, tmp_path, "open('note', 'w').write('x')") == "done: 1"
    assert attempt(confined, tmp_path, "os.listdir()") == "done: []"


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix"])
def test_no_network(is_stopped, kind):
    family = socket.AF_UNIX if kind == "unix" else socket.AF_INET
    style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    with socket.socket(family, style) as listener, tempfile.TemporaryDirectory() as folder:
        listener.bind(f"{folder}/socket" if kind == "unix" else ("127.0.0.1", 0))
        if kind != "udp":
            listener.listen()
        address = listener.getsockname()
        assert is_stopped(f"socket.socket({int(family)}, {int(style)}).connect({address!r})")


def test_no_signal_leaves_the_worker(is_stopped):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert is_stopped(f"os.kill({bystander.pid}, signal.SIGCONT)")
        bystander.communicate(b"\n")
    assert is_stopped("os.kill(os.getppid(), 0)")


@pytest.mark.parametrize(
    "code", ["os.fork() or time.sleep(60)", "subprocess.Popen(['/bin/sleep', '60']).pid"]
)
def test_no_process_is_left_behind(confined, unconfined, tmp_path, code):
    assert attempt(confined, tmp_path, code) == "refused: PermissionError"
    assert has_ended(int(attempt(unconfined, tmp_path, code).removeprefix("done: ")))


def has_ended(pid):
    for _ in range(200):
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)
                continue
        return True
    return False


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_a_killed_grader_leaves_no_process(tmp_path, way):
    path = one_file(tmp_path, "def linear_kernel(A, B):\n    while True: np.random.rand()")
    command = [sys.executable, "-m", "svmgrade", "grade", path]
    with psutil.Popen(command, env={**os.environ, "SVMGRADE_WORKER": way}) as grader:
        children = []
        while not children or sum(children[-1].cpu_times()[:2]) < 0.8 or len(children) < 2:
            time.sleep(0.2)
            with contextlib.suppress(psutil.NoSuchProcess):
                children = sorted(grader.children(recursive=True), key=lambda child: child.pid)
        grader.kill()
    assert all(has_ended(child.pid) for child in children)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
class TestAsRoot:
    def test_capabilities_are_given_up(self, confined, is_stopped):
        assert "capabilities" in confined.start()
        assert is_stopped("os.setgroups([])")

    @pytest.fixture
    def public(self):
        """A folder, and a Python, that any user can enter."""
        program = Path(f"/usr/bin/python{sysconfig.get_python_version()}")
        if not program.exists():
            pytest.skip(f"needs {program}")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            folder.chmod(0o755)
            # The engine goes along, or its built-in course would be a second, open, reference.
            for part in ("graders", "datasets", "reference", "src"):
                shutil.copytree(ROOT / part, folder / "course" / part)
            shutil.copy(ROOT / "assignment.toml", folder / "course")
            packages = folder / "packages"
            with contextlib.suppress(shutil.Error):  # links are quick, where they are possible
                shutil.copytree(sysconfig.get_path("purelib"), packages, copy_function=link_or_copy)
            yield folder, program, {"PYTHONPATH": f"{folder / 'course' / 'src'}:{packages}"}

    def test_without_landlock_another_user_is_the_protection(self, public):
        folder, program, environment = public
        secret = str(folder / "course" / "reference" / "smo.py")
        code = f"(__import__('fractions') and os.getuid(), os.access({secret!r}, os.R_OK))"
        path = one_file(folder, ATTEMPT.format(code))
        path.chmod(0o600)
        command = [program, "-m", "svmgrade", "grade", path, "--course", folder / "course"]
        command += ["--only", "linear_kernel", "--json", folder / "result.json"]
        (folder / "course").chmod(0o755)
        assert "--no-confine" in python("-c", WITHOUT_LANDLOCK, *command, env=environment).stderr
        (folder / "course").chmod(0o700)
        done = python("-c", WITHOUT_LANDLOCK, *command, env=environment)
        assert f"done: ({NOBODY}, False)" in done.stdout, done.stderr
        assert '"files"' in (folder / "result.json").read_text()

    def test_a_python_in_a_closed_home_can_still_import(self, public):
        folder, program, environment = public
        os.chown(folder, 4321, 4321)
        folder.chmod(0o700)
        path = one_file(folder, ATTEMPT.format("__import__('numpy.polynomial') and os.getuid()"))
        command = [program, "-m", "svmgrade", "grade", path, "--only", "linear_kernel"]
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert "done: 4321" in done.stdout, done.stderr


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def test_where_nothing_can_be_confined_a_batch_stops_and_says_how_to_go_on(tmp_path):
    (tmp_path / "class").mkdir()
    one_file(tmp_path / "class", "def linear_kernel(A, B): return A @ B.T")
    command = [
        sys.executable,
        "-m",
        "svmgrade",
        "batch",
        tmp_path / "class",
        "--only",
        "linear_kernel",
    ]
    command += ["--out", tmp_path / "out"]
    stopped = python("-c", WITHOUT_LANDLOCK, *command)
    if stopped.returncode == 0 and os.geteuid() == 0:
        pytest.skip("another user is the protection here")
    assert stopped.returncode == 1
    assert "--no-confine" in stopped.stderr
    assert python("-c", WITHOUT_LANDLOCK, *command, "--no-confine").returncode == 0
    with pytest.raises(ConfinementError):
        require_confinement(["network"])


def test_a_result_records_what_was_enforced(confined, tmp_path):
    path = one_file(tmp_path, "def linear_kernel(A, B): return A @ B.T")
    assert set(confined.grade(path).confinement) >= {"files", "network", "processes", "signals"}
    svmgrade(
        "grade", path, "--only", "linear_kernel", "--no-confine", "--json", tmp_path / "r.json"
    )
    assert '"confinement":[]' in (tmp_path / "r.json").read_text()
