"""Fills in the template of a page, so that a student's text always stays text."""

import base64
import hashlib
import re
from functools import cache

import jinja2
from markupsafe import Markup

from svmgrade.reports.class_rows import written
from svmgrade.reports.escaping import spelled_out
from svmgrade.reports.html import markdown

# Control codes, marks that reverse the text after them, and what UTF-8 cannot hold.
_UNSHOWABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def render_page(template: str, *, script: str = "", **values: object) -> str:
    """Every template extends `base.html`. A page can run the template `script`, and no other."""
    code = _templates().get_template(script).render() if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    page = _templates().get_template(template)
    return page.render(script=Markup(code), script_digest=digest, written=written, **values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("svmgrade.reports.html"),
        autoescape=True,
        finalize=showable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"markdown": markdown.to_html, "code_spans": markdown.with_code_spans}
    return templates


def showable(value: object) -> object:
    """Spell out the characters of a text that cannot be shown."""
    if not isinstance(value, str):
        return value
    text = _UNSHOWABLE.sub(lambda found: spelled_out(found[0]), value)
    return Markup(text) if isinstance(value, Markup) else text
