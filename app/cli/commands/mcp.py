"""`hotstove mcp`"""

from contextlib import suppress
from typing import Annotated

import typer

from ...server.tokens import named_caller
from ..options import settings_of


def run(
    context: typer.Context,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Act only as this agent. Else each call names one."),
    ] = None,
) -> None:
    """Let a model check trades, report fills, post claims, read its context and explain.

    It speaks the Model Context Protocol on standard input and output, and needs no server.
    """
    from ...server.mcp import serve

    settings = settings_of(context)
    if agent is not None:
        named_caller("agent", agent, settings.desk)
    with suppress(KeyboardInterrupt):
        serve(settings, agent)
