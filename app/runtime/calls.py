"""Runs a function where its first argument lives, which may be in another process.

Both ends are one user's own processes, so they exchange pickles as `multiprocessing` does. Each
call has a connection of its own, and closing it cancels the call.
"""

import logging
import socket
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ...schemas.errors import HotstoveError, Unavailable
from .cancellation import POLL_S, cancel_when, raise_if_cancelled

Target = TypeVar("Target")
Result = TypeVar("Result")
Params = ParamSpec("Params")
Request = Callable[[Target], Generator[Any, None, None]]

_STALLED_CALLER_S = 120
_SILENT_CALLEE_S = 3600

_logger = logging.getLogger(__name__)


class Unanswered(Unavailable):
    """The other process ended before it gave any result, so the call may be repeated."""


class Callee(ABC, Generic[Target]):
    """Calls functions on a target. Pickle must find a function by name, so none is a lambda."""

    def call(
        self,
        function: Callable[Concatenate[Target, Params], Result],
        /,
        *args: Params.args,
        **kwargs: Params.kwargs,
    ) -> Result:
        results: Iterator[Result] = self.send(partial(_returned, function, args, kwargs))
        (result,) = results
        return result

    def stream(
        self,
        function: Callable[Concatenate[Target, Params], Iterator[Result]],
        /,
        *args: Params.args,
        **kwargs: Params.kwargs,
    ) -> Generator[Result, None, None]:
        """Yields what the function yields. Closing the stream cancels the call."""
        return self.send(partial(_yielded, function, args, kwargs))

    @abstractmethod
    def send(self, request: Request[Target]) -> Generator[Any, None, None]: ...


def ask(peer: socket.socket, request: Request[Any]) -> Generator[Any, None, None]:
    """Sends a request to the process that runs `answer`, and yields the results."""
    failure: type[Unavailable] = Unanswered
    with Connection(peer.detach()) as connection:
        try:
            connection.send(request)
            while message := _receive(connection):
                failure = Unavailable
                yield message[0]
        except (OSError, EOFError):
            raise failure("the hotstove process that was answering has ended; try again") from None


def answer(peer: socket.socket, target: object) -> None:
    """Answers one request: each result in a tuple of one, and then an empty tuple or an error."""
    # A caller that stops reading would otherwise keep what the call holds for ever.
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", _STALLED_CALLER_S, 0))
    with Connection(peer.detach()) as caller, suppress(OSError, EOFError):
        request = caller.recv()
        # The caller sends nothing more, so its connection becomes readable only by closing.
        with cancel_when(caller.poll), closing(_messages(request, target)) as messages:
            for message in messages:
                caller.send(message)


def _receive(connection: Connection) -> Any:
    give_up = time.monotonic() + _SILENT_CALLEE_S
    raise_if_cancelled()
    while not connection.poll(POLL_S):
        raise_if_cancelled()
        if time.monotonic() > give_up:
            raise Unavailable("another hotstove process does not answer; resume or end it")
    if isinstance(message := connection.recv(), HotstoveError):
        raise message
    return message


def _messages(request: Request[Any], target: object) -> Generator[object, None, None]:
    try:
        raise_if_cancelled()
        with closing(request(target)) as results:
            yield from ((result,) for result in results)
        yield ()
    except HotstoveError as error:
        yield error
    except Exception as error:
        _logger.exception("A call from another process failed")
        yield HotstoveError(f"another hotstove process failed with {error!r}; see its output")


def _returned(function: Any, args: Any, kwargs: Any, target: object) -> Generator[Any, None, None]:
    yield function(target, *args, **kwargs)


def _yielded(function: Any, args: Any, kwargs: Any, target: object) -> Generator[Any, None, None]:
    yield from function(target, *args, **kwargs)
