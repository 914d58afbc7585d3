"""Classes for the tests. Each submission holds one task, which is quick to grade."""

import csv
import io
import shutil
import sys
import zipfile
from typing import ClassVar

import pytest

from svmgrade.authoring import materials
from svmgrade.batch.run import Batch, run_batch
from svmgrade.cli.console import summary
from svmgrade.errors import SvmgradeError

TASK = "linear_kernel"
RIGHT = "def linear_kernel(A, B):\n    return A @ B.T\n"
WRONG = "def linear_kernel(A, B):\n    return -(A @ B.T)\n"
HALF = "def linear_kernel(A, B):\n    return 2 * (A @ B.T)\n"
MARGINS = "def functional_margins(X, y, w, b):\n    return y * (X @ w + b)\n"


class Materials:
    """The real ones. A release takes half a second to make, so the tests share it."""

    fitted_page, write_sample_class = materials.fitted_page, materials.write_sample_class
    releases: ClassVar = {}

    @classmethod
    def released_files(cls, course):
        if (key := (course.revision, course.chosen, course.chosen_questions)) not in cls.releases:
            cls.releases[key] = materials.released_files(course)
        return cls.releases[key]


class Teacher:
    """Runs batches in one folder, as an instructor does over a term."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "graded"

    def download(self, files, name="class"):
        if name.endswith(".zip"):
            return write_zip(self.folder / name, files)
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return write_folder(self.folder / name, files)

    def export(self, text, name="export.csv"):
        return write_folder(self.folder, {name: text}) / name

    def write(self, name, text):
        write_folder(self.out, {name: text})

    def adjust(self, *lines):
        self.write("adjustments.csv", "\n".join(["student,points,reason", *lines]))

    def edit(self, name, old, new):
        content = (self.out / name).read_bytes()
        assert old.encode() in content
        self.write(name, content.replace(old.encode(), new.encode(), 1))

    def run(self, name="class", **options):
        usual = {"only": [TASK], "out": self.out, "confine": sys.platform == "linux"}
        batch = Batch(path=name and self.folder / name, materials=Materials, **usual | options)
        self.outcome = run_batch(batch)
        self.said = summary(batch, self.outcome)
        return scores(batch.out)

    def refused(self, name="class", **options):
        """Return the message, after making sure that no file has changed."""
        before = self.files()
        with pytest.raises(SvmgradeError) as refusal:
            self.run(name, **options)
        assert self.files() == before
        return str(refusal.value)

    def files(self):
        paths = filter(lambda path: path.name not in ("lock", "unfinished"), self.out.rglob("*"))
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def listed(self, start):
        """Return the cases under the headings of "Needs a person" that start so."""
        cases = self.outcome.review.cases
        return [
            str(case) for heading in cases if heading.startswith(start) for case in cases[heading]
        ]

    def waits(self, student):
        return next(row.mark.waits for row in self.outcome.rows if row.student == student)

    def kinds(self, student):
        return [wait.kind.name for wait in self.waits(student)]

    def settle(self, student, file, **blanks):
        """Add the line that the student's first wait offers, with its blanks filled in."""
        line = self.waits(student)[0].settle
        for blank, value in blanks.items():
            line = line.replace(blank, value)
        self.write(file, (self.out / file).read_text("utf-8").rstrip("\n") + f"\n{line}\n")

    def uploaded(self, key="ID"):
        return marks_in((self.out / "gradebook.csv").read_bytes(), key)


def marks_in(upload, key):
    """Return the marks of an upload file by the column `key`."""
    rows = list(csv.DictReader(io.StringIO(upload.decode("utf-8-sig"), newline="")))
    column = rows and next(c for c in rows[0] if c == "Grade" or "SVM" in c or "Final" in c)
    return {row[key]: row[column] for row in rows if row[key]}


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def numbered(count):
    """No two are the same, so each needs a judge. Every third is wrong."""
    return {f"student-{n:02}.py": RIGHT if n % 3 else WRONG for n in range(count)}


def grades(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(out):
    return {name: row["score"] for name, row in grades(out).items()}


def bad_submissions(*, slow):
    """Those named `unreadable` must be ungraded, and the others must score nothing."""
    bodies = {
        "raises": "raise ValueError('=1+1 <script>\\x1b[2J')",
        "exits": "import sys; sys.exit(0)",
        "dies": "import os; os._exit(3)",
        "crashes": "import ctypes; ctypes.string_at(0)",
        "memory": "import numpy; return numpy.ones(10**10)",
        "recursion": "return linear_kernel(A, B)",
        "syntax": "return A @",
        "input": "return input()",
        "stub": "raise NotImplementedError",
    }
    if slow:
        bodies |= {
            "loops": "while True: pass",
            "sleeps": "import time; time.sleep(10**6)",
            "prints": "while True: print('x' * 10**6)",
        }
    return {
        **{f"wrong-{k}.py": f"def {TASK}(A, B):\n    {body}\n" for k, body in bodies.items()},
        "unreadable-notebook.ipynb": '{"cells": [{"cell_type": "co',
        "unreadable-empty-zip.zip": b"PK\x05\x06" + bytes(18),
        "unreadable-no-zip.zip": "text",
        "unreadable-pdf.pdf": "%PDF-1.7",
        "unreadable-empty.py": "",
        "unreadable-binary.py": bytes(range(256)),
        "unreadable-nested.py": "x = " + "(" * 5000,
        "unreadable-huge.py": b"#" * 10_000_001,
        "unreadable-folder/report.docx": "",
    }
