"""Reads `assignment.toml`, and reports a mistake with its line and what is allowed there."""

import difflib
import tomllib
from collections.abc import Collection
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from svmgrade.course.settings import Settings
from svmgrade.errors import CourseError

Key = tuple[str, ...]  # such as ("limits", "memory_mb")
Table = dict[str, Any]


class SettingsFile:
    """Reads one `assignment.toml`, and checks its keys and values. `table` has its content."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_text(encoding="utf-8-sig")
            self.table: Table = tomllib.loads(self._text)
        except OSError as error:
            raise CourseError(
                f"Cannot read {path}: {error.strerror}. `svmgrade init DIR` makes a course."
            ) from None
        except UnicodeDecodeError:
            raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomllib.TOMLDecodeError as error:
            raise CourseError(f"{path} is not valid TOML: {error}.") from None
        self._check(self.table, Settings, ())

    def error(self, key: Key, problem: str) -> CourseError:
        line = self._line_of(key)
        return CourseError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def require(self, key: Key, name: str, allowed: Collection[str], problem: str) -> None:
        """Refuse a name that is not among the allowed ones."""
        if name not in allowed:
            raise self.error(key, f"{problem}. {choices(name, allowed)}")

    def settings(self, table: Table) -> Settings:
        """Convert this file's table, or one that it was merged into."""
        for name, question in table.get("questions", {}).items():
            for needed in {"points", "text"} - question.keys():
                others = choices(name, [other for other in table["questions"] if other != name])
                raise self.error(
                    ("questions", name),
                    f"questions.{name} is new, so it needs `{needed}`. Or name another. {others}",
                )
        return msgspec.convert(table, Settings)

    def _check(self, value: object, kind: Any, key: Key) -> None:
        """Go through the tables key by key, because msgspec's errors do not name a dict's keys."""
        if get_origin(kind) in (Union, UnionType):
            # It is either `plain | table` or `something | None`, and TOML has no None.
            members = [member for member in get_args(kind) if member is not NoneType]
            kind = members[-1] if isinstance(value, dict) else members[0]
        if get_origin(kind) is not dict and not hasattr(kind, "__struct_fields__"):
            try:
                msgspec.convert(value, kind)
            except msgspec.ValidationError:
                raise self.wrong_value(key, value, kind.__metadata__[0].description) from None
        elif not isinstance(value, dict):
            raise self.wrong_value(key, value, "a table")
        elif get_origin(kind) is dict:
            for name, entry in value.items():
                self._check(entry, get_args(kind)[1], (*key, name))
        else:
            kinds = {field.name: field.type for field in msgspec.structs.fields(kind)}
            for name, entry in value.items():
                self.require((*key, name), name, kinds, f"unknown key {'.'.join((*key, name))}")
                self._check(entry, kinds[name], (*key, name))

    def wrong_value(self, key: Key, value: object, allowed: str) -> CourseError:
        return self.error(key, f"{'.'.join(key)} is {value!r}. Allowed: {allowed}.")

    def _line_of(self, key: Key) -> int | None:
        """Find the line that sets a key, by parsing ever more of the file's first lines."""
        lines, complete = self._text.split("\n"), 0
        for count in range(1, len(lines) + 1):
            try:
                found = tomllib.loads("\n".join(lines[:count]))
                complete, start = count, complete + 1
                for name in key:
                    found = found[name]
            except (tomllib.TOMLDecodeError, KeyError, TypeError):
                continue
            return start
        return None


def choices(name: str, allowed: Collection[str]) -> str:
    """Say which names are allowed, and which of them is nearest to a wrong one."""
    nearest = difflib.get_close_matches(name, allowed, n=1)
    hint = f"Did you mean {nearest[0]}? " if nearest else ""
    return f"{hint}Allowed: {', '.join(allowed) or 'none yet'}."
