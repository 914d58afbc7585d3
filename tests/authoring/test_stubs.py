import ast
from textwrap import dedent

import pytest

from svmgrade.authoring.stubs import stubs_of
from svmgrade.authoring.template import Template
from svmgrade.errors import CourseError
from tests.support import TEMPLATE


def stubbed(tmp_path, source, *tasks):
    (tmp_path / "stage.py").write_text(dedent(source), encoding="utf-8")
    return stubs_of(tmp_path / "stage.py", tasks).module()


def test_the_template_is_in_step_with_the_reference(course):
    stored = {p.name: p.read_text("utf-8").encode() for p in TEMPLATE.iterdir() if p.is_file()}
    template = Template(course)
    assert stored == template.for_course(), "run `svmgrade template`"
    assert template.edited == set()


def test_every_stub_is_a_docstring_and_a_raise():
    trees = [ast.parse(path.read_bytes()) for path in TEMPLATE.glob("*.py")]
    functions = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)]
    assert len(functions) > 20
    for function in functions:
        assert ast.get_docstring(function), function.name
        assert [ast.unparse(line) for line in function.body[1:]] == ["raise NotImplementedError"]


def test_a_stub_keeps_what_its_signature_needs_and_nothing_else(tmp_path):
    source = '''\
        """The stage."""

        from collections.abc import Callable, Iterator
        from functools import cache

        import numpy as np
        import solver

        from . import _arguments
        from .earlier import Model, helper

        Score = Callable[[Model], float]
        _SECRET = 42


        @cache
        def best(
            score: Score,  # higher is better
        ) -> np.ndarray:
            # the trick
            """Return the best."""
            return _trick(score)


        def _trick(score): return _SECRET


        def no_points(): return 1


        class Search:
            # the trick
            @property
            def size(self) -> int: return _SECRET

            _cache: int = 3
            found_: int

            def _inner(self): return 2

            def __len__(self):
                # the trick
                return 2
        '''
    assert stubbed(tmp_path, source, "Search", "best") == dedent('''\
        """The stage."""

        from collections.abc import Callable

        import numpy as np

        from .earlier import Model

        Score = Callable[[Model], float]


        def best(
            score: Score,  # higher is better
        ) -> np.ndarray:
            """Return the best."""
            raise NotImplementedError


        class Search:

            @property
            def size(self) -> int:
                raise NotImplementedError

            found_: int

            def __len__(self):
                raise NotImplementedError
        ''')


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def other(): ...", "defines no function or class named task"),
        ("def task(:", "is not valid Python"),
        ("class _Base: ...\nclass task(_Base): ...", "a signature uses _Base"),
        ("from ._types import T\ndef task(x: T): ...", "needs `from ._types import T`"),
    ],
)
def test_a_reference_that_cannot_be_stubbed_is_refused(tmp_path, source, message):
    with pytest.raises(CourseError, match=message):
        stubbed(tmp_path, source, "task")
