"""Recognises a folder of cloned repositories, and finds the user name in each clone's name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import Path

from msgspec.structs import replace

from svmgrade.batch.csv_table import LARGEST, Table, read_table
from svmgrade.batch.people.identity import Submitter, named
from svmgrade.batch.times import read_moment
from svmgrade.submission.files.tree import Item

SCORES = "scores.csv"  # Classroom 50 writes it beside the clones
Scores = dict[str, tuple[str, str]]
_FOLDER = re.compile(r"(?:(.+?)[-_])?submissions(?:[-_ ][\d_:.TZ -]*)?")


def clones(folder: Item, items: Sequence[Item], is_known: Callable[[str], bool]) -> dict[str, Item]:
    """Return the clones by user name. A clone is named `<assignment>-<user name>`."""
    folders = [item for item in items if item.is_folder]
    names = [item.name for item in folders]
    prefix = ""
    if (found := _FOLDER.fullmatch(folder.name)) and found[1]:
        prefix = f"{found[1]}-"
    if not prefix or not any(name.startswith(prefix) for name in names):
        users = read_scores(items)
        prefix = _prefix_before(names, lambda user: user.lower() in users or is_known(user))
        are_clones = users or found or (folders and all(map(_is_repository, folders)))
        if not are_clones or any(map(is_known, names)):
            return {}
        prefix = prefix or _shared_prefix(names)
    return {i.name.removeprefix(prefix): i for i in folders if prefix and i.name.startswith(prefix)}


def read_scores(items: Sequence[Item]) -> Scores:
    """Return the latest time and its late flag for each user of Classroom 50's table."""

    def has_header(table: Table) -> bool:
        return table.column("username") is not None

    scores: Scores = {}
    for item in items:
        if item.name == SCORES and item.size and b"username" in (content := item.read(LARGEST)):
            table = read_table(Path(SCORES), has_header, "the column username", content)
            user, time, late = (table.column(title) for title in ("username", "datetime", "late"))
            for row in sorted(table.rows, key=lambda row: row[time]):
                scores[row[user].lower()] = row[time], row[late].lower()
    return scores


def clone_owner(user: str, scores: Scores) -> Submitter:
    time, late = scores.get(user.lower(), ("", ""))
    moment = read_moment(time, UTC)
    committed = moment.astimezone(UTC).isoformat() if moment else ""
    return replace(named(user), committed=committed, late={"true": True, "false": False}.get(late))


def _prefix_before(names: Sequence[str], is_user: Callable[[str], bool]) -> str:
    """Return the prefix that is most often followed by a known user's name."""
    cuts = [(name, dash.end()) for name in names for dash in re.finditer("-", name)]
    prefixes = Counter(name[:cut] for name, cut in cuts if is_user(name[cut:]))
    return prefixes.most_common(1)[0][0] if prefixes else ""


def _shared_prefix(names: Sequence[str]) -> str:
    """Classroom 50 puts two parts before the user name, so `student-01` is no clone."""
    prefix = shared_start(names, "-") if len(names) > 1 else ""
    return prefix if prefix.count("-") >= 2 else ""


def shared_start(names: Sequence[str], end: str) -> str:
    """Return the longest start that all names share and that ends with `end`."""
    first, last = min(names), max(names)
    shared = next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), None)
    return first[: first.rfind(end, 0, shared) + 1]


def _is_repository(folder: Item) -> bool:
    return any(child.name in (".git", ".github") for child in folder.children())
