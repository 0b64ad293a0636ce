"""Runs feeds side by side. One that fails is tried again later, and stops no other."""

import asyncio
import time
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


class Paused(Unavailable):
    """A host gets no request for `wait_s`. `was_sent` marks the request that began the pause."""

    def __init__(self, message: str, wait_s: float, *, was_sent: bool) -> None:
        super().__init__(message)
        self.wait_s = wait_s
        self.was_sent = was_sent


class Denied(Unavailable):
    """A host will not serve this caller, however often it is asked."""


def backoff_s(failures: int) -> float:
    return min(_FIRST_RETRY_S * 2.0 ** min(failures - 1, 30), _LONGEST_RETRY_S)


def retry_in_s(error: HotstoveError, failures: int) -> float:
    if isinstance(error, Paused):
        return max(backoff_s(failures), error.wait_s)
    if isinstance(error, PartlyDown):
        return min(backoff_s(failures), error.due_in_s)
    return backoff_s(failures)


async def run_feeds(
    feeds: Mapping[str, Poll], write: Write, warn: Warn, *, once: bool = False, vital: str = ""
) -> dict[str, HotstoveError]:
    """Returns the feeds that failed, once all have ended.

    A feed ends when no retry could help it, or with `once` after a single round. All end with
    the `vital` one.
    """
    tasks = {
        name: asyncio.create_task(_run(name, poll, write, warn, once))
        for name, poll in feeds.items()
    }
    try:
        for ended in asyncio.as_completed(tasks.values()):
            await ended
            if vital in tasks and tasks[vital].done():
                break
    finally:
        for task in tasks.values():
            if not task.cancelling():  # A second cancellation would cut its closing short.
                task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
    ends = {name: task.result() for name, task in tasks.items() if not task.cancelled()}
    return {name: error for name, error in ends.items() if error}


async def _run(name: str, poll: Poll, write: Write, warn: Warn, once: bool) -> HotstoveError | None:
    failures, warn_from = 0, 0.0
    while True:
        started = time.monotonic()
        try:
            wait_s = await _round(poll, write)
            if once and wait_s:
                return None
            failures, warn_from = 0, 0.0
        except HotstoveError as error:
            if once or isinstance(error, BadInput | Denied):
                warn(f"{name}: {error}")
                return error
            if isinstance(error, Paused) and not error.was_sent:
                wait_s = error.wait_s  # The feed that met the limit has said so.
            else:
                # A websocket's round is its whole connection, and one that has lasted was sound.
                failures = 1 if time.monotonic() - started > _LONGEST_RETRY_S else failures + 1
                wait_s = retry_in_s(error, failures)
                if time.monotonic() >= warn_from:  # One that is partly down fails more often.
                    warn_from = time.monotonic() + backoff_s(failures)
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
