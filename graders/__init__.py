"""The checks, one file a stage. Run them with `pytest graders`."""

from graders.theory.problems import problem

__all__ = ["problem"]
