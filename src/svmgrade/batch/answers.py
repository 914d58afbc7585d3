"""Finds the written answers in a submission, so that nothing a student wrote stays hidden.

What the release gave is taken away, and the rest is the student's. A question's heading or its
text marks the place of its answer. If that place is empty or in doubt, the marker gets all the
student's writing. An answer's version follows what the marker gets.
"""

import base64
import hashlib
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Struct, msgpack

from svmgrade.course.model import Course
from svmgrade.course.questions import CLOSING_HEADING, PLACEHOLDER, Question
from svmgrade.errors import UnreadableSubmission
from svmgrade.results import encodable
from svmgrade.submission import limits
from svmgrade.submission.files.archives import open_archive
from svmgrade.submission.files.filenames import kind_of
from svmgrade.submission.files.select import Selected, select
from svmgrade.submission.files.tree import Item
from svmgrade.support.file_names import safe_name

# The kept form of a submission has its texts in one entry, and its other files in two folders.
_TEXTS, PICTURES, DOCUMENTS = "texts", "pictures/", "reports/"
_ANSWERS_OF_0_2 = "answers/"

_TEXT_FILE = re.compile(r"\.(md|markdown|[rq]md|tex|txt|rst)( ?\(\d+\))?$", re.IGNORECASE)
_PICTURE_FILE = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_DOCUMENT_FILE = re.compile(r"\.(pdf|docx?|odt|xlsx?|hei[cf]|tiff?|bmp|svg|one)$", re.IGNORECASE)
_NO_WRITING = re.compile(r"requirements|licen[cs]e", re.IGNORECASE)
_LARGEST_TEXT, _LARGEST_DOCUMENT, _LONGEST_OUTPUT = 5 * limits.MB, 50 * limits.MB, 2000

_IMAGE = re.compile(
    r"!\[(?P<label>[^\]\n]{0,300})\]\(<?(?P<source>[^()<>\n]+?)>?(?: \"[^\"\n]*\")?\)"
    r"|<img\s[^<>]{0,300}?src=[\"']?(?P<tag_source>[^\"'<>\s]+)[^<>]*>"
)
_DATA_ADDRESS = re.compile(r"data:image/(png|jpeg|gif|webp);base64,(.*)", re.DOTALL)
_HEADING = re.compile(r" {0,3}(#{1,6})(?!#)")
_QUESTION_HEADING = re.compile(
    r"##{0,5} *Question:? +`?([\w-]+)`? *(?:\(\d+ points?\))?(.*)", re.IGNORECASE
)
_PLACEHOLDER = re.compile(rf"[*_]?{re.escape(PLACEHOLDER.strip('*'))}[*_]?")
_REMARK = re.compile(r"^\s*#|\s#\s|(?:\b[^\W\d_]+[,.]? ){6}")  # a comment, or a sentence in code
_DIGIT = re.compile(r"\d")
_SHORT = 12  # words. A shorter answer may only point to another place
_REWORDING = 3  # words by which an instructor's edit may shorten a question

NamedFiles = Sequence[tuple[str, bytes]]


class _Cell(Struct, array_like=True):
    """A cell of a notebook, or a whole file of another kind."""

    text: str
    is_code: bool = False
    output: str = ""  # as Markdown


class _Texts(Struct):
    """The cells of each file that differ from the release."""

    cells: dict[str, list[_Cell]] = {}
    given: list[str] = []  # the lines in them that the release has too
    unread: list[str] = []  # why a file could not be read

    def own_lines(self, lines: Iterable[str]) -> str:
        given = set(self.given)
        own = "\n".join(line for line in lines if line.strip() not in given)
        return re.sub(r"\n{3,}", "\n\n", own).strip()


class Passage(NamedTuple):
    """Some of a student's Markdown, and the words that say where it stands."""

    where: str
    text: str


