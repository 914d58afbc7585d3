"""Reads from a Gradescope export which students made which submission."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct, field

from svmgrade.batch.people.identity import Submitter
from svmgrade.errors import SvmgradeError
from svmgrade.submission.files.tree import Item

METADATA = "submission_metadata.yml"
_LARGEST = 1 << 30


class _Member(Struct):
    name: str = field(name=":name", default="")
    sid: str = field(name=":sid", default="")
    email: str = field(name=":email", default="")


class _Upload(Struct):
    submitters: list[_Member] | str = field(name=":submitters", default="")
    created: str = field(name=":created_at", default="")


def submitters(items: Sequence[Item]) -> list[tuple[Item, list[Submitter]]]:
    """Return each submission of the metadata, with the students whose latest submission it is."""
    by_name = {item.name: item for item in items}
    if METADATA not in by_name:
        return []
    teams = []
    seen: set[tuple[str, ...]] = set()
    latest_first = sorted(
        _read(by_name[METADATA]).items(), key=lambda e: e[1].created, reverse=True
    )
    for name, submission in latest_first:
        if name in by_name and isinstance(submission.submitters, list) and submission.submitters:
            students = [_student(one, submission.created) for one in submission.submitters]
            teams.append((by_name[name], [one for one in students if one.logins not in seen]))
            seen |= {one.logins for one in students if one.logins}
    return teams


def _student(submitter: _Member, created: str) -> Submitter:
    logins = tuple(filter(None, (submitter.sid, submitter.email)))
    return Submitter(
        name="_".join(filter(None, (submitter.name, *logins[:1]))),
        platform="Gradescope",
        number=submitter.email,
        full_name=submitter.name,
        logins=logins,
        submitted=created[:19],
        exact_time=re.sub(r"\.\d+| (?=[-+Z])", "", created),
        attempt=created[:19],
    )


def _read(metadata: Item) -> dict[str, _Upload]:
    import yaml

    # The base loader leaves every value as text, so that a student number keeps its zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        entries = yaml.load(metadata.read(_LARGEST), Loader=loader)
        return msgspec.convert(entries, dict[str, _Upload])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        problem = " ".join(str(error).split())
        raise SvmgradeError(f"{METADATA} cannot be read: {problem}. Export again.") from None
