"""Runs a hand-in's needed statements one by one, so that a failure costs only itself.

The input is `Program.code`.
"""

import itertools
import linecache
import sys
import warnings
from collections.abc import Callable, Container
from types import ModuleType, SimpleNamespace
from typing import Any

from svmgrade.worker.child.statements import (
    Step,
    compiled,
    do_without,
    outermost_loop,
    source_of,
    tree_of,
)

_LOADS = itertools.count()
_PYTHON_2 = {
    "xrange": "range",
    "unicode": "str",
    "basestring": "str",
    "long": "int",
    "reduce": "functools.reduce",
}


class Unavailable(Exception):
    """A task cannot be called. The message gives the cause."""


class _StudentModule:
    """One of the student's modules. `causes` says why a name did not get its value."""

    def __init__(self, data: dict[str, Any], name: str) -> None:
        self.file: str = data["file"]
        self.cells: list[list[int]] = data["cells"]
        self.origins: list[int] = data["origins"]
        self.steps: list[Step] = data["steps"]
        self.pending = {step["number"] for step in self.steps}
        self.causes: dict[str, str] = dict(data["broken"])
        self.started = False
        self.lines: list[str] = data["text"].split("\n")
        self.filename = f"<{self.file} in {name}>"  # pdb looks for any other form on disk
        self.module = sys.modules[name] = ModuleType(name)
        self.module.__file__ = self.file
        self.names = vars(self.module)
        cached = [f"{line}\n" for line in self.lines]
        linecache.cache[self.filename] = (len(data["text"]), None, cached, self.filename)


