"""Take your instructor's newer version of the assignment. Your own work is never changed."""

import argparse
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from svmgrade.course.layout import ENGINE_FOLDER, REQUIREMENTS_FILE
from svmgrade.errors import SvmgradeError
from svmgrade.update.apply import NEW_VERSIONS_FOLDER, apply_update


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m svmgrade.update", description=__doc__)
    parser.add_argument("source", help="the new version: a zip, a folder or a Git URL")
    source = parser.parse_args().source
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        update = apply_update(_fetched(source, Path(scratch)), Path())
    print(f"You have revision {update.revision}. Files updated: {len(update.changed)}.")
    for name in update.left_alone:
        print(f"You changed {name}, so it stays. The new version is {NEW_VERSIONS_FOLDER}/{name}.")
    # An instructor who tries this with the full svmgrade must not lose that install.
    has_students_engine = metadata.version("svmgrade").endswith("+student")
    parts = (f"{ENGINE_FOLDER}/", REQUIREMENTS_FILE)
    if has_students_engine and any(name.startswith(parts) for name in update.changed):
        install = ["pip", "install", "--quiet", "-r", REQUIREMENTS_FILE]
        if subprocess.call([sys.executable, "-I", "-m", *install]):
            raise SvmgradeError(f"One step is left. Run: {' '.join(install)}")


def _fetched(source: str, scratch: Path) -> Path:
    if Path(source).is_dir():
        return Path(source)
    if Path(source).is_file():
        with zipfile.ZipFile(source) as archive:
            archive.extractall(scratch)
    elif not shutil.which("git") or subprocess.call(
        ["git", "clone", "--quiet", "--depth=1", "--", source, scratch]
    ):
        raise SvmgradeError(f"{source} is no file or folder, and Git cannot fetch it.")
    return scratch


if __name__ == "__main__":
    try:
        main()
    except (SvmgradeError, OSError, zipfile.BadZipFile) as error:
        sys.exit(f"svmgrade: {error}")
