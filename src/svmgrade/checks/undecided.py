"""The way for a check to say that it cannot give a verdict."""


class Undecided(Exception):
    """A check cannot tell whether the submission is right, so its mark waits for a person."""

    def __init__(self, reason: str, missing_modules: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.missing_modules = missing_modules
