"""`hotstove serve`"""

import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlencode

import typer

from ...runtime.command_lines import command_line
from ...settings import Settings, place_flags
from ..options import settings_of
from ..terminal import note, warn

HOST, PORT = "127.0.0.1", 8451

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")]


def run(context: typer.Context, host: Host = HOST, port: Port = PORT) -> None:
    """Run the fold, sinks, advisor and heartbeat behind the HTTP API and the dashboard."""
    from ...server.http.server import serve

    with suppress(KeyboardInterrupt):
        serve(settings_of(context), host, port, announce)


def announce(settings: Settings, host: str, port: int, token: str) -> None:
    address = ip_address(host)
    shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
    url = f"http://{shown}:{port}"
    note(f"Serving on {url}, with the API described at {url}/docs")
    if sys.stderr.isatty():  # Anywhere else the token would end up in a log file.
        note(f"Dashboard: {url}/#{urlencode({'token': token, 'desk': settings.desk})}")
    elif settings.token:
        note(f"Dashboard: {url}/ (it asks for the token that you gave this server)")
    else:
        owner = command_line("token owner", place_flags(settings))
        note(f"Dashboard: {url}/ asks for the token that this prints: {owner}")
    if not address.is_loopback:
        warn(
            "other machines can reach this server, and tokens travel in the clear; add a TLS proxy"
        )
