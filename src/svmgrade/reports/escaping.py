"""Student text, made safe for a terminal or a CI log."""

import re


def harmless(text: str) -> str:
    """Spell out what cannot be seen, such as escapes, and break up CI workflow commands."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(_no_command(_visible(line)) for line in lines)


def spelled_out(characters: str) -> str:
    return characters.encode("unicode_escape").decode("ascii")


def _visible(line: str) -> str:
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c == "\t" else spelled_out(c) for c in line)


def _no_command(line: str) -> str:
    # GitHub's runner obeys "::name" at the start of a line, and "##[name]" anywhere in it.
    return re.sub(r"^(\s*):(?=:)", r"\1: ", line).replace("##[", "## [")