class Loaded:
    """`announce(number, is_import)` comes before each statement that could hang or crash."""

    def __init__(
        self, code: dict[str, Any], skip: Container[int], announce: Callable[[int, bool], None]
    ) -> None:
        self.notes: list[str] = []
        self._code, self._skip, self._announce = code, skip, announce
        prefix = f"_handin{next(_LOADS)}"
        self._files = [
            _StudentModule(data, f"{prefix}_{n}") for n, data in enumerate(code["modules"])
        ]
        self._by_filename = {file.filename: file for file in self._files}
        self._packages = SimpleNamespace()
        self._running: list[Step] = []
        imports = SimpleNamespace(
            sibling=self._sibling, package=self._package, task=self._task, on_use=_OnUse
        )
        for file in self._files:
            file.names["__handin__"] = imports
            file.names["__getattr__"] = lambda name, file=file: self._attribute(file, name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for file in self._files:
                self._start(file)

    def lookup(self, task: str) -> object:
        if task not in self._code["tasks"]:
            raise Unavailable(self._code["unavailable"].get(task, f"{task} is not defined."))
        file = self._files[self._code["tasks"][task]]
        if task not in file.names:
            cause = file.causes.get(task, f"{file.file} does not get as far as defining it.")
            raise Unavailable(f"{task} could not be loaded. {cause}")
        if not callable(found := file.names[task]):
            cause = file.causes.get(task, f"{file.file} binds it to a {type(found).__name__}.")
            raise Unavailable(f"{task} is not a function or class. {cause}")
        return found

    def locate(self, filename: str, lineno: int) -> dict[str, Any] | None:
        """The file, cell, line and text of a traceback frame. None if it is not the student's."""
        file = self._by_filename.get(filename)
        if file is None or not 0 < (lineno or 0) <= len(file.lines):
            return None
        first, cell = max((cell for cell in file.cells if cell[0] <= lineno), default=(1, None))
        text = file.lines[lineno - 1].strip()
        line = file.origins[lineno - 1] if file.origins else lineno - first + 1
        return {"file": file.file, "line": line, "cell": cell, "text": text}

    def loop_start(self, filename: str, lineno: int) -> int:
        file = self._by_filename.get(filename)
        steps = [step for step in file.steps if step["line"] <= lineno] if file else []
        return outermost_loop(steps[-1], lineno) if steps else lineno

    def why_undefined(self, name: str) -> str | None:
        """Explains a NameError, if the name's statement was skipped, failed or did not parse."""
        for file in self._files:
            if name in file.causes and name not in file.names:
                return file.causes[name]
        if name in _PYTHON_2:
            return f"{name} is Python 2. In Python 3, write {_PYTHON_2[name]}."
        # After `from numpy import *`, a name that NumPy has dropped is simply not there.
        advice = getattr(sys.modules.get("numpy"), "__expired_attributes__", {}).get(name)
        return f"NumPy 2 removed {name}. {advice}" if advice else None

    def _start(self, file: _StudentModule) -> None:
        if not file.started:
            file.started = True
            for step in file.steps:
                self._run(file, step)

    def _run(self, file: _StudentModule, step: Step) -> None:
        if step["number"] not in file.pending:
            return
        file.pending.remove(step["number"])
        if "unless" in step and all(name in file.names for name in step["unless"]):
            return
        if step["number"] in self._skip:
            cause = f"{step['about']}\n    This was skipped: it took too long or crashed."
            file.causes.update(dict.fromkeys(step["binds"], cause))
            return
        kept = dict(file.names) if step.get("yields") else {}
        tasks = self._code["tasks"].keys() & step["binds"]
        functions = {task: file.names[task] for task in tasks if callable(file.names.get(task))}
        self._running.append(step)
        error = self._execute(file, step)
        self._running.pop()
        if self._running:
            self._warn(self._running[-1])
        file.names.update(kept)
        # A result that is stored under its function's name does not replace the function.
        file.names.update({t: f for t, f in functions.items() if not callable(file.names.get(t))})
        if error:
            self._record(file, step, error)

    def _warn(self, step: Step) -> None:
        if step["risk"]:
            self._announce(step["number"], step["risk"] == "import")

    def _execute(self, file: _StudentModule, step: Step) -> BaseException | None:
        tree, spared = None, set()
        while True:
            self._warn(step)
            try:
                exec(compiled(tree or source_of(step), file.filename), file.names)
            except NameError as error:
                name = error.name or ""
                if self._run_early(file, name):
                    continue
                if name in spared or name not in file.causes:
                    return error
                spared.add(name)
                tree = tree or tree_of(step)
                if not do_without(tree, name):
                    return error
            except BaseException as error:
                return error
            else:
                return None

    def _run_early(self, file: _StudentModule, name: str) -> bool:
        """Define a name from further down now, as running cells out of order would have."""
        if name in file.names:
            return False
        for step in file.steps:
            if name in step["binds"] and name not in file.names:
                if step.get("link") and self._running.count(step) == 1:
                    file.pending.add(step["number"])  # a circular import has come round to it
                self._run(file, step)
        return name in file.names

    def _record(self, file: _StudentModule, step: Step, error: BaseException) -> None:
        try:
            text = str(error)
        except BaseException:
            text = ""
        if isinstance(error, ImportError) and error.path:
            text = text.replace(f" ({error.path})", "")
        cause = f"{step['about']}\n    This failed: {type(error).__name__}: {text[:300]}".rstrip(
            ": "
        )
        earlier = file.causes.get(error.name or "") if isinstance(error, NameError) else None
        if step.get("link") and isinstance(error, _NotLoaded):
            cause = text
        elif earlier:
            cause = f"{step['about']}\n    This needs {earlier}"[:1000]
        elif "unless" not in step and cause not in self.notes and len(self.notes) < 20:
            self.notes.append(cause)
        for name in step.get("unless") or step["binds"]:
            file.causes.setdefault(name, cause)

    def _attribute(self, file: _StudentModule, name: str) -> object:
        if self._run_early(file, name):
            return file.names[name]
        raise AttributeError(file.causes.get(name, f"{file.file} does not define {name}."))

    def _sibling(self, number: int, name: str) -> object:
        file = self._files[number]
        self._start(file)
        try:
            return getattr(file.module, name) if name else file.module
        except AttributeError as error:
            raise _NotLoaded(str(error)) from None

    def _task(self, task: str) -> object:
        if task not in self._code["tasks"]:
            raise _NotLoaded(self._code["unavailable"][task])
        return self._sibling(self._code["tasks"][task], task)

    def _package(self, path: str, number: int) -> object:
        """What `import a.b` binds to `a`."""
        *folders, last = path.split(".")
        parent = self._packages
        for folder in folders:
            parent = vars(parent).setdefault(folder, SimpleNamespace())
        setattr(parent, last, self._sibling(number, ""))
        return getattr(self._packages, folders[0])


class _NotLoaded(ImportError):
    """A name cannot be imported from another of the student's files."""


class _OnUse:
    """Stands for a module, and imports it when it is first used."""

    def __init__(self, statement: str, name: str) -> None:
        self.__statement, self.__name = statement, name

    def __getattr__(self, attribute: str) -> object:
        names: dict[str, object] = {}
        exec(self.__statement, names)
        return getattr(names[self.__name], attribute)
