"""Serves the pages' files, which hold no data, to anybody."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from ...runtime.command_lines import command_line
from ...settings import place_flags
from ..http.bodies import reply
from ..http.dependencies import Pipe

_FOLDER = Path(__file__).parent / "static"
_FILES = {f.relative_to(_FOLDER).as_posix(): f for f in _FOLDER.rglob("*") if f.is_file()}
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

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_ELSEWHERE = "hotstove token owner --data THE_SERVERS_DATA_FOLDER"

router = APIRouter(include_in_schema=False)


@router.get("/")
def index() -> FileResponse:
    return static("index.html")


@router.get("/watch")
def watch() -> FileResponse:
    return static("watch.html")


@router.get("/static/{name:path}")
def static(name: str) -> FileResponse:
    if name not in _FILES:
        raise HTTPException(404, "the dashboard has no such file")
    return FileResponse(_FILES[name], headers=_HEADERS, media_type=_TYPES.get(_FILES[name].suffix))


@router.get("/sign-in")
async def sign_in(request: Request, pipeline: Pipe) -> Response:
    """Tells how to get the token. Only a browser on the server's machine learns the folder."""
    if pipeline.settings.token:
        return reply({"command": None})
    client = request.client.host if request.client else None
    is_here = client in _LOOPBACK and request.url.hostname in _LOOPBACK
    folder = {"--data": place_flags(pipeline.settings)["--data"]}
    return reply({"command": command_line("token owner", folder) if is_here else _ELSEWHERE})
