"""The failures that a user can expect. Each message names the cause and the remedy."""


class HotstoveError(Exception):
    """A failed check. The command line prints the message and exits with `exit_code`."""

    exit_code = 1


class Unavailable(HotstoveError):
    """A service that cannot be reached, or that did not answer in time."""


class BadInput(HotstoveError, ValueError):
    """Input that was refused whole: none of it was applied."""

    exit_code = 2


class BadFact(BadInput):
    """One fact has a whole batch refused. `index` counts from 0."""

    def __init__(self, index: int, cause: BadInput) -> None:
        super().__init__(f"fact {index}: {cause}; nothing was appended")
        self.index = index
        self.cause = cause
