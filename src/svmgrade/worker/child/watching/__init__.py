"""Looks at student code while it runs: to record its steps, and to find a loop that never ends."""


class CutShort(BaseException):
    """Ends a call from inside. It is no `Exception`, so `except Exception` does not catch it."""
