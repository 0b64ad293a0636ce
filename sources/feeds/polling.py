"""Runs feeds side by side. One that fails is tried again later, and stops no other."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ...schemas.base import Fact
from ...schemas.errors import BadInput, HotstoveError, Unavailable

Write = Callable[[Sequence[Fact]], Awaitable[None]]
# One round of a feed. It returns the seconds until the next: zero while it is catching up.
Poll = Callable[[Write], Awaitable[float]]
Warn = Callable[[str], None]

_FIRST_RETRY_S = 1.0
_LONGEST_RETRY_S = 120.0


class PartlyDown(Unavailable):
    """Part of a feed failed. The rest of it is due again in `due_in_s`, back-off or not."""

    def __init__(self, message: str, due_in_s: float) -> None:
        super().__init__(message)
        self.due_in_s = due_in_s


def retry_after_s(failures: int) -> float:
    return min(_FIRST_RETRY_S * 2.0 ** min(failures - 1, 30), _LONGEST_RETRY_S)


async def run_feeds(
    feeds: Mapping[str, Poll], write: Write, warn: Warn, *, once: bool = False
) -> dict[str, HotstoveError]:
    """Returns the feeds that failed, once all have ended.

    A feed ends when no retry could help it, or with `once` after a single round.
    """
    ended = await asyncio.gather(
        *(_run(name, poll, write, warn, once) for name, poll in feeds.items())
    )
    return {name: error for name, error in zip(feeds, ended, strict=True) if error}


async def _run(name: str, poll: Poll, write: Write, warn: Warn, once: bool) -> HotstoveError | None:
    failures = 0
    while True:
        try:
            wait_s = await _round(poll, write)
            if once and wait_s:
                return None
            failures = 0
        except HotstoveError as error:
            if once or isinstance(error, BadInput):
                warn(f"{name}: {error}")
                return error
            failures += 1
            wait_s = retry_after_s(failures)
            if isinstance(error, PartlyDown):
                wait_s = min(wait_s, error.due_in_s)
            warn(f"{name}: {error}; trying again in {wait_s:.0f} s")
        await asyncio.sleep(wait_s)


async def _round(poll: Poll, write: Write) -> float:
    try:
        return await poll(write)
    except HotstoveError:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        cause = " ".join(str(error).split())[:160]
        raise Unavailable(f"its data is malformed ({type(error).__name__}: {cause})") from None
