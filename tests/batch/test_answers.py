"""Finding written answers: whatever a student did to the place, a marker gets to see it."""

import base64
import json

import pytest
from msgspec.structs import replace

from svmgrade.authoring.release import released_files, repository_files
from svmgrade.authoring.template import Template
from svmgrade.batch.answers import AnswerReader
from svmgrade.course.config import load_course
from svmgrade.course.questions import PLACEHOLDER
from svmgrade.submission.tree import DiskItem
from tests.batch.classes import write_folder, write_zip

FIRST = "The sigmoid kernel has clearly negative eigenvalues, so the dual need not be concave."
SECOND = "Points at zero add nothing to f, so all of them can be deleted without any change."
PNG = b"\x89PNG\r\n\x1a\nfirst"
QUESTIONS = ("mercer", "support_vectors")


@pytest.fixture(scope="module")
def reader():
    return AnswerReader(replace(load_course(), chosen_questions=QUESTIONS), released_files)


@pytest.fixture(scope="module")
def release(reader):
    template = Template(reader.course).for_students()
    return repository_files(reader.course) | {
        f"student_template/{name}": content for name, content in template.items()
    }


@pytest.fixture
def read(reader, release, tmp_path_factory):
    """Hand in the whole release, with these files changed."""

    def answers(changed, *, alone=False, reader=reader):
        files = changed if alone else release | changed
        folder = write_folder(tmp_path_factory.mktemp("work"), files)
        return list(reader.answers(reader.keep({"": DiskItem(folder)})).values())

    return answers


@pytest.fixture
def notebook(release):
    """Each edit takes the text of an answer's cell, and returns a text or a list of cells."""

    def edited(*edits):
        document = json.loads(release["student_template/assignment.ipynb"])
        cells, edits = [], list(edits)
        for cell in document["cells"]:
            text = "".join(cell["source"])
            new = edits.pop(0)(text) if edits and PLACEHOLDER in text else text
            cells += [cell | {"source": new}] if isinstance(new, str) else new
        return {"student_template/assignment.ipynb": json.dumps(document | {"cells": cells})}

    return edited


def prose(text, **more):
    return {"cell_type": "markdown", "source": text, **more}


def code(text, *outputs):
    return {"cell_type": "code", "source": text, "outputs": list(outputs)}


def answered(words):
    return lambda text: text.replace(PLACEHOLDER, words)


def retitled(words):
    return lambda text: "## My thoughts\n" + answered(words)(text).partition("\n")[2]


def in_place(answer):
    return "\n".join(passage.text for passage in answer.passages)


def in_sight(answer):
    elsewhere = answer.elsewhere if answer.may_be_elsewhere else []
    return "\n".join(passage.text for passage in answer.passages + elsewhere)


def test_a_usual_answer_is_shown_alone(read, notebook):
    first, second = read(notebook(answered(FIRST), answered(SECOND)))
    assert (in_sight(first), in_sight(second)) == (FIRST, SECOND)
    assert not first.elsewhere + first.notes


WAYS = {
    "retitled": retitled,
    "overwritten": lambda words: lambda text: words,
    "own heading": lambda words: lambda text: f"## Part two\n\n{words}",
    "quoted line": lambda words: answered(f"> {words}"),
    "end of the question": lambda words: lambda t: t.replace(f"\n\n{PLACEHOLDER}", f" {words}"),
    "in the heading": lambda words: lambda text: text.replace("points)", f"points) {words}"),
    "in italics": lambda words: answered(f"*{words}*"),
    "cell below": lambda words: lambda text: [prose(text), prose(words)],
    "cell above": lambda words: lambda text: [prose(words), prose(text)],
    "comment below": lambda words: lambda text: [prose(text), code(f"# {words}")],
    "comment instead": lambda words: lambda text: [code(f"# {words}")],
    "string instead": lambda words: lambda text: [code(f'"""{words}"""')],
    "made a code cell": lambda words: lambda text: [code(answered(words)(text))],
    "raw cell": lambda words: lambda text: [{"cell_type": "raw", "source": words}],
}


