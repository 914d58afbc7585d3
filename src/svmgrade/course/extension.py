"""Lays an instructor's settings over those of the built-in course that they extend."""

from svmgrade.course.settings_file import SettingsFile, Table


def extended(base: Table, own: SettingsFile) -> Table:
    """Return the base's settings, with the instructor's changes."""
    options = base.get("options", {})
    for name, value in own.table.get("options", {}).items():
        key = ("options", name)
        own.require(key, name, options, f"unknown key options.{name}")
        if type(value) is not type(options[name]):
            kind = "true or false" if isinstance(options[name], bool) else "text in quotes"
            raise own.wrong_value(key, value, kind)
    # A [questions.NAME] table switches that built-in question on.
    asked = {name: {"enabled": True} for name in own.table.get("questions", {})}
    return _merged(_merged(base, {"questions": asked}), own.table)


def _merged(base: Table, own: Table) -> Table:
    """Tables are merged key by key. Bans add up, so that no ban is lifted by accident."""
    merged = base | own
    for name in base.keys() & own.keys():
        if isinstance(base[name], dict) and isinstance(own[name], dict):
            merged[name] = _merged(base[name], own[name])
        elif name == "forbidden":
            merged[name] = list(dict.fromkeys(base[name] + own[name]))
    return merged
