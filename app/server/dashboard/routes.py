"""The page's files, which are open, and its data, which the server keeps for the owner."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import FileResponse

from ....schemas.fields import Count
from ....schemas.times import HOUR, parse_time, to_iso
from ....sources.arena import arena
from ..http.dependencies import DeskName, Pipe
from . import panels
from .equity import comparison_of
from .panels import History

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
def moment(desk: DeskName, pipeline: Pipe, at: str | None = None) -> dict[str, Any]:
    with pipeline.desks.get(desk, None if at is None else parse_time("at", at)) as view:
        return panels.moment(view)


@router.get("/start")
def start(desk: DeskName, pipeline: Pipe) -> dict[str, Any]:
    """Where the slider begins. A policy that was set on an empty desk has no date."""
    first = next((fact for fact in pipeline.facts(desk) if fact.time), None)
    if first is None:
        raise HTTPException(404, "this desk has no dated fact yet")
    return {"time": to_iso(first.time), "simulated": first.id == arena()[0].id}


def _history(desk: DeskName, pipeline: Pipe, seq: Count, until: str) -> History:
    return History(pipeline.audited(desk), desk, seq, parse_time("until", until))


UpTo = Annotated[History, Depends(_history)]


@router.get("/decisions")
def decisions(history: UpTo, agent: str | None = None, refused: bool = False) -> list[Any]:
    return panels.decisions(history, agent, refused)


@router.get("/market")
def market(
    history: UpTo, symbol: str, hours: Annotated[int | None, Query(ge=1, le=87_600)] = None
) -> dict[str, Any]:
    return panels.market(history, symbol, history.until - hours * HOUR if hours else None)


@router.get("/agent")
def agent(history: UpTo, agent: str) -> dict[str, Any]:
    return panels.agent(history, agent)


@router.get("/posts")
def posts(history: UpTo) -> list[Any]:
    return panels.posts(history)


@router.get("/equity")
def equity(desk: DeskName, pipeline: Pipe, until: str) -> dict[str, Any]:
    return comparison_of(pipeline, desk).curves(parse_time("until", until))
