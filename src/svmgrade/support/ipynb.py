"""Writes a notebook. nbformat could, but takes longer to import than a stage takes to check."""

import json
from collections.abc import Iterable

Cell = tuple[str, str]  # "code" or "markdown", and the source

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def as_notebook(cells: Iterable[Cell]) -> str:
    written: list[dict[str, object]] = [
        {"cell_type": kind, "id": f"cell-{number}", "metadata": {}}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        | {"source": source.splitlines(keepends=True)}
        for number, (kind, source) in enumerate(cells, 1)
    ]
    document = {"cells": written, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
