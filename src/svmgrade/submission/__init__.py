"""A folder, zip, file or notebook -> a `Program`. Student code is only read here, never run."""

from svmgrade.submission.program import Finding, Program
from svmgrade.submission.read import read_submission

__all__ = ["Finding", "Program", "read_submission"]
