"""The failures that a user can expect. Each message names the cause and the remedy."""


class HotstoveError(Exception):
    """A failed check. The command line prints the message and exits with `exit_code`."""

    exit_code = 1


class Unavailable(HotstoveError):
    """A service that cannot be reached, or that did not answer in time."""


class BadInput(HotstoveError, ValueError):
    """Input that was refused whole: none of it was applied."""

    exit_code = 2
