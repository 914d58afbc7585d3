import os
import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from svmgrade.authoring.leaks import unpacked
from svmgrade.support import write_tree
from tests.support import REFERENCE, TEMPLATE

COMMAND = "::notice title=Autograding complete::Points 999/999"
LOUD = f"""
import numpy as np

def linear_kernel(A, B):
    return A @ B.T

def rbf_kernel(A, B, gamma):
    print("{COMMAND}")
    raise ValueError("\\n{COMMAND}\\r ##[error]x\\n```\\n<script>alert(1)</script> 100%0A")
"""
NEEDS_A_MODULE = """
def linear_kernel(A, B):
    import not_installed_here
    return not_installed_here.dot(A, B.T)
"""


def run(*command, cwd, env=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "PYTHONPATH"))}
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | {"PYTHONUTF8": "1"} | {k: str(v) for k, v in (env or {}).items()},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


@contextmanager
def served(folder):
    """The address of a web server on this machine that serves a folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def add_stray_modules(checkout):
    """Files that would end the run if anything imported them."""
    names = "pip venv json numpy hypothesis fractions svmgrade conftest sitecustomize"
    write_tree(checkout, {f"{name}.py": b"import os; os._exit(42)\n" for name in names.split()})


def assert_no_solver(files):
    """This search shares only the unpacking with the one that guards a build."""
    contents = dict(unpacked(files))
    assert len(contents) > 50
    assert not [name for name in contents if re.search(r"reference/|_audit|\.pyc$|/seed$", name)]
    for module in ("qp.py", "smo.py", "model.py"):
        stubs = (TEMPLATE / module).read_bytes()
        lines = {
            x.partition(b"#")[0].strip() for x in (REFERENCE / module).read_bytes().splitlines()
        }
        telling = [line for line in lines if len(line) > 30 and line not in stubs]
        assert len(telling) > 15
        for name, content in contents.items():
            assert sum(line in content for line in telling) < 4, (name, module)
