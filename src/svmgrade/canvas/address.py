"""Reads the web address of an assignment, and says where the token may go."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from svmgrade.errors import SvmgradeError

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_USUAL_PORTS = {"https": 443, "http": 80}
# An assignment's own page, or SpeedGrader.
_PAGE = re.compile(r"/courses/(\d+)/(?:assignments/|.*[?&]assignment_id=)(\d+)\b", re.ASCII)


@dataclass(frozen=True)
class CanvasAddress:
    """Names one assignment of one course on one Canvas site."""

    site: str
    course: int
    assignment: int

    def __str__(self) -> str:
        return f"{self.site}/courses/{self.course}/assignments/{self.assignment}"


def read_address(text: str) -> CanvasAddress:
    """The messages do not repeat `text`, which could be a token that was pasted by mistake."""
    url = text.strip() if "://" in text else f"https://{text.strip()}"
    try:
        site, page = site_of(url), _PAGE.search(url)
    except ValueError:
        site, page = "", None
    if not site or not page:
        raise SvmgradeError(
            "Give the assignment's address as the browser shows it, such as "
            "https://canvas.example.edu/courses/123/assignments/456."
        )
    require_encryption(url)
    return CanvasAddress(site, int(page[1]), int(page[2]))


def site_of(url: str) -> str:
    """Return the scheme, host and port in one spelling, or nothing if there is no host."""
    parts = urlsplit(url)
    if not (host := parts.hostname):
        return ""
    port = "" if parts.port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def require_encryption(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
        raise SvmgradeError(f"{site_of(url)} is not encrypted. svmgrade uses only https.")
