"""A desk's derived events as server-sent events."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.concurrency import iterate_in_threadpool
from starlette.types import Send

from ....schemas.base import Derived
from ....schemas.errors import BadInput, HotstoveError
from ....schemas.jsonl import to_line
from ....schemas.kinds import DERIVED
from ....streams.reader import Batch, Reader
from .. import access
from ..disclosure import visible
from ..tokens import Caller
from .dependencies import Bearer, DeskName, Gate, Who

_EVENTS_PER_CHUNK = 200
_LOOK_AGAIN_S = 1.0
_KEEPALIVE_S = 15.0
_LAST_SEQ = 2**53
_MEDIA_TYPE = "text/event-stream"
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

_logger = logging.getLogger(__name__)

router = APIRouter()


class _EventStream(StreamingResponse):
    media_type = _MEDIA_TYPE

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except HotstoveError as error:
            # The response stays unfinished, so that no client takes a part for the whole.
            _logger.warning("An event stream broke off: %s", error)


class Bells:
    """Wakes the streams of a desk that has news, so that a waiting stream needs no thread."""

    def __init__(self) -> None:
        self._bells: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}

    def ring(self, batch: Batch) -> None:
        """May be called from any thread."""
        desks = {desk for _, desk, _ in batch.events}
        for bell, (desk, loop) in self._bells.copy().items():
            if desk in desks:
                with suppress(RuntimeError):  # The server has just stopped.
                    loop.call_soon_threadsafe(bell.set)

    @contextmanager
    def bell(self, desk: str) -> Iterator[asyncio.Event]:
        bell = asyncio.Event()
        self._bells[bell] = (desk, asyncio.get_running_loop())
        try:
            yield bell
        finally:
            del self._bells[bell]


@router.get("/events", response_class=Response, responses={200: {"content": {_MEDIA_TYPE: {}}}})
async def events(
    request: Request,
    bearer: Bearer,
    caller: Who,
    desk: DeskName,
    gateway: Gate,
    after: Annotated[int, Query(ge=0, le=_LAST_SEQ, description="Start after this seq.")] = 0,
    kind: Annotated[list[str] | None, Query(description="Only these kinds.")] = None,
    follow: Annotated[bool, Query(description="Go on after the last stored event.")] = True,
    last_event_id: Annotated[int | None, Header(ge=0, le=_LAST_SEQ)] = None,
) -> Response:
    """Follow the desk's derived events. Each one's `id` is its `seq`."""
    access.require_trader(caller)
    kinds = set(kind or DERIVED)
    if unknown := kinds - DERIVED.keys():
        raise BadInput(f"kind {min(unknown)[:40]!r} is unknown; use one of {', '.join(DERIVED)}")
    if not follow:
        await run_sync(gateway.pipeline.catch_up, desk)
    start = after if last_event_id is None else last_event_id
    reader = await run_sync(Reader, gateway.pipeline.log, desk, start)

    def is_open() -> bool:
        known = bearer is not None and request.app.state.tokens.caller(bearer.credentials)
        return bool(known) and not gateway.stopping.is_set()

    def backlog() -> AsyncIterator[bytes]:
        return iterate_in_threadpool(_chunks(reader, caller, kinds))

    if not follow:
        return _EventStream(backlog(), headers=_HEADERS)
    return _EventStream(
        _followed(backlog, request.app.state.bells, desk, is_open), headers=_HEADERS
    )


async def _followed(
    backlog: Callable[[], AsyncIterator[bytes]],
    bells: Bells,
    desk: str,
    is_open: Callable[[], bool],
) -> AsyncIterator[bytes]:
    quiet_until = 0.0
    with bells.bell(desk) as bell:
        while is_open():
            bell.clear()
            async for chunk in backlog():
                if not is_open():
                    return
                if chunk:
                    quiet_until = time.monotonic() + _KEEPALIVE_S
                    yield chunk
            if time.monotonic() >= quiet_until:
                quiet_until = time.monotonic() + _KEEPALIVE_S
                yield KEEPALIVE_COMMENT
            with suppress(TimeoutError):
                await asyncio.wait_for(bell.wait(), _LOOK_AGAIN_S)


def _chunks(reader: Reader, caller: Caller, kinds: Collection[str]) -> Iterator[bytes]:
    backlog = reader.backlog()
    while some := list(islice(backlog, _EVENTS_PER_CHUNK)):
        shown = (visible(caller, event) for event in some if event.kind in kinds)
        yield b"".join(map(_frame, filter(None, shown)))


def _frame(event: Derived) -> bytes:
    return format_sse_event(data_str=to_line(event), event=event.kind, id=str(event.seq))
