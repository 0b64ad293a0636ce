"""`hotstove context`"""

from typing import Annotated

import typer

from ....processors.views.context import prompt_text
from ....schemas.fields import Side
from ...runtime.pipeline import open_pipeline
from ..options import AsJson, settings_of
from ..terminal import print_json, say


def run(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT")],
    symbol: Annotated[str | None, typer.Option(help="Add its trades most like this.")] = None,
    side: Annotated[Side | None, typer.Option(help="The side of that entry.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what an agent is shown for a turn, as prompt text or as JSON."""
    settings = settings_of(context)
    with open_pipeline(settings) as pipeline:
        shown = pipeline.context(settings.desk, agent, symbol, side)
    if as_json:
        print_json(shown)
    else:
        say(prompt_text(shown))
