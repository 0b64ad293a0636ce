"""How long work tells its caller of its progress."""

from collections.abc import Callable

# It is given the name of a stage, the steps done, and the steps in all if those are known.
OnProgress = Callable[[str, int, int | None], None]


def unwatched(stage: str, done: int, total: int | None) -> None:
    """This is the `OnProgress` of a caller that shows none."""