@dataclass(frozen=True)
class Answer:
    """What a marker needs to see of one submission for one question."""

    version: str
    is_untouched: bool  # it is as it was released, and nothing else can be the answer
    passages: list[Passage]  # what stands in the answer's place. Each file can have one
    elsewhere: list[Passage]  # the student's other writing
    may_be_elsewhere: bool
    notes: list[str]


class AnswerReader:
    """Reads the written work of a course's submissions. `released` lists what students were given.

    Only `keep` looks at the release, so a later edit of the course changes no kept answer.
    """

    def __init__(self, course: Course, released: Callable[[Course], NamedFiles]) -> None:
        self.course, self._released = course, released

    def keep(self, items: Mapping[str, Item]) -> dict[str, bytes]:
        """Return all in a submission that can hold an answer, in a form that can be stored."""
        return _Keeper(self._release).keep(items)

    def answers(self, files: Mapping[str, bytes]) -> dict[str, Answer]:
        """Return the answer to each question. `files` is what `keep` gave."""
        writing = _Writing(self.course, self._texts(files), files)
        return {name: writing.answer(name) for name in self.course.questions}

    def as_typed(self, files: Mapping[str, bytes]) -> str:
        """Return each file and cell that the student wrote or changed, as one plain text."""
        return "\n\n".join(
            "\n\n".join([f"===== {name} =====", *(cell.text for cell in cells if cell.text)])
            for name, cells in self._texts(files).cells.items()
        )

    def _texts(self, files: Mapping[str, bytes]) -> _Texts:
        if _TEXTS in files:
            return msgpack.decode(files[_TEXTS], type=_Texts)
        cells = [
            _Cell(f"## Question {name.removeprefix(_ANSWERS_OF_0_2)}\n\n{content.decode()}")
            for name, content in files.items()
            if name.startswith(_ANSWERS_OF_0_2)
        ]
        return _Texts({"the submission": cells} if cells else {})

    @cached_property
    def _release(self) -> "_Release":
        return _Release(self._released(self.course))


class _Release:
    """Recognises the files, cells and lines that students were given."""

    def __init__(self, files: NamedFiles) -> None:
        self.files = {content for _, content in files}
        self.cells: set[str] = set()
        for name, content in files:
            if name.endswith(".ipynb"):
                self.cells.update("".join(c["source"]) for c in json.loads(content)["cells"])
            elif name.endswith(".py") or _TEXT_FILE.search(name):
                self.cells.add(_decoded(content).strip())
        lines = [line for cell in self.cells for line in cell.splitlines()]
        self._lines = set(map(_without_numbers, [*lines, "", "# Your answers"]))

    def has_line(self, line: str) -> bool:
        return _without_numbers(line) in self._lines


def _without_numbers(line: str) -> str:
    """Points, dates and the revision may have changed since the release. A short line is exact."""
    words = line.split()
    plain = [word for word in words if not _DIGIT.search(word)]
    return " ".join(plain if len(plain) >= 4 else words)


