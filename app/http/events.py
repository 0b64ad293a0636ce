"""A desk's derived events as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from ...schemas.base import Derived
from ...schemas.errors import BadInput, Unavailable
from ...schemas.jsonl import to_line
from ...schemas.kinds import DERIVED
from ...streams.feed import Batch
from ...streams.reader import Reader
from ..gateway import access
from ..tokens import Caller
from .dependencies import Bearer, DeskName, Pipe, Who

_EVENTS_PER_CHUNK = 200
_LOOK_AGAIN_S = 1.0
_KEEPALIVE_S = 15.0
_LAST_SEQ = 2**53
_MEDIA_TYPE = "text/event-stream"
_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

router = APIRouter()


class Bells:
    """Wakes the streams of a desk that has news, so that a waiting stream needs no thread."""

    def __init__(self) -> None:
        self.closing = False
        self._bells: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}

    def ring(self, batch: Batch) -> None:
        """May be called from any thread."""
        desks = {event.desk for event in batch.derived}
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
    pipeline: Pipe,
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
        await run_sync(pipeline.fold, desk)
    start = after if last_event_id is None else last_event_id
    reader = await run_sync(Reader, pipeline.log, desk, start)
    bells: Bells = request.app.state.bells

    def is_open() -> bool:
        assert bearer is not None
        return not bells.closing and request.app.state.tokens.caller(bearer.credentials) is not None

    async def stream() -> AsyncIterator[bytes]:
        sent_at = -_KEEPALIVE_S  # A first comment tells the client that the stream is open.
        # After an outage of the log the client resumes, and is then told the cause.
        with bells.bell(desk) as bell, suppress(Unavailable):
            while True:
                bell.clear()
                chunks = _chunks(reader, caller, kinds)
                while (chunk := await run_sync(next, chunks, None)) is not None and is_open():
                    if chunk:
                        sent_at = time.monotonic()
                        yield chunk
                if not (follow and is_open()):
                    return
                if time.monotonic() - sent_at >= _KEEPALIVE_S:
                    sent_at = time.monotonic()
                    yield KEEPALIVE_COMMENT
                with suppress(TimeoutError):
                    await asyncio.wait_for(bell.wait(), _LOOK_AGAIN_S)

    return StreamingResponse(stream(), headers=_HEADERS, media_type=_MEDIA_TYPE)


def _chunks(reader: Reader, caller: Caller, kinds: Collection[str]) -> Iterator[bytes]:
    backlog = reader.backlog()
    while some := list(islice(backlog, _EVENTS_PER_CHUNK)):
        yield b"".join(_frame(e) for e in some if e.kind in kinds and access.may_see(caller, e))


def _frame(event: Derived) -> bytes:
    return format_sse_event(data_str=to_line(event), event=event.kind, id=str(event.seq))
