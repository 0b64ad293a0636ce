"""Lets long work find out that its caller has gone away."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ...schemas.errors import Unavailable

POLL_S = 0.05

_condition = ContextVar[Callable[[], bool]]("cancelled", default=lambda: False)


class Cancelled(Unavailable):
    def __init__(self, message: str = "the request was cancelled; send it again") -> None:
        super().__init__(message)


@contextmanager
def cancel_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Cancels the work that this thread does in the block, once the condition holds."""
    token = _condition.set(condition)
    try:
        yield
    finally:
        _condition.reset(token)


def current_condition() -> Callable[[], bool]:
    """Returns this thread's condition, for another thread to watch."""
    return _condition.get()


def raise_if_cancelled() -> None:
    if _condition.get()():
        raise Cancelled


@contextmanager
def holding(
    lock: "threading.RLock | threading.Semaphore", check: Callable[[], None] = raise_if_cancelled
) -> Iterator[None]:
    """Takes a lock, and calls `check` now and then while it waits."""
    while not lock.acquire(timeout=POLL_S):
        check()
    try:
        yield
    finally:
        lock.release()
