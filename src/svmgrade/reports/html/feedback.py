"""The feedback page: one HTML file with no script and nothing to fetch."""

import re
from collections.abc import Sequence
from functools import cache

import jinja2
from markupsafe import Markup

from svmgrade.reports import summary
from svmgrade.reports.escaping import spelled_out
from svmgrade.reports.html import svg
from svmgrade.results import Result

# Control codes, marks that reverse the text after them, and what UTF-8 cannot hold.
_UNSHOWABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


@cache
def templates() -> jinja2.Environment:
    """Pages extend `base.html`, which has the shared style and the blocks `title` and `body`."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("svmgrade.reports.html"),
        autoescape=True,
        finalize=_showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def feedback_page(
    result: Result, *, student: str = "", adjustments: Sequence[tuple[float, str]] = ()
) -> str:
    page = templates().get_template("feedback.html")
    return page.render(
        result=result,
        student=student,
        adjustments=adjustments,
        adjusted=max(0, (result.score or 0) + sum(points for points, _ in adjustments)),
        summary=summary,
        svg=svg,
    )


def _showable(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _UNSHOWABLE.sub(lambda found: spelled_out(found[0]), value)
    return Markup(text) if isinstance(value, Markup) else text
