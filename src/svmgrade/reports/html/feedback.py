"""The feedback page: one HTML file with no script and nothing to fetch."""

import re
from functools import cache

import jinja2
from markupsafe import Markup
from msgspec.structs import replace

from svmgrade.reports import summary
from svmgrade.reports.class_rows import Mark
from svmgrade.reports.escaping import spelled_out
from svmgrade.reports.html import svg
from svmgrade.results import Result

_WAITS = "Your instructor has to look at this submission before it gets a mark."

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


def feedback_page(result: Result, *, student: str = "", mark: Mark | None = None) -> str:
    """Without a `mark`, the page shows the score from the checks."""
    points = result.score if mark is None else mark.points
    if points is None and result.score is not None:
        result = replace(result, status="ungraded", score=None, reason=_WAITS)
    elif points is not None and result.score is None:
        result = replace(result, status="graded", score=0, notes=[result.reason or ""])
    if mark:
        result = replace(result, max_score=mark.out_of)
    page = templates().get_template("feedback.html")
    return page.render(
        result=result,
        student=student,
        adjustments=[(float(step.points), step.reason) for step in (mark.steps if mark else ())],
        adjusted=float(points or 0),
        summary=summary,
        svg=svg,
    )


def _showable(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _UNSHOWABLE.sub(lambda found: spelled_out(found[0]), value)
    return Markup(text) if isinstance(value, Markup) else text
