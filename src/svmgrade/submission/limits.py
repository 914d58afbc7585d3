"""How large a hand-in may be. Each limit is far above real work."""

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.files.filenames import kind_of

MB = 1_000_000
FILE_BYTES = {"py": 5 * MB, "ipynb": 100 * MB, "zip": 100 * MB}
UNPACKED_BYTES = 300 * MB
ENTRIES = 100_000
CODE_FILES = 1_000
FOLDER_DEPTH = 40
ZIP_DEPTH = 3
ZIP_DIRECTORY_BYTES = 20 * MB
NOTEBOOK_VALUES = 4_000_000
NOTEBOOK_CELLS = 10_000
SOURCE_CHARACTERS = 5 * MB
PARSED_CHARACTERS = 1 * MB
PARSED_LINES = 20_000
STATEMENTS = 10_000
FUNCTIONS = 3_000  # Python compiles many identical ones in quadratic time
STEPS = 2_000_000


class Quota:
    def __init__(self, limit: int, what: str, advice: str = "Hand in only your own work.") -> None:
        self._left = limit
        self._refusal = f"The hand-in is past the limit of {limit:,} {what}. {advice}"

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise UnreadableSubmission(self._refusal)


class Quotas:
    """What is left of each limit that counts across the files of one hand-in."""

    def __init__(self) -> None:
        self.entries = Quota(ENTRIES, "files and folders")
        self.files = Quota(CODE_FILES, "Python files, notebooks and zips")
        self.unpacked = Quota(UNPACKED_BYTES, "bytes of Python files, notebooks and zips")
        self.values = Quota(NOTEBOOK_VALUES, "JSON values in notebooks", "Clear their outputs.")
        self.cells = Quota(NOTEBOOK_CELLS, "cells")
        self.source = Quota(SOURCE_CHARACTERS, "characters of Python")
        self.parsed = Quota(PARSED_CHARACTERS, "characters of code that the tasks may use")
        self.lines = Quota(PARSED_LINES, "lines of code that the tasks may use")
        self.functions = Quota(FUNCTIONS, "functions and classes")
        self.statements = Quota(STATEMENTS, "top-level statements and imports")
        self.steps = Quota(STEPS, "steps to sort its code out")


def check_size(name: str, size: int) -> None:
    limit = FILE_BYTES[kind_of(name)]
    if size > limit:
        advice = " Clear its outputs and save it again." if kind_of(name) == "ipynb" else ""
        raise UnreadableSubmission(
            f"{name} is {size / MB:,.1f} MB, past the limit of {limit // MB} MB.{advice}"
        )
