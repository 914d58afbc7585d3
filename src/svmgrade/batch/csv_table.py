"""CSV files as spreadsheets save them. A cell can be replaced with no other byte changed."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

from svmgrade.batch.people.identity import normalised
from svmgrade.errors import SvmgradeError

LARGEST = 20 << 20
SAVE_AS_UTF8 = 'Save it as "CSV UTF-8"'
_SEPARATORS = ",;\t|"
_TOP_ROWS = 50
_NUMBER = re.compile(
    r"(?P<whole>[+-]?(?:\d{1,3}(?P<group>[., '])\d{3}(?:(?P=group)\d{3})?|\d{0,9}))"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d*))?"
)


@dataclass(frozen=True)
class Row:
    """`cells` have lost their quotes and outer spaces. `spans` are their places in the text."""

    line: int
    cells: list[str]
    spans: list[tuple[int, int]]

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """`rows` are those under the header that hold anything."""

    path: Path
    text: str
    separator: str
    header: Row
    rows: list[Row]

    @property
    def content(self) -> bytes:
        return self.text.encode(errors="surrogateescape")

    def column(self, *titles: str) -> int | None:
        """The first of these titles that the header has, however it is cased and spaced."""
        header = ["".join(re.findall(r"[^\W_]", normalised(cell))) for cell in self.header.cells]
        wanted = (title.replace(" ", "") for title in titles)
        return next((header.index(title) for title in wanted if title in header), None)

    def error(self, row: Row, problem: str) -> SvmgradeError:
        return SvmgradeError(f"{self.path}, line {row.line}: {problem}")

    def number(self, row: Row, text: str) -> Decimal | None:
        """With a decimal point or comma. None if it is no number; an error if it could be two."""
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
            raise self.error(
                row, f"{text} could be thousands or a fraction. Write it with two decimals."
            )
        return number(text)

    def replaced(self, cells: Mapping[int, str], column: int) -> bytes:
        """The file with this column replaced on the given lines."""
        pieces, done = [], 0
        for row in self.rows:
            if (value := cells.get(row.line)) is None:
                continue
            lacking = max(0, column + 1 - len(row.spans))
            start, end = (row.spans[-1][1],) * 2 if lacking else row.spans[column]
            if self.separator in value or self.text[start:end].startswith('"'):
                value = f'"{value}"'
            pieces += [self.text[done:start], self.separator * lacking, value]
            done = end
        return "".join([*pieces, self.text[done:]]).encode(errors="surrogateescape")


def number(text: str) -> Decimal | None:
    text = re.sub(r"^([+-]) ", r"\1", re.sub("[\u2212\u2013]", "-", normalised(text)))
    if re.fullmatch(r"[+-]?0[.,]\d+", text):
        return Decimal(text.replace(",", "."))
    found = _NUMBER.fullmatch(text)
    if not found or not re.search(r"\d", text):
        return None
    return Decimal(re.sub("[., ']", "", found["whole"]) + "." + (found["fraction"] or "0"))


def is_garbled(text: str) -> bool:
    """Whether it was read from bytes that are not UTF-8."""
    return re.search("[\udc80-\udcff]", text) is not None


def read_table(
    path: Path, fits: Callable[[Table], object], expected: str, content: bytes | None = None
) -> Table:
    """Finds the separator and the header row for which `fits` is true."""
    if content is None:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    if len(content) > LARGEST:
        raise SvmgradeError(f"{path} is larger than {LARGEST >> 20} MB.")
    text = content.decode("utf-8", errors="surrogateescape")
    if "\0" in text:
        raise SvmgradeError(f"{path} is a workbook or UTF-16 text. {SAVE_AS_UTF8}.")
    for separator in _SEPARATORS:
        rows = (row for row in _rows(text, separator) if any(row.cells))
        top = list(islice(rows, _TOP_ROWS))
        for place, header in enumerate(top):
            table = Table(path, text, separator, header, top[place + 1 :])
            if len(header.cells) > 1 and fits(table):
                table.rows.extend(rows)
                _refuse_open_quotes(table)
                return table
    raise SvmgradeError(f"{path}: cannot find the header. Expected {expected}.")


def _rows(text: str, separator: str) -> Iterator[Row]:
    # Not the csv module, which does not tell where in the text a cell stands.
    mark = re.escape(separator)
    cell = re.compile(rf'( *"((?:[^"]++|"")*+)" *|[^{mark}\r\n]*)({mark}|\r*\n|\r|\Z)')
    row = Row(1, [], [])
    for found in cell.finditer(text, int(text.startswith("\ufeff"))):
        row.cells.append((found[1] if found[2] is None else found[2].replace('""', '"')).strip())
        row.spans.append(found.span(1))
        if found[3] != separator:
            yield row
            row = Row(row.line + 1 + text.count("\n", row.spans[0][0], found.end(1)), [], [])


def _refuse_open_quotes(table: Table) -> None:
    for row in table.rows:
        for start, end in row.spans:
            cell = table.text[start:end].strip()
            if cell.startswith('"') and cell.count('"') % 2:
                raise table.error(row, "a quotation mark is never closed.")
