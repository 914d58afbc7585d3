"""Protects what a person has typed into a table that each run writes anew, such as grades.csv."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from svmgrade.batch.csv_table import Row, Table, number, read_table
from svmgrade.batch.marks import adjustments
from svmgrade.batch.people.identity import normalised
from svmgrade.batch.people.name_index import id_key
from svmgrade.batch.records import Memory
from svmgrade.batch.store import GRADEBOOK, GRADES, SHEET, Store, write_if_changed
from svmgrade.batch.written import markers
from svmgrade.errors import SvmgradeError

_CELLS_SHOWN = 10
_TIME = re.compile(r"\d:\d\d")


def edited_files(store: Store, memory: Memory) -> list[str]:
    """Return the names of the files that are not as svmgrade left them."""
    return [
        name
        for name in (GRADES, GRADEBOOK, SHEET)
        if (store.out / name).exists()
        and (store.out / name).read_bytes() not in memory.written.get(name, [])
    ]


def require_nothing_typed(store: Store, memory: Memory, files: Mapping[str, bytes]) -> None:
    """Raise an error if writing `files` would overwrite a cell that a person has edited."""
    for name in edited_files(store, memory):
        if name not in files:
            continue
        path = store.out / name
        if cells := list(_typed_cells(path, [*memory.written.get(name, []), files[name]])):
            more = f"; and {len(cells) - _CELLS_SHOWN} more" if len(cells) > _CELLS_SHOWN else ""
            advice = f'put a line such as "STUDENT,set 85,REASON" into {adjustments.FILE}'
            if name == SHEET:
                advice = f"move this file to {markers.FOLDER}/YOUR-NAME.csv"
            raise SvmgradeError(
                f"{path} was edited, and a run would write over that: "
                f"{'; '.join(cells[:_CELLS_SHOWN])}{more}. To keep a mark, {advice}. "
                f"Then run again. To go on without these edits, rename or delete {name}."
            )


def write_guarded(store: Store, memory: Memory, files: Mapping[str, bytes]) -> None:
    """Write the files and remember them, so that even a crash leaves both versions known."""
    for name, content in files.items():
        if content not in memory.written.setdefault(name, []):
            memory.written[name].append(content)
    store.save_memory(memory)
    for name, content in files.items():
        write_if_changed(store.out / name, content)
        memory.written[name] = [content]


def _typed_cells(path: Path, versions: Sequence[bytes]) -> Iterator[str]:
    """Describe each edited cell. Sorted rows, deleted rows and a new separator are not edits."""
    ours = [read_table(path, lambda table: True, "", content) for content in versions]
    key = _key_heading(ours[0])
    theirs = read_table(
        path,
        lambda table: key in map(normalised, table.header.cells),
        f"the column {key}. To go on without this file, rename or delete it",
    )
    known: dict[str, list[dict[str, str]]] = {}
    for table in ours:
        for row in (*table.above, *table.rows):
            cells = _by_heading(table, row)
            known.setdefault(id_key(cells.get(key, "")), []).append(cells)
    for row in (*theirs.above, *theirs.rows):
        cells = _by_heading(theirs, row)
        earlier = known.get(id_key(cells[key]))
        if earlier is None:
            yield f"line {row.line} is new ({' '.join(filter(None, row.cells))[:80]})"
            continue
        for heading, cell in cells.items():
            if not any(_is_same(cell, version.get(heading, "")) for version in earlier):
                yield f'line {row.line}, {heading} of {cells[key]} is "{cell[:80]}"'


def _key_heading(table: Table) -> str:
    """Return the heading of the first column that tells all rows apart."""
    for place, heading in enumerate(table.header.cells):
        if len({row[place] for row in table.rows}) == len(table.rows):
            return normalised(heading)
    return normalised(table.header[0])


def _by_heading(table: Table, row: Row) -> dict[str, str]:
    places = range(max(len(row.cells), len(table.header.cells)))
    return {normalised(table.header[p]) or f"column {p + 1}": row[p] for p in places}


def _is_same(cell: str, written: str) -> bool:
    """A spreadsheet spells numbers and times in its own way."""
    is_same_number = number(cell) is not None and number(cell) == number(written)
    is_time = len(written) < 60 and _TIME.search(written) and _TIME.search(cell)
    return id_key(cell) == id_key(written) or is_same_number or bool(is_time)