class _Keeper:
    """Collects the texts, pictures and documents of one submission."""

    def __init__(self, release: _Release) -> None:
        self._release = release
        self._texts = _Texts()
        self._kept: dict[str, bytes] = {}
        self._pictures: dict[str, bytes] = {}
        self._shown: set[str] = set()  # the picture files that a text shows

    def keep(self, items: Mapping[str, Item]) -> dict[str, bytes]:
        files = dict(self._read(items, limits.Quotas(), limits.ARCHIVE_DEPTH))
        self._pictures = {name: files[name] for name in files if _PICTURE_FILE.search(name)}
        for name in sorted(files, key=lambda name: (name in self._pictures, name)):
            is_given = files[name] in self._release.files
            if is_given and not _has_place(_decoded(files[name])):
                continue
            if name not in self._shown and not self._keep_text(name, files[name]):
                self._kept[DOCUMENTS + safe_name(name.replace("/", "-"))] = files[name]
        texts = (cell.text for cells in self._texts.cells.values() for cell in cells)
        lines = {line.strip() for text in texts for line in text.splitlines()} - {""}
        self._texts.given = sorted(filter(self._release.has_line, lines))
        return self._kept | {_TEXTS: msgpack.encode(self._texts)}

    def _read(
        self, items: Mapping[str, Item], left: limits.Quotas, depth: int, prefix: str = ""
    ) -> Iterator[tuple[str, bytes]]:
        files: list[Selected] = []
        try:
            files = select(items, left)
        except UnreadableSubmission as error:
            self._texts.unread.append(str(error))
        for file in filter(_may_hold_writing, files):
            name = prefix + file.name
            try:  # one damaged file must not hide the others
                if file.kind == "archive" and depth:
                    with open_archive(name, io.BytesIO(file.read(left)), left) as root:
                        yield from self._read({"": root}, left, depth - 1, f"{name}/")
                else:
                    yield self._content(name, file, left)
            except UnreadableSubmission as error:
                self._texts.unread.append(str(error))

    def _content(self, name: str, file: Selected, left: limits.Quotas) -> tuple[str, bytes]:
        """Return a file's content, under a name that ends as its kind says."""
        if file.is_readable:
            is_text = file.kind == "py" and _TEXT_FILE.search(name) and not kind_of(name)
            ending = "" if is_text or name.endswith(f".{file.kind}") else f".{file.kind}"
            return name + ending, file.read(left)
        most = _LARGEST_TEXT if _TEXT_FILE.search(name) else _LARGEST_DOCUMENT
        if file.item.size is None or file.item.size > most:
            raise UnreadableSubmission(f"{name} is a link, or has more than {most:,} bytes.")
        left.unpacked.spend(file.item.size)
        return name, file.item.read(most)

    def _keep_text(self, name: str, content: bytes) -> bool:
        """Return False if the file also has to be kept as a document of its own."""
        if name.endswith(".py"):
            self._texts.cells[name] = [_Cell(_decoded(content), is_code=True)]
        elif name.endswith(".ipynb"):
            try:
                cells = [self._cell(cell) for cell in json.loads(_decoded(content))["cells"]]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                return False
            self._texts.cells[name] = list(filter(None, cells))
        elif _TEXT_FILE.search(name) or "." not in PurePosixPath(name).name:
            text = self._with_pictures(_decoded(content), {})
            self._texts.cells[name] = [_Cell(text)]
            lines = text.splitlines()
            is_readme = PurePosixPath(name).name.lower().startswith("readme")
            return is_readme or _has_place(text) or all(map(self._release.has_line, lines))
        return name in self._texts.cells

    def _cell(self, cell: dict[str, Any]) -> _Cell | None:
        """A heading of the release is kept as an empty cell, which ends an answer's place."""
        text, is_code = encodable("".join(cell["source"])).strip(), cell["cell_type"] == "code"
        if not text or (text in self._release.cells and not _has_place(text)):
            return _Cell("") if not is_code and _HEADING.match(text) else None
        if not is_code:
            return _Cell(self._with_pictures(text, cell.get("attachments") or {}))
        outputs = filter(None, map(self._output, cell.get("outputs") or ()))
        return _Cell(text, is_code=True, output="\n\n".join(outputs))

    def _output(self, output: dict[str, Any]) -> str:
        data = output.get("data") or {}
        if address := self._picture(_as_address(data)):
            return f"![The cell's output]({address})"
        if markdown := data.get("text/markdown") or data.get("text/latex"):
            return encodable("".join(markdown))
        text = encodable("".join(output.get("text") or data.get("text/plain") or ""))
        return _fenced(text[:_LONGEST_OUTPUT] + (" ..." if text[_LONGEST_OUTPUT:] else ""))

    def _with_pictures(self, text: str, attachments: dict[str, dict[str, Any]]) -> str:
        """Keep each picture under its digest, so that an answer changes when its picture does."""

        def kept(image: re.Match[str]) -> str:
            source = image["source"] or image["tag_source"]
            if attached := attachments.get(unquote(source).removeprefix("attachment:")):
                source = _as_address(attached)
            address = self._picture(source)
            return f"![{image['label'] or ''}]({address})" if address else image[0]

        return _IMAGE.sub(kept, text)

    def _picture(self, source: str) -> str:
        if data := _DATA_ADDRESS.match(source):
            try:
                kind, content = data[1], base64.b64decode(data[2])
            except ValueError:
                return ""
        else:
            path = PurePosixPath(unquote(source).replace("\\", "/").lstrip("./"))
            names = [name for name in self._pictures if path.name and _ends_with(name, path)]
            if not names:
                return ""
            name = min(names, key=len)
            self._shown.add(name)
            kind, content = name.rpartition(".")[2].lower(), self._pictures[name]
        address = f"{PICTURES}{hashlib.sha256(content).hexdigest()[:20]}.{kind}"
        self._kept[address] = content
        return address


