"""An autograding engine. It knows no SVMs: the mathematics is in the course."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = ["grade"]
__version__ = "0.3.0"

if TYPE_CHECKING:
    from svmgrade.api import grade
else:

    def __getattr__(name: str) -> object:
        """Import `grade` on first use, since every worker and pytest run imports this package."""
        if name != "grade" or not find_spec("svmgrade.api"):  # a student's release has no api.py
            raise AttributeError(f"module 'svmgrade' has no attribute {name!r}")
        return import_module("svmgrade.api").grade