@pytest.mark.parametrize("way", WAYS)
def test_no_answer_is_hidden(read, notebook, way):
    first, second = read(notebook(WAYS[way](FIRST), WAYS[way](SECOND)))
    assert FIRST in in_sight(first)
    assert SECOND in in_sight(second)
    assert not first.is_untouched
    assert not second.is_untouched
    other, _ = read(notebook(WAYS[way](FIRST.replace("not", "now")), WAYS[way](SECOND)))
    assert other.version != first.version


@pytest.mark.parametrize("way", ["retitled", "own heading"])
def test_a_second_heading_does_not_put_its_answer_under_the_first(read, notebook, way):
    first, second = read(notebook(answered(FIRST), WAYS[way](SECOND)))
    assert in_place(first) == FIRST
    assert SECOND in in_sight(second)


def test_an_answer_keeps_its_own_headings_and_quotes(read, notebook):
    long = f"{FIRST}\n\n## Details\n\n> A theorem\n\n$$\nK\n$$"
    assert in_place(read(notebook(answered(long), answered(SECOND)))[0]) == long


def test_only_a_provably_untouched_answer_needs_no_marker(read, notebook, release):
    assert all(answer.is_untouched for answer in read({}))
    assert [a.is_untouched for a in read(notebook(answered(FIRST)))] == [False, True]
    assert read({"svm.py": "x = 1  # the first step"})[0].is_untouched
    for doubt in (
        {"report.pdf": "%PDF"},
        {"IMG_1.jpg": PNG},
        {"notes.txt": FIRST},
        {"README.md": release["README.md"] + FIRST.encode()},
        {"svm.py": f"# Question 2: {SECOND}"},
        {"more.zip": "damaged"},
        {"other.ipynb": '{"cells": [{'},
        notebook(answered(f"{FIRST}\n\nQ2: {SECOND}")),
    ):
        assert not read(doubt)[1].is_untouched, doubt
    assert not read({"svm.py": "x = 1"}, alone=True)[0].is_untouched


def test_the_version_follows_the_answer_and_nothing_else(read, notebook, reader, tmp_path):
    work = notebook(answered(FIRST), answered(SECOND))
    version = read(work)[0].version
    asked = reader.course.all_questions["mercer"]
    as_file = asked.answer_place("mercer").replace(PLACEHOLDER, FIRST.replace(", ", ",\n"))
    zipped = write_zip(tmp_path / "a.zip", {"answers.md": as_file.replace("\n", "\r\n")})
    for same in (
        work | {"README.md": "My notes", "svm.py": "# a comment"},
        notebook(answered(FIRST), answered("Another")),
        {"work.zip": zipped.read_bytes()},
        {"answers.txt": as_file.encode("utf-16")},
    ):
        assert read(same)[0].version == version
    reworded = reader.course.all_questions | {"mercer": replace(asked, text=f"Now: {asked.text}")}
    later = AnswerReader(replace(reader.course, all_questions=reworded), released_files)
    assert read(work, reader=later)[0].version == version
    assert reader.answers({"answers/mercer": FIRST.encode()})["mercer"].version == version
    with_reports = {read(work | {"report.pdf": text})[0].version for text in ("one", "two")}
    assert len(with_reports - {version}) == 2


def test_a_picture_belongs_to_the_answer_in_each_way_that_it_can_be_added(read, notebook):
    data = base64.b64encode(PNG).decode()
    attached = {"my plot.png": {"image/png": data}}
    ways = [
        notebook(answered(f"![a](data:image/png;base64,{data})")),
        notebook(answered('<img src="figures/a.png" width=300>')) | {"figures/a.png": PNG},
        notebook(
            lambda t: [prose(t), prose("![](attachment:my%20plot.png)", attachments=attached)]
        ),
        notebook(lambda t: [prose(t), code("plot()", {"data": {"image/png": data}})]),
    ]
    addresses = {in_place(read(way)[0]).partition("](")[2] for way in ways}
    assert len(addresses) == 1
    assert addresses.pop().startswith("pictures/")
    assert read(ways[1])[0].version != read(ways[1] | {"figures/a.png": PNG + b"2"})[0].version


def test_no_edit_of_the_release_changes_a_kept_answer(reader, release, tmp_path):
    kept = reader.keep({"": DiskItem(write_folder(tmp_path, release | {"notes.txt": FIRST}))})
    assert AnswerReader(reader.course, lambda _: []).answers(kept) == reader.answers(kept)
