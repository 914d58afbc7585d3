"""Packs the autograder that an instructor uploads to Gradescope. Students never see it."""

import io
import secrets
import zipfile
from pathlib import Path

from svmgrade.authoring.shipped_files import shipped
from svmgrade.course.model import Course
from svmgrade.hosted.gradescope import SEED_FILE, fallback
from svmgrade.support.files import Files

ZIP_FILE = "autograder.zip"

_SCRIPTS = ("setup.sh", "run_autograder")


def secret_seed(folder: Path) -> int:
    """Keep the seed of the zip that is in this folder, so that a regrade has the same problems."""
    try:
        with zipfile.ZipFile(folder / ZIP_FILE) as earlier:
            return int(earlier.read(SEED_FILE))
    except (FileNotFoundError, zipfile.BadZipFile, KeyError):
        return 2**62 + secrets.randbits(62)


def pack(course: Course, files: Files, seed: int) -> Files:
    extras = {name: shipped(name) for name in _SCRIPTS}
    extras |= {SEED_FILE: str(seed).encode(), "not_graded.json": fallback(course).encode()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (extras | files).items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the modes count when built on Windows too
            entry.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return {ZIP_FILE: buffer.getvalue()}
