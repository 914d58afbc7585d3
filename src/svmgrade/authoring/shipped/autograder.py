"""Classroom 50's entry point: installs the bundled engine, then grades the working directory.

That directory is the student's checkout. Everything runs from the bundle and in isolated mode,
so that no file of the student's is imported or read as configuration.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def run(python: str | Path, *arguments: str | Path) -> None:
    code = subprocess.run(
        [python, "-I", "-X", "utf8", "-m", *arguments], cwd=BUNDLE, check=False
    ).returncode
    if code:
        sys.exit(code)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)  # in a container that runs as root, student code is another user
        python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
        install = ("install", "--quiet", "--no-compile", "-r", "requirements.txt")
        run(sys.executable, "venv", "--without-pip", folder)
        run(sys.executable, "pip", "--python", python, *install)
        run(python, "svmgrade.hosted.classroom50", BUNDLE / "course", Path.cwd())
