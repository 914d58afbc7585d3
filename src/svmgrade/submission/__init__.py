"""Turns a folder, archive, file or notebook into a `Program`. Student code is never run here."""

from svmgrade.submission.program import Finding, Program
from svmgrade.submission.versions import Version, Versions, read_submission, with_stand_ins

__all__ = ["Finding", "Program", "Version", "Versions", "read_submission", "with_stand_ins"]
