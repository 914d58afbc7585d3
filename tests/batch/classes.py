"""Classes for the tests. Each hand-in holds one task, which is quick to grade."""

import csv
import zipfile

TASK = "linear_kernel"
RIGHT = "def linear_kernel(A, B):\n    return A @ B.T\n"
WRONG = "def linear_kernel(A, B):\n    return -(A @ B.T)\n"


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
    with (out / "grades.csv").open(encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(out):
    return {name: row["score"] for name, row in grades(out).items()}


def bad_hand_ins(*, slow):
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
