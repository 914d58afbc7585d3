"""Changes what student code gets from two kinds of import."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class NoCourse:
    """Refuses to import the checks, the reference or the engine, even without confinement."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("graders", "reference") or name.startswith("svmgrade."):
            raise ModuleNotFoundError(f"{name!r} cannot be imported by graded code", name=name)


class TextProgressBars:
    """Makes `tqdm.notebook` draw text. Its own bars raise an error outside Jupyter."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "tqdm.notebook" else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        text = import_module("tqdm.std")

        def start(bar: object, *args: object, display: bool = True, **options: object) -> None:
            text.tqdm.__init__(bar, *args, **options)

        bar = type("tqdm_notebook", (text.tqdm,), {"__init__": start})
        vars(module).update(tqdm=bar, tqdm_notebook=bar, trange=text.trange, tnrange=text.trange)
