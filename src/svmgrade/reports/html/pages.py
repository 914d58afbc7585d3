"""Fills in the template of a page, so that a student's text always stays text."""

import re
from functools import cache

import jinja2
from markupsafe import Markup

from svmgrade.reports.class_rows import written
from svmgrade.reports.escaping import spelled_out

# Control codes, marks that reverse the text after them, and what UTF-8 cannot hold.
_UNSHOWABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def render_page(template: str, **values: object) -> str:
    """Every template extends `base.html`, which has the shared style."""
    return _templates().get_template(template).render(written=written, **values)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("svmgrade.reports.html"),
        autoescape=True,
        finalize=_showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def _showable(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _UNSHOWABLE.sub(lambda found: spelled_out(found[0]), value)
    return Markup(text) if isinstance(value, Markup) else text
