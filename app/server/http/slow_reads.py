"""Waits for slow reads on threads of their own, and cancels one when its client disconnects."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import anyio
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ....schemas.errors import HotstoveError
from ...runtime.cancellation import Cancelled, cancel_when

Result = TypeVar("Result")

_FIRST_BYTES = 1024 * 1024
_threads = anyio.CapacityLimiter(32)

_logger = logging.getLogger(__name__)


async def read(request: Request, work: Callable[[], Result]) -> Result:
    """Runs `work` until it ends, the client leaves or the server stops. Read the body first."""
    gone, stopping = threading.Event(), request.app.state.gateway.stopping

    def run() -> Result:
        with cancel_when(lambda: gone.is_set() or stopping.is_set()):
            return work()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    watcher = asyncio.create_task(watch())
    try:
        return await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=_threads)
    finally:
        watcher.cancel()


async def streamed(request: Request, chunks: Iterator[bytes]) -> Response:
    """Relays JSON text. It holds the first MiB back, so that most failures get their status."""
    first = b""
    while len(first) < _FIRST_BYTES:
        if not (chunk := await read(request, partial(next, chunks, b""))):
            return Response(first, media_type="application/json")
        first += chunk
    return _Relay(request, first, chunks)


class _Relay(StreamingResponse):
    """After a failure it sends the cause and drops the connection, so no client sees an end."""

    def __init__(self, request: Request, first: bytes, rest: Iterator[bytes]) -> None:
        super().__init__([], media_type="application/json")
        self._first, self._next = first, partial(read, request, partial(next, rest, b""))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        body, chunk = {"type": "http.response.body", "more_body": True}, self._first
        try:
            while chunk:
                await send({**body, "body": chunk})
                chunk = await self._next()
        except HotstoveError as error:
            if not isinstance(error, Cancelled):
                _logger.warning("An answer was cut short: %s", error)
            await send({**body, "body": f"\nerror: {error}\n".encode(errors="replace")})
        else:
            await send({**body, "more_body": False})
