"""Magics, encodings and syntax errors."""

import json

import pytest

from svmgrade.results import Location
from svmgrade.worker.child.loader import Unavailable
from tests.submission.support import answer, notebook, stub

BEFORE, AFTER = answer(1, "linear_kernel"), 'X = 2\ndef SVM():\n    """Doc."""\n    return X\n'
BROKEN = {
    "no colon": ("def rbf_kernel()\n    return 1\n", 1, "expected ':'"),
    "open bracket": ("def rbf_kernel():\n    return (1 +\n", 2, "never closed"),
    "extra bracket": ("def rbf_kernel():\n    return 1)\n", 2, "unmatched"),
    "open string": ("def rbf_kernel():\n    return 'a\n", 2, "unterminated"),
    "open docstring": ('def rbf_kernel():\n    """Doc.\n    return 1\n', 2, "unterminated"),
    "no body": ("def rbf_kernel():\n", 1, "indented block"),
    "dedent": ("def rbf_kernel():\n    x = 1\n  return x\n", 3, "unindent"),
    "return at the margin": ("def rbf_kernel():\n    x = 1\nreturn x\n", 3, "outside function"),
    "stray space": (" def rbf_kernel():\n    return 1\n", 1, "indent"),
    "tabs": ("def rbf_kernel():\n        x = 1\n\treturn x\n", 3, "tabs"),
    "decorated": ("@staticmethod\ndef rbf_kernel():\n    return 1 +\n", 3, "invalid syntax"),
    "break": ("def rbf_kernel():\n    break\n", 2, "outside loop"),
    "method": ("class rbf_kernel:\n    def SVM(self):\n        1 +\n", 3, "invalid syntax"),
    "lambda": ("rbf_kernel = lambda: 1 +\n", 1, "invalid syntax"),
    "print": ("def rbf_kernel():\n    print 'x'\n", 2, "Python 2"),
    "except": ("def rbf_kernel():\n    try: 1\n    except E, e: 2\n", 3, "Python 2"),
}


@pytest.mark.parametrize(("text", "line", "cause"), BROKEN.values(), ids=BROKEN)
@pytest.mark.parametrize("form", ["py", "ipynb"])
def test_a_syntax_error_costs_only_its_definition(loaded, form, text, line, cause):
    source = BEFORE + text + AFTER
    work = loaded({f"a.{form}": source if form == "py" else notebook("# Title", "Y = 1", source)})
    assert (work("linear_kernel"), work("SVM")) == (1, 2)
    finding = work.findings["rbf_kernel"]
    place = Location(f"a.{form}", line + 2, None if form == "py" else 3)
    if finding.state == "found" and "except" in text:  # Python 3.14 reads it as two classes
        return
    assert (finding.state, finding.location) == ("broken", place)
    assert finding.message.startswith(str(place))
    assert cause in finding.message
    assert finding.message in work.notes
    with pytest.raises(Unavailable, match=cause):
        work.loaded.lookup("rbf_kernel")


@pytest.mark.parametrize(
    "text",
    [
        "print 'done'",
        "    print(X)",
        "print(X,",
        "Some words, that aren't code",
        "=======",
        "await x",
        "Y = '\0'",
        "Y = " + "(" * 500,
        "Y = " + "-" * 20_000 + "1",
        "if __name__ == '__main__':\n    print 'x'",
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_broken_statement_between_definitions_costs_nothing(loaded, text):
    work = loaded(f"{answer('X + Z')}{'#' * 100}\nX = 3\n{text}\nZ = 4\n")
    assert work() == 7
    assert "syntax error" in work.notes[0]


def test_code_inside_a_string_stays_a_string_in_a_broken_file(loaded):
    assert loaded(f"{answer(7)}'''\n{answer(0)}'''\n1 +\n")() == 7


def test_a_broken_redefinition_leaves_the_earlier_one_but_not_a_stub(loaded):
    work = loaded(answer(7) + answer("1 +") + stub("SVM") + answer("1 +", "SVM"))
    assert (work(), work.findings["SVM"].state) == (7, "broken")


def test_a_broken_helper_explains_the_name_error(loaded):
    user = "from util import helper\n" + answer("helper()")
    work = loaded({"util.py": answer("1 +", "helper"), "a.py": user})
    assert work.loaded.why_undefined("helper").text.startswith("util.py, line 2: syntax error")


def test_magics_are_dropped_and_shell_lines_never_run(loaded, tmp_path):
    mark = tmp_path / "mark"
    cells = notebook(
        f"%matplotlib inline\n!touch {mark} # don't\nimport numpy as np\npip install keras",
        "files = !ls\nnp.abs?\n!wget a \\\n  b\n%time X = max(\n  1, 3)",
        f"%%bash\ntouch {mark}\nX = 0",
        "  Y = (9\n  % 5)",
        "# timed\n%%time\ndef rbf_kernel():\n    !echo\n    return np.abs(X + Y)",
    )
    work = loaded({"a.ipynb": cells})
    assert work() == 7
    assert not mark.exists()
    assert work.findings["rbf_kernel"].location == Location("a.ipynb", 3, 5)
    assert work.notes == [
        "a.ipynb, cell 1, lines 1-2, 4; cell 2, lines 1-3; cell 3, lines 1-3; cell 5, line 4: "
        "shell lines and magics are not run."
    ]
    compile(work.program.sources["a.py"], "a.py", "exec")


@pytest.mark.parametrize(
    "text",
    [
        f"get_ipython().run_cell_magic('time', '', {answer(7)!r})\n\n\n\n",
        "# Commented out IPython magic to ensure Python compatibility.\n"
        "# %%time\n# def rbf_kernel():\n#     return 7\n",
    ],
    ids=["jupyter", "colab"],
)
def test_a_timed_cell_survives_export_to_python(loaded, text):
    work = loaded(f"{text}\n# a remark\n{answer(1, 'SVM')}")
    assert (work(), work.findings["SVM"].location.line) == (7, 7)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + answer(7).encode(),
        answer(7).replace("\n", "\r").encode(),
        answer(7).replace("\n", "\r\n").encode(),
        b"# coding: latin-1\n# gr\xf6\xdfe\n" + answer(7).encode(),
        b"# \x93quoted\x94\n" + answer(7).encode(),
        b"# a\x0cb \xe2\x80\xa8 c\n\x0c\n" + answer(7).encode(),
    ],
)
def test_encodings_and_line_ends(loaded, content):
    work = loaded({"a.py": content})
    assert (work(), work.notes) == (7, [])


def test_a_name_in_another_encoding_is_explained(loaded):
    work = loaded({"a.py": answer("größe").encode("latin-1")})
    assert "not saved as UTF-8" in work.findings["rbf_kernel"].message


def test_a_notebook_of_format_3(loaded):
    cells = [{"cell_type": "heading", "level": 1}, {"cell_type": "code", "input": [answer(7)]}]
    old = {"nbformat": 3, "metadata": {}, "worksheets": [{"cells": cells}]}
    work = loaded({"a.ipynb": json.dumps(old)})
    assert (work(), work.findings["rbf_kernel"].location.cell) == (7, 2)
