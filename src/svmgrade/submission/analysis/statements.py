"""A parsed file as a flat list of statements, each of which can be run or left out."""

import ast
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from svmgrade.submission.analysis.name_use import Names, bound_name, names_in
from svmgrade.submission.files.filenames import kind_of
from svmgrade.submission.limits import Quota
from svmgrade.submission.source.documents import Document
from svmgrade.submission.source.parsing import Parsed
from svmgrade.submission.source.syntax import DEFINITIONS, is_literal, is_stub

NUMERICS = {"numpy", "cvxopt"}
PROVIDED = sys.stdlib_module_names | NUMERICS

Kind = Literal["definition", "literal", "import", "link", "other"]


@dataclass(eq=False)
class Module:
    """One parsed file or notebook of the student's."""

    document: Document
    parsed: Parsed
    budget: Quota
    statements: list["Statement"] = field(default_factory=list)
    # For each name, the statements that bind it, in order.
    binders: dict[str, list["Statement"]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def finds_subclasses(self) -> bool:
        """Whether merely defining a subclass may register it."""
        return any(word in self.document.text for word in ("_subclass", "metaclass"))

    def index(self) -> None:
        self.binders.clear()
        for position, statement in enumerate(self.statements):
            statement.position = position
            for name in statement.names.binds:
                self.binders[name].append(statement)


@dataclass(frozen=True)
class Link:
    """What an import of the student's own code leads to.

    No `name` means the module itself, and `path` is then the `a.b` of a plain `import a.b`.
    No `module` means the task `name`, wherever it is implemented.
    """

    module: Module | None
    name: str = ""
    path: str = ""


@dataclass(eq=False)
class Statement:
    """One top-level statement. An import of several names becomes one statement for each name.

    `block` is the top-level `if`, `try` or `with` around it. `script_only` means that it stands
    under `if __name__ == "__main__"` in a module. `code`, if set, is run in place of `node`.
    """

    module: Module
    node: ast.stmt
    kind: Kind
    names: Names
    block: ast.stmt | None = None
    script_only: bool = False
    position: int = 0
    alias: ast.alias | None = None
    imported: str = ""
    link: Link | None = None
    code: str = ""
    # The imports inside it, as one statement for each name.
    inner: list["Statement"] = field(default_factory=list)

    @property
    def package(self) -> str:
        return self.imported.partition(".")[0]

    @property
    def is_star(self) -> bool:
        return "*" in self.names.binds


def build_module(document: Document, parsed: Parsed, budget: Quota) -> Module:
    module = Module(document, parsed, budget)
    _flatten(module, parsed.body, None, set(), False)
    always = [s for s in module.statements if not s.script_only and not is_stub(s.node)]
    regular = {name for statement in always for name in statement.names.binds}
    for statement in module.statements:
        # An import does not run this part, so it only supplies what is otherwise missing.
        if statement.script_only and not statement.is_star and statement.names.binds & regular:
            statement.names = Names(calls=statement.names.calls)
    module.index()
    return module


def _flatten(
    module: Module, body: list[ast.stmt], block: ast.stmt | None, guards: set[str], script: bool
) -> None:
    for node in body:
        module.budget.spend(1 + len(guards) // 20)
        if isinstance(node, ast.If) and not block and _is_main_test(node.test):
            notebook = kind_of(module.document.name) == "ipynb"
            _flatten(module, node.body, None, guards, not notebook)
            _flatten(module, node.orelse, None, guards, script or notebook)
        elif isinstance(node, ast.If) and _is_never_true(node.test):
            _flatten(module, node.orelse, block, guards, script)
        elif isinstance(node, ast.If | ast.With | ast.Try):
            handlers = getattr(node, "handlers", [])
            header = [getattr(node, "test", None), *getattr(node, "items", [])]
            reads = guards | names_in([*header, *(handler.type for handler in handlers)]).now
            parts = [node.body, *(handler.body for handler in handlers)]
            for part in (*parts, getattr(node, "orelse", []), getattr(node, "finalbody", [])):
                _flatten(module, part, block or node, reads, script)
        else:
            for statement in _statements(module, node):
                module.budget.spend(len(guards) // 20)
                statement.block, statement.script_only = block, script
                statement.names.now |= guards
                module.statements.append(statement)


def _statements(module: Module, node: ast.stmt) -> list[Statement]:
    kind: Kind = "definition" if isinstance(node, DEFINITIONS) else "other"
    match node:
        case ast.ImportFrom(module="__future__") | ast.Expr(ast.Constant()) | ast.Pass():
            return []
        case ast.AnnAssign(value=None):
            return []
        case ast.Import() | ast.ImportFrom():
            return _imports(module, node)
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), value=value):
            kind = "literal" if is_literal(value) else "other"
    names = names_in([node])
    module.budget.spend(len(names.imports))
    inner = [statement for found in names.imports for statement in _imports(module, found)]
    return [Statement(module, node, kind, names, inner=inner)]


def _imports(module: Module, node: ast.Import | ast.ImportFrom) -> list[Statement]:
    module.budget.spend(len(node.names) - 1)
    statements = []
    for alias in node.names:
        imported, code = alias.name, f"import {ast.unparse(alias)}"
        if isinstance(node, ast.ImportFrom):
            imported = "." * node.level + (node.module or "")
            code = f"from {imported} {code}"
        names = Names(binds={bound_name(alias)})
        statements.append(
            Statement(module, node, "import", names, alias=alias, imported=imported, code=code)
        )
    return statements


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False


def _is_never_true(test: ast.expr) -> bool:
    match test:
        case ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return True
    return isinstance(test, ast.Constant) and not test.value
