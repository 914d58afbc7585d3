"""What the tests of the elective stages share."""

import doctest
import re

from svmgrade.authoring.stubs import stubs_of
from tests.assignment.handout.pages import read
from tests.support import REFERENCE, ROOT, TEMPLATE, lost, messages

LAZY_ANSWERS = ["first", "np.zeros(len(np.atleast_1d(first)))", "np.nan", "(0.0, 0.0)"]


def assert_right_code_gets_all_and_stubs_nothing(judge, stage):
    for path in [REFERENCE, *ROOT.glob(f"reference/_audit/styles/{stage}_*.py")]:
        result = judge.grade(path)
        assert lost(result) == set(), messages(result)
    assert judge.grade(TEMPLATE).score == 0


def lazy_stubs(course, stage, folder, answer):
    """Every task returns `answer`, in which `first` is its first argument. fit returns self."""
    names = [task.name for task in course.all_tasks if task.stage == stage]
    source = stubs_of(REFERENCE / f"{stage}.py", names).module()

    def body(found):
        name, arguments = found[1], re.findall(r"(\w+):", found[2])
        value = {"__init__": "None", "fit": "self", "from_json": "self"}.get(name, answer)
        value = value.replace("first", [*arguments, "'{}'"][0])
        return found[0].replace("raise NotImplementedError", f"return {value}")

    path = folder / "lazy.py"
    stub = r"def (\w+)\((.*?)\) ->.*?raise NotImplementedError"
    path.write_text(re.sub(stub, body, source, flags=re.S), encoding="utf-8")
    return path


def assert_page_is_true(course, module):
    stage = module.__name__.rpartition(".")[2]
    text = re.sub(r"^```.*", "", read(stage), flags=re.M)
    parsed = doctest.DocTestParser().get_doctest(text, dict(vars(module)), stage, stage, 0)
    failed, tried = doctest.DocTestRunner().run(parsed)
    assert not failed
    assert tried == text.count(">>> ") > 0
    assert [t.name for t in course.all_tasks if t.stage == stage and t.name not in text] == []