def _may_hold_writing(file: Selected) -> bool:
    name = file.parts[-1]
    if file.item.size == 0 or _NO_WRITING.match(name):
        return False
    kinds = (_TEXT_FILE, _PICTURE_FILE, _DOCUMENT_FILE)
    return file.kind != "other" or "." not in name or any(kind.search(name) for kind in kinds)


def _ends_with(name: str, path: PurePosixPath) -> bool:
    """An LMS may have put its own prefix before the file's name, and dropped its folder."""
    return name.endswith(str(path)) or ("/" not in name and name.endswith(path.name))


def _as_address(data: dict[str, Any]) -> str:
    kind = next((kind for kind in data if _DATA_ADDRESS.match(f"data:{kind};base64,")), None)
    return f"data:{kind};base64,{''.join(data[kind])}" if kind else ""


def _decoded(content: bytes) -> str:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    return text.read()


def _has_place(text: str) -> bool:
    return bool(_QUESTION_HEADING.search(text))


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}\n{code.strip()}\n{fence}" if code.strip() else ""


@dataclass
class _Place:
    """The lines under one question's heading in one file."""

    file: str
    name: str
    question: Question
    level: int  # of the heading
    heading: str = ""  # what the student added to the heading, or put in its place
    lines: list[str] = field(default_factory=list)
    code: set[int] = field(default_factory=set)  # the entries of `lines` that are code or output
    was_cut: bool = False

    @property
    def has_placeholder(self) -> bool:
        return any(map(_PLACEHOLDER.search, self.lines))

    @property
    def _parts(self) -> tuple[list[str], str]:
        """Return the quoted lines at the start, and the rest."""
        asked = set(map(_words, self.question.text.splitlines()))
        is_quoted = (
            not x.strip() or x.lstrip()[0] == ">" or _words(x) in asked for x in self.lines
        )
        end = next((at for at, quoted in enumerate(is_quoted) if not quoted), len(self.lines))
        return self.lines[:end], _PLACEHOLDER.sub("", "\n".join(self.lines[end:])).strip()

    @property
    def _added_above(self) -> str:
        """What the student wrote into the heading or the quoted question."""
        asked = set(map(_words, [*self.question.text.splitlines(), "", PLACEHOLDER]))
        added = [line for line in self._parts[0] if _words(line) not in asked]
        return "\n".join([self.heading, *added]).strip()

    @property
    def text(self) -> str:
        return f"{self._added_above}\n\n{self._parts[1]}".strip()

    @property
    def prose(self) -> list[str]:
        """The words below the question, without code."""
        start = len(self._parts[0])
        lines = [line for at, line in enumerate(self.lines) if at >= start and at not in self.code]
        return _PLACEHOLDER.sub("", "\n".join(lines)).split()

    @property
    def identity(self) -> tuple[str, ...]:
        """The answer's words. They stay the same when the instructor rewords the question."""
        above = len(_words(" ".join([self.heading, *self._parts[0]])))
        is_longer = above > len(_words(self.question.text)) + _REWORDING
        return tuple((self.text if is_longer else self._parts[1]).split())


