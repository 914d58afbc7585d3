"""Compares names and ids, however a spreadsheet or an LMS has spelled them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable
from typing import Generic, TypeVar

from svmgrade.support import safe_name, short_hash

T = TypeVar("T", bound=Hashable)


def normalised(text: str) -> str:
    """Return the text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(name: str) -> list[str]:
    """Split a name at its punctuation. Accents stay, since many scripts write vowels with them."""
    unquoted = re.sub("['\u2019]", "", normalised(name))
    return "".join(c if unicodedata.category(c)[0] in "LMNS" else " " for c in unquoted).split()


def file_stem(name: str, taken: Container[str] = ()) -> str:
    """Return the name itself if it is a safe and free file name, or else add a hash to it.

    `taken` holds normalised names, because some file systems ignore case.
    """
    stem = safe_name(name).lstrip(".")
    if stem == name and normalised(stem) not in taken:
        return stem
    return f"{stem}~{short_hash(name)}"


def id_key(text: str) -> str:
    """Return an id without Brightspace's #, and without zeros that a spreadsheet drops or adds."""
    login = normalised(text).lstrip("#'")
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", login)
    return digits[1] if digits else login


def group_key(name: str) -> str:
    """Return a group's name without case and spacing. Group 1-2 stays apart from group 12."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words(name))) or normalised(name)


def name_keys(name: str) -> set[str]:
    """Return a name's words in any order, and run together."""
    return {" ".join(sorted(words(name))), "".join(words(name))}


class NameIndex(Generic[T]):
    """Maps ids and names to the people who have them. A search returns everyone who fits."""

    def __init__(self) -> None:
        self._ids: dict[str, list[T]] = defaultdict(list)
        self._mailboxes: dict[str, list[T]] = defaultdict(list)
        self._names: dict[str, list[T]] = defaultdict(list)

    @classmethod
    def of(
        cls,
        people: Iterable[T],
        ids: Callable[[T], Iterable[str]] = lambda person: (),
        names: Callable[[T], Iterable[str]] = lambda person: (),
    ) -> "NameIndex[T]":
        index = cls()
        for person in people:
            index.add(person, ids(person), names(person))
        return index

    def add(self, person: T, ids: Iterable[str], names: Iterable[str]) -> None:
        for key in map(id_key, ids):
            self._ids[key].append(person)
            self._mailboxes[key.rpartition("@")[0]].append(person)
        for name in names:
            for key in name_keys(name):
                self._names[key].append(person)

    def by_id(self, *ids: str) -> list[T]:
        """Search by id or login. A user name also fits an e-mail address that starts with it."""
        keys = list(map(id_key, ids))
        return _look_up(self._ids, keys) or _look_up(self._mailboxes, keys)

    def by_name(self, name: str) -> list[T]:
        return _look_up(self._names, sorted(name_keys(name)))

    def find(self, text: str) -> list[T]:
        return self.by_id(text) or self.by_name(text)


def _look_up(table: dict[str, list[T]], keys: Iterable[str]) -> list[T]:
    return list(dict.fromkeys(person for key in keys if key for person in table.get(key, ())))
