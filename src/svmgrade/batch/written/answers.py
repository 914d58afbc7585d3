"""Finds the written answers and the reports in a submission."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from svmgrade.batch.records import digest
from svmgrade.course.questions import CLOSING_HEADING, HEADING, PLACEHOLDER
from svmgrade.errors import UnreadableSubmission
from svmgrade.submission import limits
from svmgrade.submission.files.archives import open_archive
from svmgrade.submission.files.select import Selected, select
from svmgrade.submission.files.tree import Item
from svmgrade.support.file_names import safe_name

_TEXT = re.compile(r"\.(md|markdown|txt)( ?\(\d+\))?$", re.IGNORECASE)
_REPORT = re.compile(r"\.(pdf|docx?|odt)$", re.IGNORECASE)
_NO_ANSWER = re.compile(r"readme|requirements|licen[cs]e", re.IGNORECASE)
_QUESTION_TEXT = re.compile(r"\A\s*(?:>.*\n?)+")
_LARGEST_TEXT, _LARGEST_REPORT = 1_000_000, 50_000_000
_ANSWERS, _REPORTS = "answers/", "reports/"


@dataclass(frozen=True)
class WrittenWork:
    """A submission's answers and reports, in the form in which the output folder keeps them."""

    files: Mapping[str, bytes | None]

    @property
    def reports(self) -> dict[str, bytes]:
        """PDFs and other documents, by a safe file name."""
        return {
            name.removeprefix(_REPORTS): content or b""
            for name, content in self.files.items()
            if name.startswith(_REPORTS)
        }

    def answer(self, question: str) -> str:
        return (self.files.get(_ANSWERS + question.lower()) or b"").decode()

    def version(self, question: str) -> str:
        """Changes with the answer or, if there is none, with the reports that may hold it."""
        return digest(*self.answer(question).split() or self.reports.values())


def read_written_work(items: Mapping[str, Item]) -> WrittenWork:
    answers: dict[str, list[str]] = {}
    files: dict[str, bytes | None] = {}
    with suppress(UnreadableSubmission):  # grading reports a submission that is past a limit
        for file, content in _documents(items, limits.Quotas(), limits.ARCHIVE_DEPTH):
            if _REPORT.search(file.name):
                files[_REPORTS + safe_name("-".join(file.parts))] = content
                continue
            text = content.decode("utf-8-sig", errors="replace")
            is_prose = file.kind in ("other", "document") and not _NO_ANSWER.match(file.name)
            if is_prose and not HEADING.search(text):  # a marker must still get to see it
                files[_REPORTS + safe_name("-".join(file.parts))] = content
            for question, answer in _answers(_cells(text) if file.kind == "ipynb" else text):
                if answer and answer not in answers.setdefault(question, []):
                    answers[question].append(answer)
    for question, texts in answers.items():
        files[_ANSWERS + question] = "\n\n---\n\n".join(texts).encode(errors="replace")
    return WrittenWork(files)


def _documents(
    items: Mapping[str, Item], left: limits.Quotas, depth: int
) -> Iterator[tuple[Selected, bytes]]:
    for file in select(items, left):
        with suppress(UnreadableSubmission):  # one damaged file must not hide the others
            if file.kind == "archive" and depth:
                with open_archive(file.name, io.BytesIO(file.read(left)), left) as root:
                    yield from _documents({"": root}, left, depth - 1)
            elif file.kind == "ipynb":
                yield file, file.read(left)
            elif file.item.size and (_REPORT.search(file.name) or _TEXT.search(file.name)):
                left.unpacked.spend(file.item.size)
                most = _LARGEST_REPORT if _REPORT.search(file.name) else _LARGEST_TEXT
                yield file, file.item.read(most)


def _cells(notebook: str) -> str:
    """Return a notebook's cells as one text. Its closing section is no part of an answer."""
    texts = []
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        for cell in json.loads(notebook)["cells"]:
            source = "".join(cell["source"])
            if cell["cell_type"] == "markdown" and source.startswith(CLOSING_HEADING):
                texts.append("# Question -")
            texts.append(source)
    return "\n\n".join(texts)


def _answers(text: str) -> Iterator[tuple[str, str]]:
    pieces = HEADING.split("\n".join(text.splitlines()))
    for question, body in zip(pieces[1::2], pieces[2::2], strict=True):
        if question != "-":
            yield question.lower(), _QUESTION_TEXT.sub("", body).replace(PLACEHOLDER, "").strip()
