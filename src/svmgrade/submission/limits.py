"""How large a hand-in may be. Each limit is far above real work."""

from svmgrade.errors import UnreadableSubmission
from svmgrade.submission.naming import kind_of

MB = 1_000_000
FILE_BYTES = {"py": 10 * MB, "ipynb": 100 * MB, "zip": 100 * MB}
UNPACKED_BYTES = 300 * MB
ENTRIES = 100_000
CODE_FILES = 1_000
FOLDER_DEPTH = 40
ZIP_DEPTH = 3
ZIP_DIRECTORY_BYTES = 20 * MB
NOTEBOOK_VALUES = 4_000_000
NOTEBOOK_CELLS = 10_000
SOURCE_CHARACTERS = 20 * MB
PARSED_CHARACTERS = 1 * MB
STATEMENTS = 20_000
STEPS = 2_000_000


class Budget:
    def __init__(self, limit: int, what: str) -> None:
        self._left, self._limit, self._what = limit, limit, what

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise UnreadableSubmission(
                f"The hand-in is past the limit of {self._limit:,} {self._what}. "
                "Hand in only your own work."
            )


def check_size(name: str, size: int) -> None:
    limit = FILE_BYTES[kind_of(name)]
    if size > limit:
        advice = " Clear its outputs and save it again." if kind_of(name) == "ipynb" else ""
        raise UnreadableSubmission(
            f"{name} is {size / MB:,.1f} MB, past the limit of {limit // MB} MB.{advice}"
        )
