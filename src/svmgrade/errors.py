"""Errors that the command line reports as one clear message, with no traceback."""


class SvmgradeError(Exception):
    """Something the user can put right. The message says what, and how."""


class CourseError(SvmgradeError):
    """The course, or the choice of its stages and tasks, is not valid."""


class UnreadableSubmission(SvmgradeError):
    """A submission cannot be read. It becomes `ungraded`, never zero."""


class ConfinementError(SvmgradeError):
    """Student code cannot be confined on this machine."""
