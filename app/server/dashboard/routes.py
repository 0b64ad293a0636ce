"""Serves the page's files to anybody, and its data to the owner."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from ....schemas.fields import Count
from ....schemas.times import HOUR, parse_time
from ...runtime.calls import Params
from ...runtime.pipeline import Pipeline
from ..http.bodies import reply
from ..http.dependencies import DeskName, Pipe
from ..http.slow_reads import read
from . import panels

if TYPE_CHECKING:
    from ....sinks.clickhouse.store import ClickHouse

_FILES = {file.name: file for file in (Path(__file__).parent / "static").iterdir()}
# Spelled out, because a system's own table may call a script text/plain, which browsers refuse.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # The page holds the owner's token and shows other people's words: it runs only its own files.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

# These routes change with the page, so they are no part of the published API.
page = APIRouter(include_in_schema=False)
router = APIRouter(prefix="/dashboard", include_in_schema=False)


@page.get("/")
def index() -> FileResponse:
    return static("index.html")


@page.get("/static/{name}")
def static(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404, "the dashboard has no such file")
    return FileResponse(_FILES[name], headers=_HEADERS, media_type=_TYPES.get(_FILES[name].suffix))


@router.get("/moment")
async def moment(
    request: Request, desk: DeskName, pipeline: Pipe, at: str | None = None
) -> Response:
    """Gives the desk's state, and the `position` that bounds every other panel."""

    def load() -> dict[str, Any]:
        if at is not None:
            return pipeline.view_at(desk, parse_time("at", at), panels.moment)
        with pipeline.desks.get(desk) as present:
            return panels.moment(present)

    return await _json(request, load)


@router.get("/start")
async def start(request: Request, desk: DeskName, pipeline: Pipe) -> Response:
    return await _json(request, lambda: panels.start(pipeline, desk))


class Trail(NamedTuple):
    """Reads a panel from a desk's audit trail, through the `position` in the request."""

    request: Request
    desk: str
    pipeline: Pipeline
    position: int

    async def panel(
        self,
        gather: Callable[Concatenate["ClickHouse", str, int, Params], object],
        /,
        *args: Params.args,
        **kwargs: Params.kwargs,
    ) -> Response:
        request, desk, pipeline, position = self
        return await _json(
            request, lambda: pipeline.audited(desk).call(gather, desk, position, *args, **kwargs)
        )


async def _trail(request: Request, desk: DeskName, pipeline: Pipe, position: Count) -> Trail:
    return Trail(request, desk, pipeline, position)


UpTo = Annotated[Trail, Depends(_trail)]


@router.get("/decisions")
async def decisions(trail: UpTo, agent: str | None = None, refused: bool = False) -> Response:
    return await trail.panel(panels.decisions, agent, refused)


@router.get("/market")
async def market(
    trail: UpTo,
    symbol: str,
    until: str,
    hours: Annotated[int | None, Query(ge=1, le=87_600)] = None,
) -> Response:
    since = parse_time("until", until) - hours * HOUR if hours else None
    return await trail.panel(panels.market, symbol, since)


@router.get("/agent")
async def agent(trail: UpTo, agent: str) -> Response:
    return await trail.panel(panels.agent, agent)


@router.get("/posts")
async def posts(trail: UpTo) -> Response:
    return await trail.panel(panels.posts)


@router.get("/explanation")
async def explanation(trail: UpTo, id: str) -> Response:
    return await trail.panel(panels.explanation, id)


@router.get("/equity")
async def equity(trail: UpTo, until: str) -> Response:
    request, desk, pipeline, position = trail
    left = await read(request, lambda: pipeline.audited(desk).fold_unvetoed(desk, position))
    if left:
        return reply({"ready": False, "facts_left": left, "currencies": {}})
    return await trail.panel(panels.equity, parse_time("until", until))


async def _json(request: Request, load: Callable[[], object]) -> Response:
    return await read(request, lambda: reply(load()))
