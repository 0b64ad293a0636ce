"""Lets a desk's name hold a slash, which a URL spells as %2F.

The server decodes a path before it is routed, and the name would then span two segments. So that
one segment stays encoded here, and the dependency `DeskName` decodes it.
"""

from urllib.parse import unquote

from starlette.types import ASGIApp, Receive, Scope, Send

_PREFIX = "/v1/desks/"


def keeping_desks_encoded(app: ASGIApp) -> ASGIApp:
    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        raw = scope.get("raw_path", b"").decode("ascii")
        if raw.startswith(_PREFIX):
            desk, slash, rest = raw.removeprefix(_PREFIX).partition("/")
            scope["path"] = f"{_PREFIX}{desk}{slash}{unquote(rest)}"
        await app(scope, receive, send)

    return routed