def _words(line: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", line.lower()))


class _Writing:
    """Sorts a submission's texts into the places of answers, other prose, and remarks in code."""

    def __init__(self, course: Course, texts: _Texts, files: Mapping[str, bytes]) -> None:
        self._course, self._unread = course, texts.unread
        self._documents = [files[name] for name in sorted(files) if name.startswith(DOCUMENTS)]
        self._by_heading = {name.lower(): name for name in course.all_questions}
        self._places: list[_Place] = []
        loose = {name: self._sort(name, cells) for name, cells in texts.cells.items()}
        # A release has each place twice, and the student may have removed the one that they used.
        holders = {x.file for x in self._places} | {x for x in loose if x.endswith(".ipynb")}
        self._lost = [
            name
            for name in course.questions
            for places in [self._places_of(name)]
            if not any(place.text for place in places)
            and (not places or holders - {place.file for place in places})
        ]
        for place in self._places if self._lost else ():
            loose[place.file] += _cut_at_next_heading(place)
        self._prose = _passages((name, texts.own_lines(lines)) for name, lines in loose.items())
        self._remarks = _passages(
            (f"Comments in {name}", _fenced(texts.own_lines(_remarks(cells))))
            for name, cells in texts.cells.items()
        )

    def answer(self, name: str) -> Answer:
        places = self._places_of(name)
        places = [place for place in places if place.identity] or places
        passages = _passages((place.file, place.text) for place in places)
        others = _passages(
            (f"Under question {place.name} in {place.file}", place.text)
            for place in self._places
            if place.name != name
        )
        words = max((len(place.prose) for place in places), default=0)
        has_placeholder = any(place.has_placeholder for place in places)
        is_in_doubt = (
            not words
            or any(place.was_cut for place in places)
            or (has_placeholder and bool(self._prose))
        )
        is_untouched = (
            has_placeholder
            and name not in self._lost
            and not (passages or self._prose or self._documents or self._unread)
            and not any(self._label(name).search(text) for _, text in others + self._remarks)
        )
        elsewhere = list(self._prose)
        if is_in_doubt:
            elsewhere += others if is_untouched else others + self._remarks
        identity = [
            sorted({place.identity for place in places} - {()}),
            sorted(text.split() for _, text in passages + elsewhere) if is_in_doubt else [],
            sorted(hashlib.sha256(document).hexdigest() for document in self._documents),
        ]
        return Answer(
            version="v" + hashlib.sha256(ascii(identity).encode()).hexdigest()[:11],
            is_untouched=is_untouched,
            passages=passages,
            elsewhere=elsewhere if is_in_doubt or words >= _SHORT else elsewhere + others,
            may_be_elsewhere=is_in_doubt or words < _SHORT or self._has_empty_place,
            notes=list(self._notes(name, passages)),
        )

    @property
    def _has_empty_place(self) -> bool:
        """Then the answers may all stand one place too early or too late."""
        answered = {place.name for place in self._places if place.text}
        return not answered.issuperset(self._course.questions)

    def _notes(self, name: str, passages: list[Passage]) -> Iterator[str]:
        if name in self._lost:
            yield "The question's heading and text are missing, or were written over."
        elif not passages:
            yield "Nothing was written under the question."
        elif self._lost:
            yield f"No place was found for {', '.join(self._lost)}, so that answer may be here too."
        if len(passages) > 1:
            yield "There are different answers in several places."
        yield from (f"Not read: {reason}" for reason in self._unread)

    def _places_of(self, name: str) -> list[_Place]:
        return [place for place in self._places if place.name == name]

    def _label(self, name: str) -> re.Pattern[str]:
        """Matches words that may start an answer to this question, such as "Q2" or "mercer:"."""
        spelled = re.escape(name).replace("_", "[_ ]")
        number = [*self._course.questions].index(name) + 1
        return re.compile(
            rf"\b(?:q|question|answer)(?: to)?[ :`]*(?:{spelled}|{number})\b"
            rf"|^\W*(?:{spelled}\W*(?::|$)|answers?:)",
            re.IGNORECASE | re.MULTILINE,
        )

    def _sort(self, file: str, cells: list[_Cell]) -> list[str]:
        """Add the file's places, and return its prose that lies outside them."""
        loose: list[str] = []
        place: _Place | None = None
        openings = self._openings(cells)
        for cell in cells:
            if not cell.text:
                place = None
            elif cell.is_code and not (file.endswith(".ipynb") and _has_place(cell.text)):
                if place:
                    place.code.add(len(place.lines))
                    place.lines.append(f"{_fenced(cell.text)}\n\n{cell.output}\n")
                continue
            for line in [*cell.text.splitlines(), ""]:
                above = place.lines if place else loose
                if line.startswith(CLOSING_HEADING):
                    place = None
                elif started := self._at_heading(file, line) or self._at_text(
                    file, line, above, openings
                ):
                    place = started
                    self._places.append(place)
                else:
                    above.append(line)
        return loose

    def _openings(self, cells: list[_Cell]) -> dict[str, tuple[str, ...]]:
        """Return the first line of each question whose heading the file lacks, if it is unique."""
        headed = {x[1].lower() for cell in cells for x in _QUESTION_HEADING.finditer(cell.text)}
        questions = self._course.questions
        first = {name: _words(q.text.strip().split("\n")[0]) for name, q in questions.items()}
        return {
            name: words
            for name, words in first.items()
            if words and name.lower() not in headed and [*first.values()].count(words) == 1
        }

    def _at_heading(self, file: str, line: str) -> _Place | None:
        heading = _QUESTION_HEADING.match(line.lstrip())
        if not heading or not (name := self._by_heading.get(heading[1].lower())):
            return None
        added = heading[2].strip() if _words(heading[2]) else ""
        return _Place(file, name, self._course.all_questions[name], _level(line), added)

    def _at_text(
        self, file: str, line: str, above: list[str], openings: dict[str, tuple[str, ...]]
    ) -> _Place | None:
        """Start a place at a question's own text. It takes the heading from the lines above."""
        words = _words(line) if openings else ()
        name = next((n for n, first in openings.items() if words[: len(first)] == first), None)
        if name is None:
            return None
        del openings[name]
        while above and not above[-1].strip():
            above.pop()
        title = above.pop() if above and _level(above[-1]) else ""
        return _Place(file, name, self._course.questions[name], _level(title) or 2, title, [line])


def _level(line: str) -> int:
    heading = _HEADING.match(line)
    return len(heading[1]) if heading else 0


def _cut_at_next_heading(place: _Place) -> list[str]:
    """Take away and return the lines from a heading on, which may be a lost question's."""
    is_in_fence = False
    for at, line in enumerate(place.lines):
        is_in_fence ^= line.startswith("```") and at not in place.code
        if not is_in_fence and 0 < _level(line) <= place.level:
            rest, place.lines, place.was_cut = place.lines[at:], place.lines[:at], True
            return rest
    return []


def _remarks(cells: list[_Cell]) -> Iterator[str]:
    for cell in cells:
        if cell.is_code:
            yield from (line.strip() for line in cell.text.splitlines() if _REMARK.search(line))


def _passages(found: Iterable[tuple[str, str]]) -> list[Passage]:
    """Leave out empty texts, and each text that has come before."""
    by_words: dict[tuple[str, ...], Passage] = {}
    for where, text in found:
        if text:
            by_words.setdefault(tuple(text.split()), Passage(where, text))
    return list(by_words.values())
