"""`hotstove serve`"""

from contextlib import suppress
from typing import Annotated

import typer

from ..options import settings_of

HOST, PORT = "127.0.0.1", 8451

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")]


def run(context: typer.Context, host: Host = HOST, port: Port = PORT) -> None:
    """Run the fold, sinks, advisor and heartbeat behind the HTTP API and the dashboard."""
    from ..http.server import serve

    with suppress(KeyboardInterrupt):
        serve(settings_of(context), host, port)
