"""Tells the student which parts of the submission were not run, and why."""

from itertools import groupby

from svmgrade.submission.analysis.statements import PROVIDED, Module, Statement
from svmgrade.submission.source.documents import Document

_MOST = 8


def syntax_errors(module: Module) -> list[str]:
    document, parsed = module.document, module.parsed
    notes = [broken.message for broken in parsed.broken[:_MOST]]
    if more := parsed.broken[_MOST:]:
        places = _places(document, [(broken.error_line,) * 2 for broken in more])
        notes.append(f"{places}: more syntax errors.")
    if document.conflict_line:
        notes.append(
            f"{document.place(document.conflict_line)} holds the marks of a Git merge conflict. "
            "Both sides were graded. Keep one side, and delete the marks."
        )
    return notes


def not_run(module: Module, needed: set[Statement]) -> list[str]:
    document, notes = module.document, []
    if magics := module.parsed.magics:
        places = _places(document, [(line, line) for line in magics])
        notes.append(f"{places}: shell lines and magics are not run.")
    spans = []
    for idle, group in groupby(module.statements, lambda s: s not in needed and _does_work(s)):
        if idle:
            nodes = [statement.node for statement in group]
            for _, cell in groupby(nodes, lambda node: document.place(node.lineno).cell):
                run = list(cell)
                spans.append((run[0].lineno, run[-1].end_lineno or run[-1].lineno))
    if spans:
        notes.append(f"{_places(document, spans)}: not run, because no task needs it.")
    return notes


def _does_work(statement: Statement) -> bool:
    """An unused function, constant or NumPy import does no work, so it gets no note."""
    if statement.kind == "import":
        return statement.package not in PROVIDED
    return statement.kind == "other" and bool(statement.names.calls or not statement.names.binds)


def _places(document: Document, spans: list[tuple[int, int]]) -> str:
    """Such as "smo.py, lines 3, 40-52" or "work.ipynb, cell 2, line 1; cell 9, lines 1-4"."""
    spans = sorted(set(spans))
    merged = spans[:1]
    for first, last in spans[1:]:
        if first <= merged[-1][1] + 1 and document.place(first).line > 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    texts = []
    for cell, group in groupby(merged[:_MOST], lambda span: document.place(span[0]).cell):
        lines = [(document.place(first).line, document.place(last).line) for first, last in group]
        numbers = ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in lines)
        word = "line" if numbers.isdigit() else "lines"
        texts.append(f"{word} {numbers}" if cell is None else f"cell {cell}, {word} {numbers}")
    rest = f" and {len(merged) - _MOST} more places" if len(merged) > _MOST else ""
    return f"{document.file}, {'; '.join(texts)}{rest}"
