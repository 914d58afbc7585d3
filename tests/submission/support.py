"""Makes submissions, and loads them in this process."""

import io
import json
import zipfile
from textwrap import dedent

from svmgrade.submission import read_submission
from svmgrade.worker.child.loader import Loaded


def notebook(*cells):
    """A cell that starts with "# " and has one line is Markdown. All cells share one id."""
    made = []
    for text in map(dedent, cells):
        cell = {"id": "copied", "metadata": {}, "source": text.splitlines(keepends=True)}
        if text.startswith("# ") and "\n" not in text:
            made.append({**cell, "cell_type": "markdown"})
        else:
            made.append({**cell, "cell_type": "code", "outputs": [], "execution_count": None})
    whole = {"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole).encode()


def _bytes(content):
    return dedent(content).lstrip("\n").encode() if isinstance(content, str) else content


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, _bytes(content))
    return buffer.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_bytes(content))
    return folder


def answer(value, task="rbf_kernel"):
    return f"def {task}():\n    return {value}\n"


def stub(task="rbf_kernel"):
    return f'def {task}():\n    """To do."""\n    raise NotImplementedError\n'


class Work:
    """A submission, read and loaded. `ran` describes each statement that was announced."""

    def __init__(self, path, course, skip=()):
        self.program = read_submission(path, course)
        self.findings = self.program.findings
        self.announced = []
        self.loaded = Loaded(self.program.code, skip, self.announced.append)
        self.steps = {s.number: s.about for file in self.program.code.files for s in file.steps}
        self.ran = [self.steps[notice.step] for notice in self.announced]
        self.notes = self.program.notes + self.loaded.notes

    def __call__(self, task="rbf_kernel"):
        assert self.findings[task].state == "found", self.findings[task]
        return self.loaded.lookup(task)()
